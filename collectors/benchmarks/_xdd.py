"""XDD's result rows."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from collectors.benchmarks._names import is_local, name_from_file, target_in
from collectors.benchmarks._results import MIB, Benchmark, Result, label, number, printed_time, same_size
from collectors.text import excerpt

SIGN = re.compile(r"^[ \t]*(TARGET_PASS|TARGET_AVERAGE|COMBINED)[ \t,]+\d+[ \t,]+\d", re.M)

# Finest first. The others only sum these up.
_KINDS = ("TARGET_PASS", "TARGET_AVERAGE", "COMBINED")
_DEFAULT_COLUMNS = (
    *("what", "pass", "target", "queue", "bytes", "ops", "elapsed"),
    *("bandwidth", "iops", "latency", "cpu", "op_type", "xfer_size"),
)
_SYNONYMS = {"bytes_xfered": "bytes", "optype": "op_type", "xfersize": "xfer_size"}
_TARGET = re.compile(r"Target\[(\d+)\](?: Q\[\d+\])?, *(\S+)")
_NUMBER = re.compile(r"Target number, *(\d+)")
_PATH = re.compile(r"Fully qualified target pathname, *'?([^']+)")


@dataclass
class _Run:
    time: datetime | None = None
    devices: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)


def parse(text: str, benchmark: Benchmark) -> None:
    runs, columns, target = [_Run()], list(_DEFAULT_COLUMNS), "0"
    for line, row in enumerate((each.strip() for each in text.split("\n")), 1):
        cells = re.split(r"[\s,]+", row)
        is_start = row.startswith("Starting time for this run")
        if runs[-1].rows and (is_start or _TARGET.match(row) or _NUMBER.match(row)):
            runs.append(_Run())
        run = runs[-1]
        if is_start:
            run.time = printed_time(row)
        elif found := _TARGET.match(row):
            run.devices[found[1]] = found[2]
        elif found := _NUMBER.match(row):
            target = found[1]
        elif found := _PATH.match(row):
            run.devices[target] = found[1]
        elif cells[0].lower() == "what" and "bandwidth" in row.lower():
            columns = [_SYNONYMS.get(cell.lower(), cell.lower()) for cell in cells]
        elif cells[0] in _KINDS and len(cells) >= len(columns):
            run.rows.append((line, dict(zip(columns, cells, strict=False))))
        elif cells[0] in _KINDS:
            benchmark.warn(line, f"expected {len(columns)} columns, or a header that names them: {excerpt(row)}")
    for run in runs:
        _report(run, benchmark)


def _report(run: _Run, benchmark: Benchmark) -> None:
    kind = min((row["what"] for _, row in run.rows), key=_KINDS.index, default="")
    rows = [(line, row) for line, row in run.rows if row["what"] == kind]
    is_alone = len({row.get("target") for _, row in rows}) == 1
    for line, row in rows:
        target, operation = row.get("target", "0"), row.get("op_type", "").lower()
        # In a COMBINED row, the target column counts the targets.
        targets = min(int(number(target) or 1), 10**6) if kind == "COMBINED" else 1
        device = "" if kind == "COMBINED" else run.devices.get(target, "")
        name = device or (name_from_file(benchmark.file) if is_alone else f"target{target}")
        size = same_size(row.get("xfer_size", ""))
        mib_s = _bandwidth(row)
        if mib_s is None:
            benchmark.warn(line, f"expected a bandwidth, not {excerpt(row.get('bandwidth', ''))}")
        result = Result(
            name,
            label("XDD", operation, xfer=size, depth=row.get("queue"), targets=targets > 1 and targets),
            mib_s,
            line,
            layer="client" if device and not device.startswith("/dev/") else "block",
            operation=operation if operation in ("read", "write") else "",
            targets=max(targets, 1),
            time=run.time,
            is_local=is_local(device) if device else not (is_alone and target_in(benchmark.file)),
        )
        benchmark.add(result)


def _bandwidth(row: dict[str, str]) -> float | None:
    """Its MBytes are taken as decimal, unless the row's own bytes and time say otherwise."""
    printed, size, seconds = (number(row.get(name)) for name in ("bandwidth", "bytes", "elapsed"))
    if printed and size and seconds and abs(size / seconds / MIB / printed - 1) < 0.005:
        return printed
    return printed and printed * 1e6 / MIB
