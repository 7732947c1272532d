"""Times and durations as people write and read them."""

import re
from datetime import UTC, datetime, timedelta

from collectors.text import excerpt

_UNIT_SECONDS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([ywdhms]?)")
_LONGEST = 50 * _UNIT_SECONDS["y"]


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `10s`, `5m`, `6h`, `3d`, `2w` or `5y`."""
    found = _DURATION.fullmatch(text.strip())
    seconds = float(found[1]) * _UNIT_SECONDS[found[2] or "s"] if found else 0
    if not 0 < seconds <= _LONGEST:
        raise ValueError(f"expected a duration such as 10s, 5m, 6h or 30d, up to 50y, not {excerpt(text)}")
    return seconds


def parse_time(text: str, now: datetime) -> datetime:
    """ISO 8601 (UTC unless it says otherwise), epoch seconds, `now`, or a time ago such as `-6h`."""
    text = text.strip()
    try:
        if text == "now":
            time = now
        elif text.startswith("-"):
            time = now - timedelta(seconds=parse_duration(text[1:]))
        elif re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
            time = from_epoch(float(text))
        else:
            # In a URL that was not escaped, the `+` of an offset arrives as a space.
            time = datetime.fromisoformat(re.sub(r"(?<=:[0-9]{2})(\.[0-9]+)? ([0-9:]{4,5})$", r"\1+\2", text))
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        time = None
    if time is None or not 1970 <= time.year < 2200:
        raise ValueError(f"expected a time such as 2026-01-31T14:00:00Z, 1769868000 or -6h, not {excerpt(text)}")
    return time


def cell_seconds(text: str) -> float:
    """Epoch seconds, from a time as programs and spreadsheets write it in a table."""
    text = text.strip().removesuffix(" UTC")
    if re.fullmatch(r"[0-9]{13}", text):
        return int(text) / 1000
    if found := re.fullmatch(r"([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4})( .*)?", text):
        text = f"{found[3]}-{found[2]:0>2}-{found[1]:0>2}{found[4] or ''}"
    elif re.match(r"[0-9]{1,2}[/-][0-9]{1,2}[/-]", text):
        raise ValueError(f"{excerpt(text)} may be day first or month first; write it as 2026-01-31T14:00:00Z")
    elif re.fullmatch(r"[3-6][0-9]{4}[.,][0-9]+", text) or text.startswith(("-", "now")):
        raise ValueError(f"expected a time such as 2026-01-31T14:00:00Z, not {excerpt(text)}")
    text = re.sub(r" ([0-9]:)", r" 0\1", text.replace("/", "-"))
    return parse_time(text[:80], datetime.min.replace(tzinfo=UTC)).timestamp()


def from_epoch(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def floor_time(time: datetime, seconds: float) -> datetime:
    return from_epoch(time.timestamp() // seconds * seconds)


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def describe_age(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
