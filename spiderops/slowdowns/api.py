from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.inventory.models import Component
from spiderops.rest import KeyedPaging, Page, Paging, Time, page, time_parameter
from spiderops.slowdowns import suspects, telling
from spiderops.slowdowns._baselines import Signal
from spiderops.slowdowns.models import Slowdown
from spiderops.workload.spans import span_of

router = Router(tags=["jobs"])


class _Span(Paging):
    filesystem: str = Field("", max_length=400, pattern=r"^[^\x00]*$", description="Its name. All, if left out.")
    start: str = Field("", description="An hour before the end, if left out.")
    end: str = ""


class _SlowdownFilter(_Span, KeyedPaging):
    start: str = Field("", description="Those that had not ended by then.")
    open: bool | None = None


class SlowdownSuspect(Schema):
    job: str
    user: str | None = None
    name: str | None = None
    nodes: str | None = None
    share: float = Field(description="Of the load on the slow targets, with operations weighed by their cost.")
    score: float = Field(description="How strongly the evidence points at it, from 0 to 1. It is no probability.")
    pattern: str
    advice: str
    evidence: str
    component_id: int


class SlowdownOut(Schema):
    id: int
    filesystem: str
    side: Literal["metadata", "data"]
    target: str
    component_id: int
    start: Time
    end: Time = Field(description="While it is open, when it was last seen.")
    open: bool
    symptom: str
    times_usual: float
    verdict: Literal["pending", "jobs", "no-job", "unknown"]
    load: float | None = Field(description="All jobs' load, as a multiple of the usual.")
    summary: str
    next_step: str
    culprits: list[SlowdownSuspect]


class FilesystemSuspect(SlowdownSuspect):
    filesystem: str


class SlowdownSignal(Schema):
    filesystem: str
    signal: Signal
    component_id: int
    baseline: float | None = Field(description="In seconds. Null while too little is known.")
    value: float = Field(description="In its worst spell, or if it had none, its mean.")
    is_degraded: bool
    start: Time | None
    end: Time | None
    text: str


class SlowdownFinding(Schema):
    filesystem: str = Field(description="Routers serve all file systems, and are listed for each.")
    kind: Literal["diluted-writes", "uneven-router"]
    component_id: int
    text: str
    advice: str


@router.get("/slowdowns", response=Page[SlowdownOut])
def list_slowdowns(request: HttpRequest, filters: Query[_SlowdownFilter]) -> dict[str, Any]:
    """Present and past slowdowns with their culprits, the latest first."""
    wanted = {
        "end__gte": time_parameter("start", filters.start),
        "start__lte": time_parameter("end", filters.end),
        "is_open": filters.open,
    }
    rows = Slowdown.objects.filter(filesystem__in=_filesystems(filters.filesystem))
    rows = rows.filter(**{name: value for name, value in wanted.items() if value is not None})
    return page(rows.select_related("filesystem", "target").order_by("-start", "-id"), filters, _slowdown)


@router.get("/slowdowns/signals", response=Page[SlowdownSignal])
def list_slowdown_signals(request: HttpRequest, span: Query[_Span]) -> dict[str, Any]:
    """What the probe and the RPC waits show against their baselines."""
    return _of_filesystems(lambda *asked: suspects.Review(*asked).degradation(), span)


@router.get("/slowdowns/suspects", response=Page[FilesystemSuspect])
def list_slowdown_suspects(request: HttpRequest, span: Query[_Span]) -> dict[str, Any]:
    """The jobs behind the slowdowns of any span. Empty if no job stands out."""
    return _of_filesystems(lambda *asked: suspects.Review(*asked).suspects(), span)


@router.get("/slowdowns/findings", response=Page[SlowdownFinding])
def list_slowdown_findings(request: HttpRequest, span: Query[_Span]) -> dict[str, Any]:
    """OSTs whose large writes are diluted by small ones, and unevenly loaded routers, in the span's last day."""
    return _of_filesystems(lambda number, start, end: suspects.findings([number], start, end), span)


def _filesystems(name: str) -> QuerySet[Component]:
    found = Component.objects.filter(kind="filesystem", **{"name": name} if name else {}).order_by("name")
    if name and not found:
        raise HttpError(404, f"there is no file system named {name!r}")
    return found


def _of_filesystems(find: Callable[[int, datetime, datetime], Sequence[Any]], span: _Span) -> dict[str, Any]:
    try:
        start, end = span_of(span.start, span.end)
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    rows = [
        asdict(each) | {"filesystem": filesystem.name}
        for filesystem in _filesystems(span.filesystem)
        for each in find(filesystem.id, start, end)
    ]
    return page(rows, span)


def _slowdown(row: Slowdown) -> dict[str, Any]:
    same = ("id", "side", "start", "end", "symptom", "times_usual", "verdict", "load", "culprits")
    return {name: getattr(row, name) for name in same} | {
        "filesystem": row.filesystem.name,
        "target": row.target.name,
        "component_id": row.target_id,
        "open": row.is_open,
        "summary": telling.summary(row),
        "next_step": telling.next_step(row),
    }
