from datetime import timedelta
from typing import Any, Literal

from django.db.models import Q, QuerySet, Sum
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.events.configuration import catalogue_of
from spiderops.events.models import Incident, LineBatch, LogTemplate
from spiderops.events.search import LineFilter, LineSearch, search_lines, tail_lines
from spiderops.inventory.models import Heartbeat
from spiderops.rest import KeyedPaging, Page, Paging, Time, page
from spiderops.site import current_site
from spiderops.times import parse_time

router = Router(tags=["incidents and logs"])


class IncidentFilter(KeyedPaging):
    status: Literal["open", "recovered", "quiet"] | None = None
    severity: Literal["info", "warning", "critical"] | None = None
    layer: Literal["hardware", "network", "lustre", "unknown"] | None = None
    search: str = Field("", max_length=255, description="a part of the summary, or a target or job")
    start: str = Field("", description="only those that lasted to this time or later")
    end: str = Field("", description="only those that began by this time")


class Evidence(Schema):
    time: str
    host: str
    kind: str
    text: str
    file: str = Field(description="empty unless it is from a saved log")
    line: int


class Step(Schema):
    time: str
    host: str
    kind: str
    meaning: str
    count: int


class IncidentOut(Schema):
    id: int
    start: Time
    end: Time
    status: str
    merged_into_id: int | None
    severity: str
    layer: str
    suspect: str
    node: str
    kind: str
    summary: str
    advice: str
    targets: list[str]
    clients: str = Field(description="a node set")
    client_count: int
    jobs: list[str]
    event_count: int
    timeline: list[Step]
    evidence: list[Evidence]


class LineOut(Schema):
    time: Time = Field(description="when it happened, as far as can be told")
    logged_at: Time | None = Field(description="what the line itself says")
    host: str
    program: str | None
    message: str
    kind: str | None
    part: str | None = Field(description="`trace` or `repeats` if it belongs to an earlier line")
    template: str | None
    target: str | None
    peer: str | None
    device: str | None


class LinePage(Schema):
    items: list[LineOut]
    next: str | None


class Tail(LineFilter):
    cursor: str = Field("", description="`next` of the reply before")


class KindOut(Schema):
    name: str
    layer: str
    severity: str
    role: str
    names: list[str]
    meaning: str
    advice: str
    pattern: str
    sample: str


class TemplateOut(Schema):
    id: str
    program: str
    text: str
    sample: str
    first_seen: Time
    last_seen: Time
    count: int


class Intake(Schema):
    lines: int = Field(description="stored in the last hour")
    unparsed: int = Field(description="of those, kept whole because their header could not be read")
    refused: int = Field(description="datagrams and connections from outside `syslog.allow` or past a limit")
    unreadable: dict[str, str] = Field(description="followed files that cannot be read, and why")


def matching_incidents(filters: IncidentFilter) -> QuerySet[Incident]:
    """Raises ValueError for a bad time."""
    exact = {name: value for name in ("status", "severity", "layer") if (value := getattr(filters, name))}
    found = Incident.objects.exclude(status="merged").filter(**exact).order_by("-start", "-id")
    if text := filters.search.strip():
        found = found.filter(Q(summary__icontains=text) | Q(targets__contains=[text]) | Q(jobs__contains=[text]))
    if filters.start:
        found = found.filter(Q(end__gte=parse_time(filters.start, timezone.now())) | Q(status="open"))
    return found.filter(start__lte=parse_time(filters.end, timezone.now())) if filters.end else found


@router.get("/incidents", response=Page[IncidentOut])
def list_incidents(request: HttpRequest, filters: Query[IncidentFilter]) -> dict[str, Any]:
    """Newest first."""
    try:
        return page(matching_incidents(filters), filters)
    except ValueError as error:
        raise HttpError(400, str(error)) from error


@router.get("/incidents/{int:incident_id}", response=IncidentOut)
def get_incident(request: HttpRequest, incident_id: int) -> Incident:
    return get_object_or_404(Incident, id=incident_id)


@router.get("/logs", response=LinePage)
def search_logs(request: HttpRequest, search: Query[LineSearch]) -> dict[str, Any]:
    """Newest first."""
    try:
        lines, cursor = search_lines(search)
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    return {"items": lines, "next": cursor}


@router.get("/logs/tail", response=LinePage)
def tail_logs(request: HttpRequest, tail: Query[Tail]) -> dict[str, Any]:
    """The latest lines, oldest first. Ask again with `next` for those stored since: none is skipped or repeated."""
    try:
        lines, cursor = tail_lines(tail, tail.cursor)
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    return {"items": lines, "next": cursor}


@router.get("/logs/kinds", response=Page[KindOut])
def list_kinds(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(list(catalogue_of(current_site()).values()), paging)


@router.get("/logs/templates", response=Page[TemplateOut])
def list_templates(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Clusters of messages of no known kind, the most frequent first."""
    return page(LogTemplate.objects.order_by("-count", "id"), paging)


@router.get("/logs/intake", response=Intake)
def get_intake(request: HttpRequest) -> dict[str, Any]:
    recent = LineBatch.objects.filter(received_at__gt=timezone.now() - timedelta(hours=1))
    beats = [beat.details for beat in Heartbeat.alive().filter(part="receiver")]
    return recent.aggregate(lines=Sum("lines", default=0), unparsed=Sum("unparsed", default=0)) | {
        "refused": sum(beat.get("refused", 0) for beat in beats),
        "unreadable": {path: reason for beat in beats for path, reason in beat.get("unreadable", {}).items()},
    }
