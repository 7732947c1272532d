"""The span that a route, page or command is asked about."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from spiderops.times import parse_time

__all__ = ["picked_range", "span_of"]


def span_of(start: str, end: str) -> tuple[datetime, datetime]:
    """The end is now, and the start an hour before the end, unless they are given. Raises ValueError."""
    now = datetime.now(UTC)
    last = parse_time(end or "now", now)
    first = parse_time(start, now) if start else last - timedelta(hours=1)
    if last <= first:
        raise ValueError("start must be before end")
    return first, last


def picked_range(
    given: Mapping[str, str], start: str = "-1h", end: str = "now"
) -> tuple[dict[str, str], tuple[datetime, datetime]]:
    """From a page's query: as the console's range picker takes it, and as times. `start` and `end` are the default."""
    chosen = {"start": start, "end": end}
    if given.get("start") or given.get("range"):
        chosen = {"start": given.get("start") or f"-{given['range']}", "end": given.get("end") or "now"}
    try:
        return chosen, span_of(**chosen)
    except ValueError as error:
        return {"start": start, "end": end, "error": str(error)}, span_of(start, end)
