"""Reading any span as at most two dozen steps, so that a month costs no more than a day."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from spiderops.metrics.families import FAMILIES, FIVE_MINUTE, HOURLY, RAW, Family, Tier
from spiderops.metrics.models import TimeTable
from spiderops.sql import execute
from spiderops.times import floor_time
from spiderops.whyslow._slowness import Timings

_MOST_STEPS = 24
_MINUTE = 60
# Five minutes of 2,000 targets.
_MOST_RAW_TARGET_SECONDS = 620_000
# Rollups lag by up to a minute, so the present is read raw.
_TAIL = timedelta(minutes=2)
_BASELINE_HOURS = (3, 6, 12, 24, 48, 72, 120, 168)
_YOUNG_BASELINE_MINUTES = (*range(5, 61, 5), 90, 120)
# For more components than this, scanning by time beats their index.
_MOST_BY_INDEX = 200


@dataclass(frozen=True)
class Step:
    tier: Tier
    start: datetime
    end: datetime


def plan_steps(start: datetime, end: datetime, now: datetime, targets: int, wanted: Iterable[datetime]) -> list[Step]:
    """Of a span with too many hours, those of the first `wanted` times and an even sample of the rest."""
    seconds, family = (end - start).total_seconds(), FAMILIES["ost"]
    kept_from = dict(TimeTable.objects.filter(name__startswith=family.table()).values_list("name", "kept_from"))
    has_raw, has_fine = ((kept_from[family.table(tier)] or start) <= start for tier in (RAW, FIVE_MINUTE))
    if has_raw and seconds * max(targets, 50) <= _MOST_RAW_TARGET_SECONDS:
        width = timedelta(seconds=_MINUTE * math.ceil(seconds / _MOST_STEPS / _MINUTE - 1e-6))
        width = max(width, timedelta(seconds=_MINUTE))
        starts = (start + n * width for n in range(math.ceil((end - start) / width)))
        return [Step(RAW, each, min(each + width, end)) for each in starts]
    tier = FIVE_MINUTE if has_fine and seconds <= _MOST_STEPS * FIVE_MINUTE.seconds else HOURLY
    first, width = floor_time(start, tier.seconds), timedelta(seconds=tier.seconds)
    count = math.ceil((end - first) / width)
    numbers = set(range(min(count, _MOST_STEPS + 1)))
    if count > _MOST_STEPS + 1:
        # What begins late in an hour shows only in the next.
        hours = ((each - first) // width + later for each in wanted if start <= each < end for later in (0, 1))
        within = dict.fromkeys(each for each in hours if each < count)
        numbers = set(list(within)[: _MOST_STEPS // 2])
        numbers |= set(np.linspace(0, count - 1, _MOST_STEPS - len(numbers)).astype(int).tolist())
    steps = [_bucket(tier, first + n * width) for n in sorted(numbers)]
    if end > now - _TAIL:
        tail = Step(RAW, end - _TAIL, end)
        steps = [*(replace(each, end=min(each.end, tail.start)) for each in steps if each.start < tail.start), tail]
    return steps


def baseline_steps(start: datetime) -> tuple[list[Step], list[Step]]:
    """Hours of the week before, and for what is too new to have those, minutes of the hours before."""
    return (
        [_bucket(HOURLY, start - timedelta(hours=each)) for each in _BASELINE_HOURS],
        [_bucket(FIVE_MINUTE, start - timedelta(minutes=each)) for each in _YOUNG_BASELINE_MINUTES],
    )


def _bucket(tier: Tier, time: datetime) -> Step:
    start = floor_time(time, tier.seconds)
    return Step(tier, start, start + timedelta(seconds=tier.seconds))


def read_timings(family: Family, ratios: Sequence[str], ids: Sequence[int], steps: Sequence[Step]) -> list[Timings]:
    """One for each ratio. `ids` is sorted."""
    pairs = [(family.ratios[name].numerator, family.ratios[name].denominator[0]) for name in ratios]
    columns = ["seconds", *(name for pair in pairs for name in pair)]
    values = np.full((len(columns), len(ids), len(steps)), np.nan)
    row_type = np.dtype([("id", ">i4"), ("values", ">f4", len(columns))])
    positions = {(step.tier, step.start): position for position, step in enumerate(steps)}
    for tier in {step.tier for step in steps} if ids else ():
        for time, packed in _read(family, columns, ids, [step for step in steps if step.tier is tier]):
            rows = np.frombuffer(packed, row_type)
            values[:, np.searchsorted(ids, rows["id"]), positions[tier, time]] = rows["values"].T
    return [Timings(values[1 + 2 * n], values[2 + 2 * n], values[0]) for n in range(len(ratios))]


def _read(family: Family, columns: list[str], ids: Sequence[int], steps: list[Step]) -> list[tuple[datetime, bytes]]:
    """Each step comes as one packed value, since making Python objects of 50,000 rows would take most of the time."""
    first, table = steps[0], family.table(steps[0].tier)
    chosen = f"component_id {'+ 0' if len(ids) > _MOST_BY_INDEX else ''} = ANY(%(ids)s::int[])"
    if first.tier is RAW:
        # A raw row bears the time of its end.
        rows = (
            "SELECT date_bin(%(width)s, time - interval '1 microsecond', %(start)s) AS time, component_id, "
            f"{', '.join(f'sum({name}) AS {name}' for name in columns)} FROM {table} "
            f"WHERE time > %(start)s AND time <= %(end)s AND {chosen} GROUP BY 1, 2"
        )
    else:
        rows = f"SELECT * FROM {table} WHERE time = ANY(%(starts)s::timestamptz[]) AND {chosen}"
    packed = " || ".join(f"float4send(coalesce({name}::float4, 'NaN'))" for name in columns)
    return execute(
        f"SELECT time, string_agg(int4send(component_id) || {packed}, '') FROM ({rows}) AS each GROUP BY 1",
        {
            "ids": list(ids),
            "starts": [step.start for step in steps],
            "start": first.start,
            "end": steps[-1].end,
            "width": first.end - first.start,
        },
    )
