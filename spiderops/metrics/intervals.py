"""From two readings of cumulative counters to what happened between them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from collectors.records import Value
from spiderops.metrics.families import Family

# Without an epoch, counters may have restarted and passed their old values unseen.
_MAX_GAP_WITHOUT_EPOCH = 3600
# No one part moves this much. The earlier reading had lost a line, which in Lustre reads as zero.
_MAX_BYTES_PER_SECOND = 1e12


@dataclass(frozen=True, slots=True)
class Snapshot:
    #: On SpiderOps' clock.
    time: float
    values: Mapping[str, Value]
    clock: float | None = None
    epoch: str | None = None


@dataclass(frozen=True, slots=True)
class Interval:
    seconds: float
    #: In the order of the family's counters. None is unknown.
    growth: list[float | None]


def is_repeat(family: Family, before: Snapshot, after: Snapshot) -> bool:
    """A device that caches its statistics gives the same reading again, which is not an idle interval."""
    same_moment = after.clock is not None and (after.clock, after.epoch) == (before.clock, before.epoch)
    return same_moment and all(after.values.get(name) == before.values.get(name) for name in family.counters)


def interval(family: Family, before: Snapshot, after: Snapshot, *, saved: bool = False) -> Interval | None:
    """None after a reset, and whenever nothing can be known. Growth is never negative.

    `saved` readings come from captures: whoever loads them vouches that they belong together.
    """
    seconds = after.time - before.time
    if seconds <= 0 or (before.epoch and after.epoch and before.epoch != after.epoch):
        return None
    if seconds > _MAX_GAP_WITHOUT_EPOCH and not (saved or (before.epoch and after.epoch)):
        return None
    growth = _plain_growth(family, before, after) or _careful_growth(family, before, after)
    if growth is None:
        return None
    length = _length(before, after, saved)
    if growth.count(None) == len(growth):
        return None
    if max(filter(None, growth), default=0) > (most := _MAX_BYTES_PER_SECOND * length):
        moved = (each for name, each in zip(family.counters, growth, strict=True) if name.endswith("_bytes"))
        if any((each or 0) > most for each in moved):
            return None
    return Interval(length, growth)


def _plain_growth(family: Family, before: Snapshot, after: Snapshot) -> list[float | None] | None:
    """The usual case, which runs thousands of times a second: no counter has fallen or stopped."""
    if before.values.get("saturated") or after.values.get("saturated"):
        return None
    pairs: Iterable[tuple[Any, Any]] = zip(
        map(before.values.get, family.counters), map(after.values.get, family.counters), strict=True
    )
    try:
        growth = [None if old is None or new is None else new - old for old, new in pairs]
    except TypeError:
        return None
    return growth if min(filter(None, growth), default=0) >= 0 else None


def _careful_growth(family: Family, before: Snapshot, after: Snapshot) -> list[float | None] | None:
    saturated, stopped = before.values.get("saturated"), after.values.get("saturated")
    growth: list[float | None] = []
    for name in family.counters:
        old, new = before.values.get(name), after.values.get(name)
        if not isinstance(old, int | float) or not isinstance(new, int | float):
            growth.append(None)
        elif new == old and isinstance(saturated, list) and name in saturated:
            # It has stopped at its maximum, so its silence says nothing.
            growth.append(None)
        elif name.endswith(("bytes", "packets")) and isinstance(stopped, list) and name in stopped:
            # Errors up to the maximum are worth knowing. Traffic up to it would pass for a rate.
            growth.append(None)
        elif new >= old:
            growth.append(new - old)
        elif name in family.wraps and family.wraps[name] / 2 <= old < family.wraps[name]:
            growth.append(new + family.wraps[name] - old)
        elif family.resets_together:
            return None
        else:
            growth.append(None)
    return growth


def _length(before: Snapshot, after: Snapshot, saved: bool) -> float:
    """The device's clock is closer to the counters than ours, unless it has jumped."""
    ours = after.time - before.time
    if before.clock is None or after.clock is None or after.clock <= before.clock:
        return ours
    theirs = after.clock - before.clock
    return theirs if saved or 0.5 <= theirs / ours <= 2 else ours
