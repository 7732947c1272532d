"""Stored sums over whole cohorts, so that a chart of 2,000 OSTs reads one row a step.

A cohort is all the components of one kind and file system, and goes by the lowest of their ids.
"""

import json
import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Max

from spiderops.metrics._expressions import LOOKED_UP, STATISTICS, fraction
from spiderops.metrics._locks import lock_tiers
from spiderops.metrics.families import FAMILIES, FIVE_MINUTE, HOURLY, METRICS, RAW, Family, Metric, Tier
from spiderops.metrics.families.summed import LARGE, SUMMED
from spiderops.metrics.models import CohortSum, SummedSpan, TimeTable
from spiderops.sql import execute
from spiderops.times import floor_time

STEPS = {10: RAW, 60: RAW, 300: FIVE_MINUTE, 3600: HOURLY}
# Polls that were under way at the last rollup belong to steps this far before its newest.
_UNSETTLED = timedelta(seconds=60)
_STEPS_AT_ONCE = 60


class Stored(NamedTuple):
    start: datetime
    end: datetime
    #: The series, the step's start, the value, and how many components it rests on.
    rows: list[tuple[Any, ...]]


def is_large_sum(metric: Metric, component_count: int, aggregate: str | None) -> bool:
    is_stored = metric.column in SUMMED.get(metric.family.name, ())
    return is_stored and component_count >= LARGE and aggregate in ("sum", "mean")


def read(
    metric: Metric,
    groups: Mapping[int, int],
    tier: Tier,
    step: int,
    span: tuple[datetime, datetime],
    aggregate: str,
    statistic: str,
) -> Stored | None:
    """The part of the span that stored sums can answer. None unless each series is made of whole cohorts."""
    is_default = statistic == STATISTICS[metric.type][0]
    if not (is_large_sum(metric, len(groups), aggregate) and is_default and STEPS.get(step) is tier):
        return None
    covered = SummedSpan.objects.filter(family=metric.family.name, step=step).first()
    newest = CohortSum.objects.filter(metric=metric.name, step=step).aggregate(time=Max("time"))["time"]
    series_of: dict[int, int | None] = {}
    for number, cohort in _cohorts(metric.family).items():
        if series_of.setdefault(cohort, groups.get(number)) != groups.get(number):
            return None
    if not (covered and newest):
        return None
    start = max(span[0], covered.since or span[0])
    end = floor_time(min(span[1], newest - _UNSETTLED), step) if tier is RAW else span[1]
    if start >= end:
        return None
    mean = "sum(top) / sum(bottom)" if metric.type == "ratio" else "sum(level) / sum(components)"
    rows = execute(
        f"""
        SELECT series, time, {mean if aggregate == "mean" else "sum(level)"}, sum(components)
        FROM metrics_cohortsum JOIN unnest(%s::int[], %s::int[]) AS groups (cohort, series) USING (cohort)
        WHERE metric = %s AND step = %s AND time >= %s AND time < %s AND series IS NOT NULL
        GROUP BY 1, 2 ORDER BY 1, 2
        """,
        [list(series_of), list(series_of.values()), metric.name, step, start, end],
    )
    return Stored(start, end, rows)


def refresh(family: Family, buckets: list[datetime]) -> None:
    """After these five-minute buckets were rolled up. The caller holds the lock on the family's tiers."""
    for step, tier in STEPS.items() if family.name in SUMMED else ():
        kept_from = TimeTable.objects.get(name=family.table(tier)).kept_from
        width = max(step, FIVE_MINUTE.seconds)
        for start in sorted({floor_time(each, width) for each in buckets}):
            if not kept_from or start >= kept_from:
                _compute(family, step, start, start + timedelta(seconds=width))


def catch_up(now: datetime, seconds: float) -> bool:
    """For about so long, sum what was stored before sums were kept, newest first. True once nothing is left."""
    deadline = time.monotonic() + seconds
    for step in reversed(STEPS):
        for name in SUMMED:
            while _extend(FAMILIES[name], step, now):
                if time.monotonic() > deadline:
                    return False
    return not SummedSpan.objects.exclude(since=None).exists()


@transaction.atomic
def _extend(family: Family, step: int, now: datetime) -> bool:
    """True if there is more to do."""
    this_hours_end = floor_time(now, HOURLY.seconds) + timedelta(hours=1)
    covered, _ = SummedSpan.objects.get_or_create(family=family.name, step=step, defaults={"since": this_hours_end})
    if not covered.since or not lock_tiers(family, wait=False):
        return False
    if execute(f"SELECT 1 FROM {family.table(STEPS[step])} WHERE time < %s LIMIT 1", [covered.since]):
        end, covered.since = covered.since, covered.since - timedelta(seconds=step * _STEPS_AT_ONCE)
        _compute(family, step, covered.since, end)
    else:
        covered.since = None
    covered.save()
    return covered.since is not None


def expire(family: Family) -> None:
    """Sums last as long as the rows that they were made from."""
    names = [f"{family.name}.{column}" for column in SUMMED.get(family.name, ())]
    for step, tier in STEPS.items() if names else ():
        if kept_from := TimeTable.objects.get(name=family.table(tier)).kept_from:
            CohortSum.objects.filter(metric__in=names, step=step, time__lt=kept_from).delete()


def _cohorts(family: Family) -> dict[int, int]:
    query = (
        "SELECT min(id), array_agg(id) FROM inventory_component WHERE kind = ANY(%s) "
        "GROUP BY kind, attributes->>'filesystem'"
    )
    return {number: first for first, ids in execute(query, [list(family.kinds)]) for number in ids}


def _compute(family: Family, step: int, start: datetime, end: datetime) -> None:
    metrics = [METRICS[f"{family.name}.{column}"] for column in SUMMED[family.name]]
    of_each, of_cohort, rows = [], [], []
    for n, metric in enumerate(metrics):
        top, bottom = fraction(metric, STEPS[step], STATISTICS[metric.type][0])
        of_each.append(f"{top} AS top{n}, {bottom} AS bottom{n}")
        known = f"FILTER (WHERE top{n} IS NOT NULL AND bottom{n} > 0)"
        of_cohort.append(
            f"sum(top{n} / bottom{n}) {known} AS level{n}, sum(top{n}) {known} AS top{n}, "
            f"sum(bottom{n}) {known} AS bottom{n}, count(*) {known} AS count{n}"
        )
        rows.append(f"('{metric.name}', level{n}, top{n}, bottom{n}, count{n})")
    execute(
        f"""
        INSERT INTO metrics_cohortsum AS held (step, time, cohort, metric, level, top, bottom, components)
        SELECT {step}, time, cohort, summed.* FROM (
            SELECT time, {LOOKED_UP} AS cohort, {", ".join(of_cohort)} FROM (
                SELECT date_bin('{step} s', time, 'epoch') AS time, component_id, {", ".join(of_each)}
                FROM {family.table(STEPS[step])} WHERE time >= %(start)s AND time < %(end)s GROUP BY 1, 2
            ) AS each GROUP BY 1, 2
        ) AS wide, LATERAL (VALUES {", ".join(rows)}) AS summed (metric, level, top, bottom, components)
        WHERE components > 0 AND cohort IS NOT NULL
        ON CONFLICT (metric, step, time, cohort) DO UPDATE SET
            level = excluded.level, top = excluded.top, bottom = excluded.bottom, components = excluded.components
        WHERE (held.top, held.bottom) <> (excluded.top, excluded.bottom)
        """,
        {"start": start, "end": end, "groups": json.dumps(_cohorts(family))},
    )
