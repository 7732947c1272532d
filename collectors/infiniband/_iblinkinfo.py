"""`iblinkinfo`, by node or with `--line`: each port's state, rate and peer, and what both ends could do."""

import re
from collections import defaultdict

from collectors.infiniband._lines import Line, all_lines, is_complaint, recogniser, skip
from collectors.infiniband._ports import (
    ADAPTER,
    GUID,
    LINKED,
    MOST_ADAPTER_PORTS,
    SWITCH,
    End,
    Port,
    guid,
    rate_values,
    state,
)
from collectors.records import Report, Value

_PLACE = r"(?P<lid>[0-9]{1,5}) +(?P<port>[0-9]{1,3})\[[ 0-9]{0,4}\]"
_HEADER = re.compile(rf"(?:Switch:? (?P<guid>{GUID})|CA:|Router:) ?(?P<name>.*):")
_NEAR = re.compile(rf'(?:(?P<guid>{GUID}) +(?:"(?P<name>.*)" +)?)?{_PLACE}')
_FAR = re.compile(rf'(?:(?P<guid>{GUID}) +)?{_PLACE} "(?P<name>.*)" \((?P<hints>[^"]*)\)')
_NOBODY = re.compile(r'\[ *\] "" \( *\)|"Port not available"')
_STATES = re.compile(r"\b(?P<state>[A-Za-z]{1,20})/ *(?P<physical>[A-Za-z]{1,40})\)")
_LANES = re.compile(r"\b([0-9]{1,2})X\b")
_SPEED = re.compile(r"\b([0-9]{1,3})(?:\.[0-9]{1,6})? Gbps( \(FDR10\))?")
# By the whole part of a lane's signalling rate.
_SPEEDS = {2: "SDR", 5: "DDR", 10: "QDR", 14: "FDR", 25: "EDR", 53: "HDR", 106: "NDR", 212: "XDR"}

looks_like_iblinkinfo = recogniser(rf'(?:{GUID} +(?:"[^\n]{{0,200}}" +)?)?{_PLACE} +==\(')


def parse_iblinkinfo(text: str, file: str) -> Report:
    report = Report()
    report.records = [port.record(LINKED) for port in read_links(all_lines(text), file, report)]
    return report


def read_links(lines: list[Line], file: str, report: Report) -> list[Port]:
    ports: list[Port] = []
    header: re.Match[str] | None = None
    last_number = -1
    for line in lines:
        if "==(" not in line[1]:
            if not is_complaint(line[1]):
                header, last_number = _HEADER.fullmatch(line[1]), -1
            if is_complaint(line[1]) or not header:
                skip(line, "iblinkinfo", file, report)
            continue
        port = read_link(line[1])
        if port and header and port.end.description is None:
            # A node's ports come in order, so this is where the next node's header was lost.
            if port.end.number <= last_number or bool(header["guid"]) == bool(port.end.port_guid):
                header = None
            else:
                last_number = port.end.number
                port.end.description = header["name"].strip()
                port.end.kind = SWITCH if header["guid"] else ADAPTER
                port.end.port_guid = port.end.port_guid or guid(header["guid"])
        if port and port.end.port_guid:
            ports.append(port)
        else:
            skip(line, "iblinkinfo", file, report)
    complete_ends(ports)
    return ports


def read_link(text: str) -> Port | None:
    """One `near ==(link)==> far` line."""
    near_text, _, rest = text.partition(" ==(")
    link, _, far_text = rest.partition("==>")
    near, states, far = _NEAR.fullmatch(near_text.strip()), _STATES.search(link), _FAR.fullmatch(far_text.strip())
    if not (near and states and (far or _NOBODY.fullmatch(far_text.strip()))):
        return None
    values: dict[str, Value] = {"state": state(states["state"]), "physical_state": states["physical"]}
    lanes, speed = _lanes(link), _speed(link)
    values |= rate_values(lanes, speed)
    if far and "rate" in values:
        values |= _supported(lanes, speed, far["hints"])
    return Port(_end(near), _end(far) if far else None, values)


def complete_ends(ports: list[Port]) -> None:
    """Fill in what one line leaves out and the others tell: a peer's GUID, and which ends are a switch's."""
    # Without a subnet manager every LID is 0.
    by_lid = {port.end.lid: port.end for port in ports if port.end.lid}
    peers = [port.peer for port in ports if port.peer]
    for peer in peers:
        if not peer.port_guid and (known := by_lid.get(peer.lid or 0)):
            peer.port_guid = known.port_guid
    ends = [port.end for port in ports] + peers
    numbers: dict[str | None, set[int]] = defaultdict(set)
    for end in ends:
        numbers[end.port_guid].add(end.number)
    # Each port of an adapter has a GUID of its own, and a switch's share one.
    kinds = {name: SWITCH for name, seen in numbers.items() if len(seen) > 1 or max(seen) > MOST_ADAPTER_PORTS}
    kinds |= {port.end.port_guid: SWITCH for port in ports if port.values.get("state") == "DOWN"}
    kinds |= {port.end.port_guid: port.end.kind or kinds.get(port.end.port_guid, ADAPTER) for port in ports}
    for end in ends:
        end.kind = end.kind or (kinds.get(end.port_guid) if end.port_guid else None)
    for port in ports:
        if port.peer and not port.peer.kind and port.end.kind == ADAPTER:
            port.peer.kind = SWITCH


def _end(found: re.Match[str]) -> End:
    return End(
        int(found["port"]),
        port_guid=found["guid"] and guid(found["guid"]),
        lid=int(found["lid"]),
        description=found["name"] and found["name"].strip(),
    )


def _lanes(text: str) -> int:
    return int(found[1]) if (found := _LANES.search(text)) else 0


def _speed(text: str) -> str:
    if not (found := _SPEED.search(text)):
        return ""
    return "FDR10" if found[2] else _SPEEDS.get(int(found[1]), "")


def _supported(lanes: int, speed: str, hints: str) -> dict[str, Value]:
    """A link without a hint runs at the best that its two ends share."""
    best_lanes, best_speed = _lanes(hints), _speed(hints)
    if hints.count("Could be") != bool(best_lanes) + bool(best_speed):
        return {}
    return rate_values(max(lanes, best_lanes), best_speed or speed, "supported_")
