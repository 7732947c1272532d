from datetime import UTC, datetime, timedelta

from spiderops.times import parse_time


def span_of(start: str, end: str) -> tuple[datetime, datetime]:
    """The end is now, and the start an hour before the end, unless they are given. Raises ValueError."""
    now = datetime.now(UTC)
    last = parse_time(end or "now", now)
    first = parse_time(start, now) if start else last - timedelta(hours=1)
    if last <= first:
        raise ValueError("start must be before end")
    return first, last
