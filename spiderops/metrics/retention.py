"""Dropping old partitions."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction

from spiderops.metrics import _days, _sums, partitions
from spiderops.metrics.families import FAMILIES, TIERS
from spiderops.metrics.models import DirtyBucket, TimeTable
from spiderops.metrics.rollups import lock_tiers
from spiderops.site import Site
from spiderops.sql import execute, lock
from spiderops.times import floor_time


def expire_samples(site: Site, now: datetime) -> None:
    for family in FAMILIES.values():
        for tier in TIERS:
            with transaction.atomic():
                if _is_backup_running() or not lock_tiers(family, wait=False):
                    continue
                cutoff = now - timedelta(seconds=getattr(site.retention, tier.name))
                expire(family.table(tier), cutoff, partial(awaits_rollup, family.name))
                partitions.compress_before(family.table(tier), now - timedelta(days=1))
        _sums.expire(family)
        if family.name in _days.TOTALLED and (kept_from := _days.hourly_kept_from(family)):
            expire(family.table(_days.DAILY), kept_from, lambda _: False)


@transaction.atomic
def expire(table: str, cutoff: datetime, is_needed: Callable[[datetime], bool]) -> None:
    """Drop the whole partitions before `cutoff`, unless `is_needed` says that rows before that time are."""
    entry = TimeTable.objects.get(name=table)
    boundary = floor_time(cutoff, entry.partition_seconds)
    if (entry.kept_from and boundary <= entry.kept_from) or _is_backup_running():
        return
    # The lock keeps a writer from slipping late rows in after the question. Writers queue behind a
    # waiting lock, so give up soon; the next run tries again.
    execute("SET LOCAL lock_timeout = '5s'")
    execute(f"LOCK TABLE ONLY {table}")
    if not is_needed(boundary):
        partitions.drop_before(table, boundary)
        entry.kept_from = boundary
        entry.save()


def awaits_rollup(family: str, before: datetime) -> bool:
    return DirtyBucket.objects.filter(family=family, start__lt=before).exists()


def _is_backup_running() -> bool:
    """If not, none starts before this transaction ends. Its snapshot needs the partitions as they are."""
    return not lock("backup", wait=False, shared=True)
