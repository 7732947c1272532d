"""Reading a metric over time, from the tier that suits the range."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from spiderops.metrics.families import RAW, TIERS, Family, Metric, Tier
from spiderops.metrics.models import TimeTable
from spiderops.sql import execute
from spiderops.times import floor_time

MAX_STEPS = 20_000
MAX_POINTS = 1_000_000

Aggregate = Literal["sum", "mean", "min", "max"]
Statistic = Literal["rate", "total", "mean", "min", "max"]

_STATISTICS: dict[str, tuple[Statistic, ...]] = {
    "counter": ("rate", "total"),
    "gauge": ("mean", "min", "max"),
    "ratio": ("mean",),
}
_ROUND_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400)
_DEFAULT_STEPS = 400


class QueryError(ValueError):
    pass


@dataclass(frozen=True)
class Window:
    start: datetime
    end: datetime
    step: int
    tier: Tier


@dataclass(frozen=True, slots=True)
class Point:
    #: The start of the step.
    time: datetime
    value: float
    #: How many components the value rests on.
    components: int


def choose_window(
    family: Family, start: datetime, end: datetime, step: float | None = None, finest_default: float = 1
) -> Window:
    """The coarsest tier that gives this step. The step is widened if only coarser tiers reach back so far."""
    if end <= start:
        raise QueryError("start must be before end")
    span = (end - start).total_seconds()
    if step is None:
        wanted = max(span / _DEFAULT_STEPS, finest_default)
        step = next((each for each in _ROUND_STEPS if each >= wanted), _ROUND_STEPS[-1])
    tables = TimeTable.objects.in_bulk([family.table(tier) for tier in TIERS])
    reaching = [tier for tier in TIERS if (tables[family.table(tier)].kept_from or start) <= start] or [TIERS[-1]]
    step = math.ceil(step / reaching[0].seconds) * reaching[0].seconds
    if span / step > MAX_STEPS:
        raise QueryError(f"the range holds {span / step:,.0f} steps, and the limit is {MAX_STEPS:,}; use a longer step")
    tier = next(tier for tier in reversed(reaching) if step % tier.seconds == 0)
    return Window(floor_time(start, step), end, step, tier)


def choose_statistic(metric: Metric, statistic: Statistic | None) -> Statistic:
    allowed = _STATISTICS[metric.type]
    if statistic and statistic not in allowed:
        raise QueryError(f"{metric.name} is a {metric.type}, so statistic must be {' or '.join(allowed)}")
    return statistic or allowed[0]


def read_series(
    metric: Metric,
    groups: Mapping[int, int],
    window: Window,
    *,
    aggregate: Aggregate = "mean",
    statistic: Statistic | None = None,
) -> dict[int, list[Point]]:
    """A series for each group. `groups` gives the group of each component id. Steps without data are left out."""
    statistic = choose_statistic(metric, statistic)
    if metric.type == "ratio" and aggregate == "sum":
        raise QueryError(f"{metric.name} is a ratio and cannot be summed; aggregate=mean weighs it properly")
    points = len(set(groups.values())) * (window.end - window.start).total_seconds() / window.step
    if points > MAX_POINTS:
        raise QueryError(
            f"the answer could hold {points:,.0f} points, and the limit is {MAX_POINTS:,}; "
            "use a longer step, fewer components, top or aggregate"
        )
    top, bottom = _fraction(metric, window.tier, statistic)
    if metric.type == "ratio" and aggregate == "mean":
        value = "sum(top) / sum(bottom)"
    else:
        value = f"{'avg' if aggregate == 'mean' else aggregate}(top / bottom)"
    rows = execute(
        f"""
        SELECT series, step, {value}, count(*)
        FROM (
            SELECT date_bin(%(step)s, time, 'epoch') AS step, component_id, {top} AS top, {bottom} AS bottom
            FROM {metric.family.table(window.tier)}
            WHERE component_id = ANY(%(ids)s::int[]) AND time >= %(start)s AND time < %(end)s
            GROUP BY 1, 2
        ) AS each
        JOIN unnest(%(ids)s::int[], %(series)s::int[]) AS groups (component_id, series) USING (component_id)
        WHERE top IS NOT NULL AND bottom > 0
        GROUP BY 1, 2 ORDER BY 1, 2
        """,
        {
            "step": timedelta(seconds=window.step),
            "start": window.start,
            # A sample that ends exactly at `end` belongs to the range.
            "end": window.end + timedelta(microseconds=1),
            "ids": list(groups),
            "series": list(groups.values()),
        },
    )
    series: dict[int, list[Point]] = defaultdict(list)
    for group, time, number, components in rows:
        series[group].append(Point(time, float(number), components))
    return dict(series)


def summarise(metric: Metric, ids: list[int], window: Window, statistic: Statistic | None = None) -> dict[int, float]:
    """One value for each component over the whole window."""
    top, bottom = _fraction(metric, window.tier, choose_statistic(metric, statistic))
    rows = execute(
        f"SELECT component_id, ({top}) / nullif({bottom}, 0) FROM {metric.family.table(window.tier)} "
        "WHERE component_id = ANY(%s::int[]) AND time BETWEEN %s AND %s GROUP BY 1",
        [ids, window.start, window.end],
    )
    return {component: float(value) for component, value in rows if value is not None}


def _fraction(metric: Metric, tier: Tier, statistic: Statistic) -> tuple[str, str]:
    """One component's value in one step, as the SQL of a numerator and a denominator."""
    name, raw = metric.column, tier is RAW
    if metric.type == "ratio":
        return _ratio(metric, raw)
    if statistic == "total":
        return f"sum({name})", "1"
    if statistic == "rate":
        known = "seconds::float8" if raw else f"seconds::float8 - coalesce({name}_missing, 0)"
        return f"sum({name})", f"sum({known}) FILTER (WHERE {name} IS NOT NULL)"
    if statistic == "mean":
        return _gauge_mean(name, raw), "1"
    return f"{statistic}({name if raw else f'{name}_{statistic}'})", "1"


def _gauge_mean(name: str, raw: bool) -> str:
    return f"avg({name})" if raw else f"sum({name}_sum) / nullif(sum({name}_count), 0)"


def _ratio(metric: Metric, raw: bool) -> tuple[str, str]:
    ratio = metric.family.ratios[metric.column]
    if ratio.numerator in metric.family.gauges:
        return _gauge_mean(ratio.numerator, raw), " + ".join(_gauge_mean(name, raw) for name in ratio.denominator)
    top, bottom = ratio.numerator, " + ".join(ratio.denominator)
    if not raw:
        # Where the two were known for different shares of a bucket, bring them to the same share.
        known = [f"(seconds - coalesce({name}_missing, 0))" for name in (top, *ratio.denominator)]
        bottom = f"({bottom}) * ({known[0]}::float8 / nullif({known[1]}, 0))"
    both = f"FILTER (WHERE {top} + {bottom} IS NOT NULL)"
    return f"sum({top}) {both}", f"sum({bottom}) {both}"
