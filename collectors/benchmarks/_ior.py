"""IOR's text and JSON."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from collectors.benchmarks._names import name_from_file, target_in
from collectors.benchmarks._results import (
    Benchmark,
    Result,
    json_documents,
    label,
    mapping,
    mappings,
    number,
    printed_time,
    same_size,
)
from collectors.text import excerpt

JSON_SIGN = re.compile(r'"(bwMeanMIB|bwMiB)"\s*:')
TEXT_SIGN = re.compile(
    r"MPI Coordinated Test of Parallel I/O|^[ \t]*(access +bw\(MiB/s\)|Operation +Max ?\(MiB\)|Max (Write|Read): +\d)",
    re.M,
)

_WAYS = ("write", "read")
# A test has up to three.
_MAX_EXTREMES = 10
_START = re.compile(r"IOR-\S+ MPI Coordinated|Test \d+ started|TestID\s*:")
_SETTING = re.compile(r"([A-Za-z][A-Za-z ]{1,30}?)\s*[:=]\s*(.*)")
_BEST = re.compile(r"Max (Write|Read): +(\S+) MiB/sec")
_TROUBLE = re.compile(r"\bERROR\b|MPI_ABORT|MPI_Abort")
_SUMMARY_SETTINGS = {"API": "api", "#Tasks": "tasks", "xsize": "xfersize", "blksiz": "blocksize", "segcnt": "segments"}
_JSON_SETTINGS = {"API": "api", "numTasks": "tasks", "transferSize": "xfersize", "blockSize": "blocksize"}
_JSON_SETTINGS |= {"segmentCount": "segments"}
# Folders that hold mount points, and so do not name a file system.
_MOUNT_FOLDERS = ("mnt", "lustre", "lus", "gpfs", "p", "global", "media")


@dataclass
class _Test:
    line: int
    number: str = "0"
    time: datetime | None = None
    settings: dict[str, str] = field(default_factory=dict)
    #: The line and bandwidth of each iteration, by direction.
    iterations: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    #: The summary's figure, for when no iterations were printed.
    summary: dict[str, tuple[int, float]] = field(default_factory=dict)
    #: The summary's extremes, which have more digits than the iterations.
    exact: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    trouble: tuple[int, str] | None = None


def parse_text(text: str, benchmark: Benchmark) -> None:
    tests = [_Test(1)]
    # The tests of the current run, which its summary names by number.
    numbered = {"0": tests[0]}
    header: list[str] = []
    for line, row in enumerate((each.strip() for each in text.split("\n")), 1):
        cells, test = re.sub(r"(?<=[a-z]) \(", "(", row).split(), tests[-1]
        if _START.match(row):
            is_run = row.startswith("IOR")
            if test.iterations or test.summary or "api" in test.settings or (is_run and test.time):
                tests.append(test := _Test(line, time=None if is_run else test.time))
            if is_run:
                numbered, header, test.line, test.trouble = {}, [], line, None
            else:
                test.number, test.time = "".join(re.findall(r"\d+", row)[:1]), printed_time(row) or test.time
            numbered.setdefault(test.number, test)
        elif "bw(MiB/s)" in cells or "Max(MiB)" in cells:
            header = cells
        elif header and cells and cells[0] in _WAYS:
            _table_row(dict(zip(header, cells, strict=False)), line, row, test, numbered, benchmark)
        elif (best := _BEST.match(row)) and (value := number(best[2])) is not None:
            test.exact[best[1].lower()].append(value)
            test.summary.setdefault(best[1].lower(), (line, value))
        elif _TROUBLE.search(row):
            test.trouble = test.trouble or (line, row)
        elif setting := _SETTING.fullmatch(row):
            if setting[1] in ("Began", "Run began", "StartTime"):
                test.time = printed_time(setting[2]) or test.time
            test.settings.setdefault(setting[1].lower(), setting[2])
    for test in tests:
        _report(test, benchmark)


def _table_row(
    cells: dict[str, str], line: int, row: str, last: _Test, numbered: dict[str, _Test], benchmark: Benchmark
) -> None:
    way, value = row.split()[0], number(cells.get("bw(MiB/s)") or cells.get("Mean(MiB)"))
    if value is None or len(cells) < 4:
        benchmark.warn(line, f"expected a bandwidth and times in {excerpt(row)}")
    elif "bw(MiB/s)" in cells:
        last.iterations[way].append((line, value))
    else:
        test = numbered.get(cells.get("Test#", ""), last)
        test.summary[way] = line, value
        test.exact[way] += filter(None, (number(cells.get(name)) for name in ("Max(MiB)", "Min(MiB)")))
        _fill_settings(test, cells, _SUMMARY_SETTINGS, "fPP")


def _fill_settings(test: _Test, row: dict[str, Any], names: dict[str, str], per_process: str) -> None:
    given = {name: str(row[key]) for key, name in names.items() if key in row}
    if per_process in row:
        given["access"] = "file-per-process" if str(row[per_process]) == "1" else "single-shared-file"
    test.settings = given | test.settings


def parse_json(text: str, benchmark: Benchmark) -> None:
    for line, _, document in json_documents(text, benchmark):
        tests: dict[str, _Test] = {}
        began = printed_time(str(document.get("Began")))
        for position, entry in enumerate(mappings(document.get("tests"))):
            settings = {name.lower(): str(value) for name, value in mapping(entry.get("Options")).items()}
            time = printed_time(str(entry.get("StartTime"))) or began
            test = _Test(line, time=time, settings=settings | {"path": str(entry.get("Path", ""))})
            tests[str(entry.get("TestID", position))] = test
            listed = entry.get("Results")
            # Some releases give a list for each iteration.
            nested = [each if isinstance(each, list) else [each] for each in listed] if isinstance(listed, list) else []
            for row in (row for rows in nested for row in mappings(rows)):
                if row.get("access") in _WAYS and (value := number(row.get("bwMiB"))) is not None:
                    test.iterations[row["access"]].append((line, value))
        for row in mappings(document.get("summary")):
            test = tests.setdefault(str(row.get("TestID", 0)), _Test(line, time=began))
            _fill_settings(test, row, _JSON_SETTINGS, "filePerProc")
            if row.get("operation") in _WAYS:
                test.summary[row["operation"]] = line, number(row.get("bwMeanMIB")) or 0
        for test in tests.values():
            _report(test, benchmark)


def _report(test: _Test, benchmark: Benchmark) -> None:
    def setting(*names: str) -> str:
        return next((test.settings[name] for name in names if test.settings.get(name)), "")

    def first_word(*names: str) -> str:
        return re.split("[ ,]", setting(*names))[0]

    segments = first_word("segments") or "".join(re.findall(r"(\d+) segment", setting("pattern")))
    details = label(
        first_word("api"),
        first_word("access"),
        "collective" if "collective" in setting("type", "access") else "",
        "random" if (is_random := "random" in setting("ordering in a file")) else "",
        tasks=first_word("tasks", "clients"),
        xfer=same_size(setting("xfersize")),
        block=same_size(setting("blocksize")),
        segments=segments != "1" and segments,
    )
    target = target_in(benchmark.file) or target_in(setting("test filename"))
    name = target or _file_system(setting("path", "test filename")) or name_from_file(benchmark.file)

    def add(way: str, line: int, mib_s: float | None, error: str = "") -> None:
        operation, targets = "" if is_random else way, 1 if target else None
        test_name = label("IOR", way, details)
        benchmark.add(Result(name, test_name, mib_s, line, error, "", "client", operation, targets, test.time))

    for way in _WAYS:
        for line, value in test.iterations[way] or ([test.summary[way]] if way in test.summary else []):
            nearest = min(test.exact[way][:_MAX_EXTREMES], key=lambda each: abs(each - value), default=value)
            is_rounded = test.iterations[way] and value.is_integer() and abs(nearest - value) <= 0.5
            add(way, line, nearest if is_rounded else value)
    if test.trouble and not test.summary:
        add("", test.trouble[0], None, test.trouble[1])
    elif not test.summary and not any(test.iterations.values()) and (test.time or "api" in test.settings):
        add("", test.line, None, "the run ends before its results")


def _file_system(path: str) -> str:
    parts = PurePosixPath(path).parts
    if len(parts) < 2 or parts[0] != "/":
        return ""
    return str(PurePosixPath(*parts[: 3 if parts[1] in _MOUNT_FOLDERS else 2]))
