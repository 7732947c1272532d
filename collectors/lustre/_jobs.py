"""`job_stats`, which looks like YAML but often is not, and can be hundreds of megabytes."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from operator import itemgetter

from collectors.lustre._job_layout import Layout, value_names
from collectors.lustre._node import SOURCE
from collectors.lustre._parameters import Row
from collectors.records import Record, Report, Value
from collectors.text import excerpt

_JOB_LINE = "- job_id:"
# Gives a counter's name, count, unit and sum; or a job's line; or any other line but the heading and the times.
_TOKEN = re.compile(
    r"\n *+(?:(?:snapshot|start|elapsed)_time.*+\n *+)*+"
    r"(?:(\w++): *+\{ *+samples: *+([0-9]{1,20}+), ?unit: *+(\w++)"
    r"(?:, min:[^,]{1,30}+, max:[^,]{1,30}+)?+(?:, ?sum: *+([0-9]{1,20}+))?+ *+(?:\}|, (?:sumsq|hist):.*\}) *+$"
    r"|(- job_id:.*+)|(?!job_stats:|(?:snapshot|start|elapsed)_time)(.++))",
    re.ASCII | re.MULTILINE,
)
_Token = tuple[str, str, str, str, str, str]
_LOST_JOB: _Token = ("", "", "", "", "", "job")
_LOST_COUNTER: _Token = ("", "", "", "", "", "counter")
_HARMLESS = re.compile(r"\s*(?:\w+ *:(?: [^{}]*)?$|error: get_param:|\S*(?:\S \S*)?[#$](?: |$))")
_ESCAPE = re.compile(rb"\\x([0-9a-fA-F]{2})")
# Entries that print alike are added up: among this many neighbours, or anywhere for this many ids with a `?`.
_MAX_HELD_JOBS = 2000
_MAX_ALIKE = 20_000
_MAX_ENTRY = 2**16
_LEAST_LINES_TO_LEARN = 200
_SAMPLE_LINES = 100
_MOST_IDLE_FOR_LAYOUT = 0.4


class JobReader:
    """Adds a record for each job of one target to a report. Operations that a job never made are left out."""

    def __init__(self, name: str, target: str, file: str, report: Report) -> None:
        self._name, self._target, self._file, self._report = name, target, file, report
        self._jobs: dict[str, dict[str, Value]] = {}
        self._repeats: list[tuple[str, dict[str, Value]]] = []
        #: Lines of counters at zero. They are most of a file and all alike, so a set finds them fastest.
        self._idle: set[str] = set()
        self._layout: Layout | None = None
        self._has_looked = False
        self._rest, self._rest_number = "", 0
        self._counts_bytes = False
        self._alike = 0

    def feed(self, text: str, number: int) -> int:
        """Takes the number of the first line, and gives that of the line after."""
        if self._rest:
            text, number = self._rest + text, self._rest_number
        # The last entry may go on in the next piece.
        end = text.rfind(f"\n{_JOB_LINE}") + 1
        if len(text) - end > _MAX_ENTRY:
            end = len(text)
        self._rest, self._rest_number = text[end:], number + self._read(text[:end], number)
        if len(self._jobs) + len(self._repeats) > self._alike + _MAX_HELD_JOBS:
            self._flush(keep_alike=True)
        return self._rest_number + self._rest.count("\n")

    def close(self) -> None:
        self._read(self._rest, self._rest_number)
        self._flush(keep_alike=False)

    def _read(self, text: str, number: int) -> int:
        """Gives the number of line ends."""
        if self._layout and (entries := self._layout.read(text)):
            for printed, values in entries:
                if self._jobs.setdefault(job := _job_id(printed.strip()), values) is not values:
                    self._repeats.append((job, values))
            return text.count("\n")
        if not self._has_looked and text.count("\n") > _LEAST_LINES_TO_LEARN:
            self._learn(text.split("\n", _SAMPLE_LINES)[:-1])
        lines = text.split("\n") if self._idle else []
        busy = "\n".join(filterfalse(self._idle.__contains__, lines)) if lines else text
        tokens: list[_Token] = _TOKEN.findall(f"\n{busy}")
        self._count(self._checked(text.split("\n"), number) if any(map(itemgetter(5), tokens)) else tokens)
        return len(lines) - 1 if lines else text.count("\n")

    def _learn(self, lines: list[str]) -> None:
        """Which way is faster depends on how many counters are idle."""
        self._has_looked = True
        starts = [at for at, line in enumerate(lines) if line.startswith(_JOB_LINE)]
        # What the poll's filter leaves is not indented. It has no idle lines, and its entries differ.
        if len(starts) > 1 and lines[starts[0] + 1].startswith(" "):
            idle = list(filter(_is_idle, lines))
            self._idle.update(idle)
            if len(idle) < _MOST_IDLE_FOR_LAYOUT * len(lines):
                self._layout = Layout.of(lines[starts[0] + 1 : starts[1]])

    def _count(self, tokens: Iterable[_Token]) -> None:
        jobs, values = self._jobs, dict[str, Value]()
        known: dict[str, tuple[str, str, str, int]] = {}
        for name, samples, unit, total, job_line, lost in tokens:
            if name:
                keys = known.get(name)
                if not keys or keys[0] != unit:
                    keys = known[name] = (unit, *value_names(name, unit))
                _, ops_key, sum_key, per_second = keys
                if samples != "0":
                    if ops_key:
                        values[ops_key] = int(samples)
                    if total and sum_key:
                        values[sum_key] = int(total) / per_second if per_second else int(total)
                elif sum_key and not per_second:
                    values[ops_key] = values[sum_key] = 0
            elif job_line:
                job, values = _job_id(job_line[len(_JOB_LINE) :].strip()), {}
                if jobs.setdefault(job, values) is not values:
                    self._repeats.append((job, values))
            elif lost == "job":
                values = {}
            else:
                values["incomplete"] = True

    def _checked(self, lines: list[str], first: int) -> Iterator[_Token]:
        """The slow way, for a piece with a line that is wrapped, garbled or unknown."""
        seen: set[str] = set()
        is_lost = False
        for number, line in _unwrapped((at, line) for at, line in enumerate(lines, first) if line.strip()):
            for token in _TOKEN.findall(f"\n{line.strip()}"):
                if token[4]:
                    seen, is_lost = set(), False
                    yield token
                elif token[0] in seen and not is_lost:
                    is_lost = True
                    self._report.warn(self._file, number, f"{self._name}: counters without a job_id")
                    yield _LOST_JOB
                elif token[0]:
                    seen.add(token[0])
                    yield token
                elif "samples" in line or not _HARMLESS.match(line[:200]):
                    self._report.warn(self._file, number, f"{self._name}: not a counter: {excerpt(line)}")
                    yield _LOST_COUNTER

    def _flush(self, *, keep_alike: bool) -> None:
        jobs, target = self._jobs, self._target
        for job, values in self._repeats:
            for key, value in values.items():
                earlier = jobs[job].get(key, 0)
                assert isinstance(earlier, int | float) and isinstance(value, int | float)
                jobs[job][key] = value if key == "incomplete" else earlier + value
        # Old releases print unprintable bytes as `?`, so these are the ids that can come again.
        alike = [job for job in jobs if "?" in job][:_MAX_ALIKE] if keep_alike else []
        self._jobs, self._repeats, self._alike = {job: jobs.pop(job) for job in alike}, [], len(alike)
        self._counts_bytes = self._counts_bytes or any("read_bytes" in values for values in jobs.values())
        if self._name.startswith("mdt.") and not self._counts_bytes:
            # An MDT from before Data-on-MDT moves no data and prints no byte lines.
            for values in jobs.values():
                values |= {} if "incomplete" in values else {"read_bytes": 0, "write_bytes": 0}
        self._report.records += [
            Record("job", SOURCE, {"job": job} if target == "?" else {"job": job, "target": target}, values)
            for job, values in jobs.items()
        ]


def _is_idle(line: str) -> bool:
    found = _TOKEN.match(f"\n{line}")
    return bool(found and found[2] == "0" and "bytes" not in line)


def _unwrapped(rows: Iterable[Row]) -> Iterator[Row]:
    """Output copied from a terminal has its long lines broken in two."""
    held: Row | None = None
    for number, line in rows:
        if held and "samples" not in line and "job_id" not in line and len(held[1]) < 2000:
            number, line = held[0], held[1] + line
        elif held:
            yield held
        is_open = "samples" in line and line.count("{") > line.count("}") and _JOB_LINE not in line
        held = (number, line) if is_open else None
        if not held:
            yield number, line
    if held:
        yield held


def _job_id(text: str) -> str:
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return text
    if "\\" not in text:
        return text[1:-1]
    unescaped = _ESCAPE.sub(lambda found: bytes.fromhex(found[1].decode()), text[1:-1].encode())
    return unescaped.decode(errors="backslashreplace").replace("\0", "\\x00")
