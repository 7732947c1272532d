from datetime import timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from pydantic import ValidationError

from spiderops.events._clients import unfolded
from spiderops.events.api import IncidentFilter, get_intake, matching_incidents
from spiderops.events.configuration import catalogue_of
from spiderops.events.models import Incident, LogTemplate
from spiderops.events.search import LineSearch, search_lines, tail_lines
from spiderops.inventory.models import Component
from spiderops.rest import invalid_fields
from spiderops.site import current_site
from spiderops.times import iso
from spiderops.workload.finding import on_nodes, page_of
from spiderops.workload.jobs import JobInfo

_ROWS_PER_PAGE = 100
_MAX_LINKS = 200
_MAX_RUNS = 50
_CHOICES = {
    "status": ("open", "recovered", "quiet"),
    "severity": ("critical", "warning", "info"),
    "layer": ("hardware", "network", "lustre", "unknown"),
}


def _given(request: HttpRequest) -> dict[str, str]:
    return {name: value for name, value in request.GET.dict().items() if value}


def _reason(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        return invalid_fields(error.errors())
    return str(error)


def incidents(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"choices": [(name, values, request.GET.get(name)) for name, values in _CHOICES.items()]}
    try:
        found = matching_incidents(IncidentFilter.model_validate(_given(request))).defer("evidence", "clients")
        context["page"] = Paginator(found, _ROWS_PER_PAGE).get_page(request.GET.get("page"))
    except ValueError as error:
        context["error"] = _reason(error)
    return render(request, "events/incidents.html", context)


def incident(request: HttpRequest, incident_id: int) -> HttpResponse:
    shown = get_object_or_404(Incident, id=incident_id)
    if shown.merged_into_id:
        return redirect("incident", shown.merged_into_id)
    ids = dict(Component.objects.filter(name__in=[shown.node, *shown.targets]).values_list("name", "id"))
    margin = timedelta(minutes=1)
    context = {
        "incident": shown,
        "node_id": ids.get(shown.node),
        "targets": [(name, ids.get(name)) for name in shown.targets[:_MAX_LINKS]],
        "runs": [(job, page_of(job)) for job in _runs_on_clients(shown)[:_MAX_RUNS]],
        "start": iso(shown.start - margin),
        "end": "" if shown.status == "open" else iso(shown.end + margin),
    }
    return render(request, "events/incident.html", context)


def _runs_on_clients(shown: Incident) -> list[JobInfo]:
    clients = unfolded(shown.clients, shown.client_count)
    return on_nodes(clients, shown.start, shown.end + timedelta(seconds=1)) if clients else []


def logs(request: HttpRequest) -> HttpResponse:
    return _lines(request, is_tail=False)


def tail(request: HttpRequest) -> HttpResponse:
    return _lines(request, is_tail=True)


def _lines(request: HttpRequest, *, is_tail: bool) -> HttpResponse:
    catalogue = catalogue_of(current_site())
    context: dict[str, Any] = {"is_tail": is_tail, "kinds": sorted(catalogue), "intake": get_intake(request)}
    try:
        search = LineSearch.model_validate(_given(request))
        lines, context["cursor"] = (tail_lines(search)[0][::-1], None) if is_tail else search_lines(search)
        context["lines"] = [(line, catalogue.get(line["kind"])) for line in lines]
    except ValueError as error:
        context["error"] = _reason(error)
    return render(request, "events/logs.html", context)


def kinds(request: HttpRequest) -> HttpResponse:
    templates = LogTemplate.objects.order_by("-count", "id")
    context = {
        "page": Paginator(templates, _ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "new_since": timezone.now() - timedelta(days=1),
        "kinds": [kind for kind in catalogue_of(current_site()).values() if kind.role not in ("trace", "repeats")],
    }
    return render(request, "events/kinds.html", context)
