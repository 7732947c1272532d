"""Plain tables of targets and bandwidths."""

import re
import unicodedata
from datetime import datetime

from collectors.benchmarks._results import LAYERS, MIB, Benchmark, Result, epoch_time, label, plausible
from collectors.records import CollectionError
from collectors.tables import Table
from collectors.text import excerpt

_BYTES = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": MIB, "gib": 2**30}
_PER_SECOND = ("_s", "_sec", "_per_s", "_per_sec", "_per_second", "s")
_RATES = {f"{unit}{ending}": size for unit, size in _BYTES.items() for ending in _PER_SECOND} | {"mibps": MIB}
#: Each column that can hold a bandwidth, with the direction and the bytes per unit that its name gives.
_FIGURES: dict[str, tuple[str, float | None]] = {
    f"{way}_{unit}_s".lstrip("_"): (way, _BYTES[unit])
    for way in ("", "read", "write")
    for unit in ("mib", "mb", "gib", "gb", "kib", "kb")
} | {"value": ("", None)}
_ALIASES = {
    "_".join(filter(None, (way, word, spelling))): f"{way}_{unit}_s".lstrip("_")
    for way in ("", "read", "write")
    for word in ("", "bw", "bandwidth", "throughput", "speed", "rate")
    for unit in ("mib", "mb", "gib", "gb", "kib", "kb")
    for spelling in (*(unit + ending for ending in _PER_SECOND), *["mibps"] * (unit == "mib"))
}
_ALIASES |= dict.fromkeys(("bandwidth", "bw", "throughput"), "value")
_ALIASES |= dict.fromkeys(("date", "timestamp"), "time") | dict.fromkeys(("op", "rw", "direction"), "operation")
_ALIASES |= {"units": "unit", "bs": "block_size"}
_OTHER_NAMES = dict.fromkeys(("ost", "raid_group", "lun", "name", "device"), "target")
_HEADER_LINES = 50
_FAILED = ("fail", "failed", "error", "timeout", "aborted", "inactive")


def has_header(text: str) -> bool:
    try:
        _open(text[:65536].split("\n")[:_HEADER_LINES], "")
    except CollectionError:
        return False
    return True


def _open(lines: list[str], file: str) -> Table:
    """Raises CollectionError, which says what the plain form lacks."""
    words = {
        _ALIASES.get(name, name)
        for line in lines[:_HEADER_LINES]
        for pattern in (r"[,;\t|]", r"\s")
        for name in map(_plain, re.split(pattern, line[:5000]))
    }
    for aliases in (_ALIASES, _ALIASES | _OTHER_NAMES):
        for column in (name for name in _FIGURES if name in words):
            try:
                table = Table(lines, file, ("target", column), aliases)
            except CollectionError:
                continue
            # `name,value` could be a table of anything.
            if column != "value" or "unit" in table.columns:
                return table
    return Table(lines, file, ("target", "mib_s"), _ALIASES)


def parse(text: str, benchmark: Benchmark) -> None:
    table = _open(text.split("\n"), benchmark.file)
    # The notices of both stay in the order of the lines.
    table.notices = benchmark.notices
    present = [name for name in _FIGURES if name in table.columns]
    # One column for each direction, and a plain one stands alone.
    by_way = {_FIGURES[name][0]: name for name in reversed(present)}
    figures = [by_way[""]] if "" in by_way else sorted(by_way.values())
    spellings: dict[tuple[str, str], str] = {}
    for line, cells in table.rows():
        row = {name: _tidy(cells[position]) for name, position in table.columns.items()}
        # Typed once as `Write`, a test would otherwise have no peers, and so pass.
        for name in row.keys() & {"test", "ssu", "round"}:
            row[name] = spellings.setdefault((name, row[name].casefold().rstrip(".")), row[name])
        if not row["target"]:
            benchmark.warn(line, "names no target")
        elif row["target"].lower() in ("total", "sum", "mean", "average"):
            benchmark.warn(line, f"{excerpt(row['target'])} is taken for a summary, not a target")
        else:
            for column in figures:
                benchmark.add(_result(row, column, line, table))


def _result(row: dict[str, str], column: str, line: int, table: Table) -> Result:
    way, layer = _FIGURES[column][0] or row.get("operation", "").lower(), row.get("layer", "").lower()
    if layer and layer not in LAYERS:
        table.warn(line, f"layer: expected {', '.join(LAYERS)}, not {excerpt(layer)}")
    test = label(layer, row.get("test", ""), way, bs=row.get("block_size")) or "bandwidth"
    ways = set(re.findall(r"(?<![a-z])(?:read|write)(?![a-z])", test.lower()))
    mib_s, error = None, ""
    if row.get("status", "").lower() in _FAILED:
        error = row["status"]
    else:
        try:
            mib_s = _bandwidth(row, column, table)
        except ValueError as reason:
            error = f"{column}: {reason}"
            table.warn(line, error)
    return Result(
        row["target"],
        test,
        mib_s,
        line,
        error,
        ssu=row.get("ssu", ""),
        layer=layer if layer in LAYERS else "",
        operation=ways.pop() if len(ways) == 1 and "rand" not in test.lower() else "",
        time=_time(row.get("time", ""), line, table),
        round=row.get("round", ""),
    )


def _bandwidth(row: dict[str, str], column: str, table: Table) -> float | None:
    figure, _, unit = row[column].rpartition(" ")
    if _plain(unit) in _RATES and (value := table.number(figure)) is not None:
        return value * (_RATES[_plain(unit)] / MIB)
    value = table.number(row[column])
    if value is None:
        raise ValueError("has no value")
    size = _FIGURES[column][1] or _RATES.get(_plain(row.get("unit", "")))
    if not size:
        raise ValueError(f"expected a unit such as MiB/s or GB/s, not {excerpt(row.get('unit', ''))}")
    return value * (size / MIB)


def _time(text: str, line: int, table: Table) -> datetime | None:
    if not text:
        return None
    try:
        time = epoch_time(text) or plausible(datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z")))
    except ValueError:
        time = None
    if time is None:
        table.warn(line, f"time: expected a form such as 2026-01-31T14:00:00Z, not {excerpt(text)}; left out")
    return time


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
