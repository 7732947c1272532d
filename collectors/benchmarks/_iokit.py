"""Lustre's own surveys: obdfilter-survey, sgpdd-survey and ost-survey."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from collectors.benchmarks._names import is_local, name_from_file, target_in
from collectors.benchmarks._results import Benchmark, Result, label, number, printed_time, same_size
from collectors.text import excerpt

OBDFILTER_SIGN = re.compile(r"^[ \t]*ost +\d+ +sz +\d|Obdfilter-survey for case", re.M)
SGPDD_SIGN = re.compile(r"^[ \t]*(dev +\d+ +sz|total_size) +\d|sgpdd-survey on ", re.M)
OST_SURVEY_SIGN = re.compile(r"^[ \t]*Ost#\s+Read|OST speed survey on ", re.M)

_TITLE = re.compile(r"(?:Obdfilter-survey for case=(?P<case>\S+)|sgpdd-survey on (?P<devices>.*?)) +from (?P<host>\S+)")
_ROW = re.compile(r"\s*((ost|dev) +\d+ +sz|total_size) ")
_SETTING = re.compile(r"\s*(ost|dev|sz|total_size|rsz|obj|crg|thr) *(\d{1,15}[KMG]?)(?!\S)")
_OPERATION = re.compile(r"\b(rewrite|reread|write|read)(?![a-z])")
_FIGURE = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*(\[[^\]]*\]|SHORT|MB/s)")
_OLD_FIGURE = re.compile(r"(?<![\d.=])(\d+\.\d+) MB/s +\d+ x")
_OST_TITLE = re.compile(r"(?:(\d\d)/(\d\d)/(\d\d) +)?OST speed survey on (\S+)")


def parse_sweep(text: str, benchmark: Benchmark) -> None:
    """obdfilter-survey and sgpdd-survey print the same kind of line for each setting."""
    title: dict[str, str | None] = {}
    time = None
    for line, row in enumerate(text.split("\n"), 1):
        if found := _TITLE.search(row[:5000]):
            title, time = found.groupdict(), printed_time(row)
        elif _ROW.match(row):
            for result in _sweep_row(row, line, title, benchmark):
                benchmark.add(replace(result, time=time))


def _sweep_row(row: str, line: int, title: dict[str, str | None], benchmark: Benchmark) -> Iterator[Result]:
    settings, end = {}, 0
    while found := _SETTING.match(row, end):
        settings[found[1]], end = found[2], found.end()
    if not {"rsz", "thr"} <= settings.keys():
        benchmark.warn(line, f"expected the settings rsz and thr in {excerpt(row)}")
        return
    count = settings.get("ost") or settings.get("dev") or str(len((title.get("devices") or "one").split()))
    targets, case = int(count.rstrip("KMG")) or 1, title.get("case") or "disk"
    details = label(
        case=case != "disk" and case,
        targets=targets > 1 and targets,
        size=same_size(settings.get("sz") or settings.get("total_size", "")),
        rsz=same_size(settings["rsz"] + "K" * settings["rsz"].isdigit()),
        obj=settings.get("obj"),
        crg=settings.get("crg"),
        thr=settings["thr"],
    )
    name, local = _sweep_unit(title, targets, benchmark.file)
    # `case=network` touches no disk, so it is no layer of the storage.
    layer = "block" if benchmark.tool == "sgpdd-survey" else "" if case == "network" else "obdfilter"
    for operation, mib_s, error in _figures(row[end:]):
        test, streaming = label(benchmark.tool, operation, details), operation if operation in ("read", "write") else ""
        yield Result(name, test, mib_s, line, error, layer=layer, operation=streaming, targets=targets, is_local=local)


def _figures(rest: str) -> Iterator[tuple[str, float | None, str]]:
    before, *parts = _OPERATION.split(rest)
    if not parts and (unnamed := _OLD_FIGURE.findall(rest)):
        for operation, figure in zip(("write", "read"), unnamed, strict=False):
            yield operation, number(figure), ""
    elif not parts or before.strip():
        yield "", None, rest.strip() or "the line ends before its results"
    else:
        for operation, outcome in zip(parts[::2], parts[1::2], strict=True):
            # A figure counts only with what follows it: before ERROR it is void, and alone it may be cut short.
            if found := _FIGURE.match(outcome):
                yield operation, number(found[1]), ""
            else:
                complaint = outcome.strip() if re.search("[A-Za-z]", outcome) else "the line is cut short"
                yield operation, None, re.sub(r"^\d+\.\d+\s*", "", complaint)


def _sweep_unit(title: dict[str, str | None], targets: int, file: str) -> tuple[str, bool]:
    host, devices = title.get("host"), (title.get("devices") or "").split()
    if named := target_in(file):
        return named, False
    if len(devices) == 1:
        return (f"{host}:{devices[0]}" if is_local(devices[0]) and ":" not in devices[0] else devices[0]), False
    return (host, False) if host and targets > 1 else (name_from_file(file), True)


def parse_ost_survey(text: str, benchmark: Benchmark) -> None:
    prefix, time, in_table = "", None, False
    for line, row in enumerate(text.split("\n"), 1):
        cells = row.split()
        if title := _OST_TITLE.search(row):
            # The mount point is all that it says of the file system.
            prefix, time, in_table = f"{PurePosixPath(title[4]).name}-".lstrip("-"), _day(title), False
        elif cells[:1] == ["Ost#"]:
            in_table = True
        elif in_table and cells and re.fullmatch("[0-9]{1,5}", cells[0]):
            unit = Result(f"{prefix}OST{int(cells[0]):04x}", "ost-survey", None, line, layer="client", time=time)
            if "inactive" in row.lower():
                benchmark.add(replace(unit, error="inactive OST"))
                continue
            for operation, cell in zip(("read", "write"), [*cells[1:], "", ""], strict=False):
                # Its MB are 2**20 bytes.
                mib_s = number(cell) if len(cells) >= 5 else None
                error = "" if mib_s is not None else f"expected an index and four numbers, not {excerpt(row)}"
                benchmark.add(
                    replace(unit, test=f"ost-survey {operation}", operation=operation, mib_s=mib_s, error=error)
                )
                if error:
                    benchmark.warn(line, f"{operation}: {error}")


def _day(title: re.Match[str]) -> datetime | None:
    try:
        return datetime.fromisoformat(f"20{title[3]}-{title[1]}-{title[2]}T12:00")
    except ValueError:
        return None
