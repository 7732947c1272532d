"""Bringing the 5-minute and hourly tiers up to date."""

from datetime import datetime, timedelta
from itertools import pairwise

from django.db import transaction

from spiderops.metrics import _days, _sums, partitions
from spiderops.metrics._buckets import bucket_statement
from spiderops.metrics._locks import lock_tiers
from spiderops.metrics.families import FAMILIES, TIERS, Family, Tier
from spiderops.metrics.models import DirtyBucket, TimeTable
from spiderops.sql import execute
from spiderops.times import floor_time

__all__ = ["lock_tiers", "roll_into", "roll_up"]

_BUCKETS_PER_TRANSACTION = 24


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
    _days.refresh(family, starts)


def roll_into(family: Family, finer: Tier, coarser: Tier, times: list[datetime]) -> None:
    """Update the buckets of `coarser` that these times fall in. The caller holds `lock_tiers`."""
    kept_from = TimeTable.objects.get(name=family.table(finer)).kept_from
    partitions.prepare(family.table(coarser), times)
    for start in sorted({floor_time(time, coarser.seconds) for time in times}):
        statement = bucket_statement(family, finer, coarser, is_late=kept_from is not None and start < kept_from)
        execute(statement, {"start": start, "end": start + timedelta(seconds=coarser.seconds)})
