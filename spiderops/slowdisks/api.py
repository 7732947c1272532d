from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from django.db.models import F
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.inventory.api import ComponentName
from spiderops.rest import Page, Paging, Time, page, require_admin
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


class SlowPartOut(Schema):
    kind: str
    name: str
    component_id: int | None
    slower_by: float
    disks: int


class ReplacementFilter(Paging):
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
    return page(verdicts.select_related("component").order_by(F("slower_by").desc(nulls_last=True), "pk"), filters)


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
    steps = replacements.queue(current_site(), timezone.now())
    return {"count": len(steps), "items": steps[paging.offset :][: paging.limit]}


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
    require_admin(request)
    try:
        return action(get_object_or_404(Replacement, id=number).id, str(request.user), note, timezone.now())
    except ValueError as error:
        raise HttpError(400, str(error)) from error
