"""`spiderops parse`."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from collectors.benchmarks import Benchmark
from collectors.captures import Capture, read_captures
from collectors.records import Record, Value
from spiderops.cli._console import printable, warn

_MAX_WARNINGS_PER_FILE = 50


class Input:
    """The captures under some paths. Iterating prints their warnings."""

    def __init__(
        self, paths: Iterable[Path], read: Callable[[Iterable[Path]], Iterator[Capture]] = read_captures
    ) -> None:
        self._paths, self._read = paths, read
        self._any_unreadable = self._any_read = False

    def __iter__(self) -> Iterator[Capture]:
        for capture in self._read(self._paths):
            notices = capture.report.notices
            for notice in notices[:_MAX_WARNINGS_PER_FILE]:
                warn(str(notice))
            if len(notices) > _MAX_WARNINGS_PER_FILE:
                warn(f"{capture.path}: and {len(notices) - _MAX_WARNINGS_PER_FILE} more warnings")
            self._any_unreadable |= capture.unreadable
            self._any_read |= capture.was_read
            yield capture

    @property
    def status(self) -> int:
        return 2 if self._any_unreadable or not self._any_read else 0


def parse(arguments: Namespace) -> int:
    captures, last_path = Input(arguments.paths), None
    for capture in captures:
        records = _benchmark_records(capture.benchmark) if capture.benchmark else capture.report.records
        if capture.log:
            warn(f"{capture.path}: is a log, which has no values; `spiderops ingest` loads logs")
        elif arguments.json:
            _print_json(capture.path, records)
        elif records:
            if capture.path != last_path:
                print(printable(str(last_path := capture.path)))
            _print_table(records)
    return captures.status


def _benchmark_records(benchmark: Benchmark) -> list[Record]:
    records = []
    for result in benchmark.results:
        names = {"target": result.name, "ssu": result.ssu, "test": result.test, "layer": result.layer}
        record = Record("benchmark", benchmark.tool, {name: value for name, value in names.items() if value})
        record.values = {"bytes_per_second": round(result.mib_s * 2**20)} if result.mib_s else {"error": result.error}
        records.append(record)
    return records


def _print_json(path: Path, records: list[Record]) -> None:
    file = str(path)
    if rows := [{"kind": each.kind, "id": each.id, "values": each.values, "file": file} for each in records]:
        # One call is far faster than one for each row. Quotes in strings are escaped, so only rows meet like this.
        print(json.dumps(rows, check_circular=False)[1:-1].replace('}, {"kind": ', '}\n{"kind": '))


def _print_table(records: list[Record]) -> None:
    lines = []
    for record in records:
        lines.append(f"  {record.kind}  " + " ".join(f"{name}={_show(value)}" for name, value in record.id.items()))
        width = max(map(len, record.values), default=0)
        lines += [f"    {name:<{width}}  {_show(value, grouped=True):>22}" for name, value in record.values.items()]
    print("\n".join(line if line.isprintable() else printable(line) for line in lines))


def _show(value: Value, *, grouped: bool = False) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return f"{value:,}" if grouped and not isinstance(value, str | bool) else str(value)
