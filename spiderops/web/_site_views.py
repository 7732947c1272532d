"""The pages that draw the whole site: the heat map, the enclosures and the fabric."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from spiderops.alerts.checks import CHECKS
from spiderops.alerts.results import RANKS
from spiderops.inventory import topology
from spiderops.inventory.identity import PART_OF
from spiderops.inventory.models import Component
from spiderops.web import _charts, _enclosures, _heat_map
from spiderops.web._fabric_links import PORT_KINDS, bad_links
from spiderops.web._problems import current_problems, worst, worst_by_component
from spiderops.web._time_range import range_of

_MOST_LINKS = 50
_MOST_SWITCHES = 200


def heat_map(request: HttpRequest) -> HttpResponse:
    context = {
        "default_metric": _heat_map.DEFAULT_METRIC,
        "favourites": _heat_map.FAVOURITES,
        "choices": _heat_map.metric_choices(),
        "has_osts": Component.objects.filter(kind="ost", retired_at=None).exists(),
        "time_range": range_of(request.GET.dict(), "15m"),
    }
    return render(request, "web/heat_map.html", context)


def enclosures(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    problems = worst_by_component(current_problems(now))
    housing = topology.current_links(PART_OF).filter(child__kind="enclosure").values_list("parent_id", flat=True)
    arrays = sorted(
        Component.objects.filter(id__in=set(housing), retired_at=None), key=lambda each: _enclosures.natural(each.name)
    )
    in_array = topology.ancestors_of_kind(problems, "array") | {each.id: each.id for each in arrays}
    worst_in = {
        array.id: worst(problem for part, problem in problems.items() if in_array.get(part) == array.id)
        for array in arrays
    }
    wanted, overall = request.GET.get("array"), worst(worst_in.values())
    shown = next((each for each in arrays if (each.name == wanted if wanted else worst_in[each.id] is overall)), None)
    inside = [problem for part, problem in problems.items() if shown and in_array.get(part) == shown.id]
    context = {
        "arrays": [(array, worst_in[array.id]) for array in arrays],
        "array": shown,
        "enclosures": _enclosures.contents(_enclosures.enclosure_ids(shown, ()), problems, now) if shown else [],
        "problems": sorted(inside, key=lambda problem: -RANKS[problem.status]),
    }
    return render(request, "web/enclosures.html", context)


def fabric(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    time_range, problems = range_of(request.GET.dict()), current_problems(now)
    by_component = worst_by_component(problems)
    active = Component.objects.filter(retired_at=None)
    counts = {kind: active.filter(kind=kind).count() for kind in (*PORT_KINDS, "switch")}
    rules = {rule.name for rule in CHECKS["infiniband"].rules}
    links = bad_links(by_component, time_range, now)
    context = {
        "counts": counts,
        "problems": [problem for problem in problems if problem.rule in rules],
        "links": links[:_MOST_LINKS],
        "more_links": len(links[_MOST_LINKS:]),
        "switches": active.filter(kind="switch").order_by("name")[:_MOST_SWITCHES],
        "charts": _charts.fabric_charts([kind for kind, count in counts.items() if count]),
        "time_range": time_range,
    }
    return render(request, "web/fabric.html", context)
