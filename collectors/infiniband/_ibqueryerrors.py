"""`ibqueryerrors`. It leaves out each port, and each counter, that is within its threshold."""

import re
from dataclasses import dataclass, field

from collectors.infiniband._counters import BY_LABEL, TRAFFIC, put_labelled
from collectors.infiniband._iblinkinfo import complete_ends, read_link
from collectors.infiniband._lines import Line, all_lines, is_complaint, recogniser, skip
from collectors.infiniband._ports import ADAPTER, COUNTED, GUID, MOST_ADAPTER_PORTS, SWITCH, End, Port, guid
from collectors.records import Report
from collectors.text import excerpt

_HEADER = re.compile(rf'(?P<what>Errors|Data Counters) for (?:(?P<guid>{GUID}) )?"(?P<name>.*)"')
_PORT = re.compile(rf"GUID (?P<guid>{GUID}) port (?P<port>[0-9]{{1,3}}|ALL):(?P<counters>.*)")
_COUNTER = re.compile(r" ?\[(?P<label>[A-Za-z][A-Za-z0-9]{0,60}) == (?P<count>[0-9]{1,20})(?P<rounded> \([\w.]*\))?\]")
_NODES = re.compile(r"## Summary: ([0-9]{1,9}) nodes checked")
_BAD_PORTS = re.compile(r"## +[0-9]+ ports checked, ([0-9]{1,9}) ports have errors")
_FAILURES = re.compile(r"## +([0-9]{1,9}) PMA query failures")

looks_like_ibqueryerrors = recogniser(rf"GUID {GUID} port (?:[0-9]+|ALL): ?\[|## Summary: [0-9]+ nodes checked")


@dataclass
class Scan:
    ports: list[Port] = field(default_factory=list)
    #: The ports, by GUID and number, of which something could not be read.
    spoiled: set[tuple[str | None, int]] = field(default_factory=set)
    #: From the summary. None if the output ends before it.
    nodes_checked: int | None = None
    bad_ports: int | None = None
    failed_queries: int = 0


def parse_ibqueryerrors(text: str, file: str) -> Report:
    report = Report()
    scan = read_scan(all_lines(text), file, report)
    report.records = [port.record(COUNTED) for port in scan.ports]
    if scan.failed_queries:
        report.warn(file, None, f"{scan.failed_queries} queries for counters got no answer")
    return report


def read_scan(lines: list[Line], file: str, report: Report) -> Scan:
    scan = Scan()
    header: re.Match[str] | None = None
    latest: Port | None = None
    for line in lines:
        text = line[1]
        if found := _HEADER.fullmatch(text):
            header, latest = found, None
        elif found := _PORT.fullmatch(text):
            # `ALL` is the sum of a switch's ports.
            latest = None if found["port"] == "ALL" else Port(_end(found, header))
            if latest:
                scan.ports.append(latest)
                if rest := _add_counters(latest, found["counters"]):
                    report.warn(file, line[0], f"not a counter: {excerpt(rest)}")
                    scan.spoiled.add((latest.end.port_guid, latest.end.number))
        elif latest and (link := read_link(text.removeprefix("Link info:"))) and link.end.number == latest.end.number:
            latest.end.lid, latest.peer = link.end.lid, link.peer
            latest.values |= link.values
        elif text.startswith("##"):
            _add_summary(scan, text)
        elif not text.startswith("Suppressing:"):
            skip(line, "ibqueryerrors", file, report)
            if not is_complaint(text):
                header = latest = None
    if scan.bad_ports is None and lines:
        report.warn(file, lines[-1][0], "ibqueryerrors ends before its summary, so ports may be missing")
    _tell_switches(scan.ports)
    complete_ends(scan.ports)
    return scan


def _end(found: re.Match[str], header: re.Match[str] | None) -> End:
    end = End(int(found["port"]), port_guid=guid(found["guid"]))
    if not header:
        return end
    end.description = header["name"].strip()
    if header["what"] == "Data Counters":
        end.guid, end.port_guid = end.port_guid, None
    else:
        # Old versions put a GUID in an adapter's header too, but there it is not the port's.
        end.kind = SWITCH if header["guid"] and guid(header["guid"]) == end.port_guid else ADAPTER
    return end


def _tell_switches(ports: list[Port]) -> None:
    """With `--counters` all headers look alike, but every port of a switch is listed."""
    switches = {port.end.guid for port in ports if port.end.number > MOST_ADAPTER_PORTS}
    for port in ports:
        if port.end.guid:
            port.end.kind = SWITCH if port.end.guid in switches else ADAPTER


def _add_counters(port: Port, text: str) -> str:
    """Returns what could not be read."""
    for found in _COUNTER.finditer(text):
        # Of the error counters, only those of 64 bits get a rounded form.
        is_wide = bool(found["rounded"]) and BY_LABEL.get(found["label"]) not in TRAFFIC
        put_labelled(port.values, found["label"], int(found["count"]), is_wide=is_wide)
    return _COUNTER.sub("", text).strip()


def _add_summary(scan: Scan, text: str) -> None:
    if found := _NODES.match(text):
        scan.nodes_checked = int(found[1])
    elif found := _BAD_PORTS.match(text):
        scan.bad_ports = int(found[1])
    elif found := _FAILURES.match(text):
        scan.failed_queries = int(found[1])
