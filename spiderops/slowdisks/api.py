from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from django.db.models import Count, F, Max
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.inventory.api import ComponentName
from spiderops.inventory.whereabouts import locate_disks
from spiderops.rest import KeyedPaging, Page, Paging, Time, page, require_operator
from spiderops.site import current_site
from spiderops.slowdisks import replacements
from spiderops.slowdisks.models import Replacement, SlowPart, Verdict

router = Router(tags=["slow disks"])


class VerdictFilter(Paging):
    kind: Literal["disk", "ost"] | None = None
    bin: Literal["ok", "watch", "slow", "undecided"] | None = None


class VerdictOut(Schema):
    component: ComponentName
    bin: str
    slower_by: float | None
    hours: int
    judged_at: Time
    evidence: dict[str, Any]
    place: str | None = Field(None, description="Where a disk is.")


class BinSummary(Schema):
    judged_at: Time | None
    disk: dict[str, int] = Field(description="How many are in each bin.")
    ost: dict[str, int]
    limits: dict[str, Any] = Field(description="The site file's `[slow_disks]`.")


class SlowPartOut(Schema):
    kind: str
    name: str
    component_id: int | None
    slower_by: float
    disks: int


class ReplacementFilter(KeyedPaging):
    status: Literal["flagged", "ordered", "replaced", "verified", "unimproved", "dismissed", "cleared"] | None = None


class ReplacementOut(Schema):
    id: int
    disk: ComponentName
    slot: ComponentName | None
    new_disk: ComponentName | None
    reason: str
    status: str
    before: float | None
    after: float | None
    history: list[dict[str, str]]


class StepOut(Schema):
    replacement: ReplacementOut
    batch: int | None
    waits_for: str


class Note(Schema):
    note: str = Field("", max_length=500)


@router.get("/slow-disks", response=Page[VerdictOut])
def list_verdicts(request: HttpRequest, filters: Query[VerdictFilter]) -> dict[str, Any]:
    """The bin of each disk and OST, slowest first."""
    wanted = {"component__kind": filters.kind, "bin": filters.bin}
    verdicts = Verdict.objects.filter(component__retired_at=None, **{k: value for k, value in wanted.items() if value})
    found = page(verdicts.select_related("component").order_by(F("slower_by").desc(nulls_last=True), "pk"), filters)
    places = locate_disks([each.component_id for each in found["items"] if each.component.kind == "disk"])
    for each in found["items"]:
        each.place = str(places[each.component_id]) if each.component_id in places else None
    return found


@router.get("/slow-disks/summary", response=BinSummary)
def summarise_bins(request: HttpRequest) -> dict[str, Any]:
    verdicts = Verdict.objects.filter(component__retired_at=None)
    counts = {kind: dict.fromkeys(Verdict.BINS, 0) for kind in ("disk", "ost")}
    for kind, name, count in verdicts.values_list("component__kind", "bin").annotate(Count("pk")):
        counts[kind][name] = count
    limits = current_site().slow_disks.model_dump(mode="json")
    return {**counts, **verdicts.aggregate(judged_at=Max("judged_at")), "limits": limits}


@router.get("/slow-parts", response=Page[SlowPartOut])
def list_slow_parts(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Slow enclosures, controllers and paths, and models and firmware that are slow as a class."""
    return page(SlowPart.objects.order_by("-slower_by", "id"), paging)


@router.get("/replacements", response=Page[ReplacementOut])
def list_replacements(request: HttpRequest, filters: Query[ReplacementFilter]) -> dict[str, Any]:
    rows = Replacement.objects.select_related("disk", "slot", "new_disk").order_by("-id")
    return page(rows.filter(status=filters.status) if filters.status else rows, filters)


@router.get("/replacements/queue", response=Page[StepOut])
def list_queue(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The disks to replace, in order. One may be pulled now only if `waits_for` is empty."""
    return page(replacements.queue(current_site(), timezone.now()), paging)


@router.post("/replacements/{int:replacement_id}/order", response=ReplacementOut)
def order(request: HttpRequest, replacement_id: int, body: Note) -> Replacement:
    return _act(replacements.order, request, replacement_id, body.note)


@router.post("/replacements/{int:replacement_id}/dismiss", response=ReplacementOut)
def dismiss(request: HttpRequest, replacement_id: int, body: Note) -> Replacement:
    """The note is the reason, and is required."""
    return _act(replacements.dismiss, request, replacement_id, body.note)


def _act(
    action: Callable[[int, str, str, datetime], Replacement], request: HttpRequest, number: int, note: str
) -> Replacement:
    require_operator(request)
    try:
        return action(get_object_or_404(Replacement, id=number).id, str(request.user), note, timezone.now())
    except ValueError as error:
        raise HttpError(400, str(error)) from error
