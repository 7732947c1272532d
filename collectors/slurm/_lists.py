"""Lists of jobs: what `squeue` and `sacct` print in any format that has a header, CSV, and JSON."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from collectors.records import Report
from collectors.slurm._runs import column_of, run_of
from collectors.text import excerpt

_MAX_CHARACTERS = 64 * 2**20
_MAX_TITLE_LINES = 20
_HEAD = 8192
_POLLS_SEPARATOR = re.compile(r"\|[0-9a-f]{8}\|")
_RULER = re.compile(r"-+( +-+)+ *")
# Why a job waits, in place of its nodes: `(ReqNodeNotAvail, May be reserved for other job)`.
_REASON = re.compile(r" \([^()]*\)$")
_JSON_KEY = re.compile(r'"(\w+)"\s*:')
_TELLING = {"user", "account", "nodes", "start"}

#: Its line, if it has one, and its cells by column.
_Row = tuple[int | None, dict[str, str]]


@dataclass(frozen=True)
class _Header:
    index: int
    #: Empty where spaces part the columns.
    separator: str
    columns: list[str | None]


def recognises(text: str) -> bool:
    """Other programs' tables have an `id` and a `name` too, so it takes more than a posted list needs."""
    head = text[:_HEAD]
    if _is_json(head):
        words = _JSON_KEY.findall(head)
        columns = {column_of(word) for word in words}
        return {"id", "user"} <= columns and bool(columns & {"nodes", "start"})
    lines = head.split("\n")
    header = _header(lines)
    if not header:
        return False
    # A sentence can hold "job" and "start" too. Only sacct's wide tables have so many other words, and those are ruled.
    is_ruled = any(map(_RULER.fullmatch, lines[header.index + 1 : header.index + 2]))
    if not header.separator and not is_ruled and 2 * sum(map(bool, header.columns)) < len(header.columns):
        return False
    return "job" in lines[header.index].lower() or len(_TELLING.intersection(header.columns)) > 2


def parse_job_list(text: str, file: str) -> Report:
    """A `job_run` record for each job that has started."""
    report = Report()
    if len(text) > _MAX_CHARACTERS:
        report.warn(file, None, f"larger than the limit of {_MAX_CHARACTERS // 2**20} MiB for a job list")
        return report
    seen: set[tuple[str, str]] = set()
    for line, row in (_json_rows if _is_json(text) else _table_rows)(text, file, report):
        # After job 812, `812.0` is its first step. Without it, it is how a data frame writes 812.
        for column in row.keys() & {"id", "raw_id"}:
            if (whole := row[column].strip().removesuffix(".0")).isdigit() and (column, whole) not in seen:
                row[column] = whole
            seen.add((column, whole))
        record, problems = run_of(row)
        report.records += [record] if record else []
        for problem in problems:
            report.warn(file, line, problem)
    return report


def _is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*[{\]]|\{\s*["}])', text))


def _json_rows(text: str, file: str, report: Report) -> Iterator[_Row]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        report.warn(file, getattr(error, "lineno", None), f"not JSON: {getattr(error, 'msg', 'past its limits')}")
        return
    jobs = document.get("jobs") if isinstance(document, dict) else document
    if not isinstance(jobs, list):
        report.warn(file, None, 'expected a list of jobs, or {"jobs": [...]}')
        return
    for number, job in enumerate(jobs, 1):
        if isinstance(job, dict):
            yield None, {column: _cell(value) for key, value in job.items() if (column := column_of(key))}
        else:
            report.warn(file, None, f"job {number} of the list is not an object")


def _cell(value: object) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ",".join(value)
    return str(value) if isinstance(value, str | int | float) else ""


def _header(lines: Sequence[str]) -> _Header | None:
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in (*_POLLS_SEPARATOR.findall(line)[:1], "|", "\t", ";", ",", ""):
            columns = [column_of(cell) for cell in line.split(separator or None)]
            if {"id", "raw_id"}.intersection(columns) and _TELLING.intersection(columns):
                return _Header(index, separator, columns)
    return None


def _table_rows(text: str, file: str, report: Report) -> Iterator[_Row]:
    lines = text.split("\n")
    header = _header(lines)
    if not header:
        report.warn(file, None, "found no header with a job id and one of user, account, nodes and start")
        return
    first, width = header.index + 1, len(header.columns)
    ruler = lines[first] if first < len(lines) and _RULER.fullmatch(lines[first]) else ""
    spans = [found.span() for found in re.finditer("-+", ruler)]
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip(f" \t{header.separator}") or line in (ruler, lines[header.index]) or line.rstrip() == "```":
            continue
        cells = [line[start:end] for start, end in spans if start < len(line)] if spans else _cells(line, header)
        if len(cells) == width:
            yield number, _named(cells, header)
        # In a poll, a line without the separator is the rest of a name.
        elif len(cells) > 1 or not _POLLS_SEPARATOR.fullmatch(header.separator):
            report.warn(file, number, f"has {len(cells)} cells, but the header has {width}: {excerpt(line)}")


def _cells(line: str, header: _Header) -> list[str]:
    cells = line.split(header.separator) if header.separator else _REASON.sub(" (reason)", line.rstrip()).split()
    if header.separator in (",", ";", "\t") and '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=header.separator, skipinitialspace=True))
        except csv.Error:
            return [line]
    extra = len(cells) - len(header.columns)
    # Slurm quotes nothing, so cells too many are parts of the name. After a comma they may as well be nodes.
    if extra > 0 and "name" in header.columns and header.separator != ",":
        at = header.columns.index("name")
        cells[at : at + extra + 1] = [(header.separator or " ").join(cells[at : at + extra + 1])]
    return cells


def _named(cells: Sequence[str], header: _Header) -> dict[str, str]:
    row: dict[str, str] = {}
    for column, cell in zip(header.columns, cells, strict=True):
        # squeue calls both `%A` and `%i` JOBID, and NODES, which is a count, may stand beside NODELIST.
        if column == "id" and "id" in row:
            row["raw_id"], row["id"] = sorted((row["id"], cell), key=lambda each: not each.strip().isdigit())
        elif column and not (column == "nodes" and cell.strip().isdigit()):
            row[column] = cell
    return row
