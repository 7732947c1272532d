"""Reading a span exactly, from as few rows as the tiers allow."""

from datetime import datetime, timedelta

from django.db.models import Min

from spiderops.metrics.families import FIVE_MINUTE, Tier
from spiderops.metrics.models import DirtyBucket
from spiderops.times import floor_time

__all__ = ["INSTANT", "Piece", "ceiling", "split_span"]

INSTANT = timedelta(microseconds=1)
#: A tier, and the times from which and before which its rows count.
Piece = tuple[Tier, datetime, datetime]


def split_span(
    family: str, start: datetime, end: datetime, tiers: tuple[Tier, ...], finest_from: datetime | None = None
) -> list[Piece]:
    """The span in order of time, each part of it from the coarsest of the tiers that has it whole.

    `finest_from` is how far back the finest tier reaches, if that may be after `start`.
    """
    earliest = floor_time(max(start, finest_from or start), FIVE_MINUTE.seconds)
    unrolled = DirtyBucket.objects.filter(family=family, start__gte=earliest).aggregate(first=Min("start"))["first"]
    pieces = _split(start, end, min(end, unrolled or end), tiers)
    return [piece for piece in pieces if piece[1] < piece[2]] or [(tiers[0], start, start)]


def ceiling(time: datetime, tier: Tier) -> datetime:
    floor = floor_time(time, tier.seconds)
    return time if floor == time else floor + timedelta(seconds=tier.seconds)


def _split(start: datetime, end: datetime, rolled_until: datetime, tiers: tuple[Tier, ...]) -> list[Piece]:
    *finer, tier = tiers
    if not finer:
        return [(tier, start, end)]
    first, last = ceiling(start, tier), floor_time(min(end, rolled_until), tier.seconds)
    if first >= last:
        return _split(start, end, rolled_until, tuple(finer))
    before, after = (_split(*edge, rolled_until, tuple(finer)) for edge in ((start, first), (last, end)))
    return [*before, (tier, first, last), *after]
