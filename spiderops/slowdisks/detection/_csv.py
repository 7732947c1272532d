"""A trace from a CSV with a row for each disk and interval, in any order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray

from collectors.records import CollectionError, Notice
from collectors.tables import Table
from collectors.text import excerpt
from spiderops.slowdisks.detection._types import Grid, Member, Trace
from spiderops.times import cell_seconds

_REQUIRED = ("time", "group", "disk", "latency_ms")
_ALIASES = {"timestamp": "time", "raid_group": "group", "drive": "disk", "operations": "ops"}
_NAMES = ("disk", "group", "ssu", "controller", "enclosure", "model", "firmware", "media")
_NUMBERS = ("latency_ms", "seconds", "ops", "bytes")
_NORMAL_STATES = ("", "ok", "optimal", "normal")
_OTHER_STATES = ("rebuilding", "rebuild", "degraded", "failed", "verifying")
_CHUNK_ROWS = 1000
_MAX_ROWS = 50_000_000
_MAX_CELLS = 20_000_000
_MAX_DAYS = 28
_MAX_KNOWN_TIMES = 200_000

_Columns = dict[str, NDArray[np.generic]]


def read_trace(lines: Iterable[str], file: str) -> tuple[Trace, list[Notice]]:
    """Rows are gathered into steps of an hour, or of 15 minutes for under two days. Raises CollectionError."""
    reader = _Reader(Table(lines, file, _REQUIRED, _ALIASES))
    for numbers, cells in reader.table.column_chunks(_CHUNK_ROWS):
        reader.add(numbers, cells)
    return reader.finish(), sorted(reader.table.notices, key=lambda notice: notice.line or 0)


class _Reader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._names = [name for name in _NAMES if name in table.columns]
        self._places: dict[tuple[str, ...], int] = defaultdict(count().__next__)
        self._parts: dict[str, list[NDArray[np.generic]]] = defaultdict(list)
        self._known_times: dict[str, float] = {}
        self._rows = 0

    def add(self, lines: Sequence[int], cells: dict[str, Sequence[str]]) -> None:
        self._rows += len(lines)
        if self._rows > _MAX_ROWS:
            raise CollectionError(f"past the limit of {_MAX_ROWS:,} rows")
        # `map` keeps the loops over rows out of Python, which halves the time.
        named = zip(*(cells[name] for name in self._names), strict=True)
        self._parts["place"].append(np.fromiter(map(self._places.__getitem__, named), np.int32))
        times = self._times(cells["time"], lines)
        for name in (name for name in ("disk", "group") if not all(map(str.strip, cells[name]))):
            for row in [row for row, text in enumerate(cells[name]) if not text.strip()]:
                self.table.warn(lines[row], f"{name} is empty")
                times[row] = np.nan
        self._parts["time"].append(times)
        for name in _NUMBERS:
            if name in cells:
                self._parts[name].append(self._numbers(name, cells[name], lines))
        self._parts["rebuilding"].append(self._states(cells.get("state", [""] * len(lines)), lines))

    def _times(self, texts: Sequence[str], lines: Sequence[int]) -> NDArray[np.float64]:
        times, problems = self._known_times, {}
        if len(times) > _MAX_KNOWN_TIMES:
            times.clear()
        for text in set(texts) - times.keys():
            try:
                times[text] = cell_seconds(text)
            except ValueError as error:
                problems[text] = str(error)
        for line, text in zip(lines, texts, strict=True) if problems else ():
            if text in problems:
                self.table.warn(line, f"time: {problems[text]}")
        return np.fromiter(map(times.get, texts, repeat(np.nan)), np.float64)

    def _numbers(self, name: str, texts: Sequence[str], lines: Sequence[int]) -> Grid:
        try:
            if self.table.has_decimal_comma:
                raise ValueError
            values = np.fromiter(map(float, [text or "nan" for text in texts] if "" in texts else texts), np.float64)
        except ValueError:
            values = np.array([self._number(name, text, line) for text, line in zip(texts, lines, strict=True)])
        for row in np.flatnonzero((values < 0) | (values > 1e30)).tolist():
            self.table.warn(lines[row], f"{name}: {excerpt(texts[row])} is out of range")
            values[row] = np.nan
        return values.astype(np.float32)

    def _number(self, name: str, text: str, line: int) -> float:
        try:
            value = self.table.number(text)
        except ValueError as error:
            self.table.warn(line, f"{name}: {error}")
            return np.nan
        return np.nan if value is None else value

    def _states(self, texts: Sequence[str], lines: Sequence[int]) -> NDArray[np.bool_]:
        abnormal = {text for text in set(texts) if text.strip().lower() not in _NORMAL_STATES}
        for text in abnormal:
            if text.strip().lower() not in _OTHER_STATES:
                message = f"state: {excerpt(text)} is neither ok nor rebuilding; such rows count as rebuilding"
                self.table.warn(lines[texts.index(text)], message)
        return np.fromiter(map(abnormal.__contains__, texts), bool)

    def finish(self) -> Trace:
        columns = {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}
        times = np.asarray(columns.pop("time", []), np.float64)
        if np.isnan(times).all() or not (np.asarray(columns["latency_ms"], np.float32) >= 0).any():
            first = (
                f" (line {self.table.notices[0].line}: {self.table.notices[0].message})" if self.table.notices else ""
            )
            raise CollectionError(f"has no row that can be used{first}")
        members, rows = self._members(np.asarray(columns.pop("place"), np.int32), times)
        # From the bulk of the rows, so that one wrong date cannot push the rest out.
        end = times[times <= np.nanquantile(times, 0.99) + 86400].max()
        within = (times > end - _MAX_DAYS * 86400) & (times <= end)
        if left_out := np.count_nonzero(~within & ~np.isnan(times)):
            self.table.warn(None, f"{left_out:,} rows lie outside the last {_MAX_DAYS} days, and are left out")
        kept = within & (rows >= 0)
        return _grid(members, rows[kept], times[kept], {name: columns.pop(name)[kept] for name in list(columns)})

    def _members(self, places: NDArray[np.int32], times: NDArray[np.float64]) -> tuple[list[Member], NDArray[np.int32]]:
        """A disk is where its latest row has it. Its rows from another group are left out."""
        latest = np.full(len(self._places), -np.inf)
        np.fmax.at(latest, places, times)
        described = []
        for cells in self._places:
            names = {name: cell.strip() for name, cell in zip(self._names, cells, strict=True)}
            described.append(Member(names.pop("disk"), **names))
        current = {described[place].name: described[place] for place in np.argsort(latest) if latest[place] > -np.inf}
        rows = {name: row for row, name in enumerate(sorted(current))}
        stays = [
            each.name in current and (each.ssu, each.group) == (current[each.name].ssu, current[each.name].group)
            for each in described
        ]
        moved = sorted(
            {
                each.name
                for each, same in zip(described, stays, strict=True)
                if not same and each.group and each.name in current
            }
        )
        if moved:
            message = (
                f"{len(moved)} disks, such as {excerpt(moved[0])}, are in several groups, and only the latest counts"
            )
            self.table.warn(None, f"{message}; a disk's name must be unique in the site")
        row_of = np.array(
            [rows[each.name] if same else -1 for each, same in zip(described, stays, strict=True)], np.int32
        )
        return [current[name] for name in rows], row_of[places]


def _grid(members: list[Member], rows: NDArray[np.int32], times: NDArray[np.float64], columns: _Columns) -> Trace:
    busiest = np.unique(times[rows == np.bincount(rows).argmax()])
    spacing = float(np.median(np.diff(busiest))) if len(busiest) > 1 else 3600.0
    finest = 3600 if np.ptp(times) >= 2 * 86400 else 900
    step = max(round(spacing / finest), 1) * finest
    # Half a spacing early, so that rows a little before or after the hour still fall in step.
    start = float(times.min())
    steps = ((times - start + min(spacing, step) / 2) // step).astype(np.int64)
    shape = (len(members), int(steps.max()) + 1)
    if shape[0] * shape[1] > _MAX_CELLS:
        raise CollectionError(f"{shape[0]:,} disks by {shape[1]:,} steps is past the limit of {_MAX_CELLS:,}")
    cells = rows.astype(np.int64) * shape[1] + steps
    numbers = {name: np.asarray(values, np.float32) for name, values in columns.items() if name in _NUMBERS}

    def ratio(top: Grid, bottom: Grid) -> Grid:
        both = ~np.isnan(top + bottom)
        tops, bottoms = (np.bincount(cells, np.where(both, each, 0), shape[0] * shape[1]) for each in (top, bottom))
        return (tops / np.where(bottoms > 0, bottoms, np.nan)).astype(np.float32).reshape(shape)

    seconds = np.nan_to_num(numbers.get("seconds", np.full(len(cells), np.nan, np.float32)), nan=spacing)
    # A latency of zero is how an idle interval is often written.
    latency = np.where(numbers["latency_ms"] > 0, numbers["latency_ms"] / 1000, np.nan)
    weights = np.nan_to_num(numbers.get("ops", seconds), nan=1)
    rebuilding = np.zeros(shape[0] * shape[1], bool)
    rebuilding[cells[np.asarray(columns["rebuilding"], bool)]] = True
    rates = {name: ratio(numbers[name], seconds) if name in numbers else None for name in ("ops", "bytes")}
    return Trace(
        members=members,
        start=start,
        step_seconds=step,
        latency=ratio(latency * weights, weights),
        rebuilding=rebuilding.reshape(shape),
        operations_per_second=rates["ops"],
        bytes_per_second=rates["bytes"],
    )
