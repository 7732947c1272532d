"""The time, host and program in front of a log message."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.,]{8,18}(?:Z|[+-][0-9]{2}:?[0-9]{2})?"
_DAY = rf"(?P<month>{'|'.join(_MONTHS)}) +(?P<day>[0-9]{{1,2}}) (?P<clock>[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}})"
_PRIORITY = re.compile(r"<[0-9]{1,3}>")
_RFC5424 = re.compile(
    rf"1 (?:(?P<iso>{_ISO})|-) (?P<host>\S+) (?P<program>\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(?P<message>.*)",
    re.DOTALL,
)
_TRADITIONAL = re.compile(
    rf"(?:(?P<iso>{_ISO})|{_DAY}(?:\.[0-9]+)?) (?:(?P<host>[^\s\[]*[^\s:\[]) )?"
    r"(?:(?P<program>[^\s:\[]+)(?:\[[0-9]+\])?:(?: |$))?(?P<message>.*)",
    re.DOTALL,
)
_DMESG_DATED = re.compile(rf"\[\w{{3}} {_DAY} (?P<year>[0-9]{{4}})\](?P<message>.*)", re.DOTALL)
_UPTIME = re.compile(r"\[ *[0-9]+\.[0-9]+\](?:\[ *[TC][0-9]+\])? ?")
_LUSTRE_PREFIXES = ("Lustre", "LustreError", "LNet", "LNetError")


@dataclass(frozen=True, slots=True)
class Line:
    """A line without a header that can be read is all message."""

    time: datetime | None
    host: str | None
    program: str | None
    message: str


def looks_like_log(text: str) -> bool:
    lines = [line for line in text[:65536].split("\n") if line.strip()][:50]
    now = datetime(2000, 1, 1, tzinfo=UTC)
    bare = tuple(f"{prefix}: " for prefix in _LUSTRE_PREFIXES)
    logged = [parse_line(line, now).time or _UPTIME.match(line) or line.startswith(bare) for line in lines]
    return bool(lines) and sum(map(bool, logged)) * 3 >= len(lines)


def parse_line(text: str, near: datetime, zone: tzinfo = UTC) -> Line:
    """A missing year is the one that puts the time closest to `near`; a missing zone is `zone`."""
    if found := _PRIORITY.match(text):
        text = text[found.end() :]
    found = _RFC5424.fullmatch(text) or _TRADITIONAL.fullmatch(text) or _DMESG_DATED.fullmatch(text)
    if not found:
        return Line(None, None, None, _without_uptime(text))
    parts = {name: value for name, value in found.groupdict().items() if value not in (None, "-")}
    program, message = parts.get("program"), parts.get("message", "")
    if program in _LUSTRE_PREFIXES:
        program, message = None, f"{program}: {message}"
    return Line(_time(parts, near, zone), parts.get("host"), program, _without_uptime(message))


def _without_uptime(message: str) -> str:
    message = message.strip()
    found = _UPTIME.match(message)
    return message[found.end() :] if found else message


def _time(parts: dict[str, str], near: datetime, zone: tzinfo) -> datetime | None:
    if "month" not in parts:
        return _from_iso(parts.get("iso", ""), zone)
    day = f"{_MONTHS.index(parts['month']) + 1:02}-{int(parts['day']):02}T{parts['clock']}"
    if "year" in parts:
        return _from_iso(f"{parts['year']}-{day}", zone)
    this_year = _from_iso(f"{near.year}-{day}", zone)
    if this_year and abs((this_year - near).days) < 180:
        return this_year
    # Four years back reach the last 29 February.
    times = (_from_iso(f"{year}-{day}", zone) for year in range(near.year - 4, near.year + 2))
    return min(filter(None, times), key=lambda time: abs(time - near), default=None)


def _from_iso(text: str, zone: tzinfo) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
        return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
