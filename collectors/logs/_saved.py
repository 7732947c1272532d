"""A log file of any size, with a time for every line."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, tzinfo
from itertools import pairwise, repeat
from pathlib import Path

from collectors.logs._catalogue import Catalogue
from collectors.logs._framing import MAX_LINE_BYTES
from collectors.logs._header import HeaderParser
from collectors.logs._reader import Entry, Reader
from collectors.logs._templates import Templates
from collectors.packing import unpacked
from collectors.records import CollectionError, Notice

_MAX_BYTES = 64 * 2**30
_CHUNK_CHARACTERS = 4 * 2**20
_CHUNK_LINES = 200_000
_NO_HOST = re.compile(
    r"(?:dmesg|messages|syslog|console|kern|kernel|journal|log|txt|out|json|gz|old|[0-9]+)(?:-[0-9-]+)?"
)
_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,40}[mK]")
_CLOCK_ERROR_SECONDS = 120
_REBOOT_SECONDS = 60


def host_in_file_name(name: str) -> str:
    """`oss1` for `oss1.log.2.gz` and `dmesg.oss1`. A name that says only what the file is gives that."""
    if address := re.search(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}", name):
        return address[0]
    pieces = [piece for piece in name.split(".") if piece]
    return next((piece for piece in pieces if not _NO_HOST.fullmatch(piece)), pieces[0] if pieces else name)


class SavedLog:
    """`host` stands in for lines that name none. `near` is when the log ends: by default, the file's own time."""

    def __init__(
        self,
        path: Path,
        catalogue: Catalogue,
        templates: Templates,
        *,
        host: str = "localhost",
        zone: tzinfo = UTC,
        near: float | None = None,
    ) -> None:
        self.path, self.host, self.notices = path, host, list[Notice]()
        #: The log gives no dates, so its last line is taken to be from `near`.
        self.is_undated = False
        self._catalogue, self._templates, self._zone, self._near = catalogue, templates, zone, near
        self._unparsed = self._first_unparsed = 0
        self._offsets: dict[str, float] = {}

    def entries(self) -> Iterator[list[Entry]]:
        """The lines as they are, in chunks. Raises CollectionError if none can be read."""
        reader, number, name = Reader(self._headers(), self._catalogue, self._templates), 1, str(self.path)
        for lines in self._chunks():
            entries = reader.read(zip(repeat(self.host), lines), name, number)
            number += len(lines)
            unparsed = [
                each.line
                for each in entries
                if each.time is None and each.template and each.uptime is None and not each.message.startswith("L")
            ]
            self._unparsed += len(unparsed)
            self._first_unparsed = self._first_unparsed or next(iter(unparsed), 0)
            yield entries
        if number == 1:
            self.notices.append(Notice(name, None, "is empty"))
        if self._unparsed:
            text = f"has no header that can be read; kept whole ({self._unparsed:,} such in all)"
            self.notices.append(Notice(name, self._first_unparsed, text))

    def timed_entries(self) -> Iterator[list[Entry]]:
        """The same, with each missing time estimated and wrong clocks set right."""
        timeline = None
        for entries in self.entries():
            if timeline is None:
                dated = [each for each in entries if each.time is not None]
                self.is_undated = not dated
                timeline = _Timeline(dated[0].time or 0 if dated else self._undated_start())
            timeline.fill(entries)
            self._correct_clocks(entries)
            yield entries

    def _headers(self) -> HeaderParser:
        try:
            self._near = self._near or self.path.stat().st_mtime
        except OSError as error:
            raise CollectionError(error.strerror or str(error)) from error
        return HeaderParser(self._near, self._zone, is_saved=True)

    def _undated_start(self) -> float:
        timeline, parse = _Timeline(0), self._headers().parse
        # A pipe cannot be read twice.
        for lines in self._chunks(quietly=True) if self.path.is_file() else ():
            for line in map(parse, lines):
                timeline.time_of(line.time, line.uptime, line.host or self.host)
        return (self._near or 0) - (0 if timeline.has_dates else timeline.now)

    def _chunks(self, *, quietly: bool = False) -> Iterator[list[str]]:
        rest, count = "", 0
        try:
            with self.path.open("rb") as file:
                for text in _texts(file):
                    *whole, rest = (rest + _plain(text)).split("\n")
                    rest = rest[: MAX_LINE_BYTES + 1]
                    for start in range(0, len(whole), _CHUNK_LINES):
                        lines = whole[start : start + _CHUNK_LINES]
                        count += len(lines)
                        yield lines if max(map(len, lines)) <= MAX_LINE_BYTES else [x[:MAX_LINE_BYTES] for x in lines]
        except OSError as error:
            reason = error.strerror or str(error)
            if not count:
                raise CollectionError(reason) from error
            if not quietly:
                self.notices.append(Notice(str(self.path), count + 1, f"cannot be read from here on: {reason}"))
        if rest:
            yield [rest[:MAX_LINE_BYTES]]

    def _correct_clocks(self, entries: list[Entry]) -> None:
        """A collector writes lines as they arrive, so a host that is always out of step has a wrong clock."""
        for host, offset in _clock_errors(entries).items():
            if host not in self._offsets:
                line = next(each.line for each in entries if each.host == host)
                text = f"the clock of {host} is {offset:+.0f} s off the others; its times were corrected"
                self.notices.append(Notice(str(self.path), line, text))
            self._offsets[host] = offset
            for entry in entries:
                if entry.host == host and entry.time is not None:
                    entry.time -= offset


def _plain(text: str) -> str:
    """Without what terminals and editors add: colours, NUL bytes, byte order marks and hard spaces."""
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    return text.replace("\0", "").replace("\ufeff", "").replace("\xa0", " ")


def _texts(file: io.BufferedReader) -> Iterator[str]:
    """Text in large pieces. Of a file that was cut short, all that is there comes before the error."""
    stream = unpacked(file, _MAX_BYTES)
    start = stream.peek(2**16)
    encoding = "utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    # Consoles put stray carriage returns within lines, which must not change the lines' numbers.
    only_returns = b"\n" not in start and b"\r" in start
    text, pieces, size = io.TextIOWrapper(stream, encoding, "replace", None if only_returns else "\n"), [], 0
    try:
        while piece := text.read(8192):
            pieces.append(piece)
            size += len(piece)
            if size >= _CHUNK_CHARACTERS:
                yield "".join(pieces).replace("\r", "")
                pieces, size = [], 0
    except OSError:
        yield "".join(pieces).replace("\r", "")
        raise
    yield "".join(pieces).replace("\r", "")


class _Timeline:
    """A line without a date follows the one before it, by as much as its uptime has grown."""

    def __init__(self, start: float) -> None:
        self.now, self.has_dates = start, False
        self._boots: dict[str, float] = {}
        self._uptimes: dict[str, float] = {}

    def fill(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.time is not None and entry.uptime is None:
                self.now = entry.time
            else:
                entry.time = self.time_of(entry.time, entry.uptime, entry.host)

    def time_of(self, time: float | None, uptime: float | None, host: str) -> float:
        if time is not None:
            self.now, self.has_dates = time, True
        if uptime is not None:
            if time is not None or uptime < self._uptimes.get(host, float("inf")) - _REBOOT_SECONDS:
                self._boots[host] = self.now - uptime
            self._uptimes[host], self.now = uptime, self._boots[host] + uptime
        return self.now


def _clock_errors(entries: list[Entry]) -> dict[str, float]:
    times = [entry.time or 0 for entry in entries]
    if not any(earlier - later > _CLOCK_ERROR_SECONDS for earlier, later in pairwise(times)):
        return {}
    # For each host: how far ahead of its neighbour it is, where its lines begin and where they end.
    entering: dict[str, list[float]] = defaultdict(list)
    leaving: dict[str, list[float]] = defaultdict(list)
    for position, (before, after) in enumerate(pairwise(entries)):
        if before.host != after.host:
            step = times[position + 1] - times[position]
            entering[after.host].append(step)
            leaving[before.host].append(-step)
    errors, lines = {}, Counter(entry.host for entry in entries)
    # Files that were joined end to end have one run of lines for each host.
    are_mixed = sum(map(len, entering.values())) >= len(lines)
    for host in entering.keys() & leaving.keys():
        steps = sorted(entering[host] + leaving[host])
        usual = steps[len(steps) // 2]
        agreeing = sum(abs(step - usual) < max(_CLOCK_ERROR_SECONDS / 2, abs(usual) / 10) for step in steps)
        # One line alone may simply have been delivered late.
        if (
            abs(usual) > _CLOCK_ERROR_SECONDS
            and agreeing >= 0.8 * len(steps)
            and (len(steps) > 2 or (usual > 0 and are_mixed))
        ):
            errors[host] = (min(entering[host], key=lambda step: abs(step - usual)) + usual) / 2
    # Of two hosts that disagree, the one that says more is believed.
    errors.pop(lines.most_common(1)[0][0] if len(errors) == len(lines) else "", None)
    return errors
