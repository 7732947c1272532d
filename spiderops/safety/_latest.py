"""The latest readings, and whether they can be relied on."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from spiderops.inventory.models import Reading
from spiderops.times import describe_age

# The two times are rounded apart on their way into the database.
_ROUNDING = timedelta(milliseconds=1)


class Latest:
    """Loads readings for one question, and keeps the age of the oldest."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.oldest: datetime | None = None

    def of(self, ids: Iterable[int], aspect: str) -> dict[int, Reading]:
        """`aspect` is how the aspect's name ends, since each controller driver has its own."""
        rows = Reading.objects.filter(component_id__in=list(ids), aspect__endswith=aspect).select_related("source")
        readings = {reading.component_id: reading for reading in rows}
        times = [_confirmed_at(reading) for reading in readings.values()]
        self.oldest = min([*times, *filter(None, [self.oldest])], default=None)
        return readings

    def doubt(self, reading: Reading | None) -> str:
        """Stricter than the checks: they wait out a missed poll, but it may be the first sign of a dead partner."""
        if reading is None:
            return "it has never been reported"
        source, confirmed = reading.source, _confirmed_at(reading)
        seconds = (self.now - confirmed).total_seconds()
        age = f"its data is from {describe_age(seconds)} ago"
        if source.error:
            return f"the last poll failed, and {age}"
        if seconds > source.stale_after_seconds:
            return age
        if source.mode == "polled" and source.last_success and confirmed < source.last_success - _ROUNDING:
            return f"the last poll was incomplete, and some of {age}"
        return ""


def value(reading: Reading | None, name: str) -> Any:
    return reading.values.get(name) if reading else None


def state(reading: Reading | None, name: str = "status") -> str | None:
    found: str | None = "missing" if reading and reading.missing_since else value(reading, name)
    return found


def _confirmed_at(reading: Reading) -> datetime:
    """Each poll confirms that a missing component is still missing."""
    return (reading.source.last_success or reading.missing_since) if reading.missing_since else reading.seen_at
