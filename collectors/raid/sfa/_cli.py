"""An SFA's command line. The figures of `show vd c all` and `show pd c all` cover the time that each table states."""

import re
from dataclasses import dataclass
from itertools import pairwise

from collectors.raid._histograms import Edges, estimated_seconds, latency_tails, read_edges, size_tails
from collectors.raid.sfa._inventory import SOURCE as INVENTORY
from collectors.raid.sfa._join import join_sfa
from collectors.raid.sfa._summary import looks_like_summary, parse_summary
from collectors.raid.sources import Console, ControllerSource
from collectors.records import CollectionError, Record, Report, Value
from collectors.text import count, excerpt

_SOURCE = "ddn-sfa-cli"
_HISTOGRAM_SOURCE = "ddn-sfa-cli-histograms"
_SUMMARY = "show subsystem summary"
_TITLE = re.compile(r"^ {0,8}(?P<type>Physical|Virtual) Disk (?P<table>[A-Za-z /]{1,30}):(?P<rest>.*)", re.MULTILINE)
_ELAPSED = re.compile(r"Elapsed time = ([0-9]{1,12}(?:\.[0-9]{1,9})?) seconds")
_LABEL = re.compile(r"(?:<=|>) ?[0-9.]{1,12} ?[A-Za-z]{1,3}")
# Each half of a row, and what one unit of it is. From 11.6 another column follows.
_RATES = (("ops", 1), ("bytes", 1024), None, ("forwarded_ops", 1), ("forwarded_bytes", 1024))
_COLUMNS = (*_RATES, ("read_bytes", 1024), ("write_bytes", 1024))


@dataclass
class _Table:
    is_disk: bool
    name: str
    seconds: float | None
    edges: Edges | None = None


def looks_like_sfa_cli(text: str) -> bool:
    return looks_like_summary(text) or any("Elapsed time" in title["rest"] for title in _TITLE.finditer(text[:4096]))


def parse_sfa_cli(text: str, file: str = "reply") -> Report:
    report = _parse_counters(text, file)
    if looks_like_summary(text):
        report.extend(parse_summary(text, file))
    return report


def _parse_counters(text: str, file: str) -> Report:
    report, table = Report(), None
    records: dict[tuple[str, str], Record] = {}
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        words = line.replace("|", " ").split()
        if title := _TITLE.match(line):
            elapsed = _ELAPSED.search(title["rest"])
            table = _Table(title["type"] == "Physical", title["table"], float(elapsed[1]) if elapsed else None)
            if not re.fullmatch("Counters|(Read|Write) (Latency|IO Size)", table.name):
                table = None
        elif not (table and words):
            continue
        elif words[0] == "Idx":
            table.edges = read_edges(tuple(_LABEL.findall(line)))
            if words[1:3] == ["Unmap", "Count"]:
                table = None
        elif words[0][0].isdigit():
            # A last row without its line end may have lost digits.
            values = _row(table, words, line) if number < len(lines) or line.rstrip().endswith("|") else None
            if values is None:
                report.warn(file, number, f"not a whole row of {table.name}: {excerpt(line)}")
            for name, value in (values or {}).items():
                is_tail = re.search("_over_|timed_|sized_", name)
                kind, reference = ("disk", f"pd{int(words[0])}") if table.is_disk else ("volume", f"vd{int(words[0])}")
                source = _HISTOGRAM_SOURCE if is_tail else _SOURCE
                record = records.setdefault((reference, source), Record(kind, source, {"reference": reference}))
                record.values[name] = value
    report.records += records.values()
    return report


def _row(table: _Table, words: list[str], line: str) -> dict[str, Value] | None:
    numbers = [number for word in words if (number := count(word)) is not None]
    if len(numbers) < len(words):
        return None
    if table.name == "Counters":
        return _rates(numbers[1:], table.seconds) if line.count("|") == 2 else None
    edges, way = table.edges, table.name.split()[0].lower()
    if not edges or len(numbers) - len(edges) not in (1, 2):
        return None
    counts, has_average = numbers[-len(edges) :], len(numbers) - len(edges) == 2
    if table.name.endswith("Size"):
        return _in_window(size_tails(way, edges, counts))
    if not has_average:
        return None
    return _latency(way, numbers[1], edges, counts) | _in_window(latency_tails(way, edges, counts))


def _rates(numbers: list[int], seconds: float | None) -> dict[str, Value] | None:
    half, odd = divmod(len(numbers), 2)
    if odd or half < len(_COLUMNS):
        return None
    rates = {each[0]: (numbers[at] + numbers[half + at]) * each[1] for at, each in enumerate(_COLUMNS) if each}
    values: dict[str, Value] = {f"{name}_per_second": rate for name, rate in rates.items()}
    if seconds is None:
        return values
    return values | _in_window({name: rate * seconds for name, rate in rates.items()} | {"seconds": seconds})


def _latency(way: str, average: int, edges: Edges, counts: list[int]) -> dict[str, Value]:
    """`Avg` is in milliseconds on some firmware and in microseconds on other. The buckets tell which."""
    requests, seconds = sum(counts), estimated_seconds(edges, counts)
    values: dict[str, Value] = {}
    if requests:
        bounds = list(pairwise([0, *edges]))
        low, high = (
            sum(n * edge[end] for n, edge in zip(counts, bounds, strict=True) if n) / requests for end in (0, 1)
        )
        mean = seconds / requests
        if low - 0.001 <= average / 1e3 <= min(high, 100 * mean):
            # Whole milliseconds are too coarse to compare disks by, so the sum stays the buckets'.
            mean = average / 1e3
        elif low <= average / 1e6 <= high:
            mean = average / 1e6
            seconds = mean * requests
        values[f"{way}_latency_seconds"] = mean
    return values | _in_window({f"{way}_ops": requests, f"{way}_seconds": seconds})


def _in_window(values: dict[str, Value] | dict[str, float]) -> dict[str, Value]:
    """So that they do not pass for cumulative counters."""
    return {f"interval_{name}": value for name, value in values.items()}


def _counters(command: str, console: Console, deadline: float) -> Report:
    _, reply = console.ask(command, deadline)
    report = _parse_counters(reply, command)
    if not report.records:
        raise CollectionError(f"`{command}` gave no counters: {excerpt(reply)}")
    return report


def _collect_volumes(console: Console, deadline: float, _system_id: str | None) -> Report:
    return _counters("show vd c all", console, deadline)


def _collect_disks(console: Console, deadline: float, _system_id: str | None) -> Report:
    """The counters know a disk only by its index. Where the summary lists no disk, that has to do."""
    listed = parse_summary(console.ask(_SUMMARY, deadline)[1], _SUMMARY).records
    names = {str(each.id["reference"]): each.id for each in listed if each.kind == "disk"}
    report = _counters("show pd c all", console, deadline)
    report.records = [each for each in report.records if each.source == _SOURCE]
    if names:
        # Under its index alone, a disk whose row was spoiled would become a second disk.
        report.records = [each for each in report.records if str(each.id["reference"]) in names]
        for each in report.records:
            each.id = names[str(each.id["reference"])]
    return report


def _collect_health(console: Console, deadline: float, _system_id: str | None) -> Report:
    _, reply = console.ask(_SUMMARY, deadline)
    report = parse_summary(reply, _SUMMARY)
    if not report.records:
        raise CollectionError(f"`{_SUMMARY}` gave no table that SpiderOps knows: {excerpt(reply)}")
    if report.complete:
        # It gets the count of spares, which a part of the disks cannot give.
        report.records.append(Record("array", INVENTORY, {}))
    elif not report.notices:
        report.warn(_SUMMARY, None, "is cut short, or lacks a table")
    report.records = join_sfa(report.records)
    return report


SFA_CLI = (
    ControllerSource("ddn-sfa-cli-volumes", _collect_volumes, "traffic", in_windows=True),
    ControllerSource("ddn-sfa-cli-disks", _collect_disks, "disk_latency", 600, in_windows=True),
    ControllerSource("ddn-sfa-cli-health", _collect_health, "health", 60),
)
