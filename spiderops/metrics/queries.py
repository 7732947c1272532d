"""Reading a metric over time, from the tier that suits the range."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal

from spiderops.metrics import _days, _sums
from spiderops.metrics._expressions import LOOKED_UP, STATISTICS, as_rolled_up, fraction
from spiderops.metrics._expressions import Statistic as Statistic
from spiderops.metrics.families import HOURLY, TIERS, Family, Metric, Tier
from spiderops.metrics.families.summed import LARGE
from spiderops.metrics.models import TimeTable
from spiderops.metrics.spans import INSTANT, split_span
from spiderops.sql import execute
from spiderops.times import floor_time

MAX_STEPS = 20_000
MAX_POINTS = 1_000_000

Aggregate = Literal["sum", "mean", "min", "max"]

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
    family: Family,
    start: datetime,
    end: datetime,
    step: float | None = None,
    finest_default: float = 1,
    *,
    is_large_sum: bool = False,
) -> Window:
    """The coarsest tier that gives this step. The step is widened if only coarser tiers reach back so far.

    For a large sum, the default is one of the steps at which sums are stored.
    """
    if end <= start:
        raise QueryError("start must be before end")
    span = (end - start).total_seconds()
    if step is None:
        wanted = max(span / _DEFAULT_STEPS, finest_default)
        steps = [each for each in _ROUND_STEPS if not is_large_sum or each in _sums.STEPS or each > 3600]
        step = next((each for each in steps if each >= wanted), steps[-1])
    tables = TimeTable.objects.in_bulk([family.table(tier) for tier in TIERS])
    reaching = [tier for tier in TIERS if (tables[family.table(tier)].kept_from or start) <= start] or [TIERS[-1]]
    step = math.ceil(step / reaching[0].seconds) * reaching[0].seconds
    if span / step > MAX_STEPS:
        raise QueryError(f"the range holds {span / step:,.0f} steps, and the limit is {MAX_STEPS:,}; use a longer step")
    tier = next(tier for tier in reversed(reaching) if step % tier.seconds == 0)
    return Window(floor_time(start, step), end, step, tier)


def choose_statistic(metric: Metric, statistic: Statistic | None) -> Statistic:
    allowed = STATISTICS[metric.type]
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
    # A sample that ends exactly at `end` belongs to the range.
    start, end = window.start, window.end + INSTANT
    read = partial(_combined, metric, groups, window, aggregate, statistic)
    if stored := _sums.read(metric, groups, window.tier, window.step, (start, end), aggregate, statistic):
        rows = [*read(start, stored.start), *stored.rows, *read(stored.end, end)]
    else:
        rows = read(start, end)
    series: dict[int, list[Point]] = defaultdict(list)
    for group, time, number, components in rows:
        series[group].append(Point(time, float(number), components))
    return dict(sorted(series.items()))


def _combined(
    metric: Metric,
    groups: Mapping[int, int],
    window: Window,
    aggregate: Aggregate,
    statistic: Statistic,
    start: datetime,
    end: datetime,
) -> list[tuple[Any, ...]]:
    if start >= end:
        return []
    top, bottom = fraction(metric, window.tier, statistic)
    if metric.type == "ratio" and aggregate == "mean":
        value = "sum(top) / sum(bottom)"
    else:
        value = f"{'avg' if aggregate == 'mean' else aggregate}(top / bottom)"
    return execute(
        f"""
        SELECT {LOOKED_UP}, step, {value}, count(*)
        FROM (
            SELECT date_bin(%(step)s, time, 'epoch') AS step, component_id, {top} AS top, {bottom} AS bottom
            FROM {metric.family.table(window.tier)}
            WHERE {_among(groups)} AND time >= %(start)s AND time < %(end)s
            GROUP BY 1, 2
        ) AS each
        WHERE top IS NOT NULL AND bottom > 0
        GROUP BY 1, 2 ORDER BY 1, 2
        """,
        {
            "step": timedelta(seconds=window.step),
            "start": start,
            "end": end,
            "ids": list(groups),
            "groups": json.dumps(dict(groups)),
        },
    )


def _among(ids: Collection[int]) -> str:
    # Many components have rows on every page, so the sum keeps the planner from going through their index.
    return f"component_id{' + 0' if len(ids) >= LARGE else ''} = ANY(%(ids)s::int[])"


def summarise(metric: Metric, ids: list[int], window: Window, statistic: Statistic | None = None) -> dict[int, float]:
    """One value for each component over the whole window."""
    family, pieces = metric.family, [(window.tier, window.start, window.end + INSTANT)]
    if len(ids) >= LARGE:
        pieces = split_span(family.name, window.start, window.end + INSTANT, TIERS[TIERS.index(window.tier) :])
        pieces = _days.with_days(family, pieces)
    rows = " UNION ALL ".join(
        f"SELECT {as_rolled_up(family, tier)} FROM {family.table(tier)} "
        f"WHERE {_among(ids)} AND time >= '{start.isoformat()}' AND time < '{end.isoformat()}'"
        for tier, start, end in pieces
    )
    top, bottom = fraction(metric, HOURLY, choose_statistic(metric, statistic))
    query = f"SELECT component_id, ({top}) / nullif({bottom}, 0) FROM ({rows}) AS each GROUP BY 1"
    return {component: float(value) for component, value in execute(query, {"ids": ids}) if value is not None}
