import re
from fnmatch import fnmatchcase
from typing import Any, Literal

from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.inventory import topology
from spiderops.inventory.models import Component
from spiderops.metrics import _sums, queries
from spiderops.metrics.families import METRICS, Metric
from spiderops.rest import Page, Paging, Time, page
from spiderops.sql import execute
from spiderops.times import iso, parse_duration, parse_time

router = Router(tags=["metrics"])


class MetricOut(Schema):
    name: str
    type: str
    unit: str
    kinds: list[str] = Field(alias="family.kinds")


class Selection(Schema):
    component: list[str] = Field(
        [], description="Name or id; may be repeated. The default is all that have the metric."
    )
    match: str | None = Field(None, max_length=200, description="A pattern for names, such as `*/mdt`.")
    under: str | None = Field(None, description="Name or id of a component; only what lies beneath it now.")
    start: str = Field("-1h", description="ISO 8601, epoch seconds, or a time ago.")
    end: str = "now"


class SeriesQuery(Selection):
    step: str | None = Field(None, description="Such as `60` or `5m`. The default gives up to 400 points.")
    statistic: queries.Statistic | None = Field(None, description="What to make of one component's step.")
    aggregate: queries.Aggregate | None = Field(None, description="How to combine components into one series.")
    group_by: Literal["filesystem", "host", "array", "raid_group", "enclosure"] | None = None
    top: int | None = Field(None, ge=1, le=1000, description="Only the components highest over the range.")


class TopQuery(Selection):
    statistic: queries.Statistic | None = Field(None, description="What to make of one component's whole range.")
    order: Literal["highest", "lowest"] = "highest"
    limit: int = Field(10, ge=1, le=100_000)


class Ranked(Schema):
    name: str
    component_id: int
    value: float


class Ranking(Schema):
    metric: str
    statistic: str
    unit: str
    start: Time
    end: Time
    count: int = Field(description="How many components have data in the range.")
    items: list[Ranked]


class SeriesOut(Schema):
    name: str
    component_id: int | None
    #: The start of each step that has data, and its value.
    points: list[tuple[str, float]]
    #: For an aggregate, how many components each point rests on.
    reporting: list[int] | None


class MetricSeries(Schema):
    metric: str
    statistic: str
    unit: str
    start: Time
    end: Time
    step: int
    tier: str
    series: list[SeriesOut]


@router.get("/metrics", response=Page[MetricOut])
def list_metrics(request: HttpRequest, paging: Query[Paging], kind: str = "") -> dict[str, Any]:
    """Every metric, or those that one kind of component has."""
    return page([metric for metric in METRICS.values() if not kind or kind in metric.family.kinds], paging)


@router.get("/metrics/{name}", response=MetricSeries)
def query_metric(request: HttpRequest, name: str, query: Query[SeriesQuery]) -> dict[str, Any]:
    """A metric over time. A counter comes as a rate per second, unless `statistic=total`."""
    metric = _metric(name)
    try:
        statistic = queries.choose_statistic(metric, query.statistic)
        ids = _selected(metric, query, combined=bool(query.aggregate))
        is_large_sum = not query.top and _sums.is_large_sum(metric, len(ids), query.aggregate)
        window = _window(metric, query, ids, query.step, is_large_sum)
        groups = _groups(metric, query, ids, window)
        series = queries.read_series(metric, groups, window, aggregate=query.aggregate or "mean", statistic=statistic)
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    names = dict(Component.objects.filter(id__in=series).values_list("id", "name"))
    listed = [
        {
            "name": names.get(group, "all"),
            "component_id": group or None,
            "points": [(iso(point.time), point.value) for point in points],
            "reporting": [point.components for point in points] if query.aggregate else None,
        }
        for group, points in series.items()
    ]
    return {
        **_heading(metric, statistic, window),
        "step": window.step,
        "tier": window.tier.name,
        "series": sorted(listed, key=lambda each: str(each["name"])),
    }


@router.get("/metrics/{name}/top", response=Ranking)
def rank_components(request: HttpRequest, name: str, query: Query[TopQuery]) -> dict[str, Any]:
    """The highest or lowest components, with one value each for the whole range."""
    metric = _metric(name)
    try:
        statistic = queries.choose_statistic(metric, query.statistic)
        ids = _selected(metric, query, combined=False)
        window = _window(metric, query, ids, None, False)
    except ValueError as error:
        raise HttpError(400, str(error)) from error
    levels, sign = queries.summarise(metric, ids, window, statistic), -1 if query.order == "highest" else 1
    ranked = sorted(levels, key=lambda each: (sign * levels[each], each))[: query.limit]
    names = dict(Component.objects.filter(id__in=ranked).values_list("id", "name"))
    items = [{"name": names[each], "component_id": each, "value": levels[each]} for each in ranked]
    return {**_heading(metric, statistic, window), "count": len(levels), "items": items}


def _metric(name: str) -> Metric:
    if name not in METRICS:
        raise HttpError(404, f"there is no metric {name!r}; /api/v1/metrics lists them")
    return METRICS[name]


def _heading(metric: Metric, statistic: str, window: queries.Window) -> dict[str, Any]:
    unit = f"{metric.unit}/s" if statistic == "rate" else metric.unit
    return {"metric": metric.name, "statistic": statistic, "unit": unit, "start": window.start, "end": window.end}


def _window(metric: Metric, query: Selection, ids: list[int], step: str | None, is_large_sum: bool) -> queries.Window:
    # In steps shorter than the slowest source's interval, a sum would rise and fall with who had reported.
    slowest = execute(
        "SELECT max(interval_seconds) FROM inventory_reading JOIN inventory_source ON id = source_id "
        'WHERE component_id = ANY(%s::int[]) AND "values" ?| %s::text[]',
        [ids, [*metric.family.counters, *metric.family.gauges]],
    )
    now = timezone.now()
    return queries.choose_window(
        metric.family,
        parse_time(query.start, now),
        parse_time(query.end, now),
        parse_duration(step) if step else None,
        slowest[0][0] or 1,
        is_large_sum=is_large_sum,
    )


def _groups(metric: Metric, query: SeriesQuery, ids: list[int], window: queries.Window) -> dict[int, int]:
    """The series that each selected component goes into. Series 0 is all of them together."""
    if query.group_by and not query.aggregate:
        raise ValueError("group_by needs an aggregate")
    if query.top:
        levels = queries.summarise(metric, ids, window, query.statistic)
        ids = sorted(levels, key=lambda each: (-levels[each], each))[: query.top]
    if query.group_by:
        return topology.ancestors_of_kind(ids, query.group_by)
    return {each: 0 if query.aggregate else each for each in ids}


def _selected(metric: Metric, query: Selection, *, combined: bool) -> list[int]:
    # Retired components are included: their history still counts.
    candidates = topology.named(query.component) if query.component else Component.objects.all()
    names = dict(candidates.filter(kind__in=metric.family.kinds).values_list("id", "name"))
    if unknown := set(query.component) - {*names.values(), *map(str, names)}:
        raise HttpError(404, f"there is no {' or '.join(metric.family.kinds)} named {min(unknown)!r}")
    ids = {number for number, name in names.items() if fnmatchcase(name, query.match or "*")}
    if query.under:
        above = list(topology.named([query.under]).values_list("id", flat=True))
        if not above:
            raise HttpError(404, f"there is no component named {query.under!r}")
        ids &= topology.beneath(above)
    if metric.family.name == "block_device" and combined and not query.component:
        # What a multipath map or an md array does is counted again on the devices beneath it.
        devices = Component.objects.filter(id__in=ids).values_list("id", "attributes__device")
        ids -= {number for number, device in devices if re.fullmatch(r"dm-[0-9]+|md[0-9]+", device)}
    return sorted(ids)
