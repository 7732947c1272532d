"""Bringing the 5-minute and hourly tiers up to date."""

from datetime import datetime, timedelta
from itertools import pairwise

from django.db import transaction

from spiderops.metrics import _sums, partitions
from spiderops.metrics.families import FAMILIES, RAW, TIERS, Family, Tier
from spiderops.metrics.models import DirtyBucket, TimeTable
from spiderops.sql import execute, lock
from spiderops.times import floor_time

_BUCKETS_PER_TRANSACTION = 24


def lock_tiers(family: Family, *, wait: bool = True) -> bool:
    """Held by whatever rewrites or drops a family's rollups, or the rows that they are made from.

    Periodic tasks do not wait for it: they would queue up and take every thread of the worker.
    """
    return lock(f"tiers of {family.name}", wait=wait)


def roll_up(*, wait: bool = True) -> None:
    """Roll up every bucket that is dirty now."""
    for family in FAMILIES.values():
        marks = DirtyBucket.objects.filter(family=family.name).order_by("start")
        starts = list(marks.values_list("start", flat=True).distinct())
        for first in range(0, len(starts), _BUCKETS_PER_TRANSACTION):
            _roll_up_buckets(family, starts[first : first + _BUCKETS_PER_TRANSACTION], wait)


@transaction.atomic
def _roll_up_buckets(family: Family, starts: list[datetime], wait: bool) -> None:
    if not lock_tiers(family, wait=wait):
        return
    # Marks go first: rows that commit after this either get counted below or keep a mark of their own.
    DirtyBucket.objects.filter(family=family.name, start__in=starts).delete()
    for finer, coarser in pairwise(TIERS):
        roll_into(family, finer, coarser, starts)
    _sums.refresh(family, starts)


def roll_into(family: Family, finer: Tier, coarser: Tier, times: list[datetime]) -> None:
    """Update the buckets of `coarser` that these times fall in. The caller holds `lock_tiers`."""
    kept_from = TimeTable.objects.get(name=family.table(finer)).kept_from
    partitions.prepare(family.table(coarser), times)
    for start in sorted({floor_time(time, coarser.seconds) for time in times}):
        statement = _statement(family, finer, coarser, is_late=kept_from is not None and start < kept_from)
        execute(statement, {"start": start, "end": start + timedelta(seconds=coarser.seconds)})


def _statement(family: Family, finer: Tier, coarser: Tier, *, is_late: bool) -> str:
    """Compute a bucket again from the finer tier.

    If retention has already dropped the bucket's finer rows, that would overwrite history with the late
    rows alone. Those are instead taken out of the finer tier and added to what the bucket holds.
    """
    sums = _aggregates(family, finer)
    within = f"FROM {family.table(finer)} WHERE time >= %(start)s AND time < %(end)s"
    rows = f"DELETE {within} RETURNING *" if is_late else f"SELECT * {within}"
    updates = ", ".join(f"{name} = {_merged(name) if is_late else f'excluded.{name}'}" for name in sums)
    return (
        f"WITH finer AS ({rows}) "
        f"INSERT INTO {family.table(coarser)} AS held (time, component_id, {', '.join(sums)}) "
        f"SELECT %(start)s, component_id, {', '.join(sums.values())} FROM finer GROUP BY component_id "
        f"ON CONFLICT (component_id, time) DO UPDATE SET {updates}"
    )


def _aggregates(family: Family, finer: Tier) -> dict[str, str]:
    sums = {"seconds": "sum(seconds::float8)"}
    for name in family.counters:
        sums[name] = f"sum({name})"
        missing = f"sum(seconds::float8) FILTER (WHERE {name} IS NULL)" if finer is RAW else f"sum({name}_missing)"
        sums[f"{name}_missing"] = missing
    for name in family.gauges:
        for part in ("min", "max", "sum", "count"):
            again = "sum" if part == "count" else part
            sums[f"{name}_{part}"] = f"{part}({name})" if finer is RAW else f"{again}({name}_{part})"
    return sums


def _merged(name: str) -> str:
    if name.endswith(("_min", "_max")):
        return f"{'least' if name.endswith('_min') else 'greatest'}(held.{name}, excluded.{name})"
    return f"coalesce(held.{name} + excluded.{name}, held.{name}, excluded.{name})"
