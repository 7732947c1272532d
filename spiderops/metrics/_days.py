"""Each component's totals of whole days in UTC, so that ranking thousands over a month reads few rows.

They are made from the hourly rows once a day is over, and are no tier of their own: nothing draws a chart from them.
"""

import time
from datetime import datetime, timedelta

from django.db import transaction

from spiderops.metrics import partitions
from spiderops.metrics._buckets import bucket_statement
from spiderops.metrics._locks import lock_tiers
from spiderops.metrics.families import FAMILIES, HOURLY, Family, Tier
from spiderops.metrics.models import DailySpan, TimeTable
from spiderops.metrics.spans import Piece, ceiling
from spiderops.sql import execute
from spiderops.times import floor_time

DAILY = Tier("daily", "_1d", 86400)
#: The families of which a large site ranks hundreds of components.
TOTALLED = ("ost", "target", "service", "volume", "disk", "port", "switch_port")
_DAY = timedelta(days=1)
# By then a day's last polls are rolled up. Each later one would have it added up again.
_SETTLED = timedelta(minutes=15)


def with_days(family: Family, pieces: list[Piece]) -> list[Piece]:
    """The same span, with daily totals in place of the hourly rows that they stand for."""
    if not any(tier is HOURLY and end - start >= _DAY for tier, start, end in pieces):
        return pieces
    if not (covered := DailySpan.objects.filter(family=family.name).first()):
        return pieces
    bounds, split = [each for each in (covered.since, hourly_kept_from(family)) if each], []
    for tier, start, end in pieces:
        first, last = max([ceiling(start, DAILY), *bounds]), min(floor_time(end, DAILY.seconds), covered.until)
        if tier is HOURLY and first < last:
            split += [(HOURLY, start, first), (DAILY, first, last), (HOURLY, last, end)]
        else:
            split.append((tier, start, end))
    return split


def hourly_kept_from(family: Family) -> datetime | None:
    return TimeTable.objects.get(name=family.table(HOURLY)).kept_from


def refresh(family: Family, buckets: list[datetime]) -> None:
    """After these buckets were rolled up. The caller holds the lock on the family's tiers."""
    if family.name in TOTALLED and (covered := DailySpan.objects.filter(family=family.name).first()):
        for day in sorted({floor_time(each, DAILY.seconds) for each in buckets}):
            if (covered.since or day) <= day < covered.until:
                _add_up(family, day)


def catch_up(now: datetime, seconds: float) -> bool:
    """For about so long, add up the days that are over and have no totals. True once none is left."""
    deadline, today = time.monotonic() + seconds, floor_time(now - _SETTLED, DAILY.seconds)
    done = DailySpan.objects.filter(since=None, until=today).values_list("family", flat=True)
    for name in sorted(set(TOTALLED) - set(done.all())):
        while _extend(FAMILIES[name], today):
            if time.monotonic() > deadline:
                return False
    return set(done.all()) >= set(TOTALLED)


@transaction.atomic
def _extend(family: Family, today: datetime) -> bool:
    """By one day. False if there is no more to do, or the family is busy."""
    if not lock_tiers(family, wait=False):
        return False
    covered, _ = DailySpan.objects.get_or_create(family=family.name, defaults={"since": today, "until": today})
    row = DailySpan.objects.filter(family=family.name)
    if covered.until > today:
        # The clock was set back. Days that are not over would be added up again at each rollup.
        row.update(since=covered.since and min(covered.since, today), until=today)
    elif covered.until < today:
        _add_up(family, covered.until)
        row.update(until=covered.until + _DAY)
    elif not covered.since:
        return False
    elif execute(f"SELECT 1 FROM {family.table(HOURLY)} WHERE time < %s LIMIT 1", [covered.since]):
        _add_up(family, covered.since - _DAY)
        row.update(since=covered.since - _DAY)
    else:
        row.update(since=None)
    return True


def _add_up(family: Family, day: datetime) -> None:
    bounds = {"start": day, "end": day + _DAY}
    # A day without rows gets no partition.
    if execute(f"SELECT 1 FROM {family.table(HOURLY)} WHERE time >= %(start)s AND time < %(end)s LIMIT 1", bounds):
        partitions.prepare(family.table(DAILY), [day])
        execute(bucket_statement(family, HOURLY, DAILY, is_late=False), bounds)
