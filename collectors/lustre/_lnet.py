"""LNet, from its files and from `lnetctl`."""

import re
from collections.abc import Callable

from collectors.lustre._node import Node, add_names
from collectors.lustre._parameters import Parameter
from collectors.records import Record, Value
from collectors.text import count

#: By lnetctl's names, in the order of the `stats` file.
STATISTICS = {
    "msgs_alloc": "messages_in_use",
    "msgs_max": "peak_messages",
    "errors": "errors",
    "send_count": "sent_messages",
    "recv_count": "received_messages",
    "route_count": "routed_messages",
    "drop_count": "dropped_messages",
    "send_length": "sent_bytes",
    "recv_length": "received_bytes",
    "route_length": "routed_bytes",
    "drop_length": "dropped_bytes",
}
_MOST_ROUTERS_LISTED = 64
# By the heading above them, for an interface or a peer.
_OF_NID = {
    "statistics": STATISTICS,
    "health stats": {
        "health value": "health_value",
        "fatal_error": "fatal_error",
        "timeouts": "timeouts",
        "timeout": "timeouts",
        "network timeout": "network_timeouts",
        "error": "errors",
        "dropped": "drops",
    },
    "tunables": {"peer_credits": "peer_credits", "credits": "max_credits"},
    "": {
        "max_ni_tx_credits": "max_credits",
        "available_tx_credits": "credits",
        "min_tx_credits": "min_credits",
        "available_rtr_credits": "router_credits",
        "min_rtr_credits": "min_router_credits",
    },
}
_NID = re.compile(r"[^\s@]{1,64}@\w{1,16}")
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_KEY = re.compile(r"(?P<indent> *(?:- +)?)(?P<key>[\w][\w ()/-]*):(?: +(?P<text>.*))?")
_LOOPBACK = "0@lo"

_Fields = dict[str, str]


def read_stats(node: Node, parameter: Parameter) -> None:
    amounts = [count(word) for word in parameter.text.split()]
    if len(amounts) != len(STATISTICS) or None in amounts:
        node.warn(parameter, parameter.lines[0], "not eleven counts")
    if len(amounts) == len(STATISTICS):
        pairs = zip(STATISTICS.values(), amounts, strict=True)
        node.record("lnet", {}).values |= {name: amount for name, amount in pairs if amount is not None}


def read_table(node: Node, parameter: Parameter) -> None:
    """Columns differ between releases, so they go by the heading."""
    if not node.is_first(("lnet", parameter.name)):
        return
    heading: list[str] = []
    for row in parameter.lines:
        words = row[1].split()
        if words in (["Routing", "enabled"], ["Routing", "disabled"]):
            node.record("lnet", {}).values["routing"] = words[1] == "enabled"
        elif not heading and words[0] in ("nid", "net", "ref", "pages"):
            # `peers` has a `min` after `rtr`, and another after `tx`.
            heading = [f"{word}_rtr" if word in words[at + 1 :] else word for at, word in enumerate(words)]
        else:
            try:
                _ROWS[parameter.name](node, dict(zip(heading, words, strict=False)))
            except (KeyError, ValueError):
                node.warn(parameter, row, "not a row of this table")


def _integers(fields: _Fields, **columns: str) -> dict[str, int]:
    if not all(_INTEGER.fullmatch(fields[column]) for column in columns.values()):
        raise ValueError
    return {name: int(fields[column]) for name, column in columns.items()}


def _nid(text: str) -> str:
    if not _NID.fullmatch(text):
        raise ValueError
    return text


def _state(text: str) -> str:
    if text not in ("up", "down"):
        raise ValueError
    return text


def _interface(node: Node, nid: str) -> Record:
    if nid != _LOOPBACK:
        add_names(node.record("host", {}).id, "nids", [nid])
    return node.record("nid", {"nid": nid})


def _add_interface(node: Node, fields: _Fields) -> None:
    """There is a row for each CPU partition."""
    if fields["nid"] == _LOOPBACK:
        return
    values = _interface(node, _nid(fields["nid"])).values
    values["status"] = _state(fields["status"])
    _add_credits(values, _integers(fields, max_credits="max", credits="tx", min_credits="min"))


def _add_buffers(node: Node, fields: _Fields) -> None:
    found = _integers(fields, pages="pages", buffers="count", free_buffers="credits", min_free_buffers="min")
    size = {0: "tiny", 1: "small"}.get(found.pop("pages"), "large")
    _add_credits(node.record("lnet", {}).values, {f"{name}_{size}": amount for name, amount in found.items()})


def _add_credits(values: dict[str, Value], found: dict[str, int]) -> None:
    """Partitions add up, but one that ran out made messages wait whatever the others had."""
    for name, amount in found.items():
        if isinstance(known := values.get(name), int):
            amount = min(known, amount) if name.startswith("min_") else known + amount
        values[name] = amount


def _add_route(node: Node, fields: _Fields) -> None:
    state, names = _state(fields["state"]), {"router": _nid(fields["router"]), "network": fields["net"]}
    node.record("route", {**names}).values["state"] = state


def _add_router(node: Node, fields: _Fields) -> None:
    state = _state(fields.get("state") or fields["alive"])
    node.record("route", {"router": _nid(fields["router"])}).values["state"] = state


def _add_peer(node: Node, fields: _Fields) -> None:
    found = _integers(fields, max_credits="max", credits="tx", min_credits="min", queued_bytes="queue")
    found |= _integers(fields, router_credits="rtr", min_router_credits="min_rtr")
    values = node.record("peer", {"nid": _nid(fields["nid"])}).values
    values |= found
    if fields["state"] in ("up", "down"):
        values["state"] = fields["state"]


_ROWS: dict[str, Callable[[Node, _Fields], None]] = {
    "nis": _add_interface,
    "buffers": _add_buffers,
    "routes": _add_route,
    "routers": _add_router,
    "peers": _add_peer,
}


def read_lnetctl(node: Node, parameter: Parameter) -> None:
    """`lnetctl stats|global|net|peer|route show`, one after another. Indentation varies, and so does quoting."""
    section = heading = network = primary = ""
    heading_indent = 0
    record: Record | None = None
    for row in parameter.lines:
        found = _KEY.fullmatch(row[1].rstrip())
        if not found or (parameter.ends_abruptly and row is parameter.lines[-1] and found["text"] is None):
            if not row[1].lstrip().startswith("- "):
                node.warn(parameter, row, "not a key and value")
                # It may have been the line that named the next NID.
                record = None
            continue
        key, text, indent = found["key"], (found["text"] or "").strip("\"'"), len(found["indent"])
        heading = heading if indent > heading_indent else ""
        if not indent:
            section, record = key, None
        elif not text:
            heading, heading_indent = key, indent
        elif section == "global":
            number = count(text)
            node.record("host", {}).values[f"setting_lnet_{key}"] = text[:200] if number is None else number
        elif section == "statistics":
            node.add_number(node.record("lnet", {}), STATISTICS.get(key, key), _alone(parameter, row[0], text))
        elif key in ("net", "primary nid"):
            network, primary, record = text, text, None
        elif key == "gateway" and _NID.fullmatch(text):
            record = node.record("route", {"router": text, "network": network})
        elif key == "nid" and _NID.fullmatch(text) and section in ("net", "peer"):
            record = _interface(node, text) if section == "net" else node.record("peer", {"nid": text})
            record.id |= {"primary_nid": primary} if section == "peer" else {}
            heading = ""
        elif "-" in found["indent"]:
            record = None
        elif record and key in ("status", "state") and text in ("up", "down"):
            record.values[key] = text
        elif record and heading == "interfaces":
            add_names(record.id, "interfaces", [text])
        elif record and (name := _OF_NID.get(heading, {}).get(key)):
            if _INTEGER.fullmatch(text):
                record.values[name] = int(text)
            else:
                node.warn(parameter, row, "not a number")


def _alone(parameter: Parameter, number: int, text: str) -> Parameter:
    return Parameter(parameter.name, parameter.file, [(number, text)])


def summarise(node: Node) -> None:
    """A node may know hundreds of routers, so it gets what is worth keeping of them."""
    if routes := [each for each in node.of_kind("route") if "state" in each.values]:
        values, up = node.record("lnet", {}).values, [each for each in routes if each.values["state"] == "up"]
        values["routers"] = len({str(each.id["router"]) for each in routes})
        if down := {str(each.id["router"]) for each in routes if each.values["state"] == "down"}:
            values["routers_down"] = sorted(down)
        # A node with more shares them with all its peers, so which they are tells nothing.
        if len(live := {str(each.id["router"]) for each in up}) <= _MOST_ROUTERS_LISTED:
            values["routers_up"] = sorted(live)
        networks, reached = (
            {str(each.id["network"]) for each in some if "network" in each.id} for some in (routes, up)
        )
        if networks - reached:
            values["unreachable_networks"] = sorted(networks - reached)
