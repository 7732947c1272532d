"""The time, host and program in front of a log message."""

import contextlib
import json
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

_MAX_STAMPS = 10_000
_DAY_SECONDS = 86400
# By their first three letters, in English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTH_NAMES = (
    *("jan ene gen", "feb fév fev", "mar mär mrz mrt", "apr avr abr", "may mai mag mei", "jun giu juin"),
    *("jul lug juil", "aug aoû ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic"),
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}"
_ISO = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ]{_CLOCK}"
_DAY = rf"[^\W\d]{{3,9}}\.? +[0-9]{{1,2}} (?:[0-9]{{4}} )?{_CLOCK}"
_FRACTION, _OFFSET = r"(?:[.,]([0-9]{1,9}))?", r"(Z|[+-][0-9]{2}:?[0-9]{2})?"
_UPTIME = r"\[ *([0-9]{1,10}\.[0-9]+)\](?:\[ *[TC][0-9]+\])?"
_TAG = r"(?:([^\s:\[]{1,100})(?:\[[0-9]+\])?:(?: +|$))?"
_HOST = r"(?:([\w.-]{1,255}|[0-9a-f:]{2,38}[0-9a-f]) +)?"
# A host is told from the first word of a message by the tag or uptime that follows it.
_HOST_AND_TAG = rf" +{_HOST}(?=[^\s:\[]{{1,100}}(?:\[[0-9]+\])?:(?: |$)|\[ *[0-9]+\.){_TAG}"
_PRIORITY = r"(?:<[0-9]{1,3}>)?"

_STAMP = rf"({_ISO.replace('[T ]', 'T')}|{_DAY})(\.[0-9]{{1,9}})?{_OFFSET}"
_COMMON = re.compile(rf"{_PRIORITY}{_STAMP} ([\w.-]+) ([\w.-]+)(?:\[[0-9]+\])?: +")
_TRADITIONAL = re.compile(rf"{_PRIORITY}({_ISO}|{_DAY}){_FRACTION}{_OFFSET}(?:{_HOST_AND_TAG}| +{_HOST}|$)")
_RFC5424 = re.compile(
    rf"{_PRIORITY}1 (?:({_ISO}){_FRACTION}{_OFFSET}|-) (\S+) (\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+) *"
)
# `dmesg -T`, `dmesg -x -T`, and Cray's `[time][cname]`.
_BRACKETED = re.compile(
    rf"(?:\w+ *:\w+ *: )?\[(?:\S{{2,4}} ({_DAY} [0-9]{{4}})|({_ISO}){_FRACTION})\](?:\[([\w.-]+)\])? *"
)
_JOURNAL_FULL = re.compile(rf"\w{{3}} ({_ISO}) ([A-Z]{{2,5}}|[+-][0-9]{{2,4}}){_HOST_AND_TAG}")
_JOURNAL_UNIX = re.compile(rf"([0-9]{{9,10}}\.[0-9]{{6}}){_HOST_AND_TAG}")
_JOURNAL_MONOTONIC = re.compile(rf"{_UPTIME} ([\w.-]+) (kernel|[\w.-]+(?=\[))(?:\[[0-9]+\])?: +")
# A console may show a login prompt first, and `pdsh dmesg` the host.
_DMESG = re.compile(rf"(?:([\w.-]+)(?: login)?: )?(?:\w+ *:\w+ *: )?{_PRIORITY}{_UPTIME} *")
_CONMAN = re.compile(rf"\S+ login: |{_PRIORITY}(?:kernel: )?")
_INNER_UPTIME = re.compile(rf"{_UPTIME} *")
_CNAME = re.compile(r"(?:c[0-9]+-[0-9]+|x[0-9]+)c[0-9]s[0-9]+(?:b[0-9])?n[0-9]")
# These look like a tag, but begin a kernel message.
_NO_PROGRAMS = frozenset(("Lustre", "LustreError", "LNet", "LNetError", "INFO", "WARNING", "BUG", "Pid"))


class Line(NamedTuple):
    """A line without a header that can be read is all message."""

    #: Epoch seconds.
    time: float | None
    #: Seconds since boot.
    uptime: float | None
    host: str | None
    program: str | None
    message: str


# Several times faster than a NamedTuple's own constructor.
_line = tuple.__new__


class HeaderParser:
    """A missing year is the one that puts the time closest to `near`. A missing zone is `zone`.

    With `is_saved`, `near` is when the file was last written, so no line is much later than that.
    """

    def __init__(self, near: float, zone: tzinfo = UTC, *, is_saved: bool = False) -> None:
        self.near, self._zone, self._is_saved = near, zone, is_saved
        self._stamps: dict[str, float | None] = {}
        self._latest: float | None = None
        self._is_ambiguous = False

    def parse(self, text: str) -> Line:
        if (found := _COMMON.match(text)) and found[5] not in _NO_PROGRAMS:
            stamp, fraction, offset, host, program = found.groups()
            message = text[found.end() :]
            time = self._stamps.get(stamp + offset if offset else stamp) or self._time(stamp, offset)
            if fraction and time:
                time += float(fraction)
            if message[:1] == "[" and (inner := _INNER_UPTIME.match(message)):
                return _line(Line, (time, float(inner[1]), host, program, message[inner.end() :].rstrip()))
            return _line(Line, (time, None, host, program, message.rstrip()))
        return self._parse_other(text)

    def _parse_other(self, text: str) -> Line:
        time = uptime = host = program = None
        if found := _RFC5424.match(text):
            time = self._exact(found[1], found[2], found[3]) if found[1] else None
            host, program = (None if each == "-" else each for each in (found[4], found[5]))
        elif found := _TRADITIONAL.match(text):
            time, host, program = self._exact(found[1], found[2], found[3]), found[4] or found[6], found[5]
            # ConMan and `dmesg --time-format iso` put the message right after the time.
            is_dmesg = text[found.end(1) : found.end(1) + 1] == ","
            is_conman = text[found.start(1) + 10 : found.start(1) + 11] == " " and text[found.start(1)].isdigit()
            has_tag = program == "kernel" or "]:" in found[0]
            if is_dmesg or (is_conman and not (has_tag or _CNAME.fullmatch(host or ""))):
                return self._finish(time, None, None, None, text[max(found.end(n) for n in (1, 2, 3)) :])
        elif found := _JOURNAL_MONOTONIC.match(text):
            uptime, host, program = float(found[1]), found[2], found[3]
        elif found := _DMESG.match(text):
            uptime, host = float(found[2]), found[1] if found[1] != "kernel" else None
        elif found := _BRACKETED.match(text):
            time, host = self._exact(found[1] or found[2], found[3], None), found[4]
        elif found := _JOURNAL_FULL.match(text):
            time, host, program = self._time(found[1], "Z" if found[2] in ("UTC", "GMT") else None), found[3], found[4]
        elif found := _JOURNAL_UNIX.match(text):
            time, host, program = float(found[1]), found[2], found[3]
        elif text.startswith("{") and (line := _journal_entry(text)):
            return line
        else:
            found = _CONMAN.match(text)
        return self._finish(time, uptime, host, program, text[found.end() :] if found else text)

    @staticmethod
    def _finish(time: float | None, uptime: float | None, host: str | None, program: str | None, message: str) -> Line:
        message = message.strip()
        if program in _NO_PROGRAMS:
            program, message = None, f"{program}: {message}"
        if inner := _INNER_UPTIME.match(message):
            uptime, message = float(inner[1]), message[inner.end() :]
        return Line(time, uptime, host, program, message)

    def _exact(self, stamp: str, fraction: str | None, offset: str | None) -> float | None:
        time = self._time(stamp, offset)
        return time + float(f"0.{fraction}") if time and fraction else time

    def _time(self, stamp: str, offset: str | None) -> float | None:
        key = stamp + (offset or "")
        if key not in self._stamps:
            if len(self._stamps) >= _MAX_STAMPS:
                self._stamps.clear()
            self._is_ambiguous = False
            try:
                self._stamps[key] = self._read_time(stamp, offset)
            except (ValueError, OverflowError, OSError):
                self._stamps[key] = None
            if self._is_ambiguous:
                # When the hour comes again, the same words mean another time.
                return self._stamps.pop(key)
        return self._stamps[key]

    def _read_time(self, stamp: str, offset: str | None) -> float | None:
        zone = self._zone
        if offset:
            minutes = 0 if offset == "Z" else int(offset[1:3]) * 60 + int(offset[-2:])
            zone = timezone(timedelta(minutes=-minutes if offset[0] == "-" else minutes))
        if stamp[0].isdigit():
            return self._in_zone(datetime.fromisoformat(stamp), zone)
        name, day, *rest = stamp.lower().split()
        month = _MONTHS.get(name[:4]) or _MONTHS.get(name[:3])
        clock = next(word for word in rest if ":" in word)
        if not month:
            return None
        date = f"-{month:02}-{int(day):02}T{clock}"
        if year := next((word for word in rest if ":" not in word), None):
            return self._in_zone(datetime.fromisoformat(year + date), zone)
        return self._in_nearest_year(date, zone)

    def _in_nearest_year(self, date: str, zone: tzinfo) -> float | None:
        if self._is_saved and self._latest:
            # A file goes on in the year of its last line, wherever `near` cuts the calendar.
            with contextlib.suppress(ValueError):
                moment = datetime.fromisoformat(f"{datetime.fromtimestamp(self._latest, UTC).year}{date}")
                if abs(moment.replace(tzinfo=zone).timestamp() - self._latest) < 7 * _DAY_SECONDS:
                    return self._in_zone(moment, zone)
        this_year, best = datetime.fromtimestamp(self.near, UTC).year, None
        # Four years back reach the last 29 February.
        for year in (this_year, this_year - 1, this_year + 1, *range(this_year - 4, this_year - 1)):
            try:
                moment = datetime.fromisoformat(f"{year}{date}")
            except ValueError:
                continue
            distance = moment.replace(tzinfo=zone).timestamp() - self.near
            if self._is_saved and distance > 2 * _DAY_SECONDS:
                continue
            if best is None or abs(distance) < best[0]:
                best = abs(distance), moment
            if abs(distance) < 180 * _DAY_SECONDS:
                break
        return self._in_zone(best[1], zone) if best else None

    def _in_zone(self, moment: datetime, zone: tzinfo) -> float | None:
        """When clocks go back an hour comes twice. The one meant is the one nearer to the line before."""
        time, later = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        if later > time:
            self._is_ambiguous = True
            before = self._latest if self._is_saved else self.near
            time = later if before and abs(later - before) < abs(time - before) else time
        if not 0 < time < 7e9:
            return None
        self._latest = time
        return time


def _journal_entry(text: str) -> Line | None:
    """`journalctl -o json`."""
    try:
        entry = json.loads(text)
        time, message = int(entry["__REALTIME_TIMESTAMP"]) / 1e6, entry.get("MESSAGE") or ""
        if isinstance(message, list):
            message = message[0] if isinstance(message[0], str) else bytes(message).decode(errors="replace")
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError):
        return None
    host, program = (_clean(entry.get(name)) for name in ("_HOSTNAME", "SYSLOG_IDENTIFIER"))
    return Line(time if 0 < time < 7e9 else None, None, host, program, _clean(message) or "")


def _clean(value: object) -> str | None:
    """JSON can spell NUL and half a surrogate pair, which no database takes."""
    return value.replace("\0", "").encode(errors="replace").decode().strip() if isinstance(value, str) else None


def looks_like_log(text: str) -> bool:
    parser = HeaderParser(1e9)
    lines = [parser.parse(line) for line in text[:65536].split("\n")[:200] if line.strip()][:50]
    bare = ("Lustre: ", "LustreError: ", "LNet: ", "LNetError: ", "LDISKFS-fs")
    logged = [line.time or line.uptime is not None or line.message.startswith(bare) for line in lines]
    return bool(lines) and sum(map(bool, logged)) * 3 >= len(lines)
