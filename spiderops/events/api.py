from typing import Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema

from spiderops.events.models import Incident
from spiderops.rest import Page, Paging, Time, page

router = Router(tags=["incidents"])


class IncidentFilter(Paging):
    status: Literal["open", "recovered", "quiet"] | None = None


class Evidence(Schema):
    time: str
    host: str
    kind: str
    text: str


class IncidentOut(Schema):
    id: int
    start: Time
    end: Time
    status: str
    severity: str
    layer: str
    suspect: str
    summary: str
    advice: str
    targets: list[str]
    reporter_count: int
    event_count: int
    evidence: list[Evidence]


@router.get("/incidents", response=Page[IncidentOut])
def list_incidents(request: HttpRequest, filters: Query[IncidentFilter]) -> dict[str, Any]:
    """Newest first."""
    incidents = Incident.objects.exclude(status="merged").order_by("-start", "-id")
    return page(incidents.filter(status=filters.status) if filters.status else incidents, filters)


@router.get("/incidents/{int:incident_id}", response=IncidentOut)
def get_incident(request: HttpRequest, incident_id: int) -> Incident:
    return get_object_or_404(Incident, id=incident_id)
