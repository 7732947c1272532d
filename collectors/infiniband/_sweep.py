"""A sweep of the whole fabric from one host: its cables, their states and rates, and the counters at both ends.

Records are only of switch ports. An adapter's counters go into the record of the switch port that faces it, as
`peer_*`, so they never add to what the adapter's own host reports.
"""

import re
from dataclasses import dataclass, field, replace

from collectors.infiniband._counters import LINK_ERRORS, OTHERS, saturated
from collectors.infiniband._iblinkinfo import read_links
from collectors.infiniband._ibnetdiscover import read_topology
from collectors.infiniband._ibqueryerrors import Scan, read_scan
from collectors.infiniband._lines import Line, all_lines, is_complaint, recogniser
from collectors.infiniband._ports import ADAPTER, COUNTED, LINKED, SWITCH, End, Port
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

# A node that both listings show was there while its counters were read, so those come in between.
# The empty threshold file keeps a site's own from hiding counts, which would then pass for zero.
_COMMANDS = (
    ("ibnetdiscover",),
    ("ibqueryerrors", "--data", "--threshold-file", "/dev/null"),
    ("iblinkinfo", "--line"),
)
_MARK = "# fabric sweep:"
_EDGE = re.compile(rf"{_MARK} (?:(?P<tool>ib[a-z]+)|status (?P<status>[0-9]{{1,3}}))")
_UNANSWERED = re.compile(r"query failed on .*, Lid ([0-9]{1,5}) port ")
_ZEROS: dict[str, Value] = {counter.name: 0 for counter in (*LINK_ERRORS, *OTHERS)}

looks_like_sweep = recogniser(f"{_MARK} ib")


@dataclass
class _Output:
    lines: list[Line] = field(default_factory=list)
    #: Timeouts are routine while nodes reboot, so these alone are no warning.
    complaints: list[str] = field(default_factory=list)
    status: int | None = None


def parse_sweep(text: str, file: str = "fabric sweep") -> Report:
    report = Report()
    outputs = _split(text, file, report)
    cabled = read_topology(outputs["ibnetdiscover"].lines, file, report)
    listed = read_links(outputs["iblinkinfo"].lines, file, report)
    ports = _switch_ports(cabled, listed)
    report.records = [port.record(LINKED) for port in ports]
    is_whole = bool(listed) and not report.notices
    counters = _Counters(outputs["ibqueryerrors"], cabled, listed, file, report)
    report.records += filter(None, map(counters.record, ports))
    if is_whole:
        report.complete.add(LINKED)
    return report


def _split(text: str, file: str, report: Report) -> dict[str, _Output]:
    outputs = {command[0]: _Output() for command in _COMMANDS}
    current = _Output()
    for number, line in all_lines(text):
        if is_complaint(line):
            current.complaints.append(line)
        elif not (edge := _EDGE.fullmatch(line)):
            current.lines.append((number, line))
        elif edge["tool"]:
            current = outputs.get(edge["tool"], _Output())
        else:
            current.status, current = int(edge["status"]), _Output()
    for tool, output in outputs.items():
        # ibqueryerrors ends with 1 when it has found errors.
        found_errors = tool == "ibqueryerrors" and output.status == 1 and len(output.lines) > 1
        if output.status is None:
            report.warn(file, None, f"the reply lacks the end of {tool}")
        elif output.status and not found_errors:
            last_words = [*(line for _, line in output.lines[-1:]), *output.complaints[-1:]]
            report.warn(file, None, f"{tool} failed with status {output.status}: {' '.join(map(excerpt, last_words))}")
    return outputs


def _switch_ports(cabled: list[Port], listed: list[Port]) -> list[Port]:
    """States come from iblinkinfo, and peers from ibnetdiscover, which names an adapter as its host does."""
    ports = {(port.end.port_guid, port.end.number): port for port in cabled if port.end.kind == SWITCH}
    nodes = {port.end.port_guid: port.end for port in cabled}
    for port in listed:
        place, node = (port.end.port_guid, port.end.number), nodes.get(port.end.port_guid, port.end)
        if node.kind == SWITCH:
            peer = ports[place].peer if place in ports and port.values["state"] != "DOWN" else None
            ports[place] = Port(replace(node, number=port.end.number), peer, port.values)
    return list(ports.values())


class _Counters:
    """What ibqueryerrors listed, and zero for the ports that it surely asked and left out."""

    def __init__(self, output: _Output, cabled: list[Port], listed: list[Port], file: str, report: Report) -> None:
        warned = len(report.notices)
        scan = read_scan(output.lines, file, report)
        self._given = {(port.end.port_guid, port.end.number): port.values for port in scan.ports}
        self._spoiled = scan.spoiled | ({_last_place(scan)} if scan.bad_ports is None else set())
        answered = {port.end.port_guid for port in listed}
        present = [port.end for port in cabled if port.end.port_guid in answered]
        silent = [int(found[1]) for line in output.complaints if (found := _UNANSWERED.search(line))]
        is_whole = (
            len(report.notices) == warned
            and scan.bad_ports == len(scan.ports)
            and len(silent) >= scan.failed_queries
            and (scan.nodes_checked or 0) >= len({end.guid for end in present})
        )
        unanswered = set(silent)
        self._asked = {end.port_guid for end in present if is_whole and end.lid and end.lid not in unanswered}
        for name in sorted({str(end.description) for end in present if end.kind == SWITCH and end.lid in unanswered}):
            report.warn(file, None, f"switch {excerpt(name)} did not answer for its counters")

    def record(self, port: Port) -> Record | None:
        values = self._of(port.end)
        adapter = port.peer if port.peer and port.peer.kind == ADAPTER else None
        if adapter:
            far, names = self._of(adapter), [counter.name for counter in LINK_ERRORS]
            values |= {f"peer_{name}": far[name] for name in names if name in far}
            if stopped := [f"peer_{name}" for name in saturated(far) if name in names]:
                values["saturated"] = saturated(values) + stopped
        if not values:
            return None
        # Another adapter on the cable brings counts of its own.
        return Record(SWITCH, COUNTED, port.end.names(), values, epoch=adapter.guid if adapter else None)

    def _of(self, end: End) -> dict[str, Value]:
        place = (end.port_guid, end.number)
        is_read = place not in self._spoiled and (place in self._given or end.port_guid in self._asked)
        return (_ZEROS if is_read else {}) | self._given.get(place, {})


def _last_place(scan: Scan) -> tuple[str | None, int]:
    return (scan.ports[-1].end.port_guid, scan.ports[-1].end.number) if scan.ports else (None, 0)


def _command(sudo: str) -> str:
    # What a tool complains of is printed after its output, since it would otherwise land in the middle of a line.
    steps = (
        f"echo '{_MARK} {command[0]}'; {{ said=$({sudo}{' '.join(command)} 2>&1 >&3); status=$?; }} 3>&1; "
        f"printf '\\n%s\\n{_MARK} status %s\\n' \"$said\" $status"
        for command in _COMMANDS
    )
    return f'[ -n "$(ibstat --list_of_cas 2>/dev/null)" ] || exit 0; {"; ".join(steps)}'


def _parse_reply(result: CommandResult) -> Report:
    if not result.stdout.strip():
        result.require_status(0)
        return Report()
    report = parse_sweep(result.stdout)
    if report.notices and not report.records:
        raise CollectionError(report.notices[0].message)
    return report


SWEEP = ServerSource(
    "fabric-sweep",
    _command,
    "/proc/iomem",
    _parse_reply,
    privileged=_COMMANDS,
    programs=tuple((name, "infiniband-diags") for name in ("ibstat", *(command[0] for command in _COMMANDS))),
    by_default=False,
    least_interval=300,
    least_timeout=120,
    heavy=True,
)
