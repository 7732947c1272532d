"""What every benchmark parser returns, and the small conversions that they share."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from collectors._documents import find_documents
from collectors.records import CollectionError, Notice

#: From the disks up.
LAYERS = ("block", "obdfilter", "client")
MIB = 2**20

_MAX_TEXT = 300
_MAX_RESULTS = 500_000
# Far outside what storage does, and narrow enough that no ratio or sum overflows.
_SLOWEST, _FASTEST = 1e-6, 1e10
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE = re.compile(
    rf"(?:(?P<before>\d\d?) +)?(?P<month>{'|'.join(_MONTHS)}) +(?:(?P<after>\d\d?) +)?(?:(?P<early>\d{{4}}) +)?"
    r"(?P<clock>\d\d:\d\d:\d\d)(?: (?P<half>[AP]M))?(?: +(?P<zone>[A-Z]{2,5}|[+-]\d+))?(?: +(?P<late>\d{4}))?"
)


@dataclass(frozen=True, slots=True)
class Result:
    """One measurement of one unit: a RAID group, an OST, or all that a run spanned."""

    name: str
    #: The tool and every setting that changes its figure. Only equal tests are compared.
    test: str
    #: None if the run failed.
    mib_s: float | None
    line: int | None = None
    error: str = ""
    ssu: str = ""
    #: One of LAYERS, or empty.
    layer: str = ""
    #: `read` or `write` for streaming I/O, which can be followed from layer to layer. Else empty.
    operation: str = ""
    #: How many targets the figure is the sum of. None if the output does not say.
    targets: int | None = 1
    #: Without a zone where the tool prints none.
    time: datetime | None = None
    #: The round, where the file names one.
    round: str = ""
    #: A name such as `/dev/sdb`, which is another device on another server.
    is_local: bool = False
    file: str = ""


@dataclass(slots=True)
class Benchmark:
    """One file."""

    file: str
    tool: str
    results: list[Result] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def warn(self, line: int | None, message: str) -> None:
        self.notices.append(Notice(self.file, line, message))

    def add(self, result: Result) -> None:
        """A run with no believable figure is a failed run. As a zero it would drag down the mean of all."""
        if len(self.results) >= _MAX_RESULTS:
            raise CollectionError(f"holds more than the limit of {_MAX_RESULTS:,} results")
        error, mib_s = result.error, result.mib_s
        if not error and not mib_s:
            error = "gave no bandwidth" if mib_s is None else "moved no data"
        elif not error and mib_s and not _SLOWEST <= mib_s <= _FASTEST:
            error = f"{mib_s:g} MiB/s is not a possible bandwidth"
            self.warn(result.line, error)
        self.results.append(
            replace(
                result,
                name=storable(result.name),
                test=storable(result.test),
                ssu=storable(result.ssu),
                round=storable(result.round),
                error=storable(error),
                mib_s=None if error else mib_s,
                file=self.file,
            )
        )


def storable(text: str) -> str:
    """Of bounded length, and without what JSON and file names can hold but PostgreSQL cannot."""
    return text[:_MAX_TEXT].replace("\0", "").encode(errors="replace").decode()


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        # Some tools print in the user's locale, and none groups thousands.
        found = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None
    return found if math.isfinite(found) else None


def size_text(size: float) -> str:
    """One spelling for each size, so that `1024k` and `1M` are the same test."""
    for suffix, unit in (("T", 2**40), ("G", 2**30), ("M", MIB), ("K", 2**10)):
        if size >= unit and size % unit == 0:
            return f"{size // unit:.0f}{suffix}"
    return f"{size:.0f}"


def same_size(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:([kmgt])i?)?(?:b|bytes)?", text.strip().lower())
    return size_text(float(found[1]) * 1024 ** " kmgt".index(found[2] or " ")) if found else text.strip()


def label(*words: str, **settings: object) -> str:
    return " ".join([*filter(None, words), *(f"{name}={value}" for name, value in settings.items() if value)])


def printed_time(text: str) -> datetime | None:
    """As `date` and ctime() print it. Zone names other than UTC are ambiguous, so they are left to the caller."""
    found = _DATE.search(text)
    if not found:
        return None
    hour, minute, second = map(int, found["clock"].split(":"))
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "PM")
    year, day = int(found["early"] or found["late"] or 0), int(found["after"] or found["before"] or 0)
    zone = UTC if found["zone"] in ("UTC", "GMT") else None
    try:
        return plausible(datetime(year, _MONTHS.index(found["month"]) + 1, day, hour, minute, second, tzinfo=zone))
    except ValueError:
        return None


def epoch_time(value: object) -> datetime | None:
    seconds = number(value)
    return datetime.fromtimestamp(seconds, UTC) if seconds and 1e8 < seconds < 7e9 else None


def plausible(time: datetime) -> datetime | None:
    return time if 1971 <= time.year < 2200 else None


def json_documents(text: str, benchmark: Benchmark) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each object that starts a line, with its line number and the text before it."""
    # Indented braces count only where there are no others: they are usually the insides of a broken object.
    indented = None if re.search(r"^\{", text, re.M) else re.match(r"\s*(?=\{)", text)
    for each in find_documents(text, benchmark.warn, first=indented.end() if indented else None, strict=False):
        if each.fragment is None:
            yield each.line, each.before, each.value


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
