"""`ibnetdiscover`, as a topology file or with `--ports`. Only the topology file gives nodes' own GUIDs."""

import re
from dataclasses import replace

from collectors.infiniband._lines import Line, all_lines, is_complaint, recogniser, skip
from collectors.infiniband._ports import ADAPTER, GUID, LINKED, SWITCH, End, Port, guid, rate_values
from collectors.records import Report, Value

_HEX = r"[0-9a-fA-F]{1,16}"
_RATE = r"(?:(?P<lanes>[0-9]{1,2})x|\?\?) ?(?P<speed>[A-Z]DR(?:10)?|\?\?\?)"
_PLACE = rf"(?P<type>CA|SW|RT) +(?P<lid>[0-9]{{1,5}}) +(?P<port>[0-9]{{1,3}}) +(?P<guid>{GUID})"
_NEAR = re.compile(rf"{_PLACE} +{_RATE}(?: +|$)(?P<rest>.*)")
_FAR = re.compile(rf"- {_PLACE} \( (?P<names>.*) \)")
_NODE_NAME = rf'"(?P<type>[SHR])-(?P<guid>{_HEX})"'
_NODE = re.compile(
    rf'(?:Switch|Ca|Rt)\s+[0-9]{{1,3}} {_NODE_NAME}\s+# "(?P<name>.*)"'
    r"(?: \w+ port 0 lid (?P<lid>[0-9]{1,5}) lmc [0-9]+| \(scp\))?"
)
_EXTERNAL = r"(?:\[ext [0-9]+\])?"
_CABLE = re.compile(
    rf"\[(?P<port>[0-9]{{1,3}})\]{_EXTERNAL}(?:\((?P<port_guid>{_HEX})\))?\s+"
    rf"{_NODE_NAME}\[(?P<peer_port>[0-9]{{1,3}})\]{_EXTERNAL}(?: ?\((?P<peer_guid>{_HEX})\))?\s+"
    rf'# (?:lid (?P<lid>[0-9]{{1,5}}) lmc [0-9]+ )?"(?P<name>.*)" lid (?P<peer_lid>[0-9]{{1,5}}) {_RATE}(?: .*)?'
)
_SWITCH_GUIDS = re.compile(rf"switchguid=({GUID})\(({_HEX})\)")
_PREAMBLE = re.compile(r"(?:vendid|devid|sysimgguid|(?:switch|ca|rt)guid)=|#|Chassis |Non-Chassis |Hostname: ")

looks_like_ibnetdiscover = recogniser(rf"{_PLACE} |(?:Switch|Ca|Rt)[ \t]+[0-9]{{1,3}} \"[SHR]-{_HEX}\"")


def parse_ibnetdiscover(text: str, file: str) -> Report:
    report = Report()
    report.records = [port.record(LINKED) for port in read_topology(all_lines(text), file, report)]
    return report


def read_topology(lines: list[Line], file: str, report: Report) -> list[Port]:
    ports: list[Port] = []
    node: End | None = None
    port_guids: dict[str, str] = {}
    for line in lines:
        text = line[1]
        if port := _listed_port(text):
            ports.append(port)
        elif found := _NODE.fullmatch(text):
            name = guid(found["guid"])
            lid = int(found["lid"] or 0)
            node = End(0, _kind(found["type"]), name, port_guids.get(name, name), lid, found["name"].strip())
        elif node and (found := _CABLE.fullmatch(text)) and int(found["port"]) > node.number:
            node.number = int(found["port"])
            ports.append(_cabled_port(node, found))
        elif _PREAMBLE.match(text):
            node = None
            if found := _SWITCH_GUIDS.match(text):
                port_guids[guid(found[1])] = guid(found[2])
        else:
            skip(line, "ibnetdiscover", file, report)
            if not (text.startswith("[") or is_complaint(text)):
                node = None
    return ports


def _kind(letters: str) -> str:
    return SWITCH if letters.startswith("S") else ADAPTER


def _connected(found: re.Match[str]) -> dict[str, Value]:
    return {"connected": True, **rate_values(int(found["lanes"] or 0), found["speed"])}


def _cabled_port(node: End, found: re.Match[str]) -> Port:
    end = replace(node)
    if found["port_guid"]:
        end.port_guid, end.lid = guid(found["port_guid"]), int(found["lid"] or 0)
    peer = End(
        int(found["peer_port"]),
        _kind(found["type"]),
        guid(found["guid"]),
        found["peer_guid"] and guid(found["peer_guid"]),
        int(found["peer_lid"]),
        found["name"].strip(),
    )
    return Port(end, peer, _connected(found))


def _listed_port(text: str) -> Port | None:
    if not (near := _NEAR.fullmatch(text)):
        return None
    rest = near["rest"]
    if far := _FAR.fullmatch(rest):
        name, _, peer_name = far["names"].partition("' - '" if "' - '" in far["names"] else " - ")
        return Port(_listed_end(near, name), _listed_end(far, peer_name), _connected(near))
    if rest.startswith("-") or not rest or rest.startswith("'") != rest.endswith("'"):
        return None
    # A port without a peer prints a rate that means nothing.
    return Port(_listed_end(near, rest), None, {"connected": False})


def _listed_end(found: re.Match[str], name: str) -> End:
    return End(int(found["port"]), _kind(found["type"]), None, guid(found["guid"]), int(found["lid"]), name.strip("' "))
