"""Runs and throughput from CSV files."""

from collections.abc import Iterable, Sequence

import numpy as np

from collectors.records import CollectionError, Notice
from collectors.tables import Table
from spiderops.signatures._answer import unknown_trace
from spiderops.signatures._types import Floats, Span, Trace
from spiderops.times import cell_seconds

_MAX_ROWS = 2_000_000
_MAX_RATE = 1e18
_UNITS = {"bytes_per_second": 1, "b_s": 1, "mb_s": 1e6, "gb_s": 1e9, "mib_s": 2**20, "gib_s": 2**30}
_PREFIXES = {"write_": "write", "read_": "read", "": "total", "throughput_": "total"}
_RATES = {prefix + unit: (way, size) for prefix, way in _PREFIXES.items() for unit, size in _UNITS.items()}
_RUN_ALIASES = {"start_time": "start", "end_time": "end", "jobid": "job", "job_id": "job", "run": "job"}


def read_runs(lines: Iterable[str], file: str) -> tuple[list[Span], list[Notice]]:
    """Raises CollectionError. The job steps that `sacct` lists, such as `812.batch`, are no runs."""
    table, spans = Table(lines, file, ("start", "end"), _RUN_ALIASES), list[Span]()
    job = ""
    for line, cells in _rows(table):
        label = cells[table.columns["job"]].strip() if "job" in table.columns else ""
        if job and label.startswith(f"{job}."):
            continue
        job = label
        try:
            start, end = (cell_seconds(cells[table.columns[name]]) for name in ("start", "end"))
            if end <= start:
                raise ValueError("the run does not end after its start")
            spans.append(Span(start, end, label))
        except ValueError as error:
            table.warn(line, str(error))
    return spans, table.notices


def read_throughput(lines: Iterable[str], file: str, runs: Sequence[Span]) -> tuple[dict[str, Trace], list[Notice]]:
    """A trace for each direction that the file has. Raises CollectionError."""
    table = Table(lines, file, ("time",), {"timestamp": "time", "time_utc": "time"})
    columns = {way: (table.columns[name], size) for name, (way, size) in _RATES.items() if name in table.columns}
    if not columns:
        raise CollectionError("found no column of throughput, such as write_bytes_per_second, read_mib_s or gb_s")
    rows: dict[float, list[float]] = {}
    for line, cells in _rows(table):
        try:
            time = cell_seconds(cells[table.columns["time"]])
        except ValueError as error:
            table.warn(line, str(error))
            continue
        if time in rows:
            table.warn(line, "an earlier row has this time; give one row for the whole file system")
        else:
            rows[time] = [_rate(table, line, cells[at], size) for at, size in columns.values()]
    if len(rows) < 2:
        raise CollectionError("has no two rows that can be read" + "".join(f"; {each}" for each in table.notices[:1]))
    times = np.array(sorted(rows))
    rates = np.array([rows[time] for time in times.tolist()])
    return {way: _in_equal_steps(times, own, runs) for way, own in zip(columns, rates.T, strict=True)}, table.notices


def _rows(table: Table) -> Iterable[tuple[int, list[str]]]:
    for line, cells in table.rows():
        if line > _MAX_ROWS:
            raise CollectionError(f"past the limit of {_MAX_ROWS:,} lines")
        yield line, cells


def _rate(table: Table, line: int, cell: str, unit: float) -> float:
    try:
        number = table.number(cell)
        if number is not None and not 0 <= number * unit < _MAX_RATE:
            raise ValueError(f"{number:g} cannot be a throughput")
    except ValueError as error:
        table.warn(line, str(error))
        return np.nan
    return np.nan if number is None else number * unit


def _in_equal_steps(times: Floats, rates: Floats, runs: Sequence[Span]) -> Trace:
    """A row is taken for the step that begins at its time. Rows need not come exactly on the beat."""
    trace = unknown_trace(runs, float(np.median(np.diff(times))), times[0])
    starts = trace.start + trace.step * np.arange(len(trace.rates))
    later = np.clip(np.searchsorted(times, starts), 1, len(times) - 1)
    is_near = np.minimum(np.abs(times[later] - starts), np.abs(times[later - 1] - starts)) < 0.75 * trace.step
    trace.rates[is_near] = np.interp(starts[is_near], times, rates)
    return trace
