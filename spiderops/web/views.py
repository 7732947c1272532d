from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import Count, F, Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from spiderops.events.search import LineSearch, search_lines
from spiderops.inventory import topology
from spiderops.inventory.api import ComponentFilter, matching_components
from spiderops.inventory.models import Component, Heartbeat, Source
from spiderops.slowdisks.models import Verdict
from spiderops.web import _charts, _enclosures, _search
from spiderops.web._filesystems import filesystem_figures
from spiderops.web._problems import current_problems, statuses, worst_by_component
from spiderops.web._sources import source_table
from spiderops.web._surroundings import Surroundings
from spiderops.web._time_range import range_of

_MAX_PROBLEMS = 6
_MAX_EVENTS = 12
_MAX_SUGGESTIONS = 8
_MAX_JOB_SUGGESTIONS = 4
_MAX_JOBS = 20
_MAX_NAMES = 64
# Of more, the first few names are no use.
_TOO_MANY = 250
_MAX_LINKS = 24
_MAX_LOG_NAME = 255
_ROWS_PER_PAGE = 100
_OUTWARDS = ("filesystem", "host", "volume", "slot", "enclosure", "raid_group", "controller", "array", "ost", "mdt")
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
            "members": active.filter(kind=kind).order_by("name")[:_MAX_NAMES] if counts[kind] <= _TOO_MANY else (),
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
    return render(request, "web/problems.html", {"problems": current_problems(timezone.now())})


def _status() -> dict[str, Any]:
    now = timezone.now()
    problems = current_problems(now)
    return {
        "problems": problems[:_MAX_PROBLEMS],
        "more_problems": len(problems[_MAX_PROBLEMS:]),
        "problem_counts": dict(Counter(problem.status for problem in problems)),
        "filesystems": filesystem_figures(now),
        "latest_data": Source.objects.exclude(collector="reachability").aggregate(latest=Max("last_success"))["latest"],
    }


def _range(request: HttpRequest) -> dict[str, Any]:
    return {"time_range": range_of(request.GET.dict())}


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
    # A target that never had to recover calls its recovery INACTIVE, which reads like a fault.
    if values.get("recovery_status") in ("INACTIVE", "COMPLETE"):
        del values["recovery_status"]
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
    around, problems = Surroundings(shown), current_problems(now)
    nearby, marks = around.problems(problems, now), statuses(problems)
    children = topology.current_links().filter(parent=shown).select_related("child").order_by("child__kind")
    enclosure_ids = _enclosures.enclosure_ids(shown, around.above)
    above = [*around.above, *(around.beside if shown.kind == "disk" else ())]
    past = shown.parent_links.exclude(until=None).select_related("parent")
    context = {
        "component": shown,
        "status": marks.get(shown.id),
        "seen": _freshness(shown, now),
        "problems": nearby,
        "readings": [(each, each.is_stale(now)) for each in shown.readings.select_related("source").order_by("aspect")],
        "above": [(each, marks.get(each.id)) for each in sorted(above, key=_outwards)],
        "below": _by_kind(
            [*(each for each in around.beside if each not in above), *(link.child for link in children)], marks
        ),
        "beneath_count": len(around.beneath) - 1,
        "past_links": past.order_by(F("until").desc(), "relation")[:_MAX_EVENTS],
        "marked_id": next((link.child_id for link in children), shown.id) if shown.kind == "slot" else shown.id,
        "enclosures": _enclosures.contents(enclosure_ids, worst_by_component(problems), now),
        "verdict": Verdict.objects.filter(component=shown).first(),
        "charts": _charts.component_charts(shown, set(around.beneath.values())),
    }
    return render(request, "web/component.html", context | _range(request))


def _outwards(component: Component) -> int:
    return _OUTWARDS.index(component.kind) if component.kind in _OUTWARDS else -1


def _by_kind(components: list[Component], marks: Mapping[int, str]) -> list[dict[str, Any]]:
    """Where there are too many to list, those with a problem are among the ones shown."""
    kinds = defaultdict(list)
    for each in sorted(components, key=lambda each: (each.id not in marks, _enclosures.natural(each.name))):
        kinds[each.kind].append((each, marks.get(each.id)))
    return [
        {"kind": kind, "count": len(members), "members": members[:_MAX_LINKS], "more": len(members[_MAX_LINKS:])}
        for kind, members in sorted(kinds.items())
    ]


def component_events(request: HttpRequest, component_id: int) -> HttpResponse:
    """Loaded after the page, since searching a long range of logs can take a while."""
    around, now = Surroundings(get_object_or_404(Component, id=component_id)), timezone.now()
    time_range, wanted = range_of(request.GET.dict()), around.log_filter()
    incidents = around.incidents(*time_range.times(now))
    context = {"incidents": incidents[:_MAX_EVENTS], "incident_count": incidents.count(), "log_filter": wanted}
    if wanted:
        asked = {name: text[:_MAX_LOG_NAME] for name, text in wanted.items()}
        asked |= {"start": time_range.start, "end": time_range.end}
        context["lines"] = search_lines(LineSearch.model_validate(asked | {"limit": _MAX_EVENTS}))[0]
        context["log_query"] = urlencode(asked)
    return render(request, "web/_events.html", context)


def search(request: HttpRequest) -> HttpResponse:
    """Goes straight to the component or job where there is no doubt."""
    text, suggests = request.GET.get("q", "").strip()[: _search.MAX_LENGTH], "suggest" in request.GET
    count, hits = _search.find(text, _MAX_SUGGESTIONS if suggests else _ROWS_PER_PAGE)
    jobs = _search.find_jobs(text, _MAX_JOB_SUGGESTIONS if suggests else _MAX_JOBS)
    context = {"text": text, "count": count, "hits": hits, "runs": [(job, url) for job, url, _ in jobs]}
    if suggests:
        return render(request, "web/_suggestions.html", context)
    exact, exact_jobs = [hit for hit in hits if hit.exact], [url for _, url, is_exact in jobs if is_exact]
    if "all" not in request.GET:
        if len(exact) == 1 or (count == 1 and not jobs):
            return redirect("component", hits[0].id)
        if not exact and exact_jobs:
            return redirect(exact_jobs[0])
    return render(request, "web/search.html", context)


def sources(request: HttpRequest) -> HttpResponse:
    chosen = {name: request.GET.get(name, "").strip() for name in ("search", "collector", "state")}
    return render(request, "web/sources.html", source_table(chosen, request.GET.get("page"), timezone.now()))
