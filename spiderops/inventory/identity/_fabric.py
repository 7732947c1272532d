"""The fabric's components.

port         adapter GUID and port number, else host, device and number, else the capture, LID and number
switch       its GUID
switch_port  the switch's GUID and the port's number

A cable is one `cabled_to` link: from an adapter's port to the switch's, and between switches from the higher key to
the lower. It outlasts a link that is down, since the cable is most likely still there.
"""

import re
from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import CABLED_TO, PART_OF, Description, node_description

KINDS = ("port", "switch", "switch_port")

# A managed switch calls itself `MF0;name:model/U1`, and a director's chips `MF0;name:model/L01/U1`.
_MANAGED = re.compile(r"MF0;(?P<name>[^:]+):[^/]+(?P<chip>/.+?)??(?:/U1)?")
# What every unmanaged switch, and every adapter whose host has not named it, says of itself.
_FACTORY_NAME = re.compile(r"Mellanox Technologies|^localhost\b")


def describe(record: Record, node: str) -> Description | None:
    names = record.id
    # A sum over a switch's ports is not kept, and neither is its port 0, which has no cable.
    if record.kind == "switch" or (record.kind == "switch_port" and not names["port"]):
        return None
    if "device" in names:
        port = _own_port(record, str(names.get("host", node)))
    elif not _guid(names):
        # A LID is another port's tomorrow, so it holds only within one series of captures.
        address = f"lid{names['lid']}" if "lid" in names else str(names.get("route"))
        return Description("port", f"{node}/{address}/{names['port']}", dict(names))
    else:
        port = _end(record.kind, names, tentative=record.kind == "port")
        _add_cable(port, names)
    if record.values.get("state") == "ACTIVE" and not port.tentative:
        # Attributes are never removed, so this marks a port as one that should be up.
        port.attributes["seen_active"] = True
    return port


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    if "device" in attributes:
        return "/".join(str(attributes.get(part)) for part in ("host", "device", "port"))
    label = str(attributes.get("description", ""))
    if not label:
        return key
    if managed := _MANAGED.fullmatch(label):
        label = managed["name"] + (managed["chip"] or "")
    elif _FACTORY_NAME.search(label):
        label = f"{label.split()[0]} {key.partition('/')[0]}"
    return label if kind == "switch" else f"{label}/{attributes['port']}"


def _guid(names: Mapping[str, Value]) -> str:
    """As sysfs spells it, or empty. From ConnectX-4 on, a port's GUID is as a rule its adapter's."""
    given = str(names.get("guid") or names.get("port_guid", ""))
    if given.startswith("0x"):
        given = ":".join(re.findall("....", given[2:]))
    return given if given.strip("0:") else ""


def _own_port(record: Record, host: str) -> Description:
    names = record.id | {"host": host}
    key = f"{_guid(names)}/{names['port']}" if _guid(names) else f"{host}/{names['device']}/{names['port']}"
    rate = record.values.get("rate_bytes_per_second")
    if record.values.get("state") == "ACTIVE" and isinstance(rate, int | float):
        # One attribute for each rate, so that a slower one does not replace the best.
        names[f"seen_at_{rate * 8 / 1e9:g}_gbps"] = True
    return Description("port", key, names, {PART_OF: node_description("host", host)})


def _end(kind: str, names: Mapping[str, Value], *, tentative: bool) -> Description:
    """A port as the fabric sees it."""
    guid = _guid(names)
    known = {each: names[each] for each in ("port", "description") if each in names}
    port = Description(kind, f"{guid}/{names['port']}", known, tentative=tentative)
    if kind == "switch_port":
        own = {"guid": guid} | {each: names[each] for each in ("description", "lid") if each in names}
        port.links[PART_OF] = Description("switch", guid, dict(own), tentative=tentative)
    return port


def _add_cable(port: Description, names: Mapping[str, Value]) -> None:
    far = {name.removeprefix("peer_"): value for name, value in names.items() if name.startswith("peer_")}
    if not (_guid(far) and "kind" in far) or "switch_port" not in (port.kind, far["kind"]):
        return
    peer = _end(str(far["kind"]), far, tentative=port.tentative)
    if port.kind == "switch_port":
        port.attributes |= {"peer": peer.key, "peer_kind": peer.kind}
    if port.kind == "port" or (peer.kind == "switch_port" and port.key > peer.key):
        port.links[CABLED_TO] = peer
    else:
        port.links[CABLED_TO] = None
        peer.links[CABLED_TO] = Description(port.kind, port.key, {}, tentative=True)
        port.children.append(peer)
