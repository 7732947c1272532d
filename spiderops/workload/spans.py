"""The span that a route, page or command is asked about."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from spiderops.times import parse_time

__all__ = ["picked_range", "span_of"]


def span_of(start: str, end: str, now: datetime | None = None) -> tuple[datetime, datetime]:
    """The end is now, and the start an hour before the end, unless they are given. Raises ValueError."""
    now = now or datetime.now(UTC)
    last = parse_time(end or "now", now)
    first = parse_time(start, now) if start else last - timedelta(hours=1)
    if last <= first:
        raise ValueError("start must be before end")
    return first, last


def picked_range(
    given: Mapping[str, str], start: str = "-1h", end: str = "now"
) -> tuple[dict[str, str], tuple[datetime, datetime]]:
    """From a page's query: as the console's range picker takes it, and as times. `start` and `end` are the default."""
    first = given.get("start") or (given.get("range") and f"-{given['range']}")
    chosen = {"start": first or start, "end": given.get("end") or ("now" if first else end)}
    try:
        return chosen, span_of(chosen["start"], chosen["end"])
    except ValueError as error:
        return {"start": start, "end": end, "error": str(error)}, span_of(start, end)
