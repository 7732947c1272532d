from collections import Counter
from datetime import datetime
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, F, Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from spiderops.alerts.checks import open_problems
from spiderops.inventory import topology
from spiderops.inventory.api import ComponentFilter, matching_components
from spiderops.inventory.models import Component, Heartbeat, Source
from spiderops.slowdisks.models import Verdict
from spiderops.web import _charts
from spiderops.web._sources import source_table

_MAX_PROBLEMS = 12
_MAX_NAMES = 64
_MAX_LINKS = 200
_ROWS_PER_PAGE = 100
_OVERVIEW_KINDS = (
    "filesystem",
    "host",
    "mdt",
    "ost",
    "array",
    "raid_group",
    "volume",
    "disk",
    "switch",
    "port",
    "block_device",
)


def healthz(request: HttpRequest) -> HttpResponse:
    waiting = Heartbeat.parts_not_ready()
    text = f"waiting for the {', '.join(waiting)}\n" if waiting else "ok\n"
    response = HttpResponse(text, "text/plain", 503 if waiting else 200)
    # Django would log each 5xx as an error of its own.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def overview(request: HttpRequest) -> HttpResponse:
    active = Component.objects.filter(retired_at=None)
    counts = dict(active.values_list("kind").annotate(Count("id")))
    inventory = [
        {
            "kind": kind,
            "count": counts[kind],
            "members": active.filter(kind=kind).order_by("name")[:_MAX_NAMES],
        }
        for kind in _OVERVIEW_KINDS
        if kind in counts
    ]
    context = {"inventory": inventory, "most_names": _MAX_NAMES, "charts": _charts.overview_charts(counts)}
    return render(request, "web/overview.html", context | _status() | _range(request))


def status(request: HttpRequest) -> HttpResponse:
    """The part of the overview that refreshes itself."""
    return render(request, "web/_status.html", _status())


def problems(request: HttpRequest) -> HttpResponse:
    return render(request, "web/problems.html", {"problems": [each for _, each in open_problems(timezone.now())]})


def _status() -> dict[str, Any]:
    problems = [problem for _, problem in open_problems(timezone.now())]
    return {
        "problems": problems[:_MAX_PROBLEMS],
        "more_problems": len(problems[_MAX_PROBLEMS:]),
        "problem_counts": dict(Counter(problem.status for problem in problems)),
        "latest_data": Source.objects.exclude(collector="reachability").aggregate(latest=Max("last_success"))["latest"],
    }


def _range(request: HttpRequest) -> dict[str, Any]:
    chosen = request.GET.get("range")
    return {"ranges": _charts.RANGES, "range": chosen if chosen in _charts.RANGES else _charts.DEFAULT_RANGE}


def _page(request: HttpRequest, rows: QuerySet[Any]) -> dict[str, Any]:
    return {"page": Paginator(rows, _ROWS_PER_PAGE).get_page(request.GET.get("page"))}


def components(request: HttpRequest) -> HttpResponse:
    given = {name: request.GET.get(name, "").strip() for name in ("kind", "search", "under")}
    filters = ComponentFilter.model_validate(given | {"retired": "retired" in request.GET})
    kinds = Component.objects.order_by("kind").values_list("kind", flat=True).distinct()
    context = _page(request, matching_components(filters))
    now = timezone.now()
    context["rows"] = [(each, _freshness(each, now)) for each in context["page"]]
    return render(request, "web/components.html", context | {"filters": filters, "kinds": kinds})


def _freshness(component: Component, now: datetime) -> dict[str, Any]:
    readings = list(component.readings.all())
    values = {name: value for reading in readings for name, value in reading.values.items()}
    return {
        "seen_at": max((each.seen_at for each in readings), default=None),
        "stale": any(each.is_stale(now) for each in readings),
        "missing": any(each.missing_since for each in readings),
        "state": next(
            (values[name] for name in ("health", "status", "state", "recovery_status") if name in values), ""
        ),
    }


def component(request: HttpRequest, component_id: int) -> HttpResponse:
    shown, now = get_object_or_404(Component, id=component_id), timezone.now()
    beneath = topology.beneath([shown.id])
    children = topology.current_links().filter(parent=shown).select_related("child")
    context = {
        "component": shown,
        "problems": [problem for _, problem in open_problems(now) if problem.component_id in beneath],
        "readings": [(each, each.is_stale(now)) for each in shown.readings.select_related("source").order_by("aspect")],
        "parents": shown.parent_links.select_related("parent").order_by(F("until").desc(), "relation")[:_MAX_LINKS],
        "children": children.order_by("child__kind", "child__name")[:_MAX_LINKS],
        "beneath_count": len(beneath) - 1,
        "verdict": Verdict.objects.filter(component=shown).first(),
        "charts": _charts.component_charts(
            shown, set(Component.objects.filter(id__in=beneath).values_list("kind", flat=True))
        ),
    }
    return render(request, "web/component.html", context | _range(request))


def sources(request: HttpRequest) -> HttpResponse:
    chosen = {name: request.GET.get(name, "").strip() for name in ("search", "collector", "state")}
    return render(request, "web/sources.html", source_table(chosen, request.GET.get("page"), timezone.now()))
