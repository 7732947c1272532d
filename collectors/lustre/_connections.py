"""A node's connections to targets, a client's or an MDT's, and its list of devices."""

import re
from collections import defaultdict
from datetime import UTC, datetime

from collectors.lustre._counters import PER_SECOND, operation_values, read_counters
from collectors.lustre._histograms import RPC_TOTALS, read_rpc_stats
from collectors.lustre._node import Node, numbers
from collectors.lustre._parameters import TARGET, Parameter
from collectors.records import Record, Value
from collectors.text import count

_DEVICE = re.compile(rf"(?P<target>{TARGET})-(?:osc|mdc|osp)-(?:(?P<mdt>MDT[0-9a-f]{{4}})|(?P<mount>[0-9a-f]+))")
_HEALTHY = ("FULL", "IDLE")
_RECOVERING = ("REPLAY", "REPLAY_LOCKS", "REPLAY_WAIT", "RECOVER")
_STATES = (*_HEALTHY, *_RECOVERING, "NEW", "CONNECTING", "DISCONN", "EVICTED", "CLOSED")
_NUMBERS = ("active", "max_create_count", "sync_changes", "destroys_in_flight")
_IMPORT_NUMBERS = {"connection_attempts": "connection_attempts", "inflight": "rpcs_in_flight", "timeouts": "timeouts"}
_SUMMED = ("sync_changes", "destroys_in_flight", "rpcs", "rpc_seconds", "timeouts", "rpcs_in_flight", *RPC_TOTALS)
_EVICTION = re.compile(r"\s*- \[ *([0-9]{1,10}), EVICTED *\]\s*")
_MAX_EVICTIONS = 10
_NO_SPACE = 28
_DEVICE_ROW = re.compile(r"[0-9]+ +(\S\S) +(\S+) +(\S+) +(\S+) +([0-9]{1,10})(?: +(\S+@\w+))?")
_DEVICE_KEY = re.compile(r"(?:- +)?(\w+): *(.*)")


def read_connection(node: Node, parameter: Parameter, device: str, leaf: str) -> None:
    if leaf == "import":
        _read_import(node, parameter, device)
    elif leaf == "state":
        _set_state(node, parameter, _connection(node, device), 0)
        if times := [int(found[1]) for _, line in parameter.lines if (found := _EVICTION.fullmatch(line))]:
            _connection(node, device).values["last_evicted"] = max(times)
    elif leaf in ("ost_server_uuid", "mds_server_uuid") and (words := parameter.text.split())[1:]:
        if words[1] in _STATES:
            _connection(node, device).values["state"] = words[1]
    elif leaf in _NUMBERS:
        node.add_number(_connection(node, device), leaf, parameter)
    elif leaf == "prealloc_status":
        if (errno := count(parameter.text.removeprefix("-"))) is None:
            node.warn(parameter, parameter.lines[0], "not a number")
        else:
            _connection(node, device).values["prealloc_errno"] = errno
    elif leaf == "rpc_stats":
        totals = read_rpc_stats(node, parameter, device)
        if _DEVICE.fullmatch(device):
            _connection(node, device).values |= totals
    elif leaf in ("stats", "md_stats"):
        file, values = read_counters(parameter, node.report), _connection(node, device).values
        values |= operation_values({name: each for name, each in file.counters.items() if not name.startswith("req_")})
        # On this side `req_waittime` is the whole round trip.
        if (wait := file.counters.get("req_waittime")) and wait.sum is not None and wait.unit in PER_SECOND:
            values |= {"rpcs": wait.count, "rpc_seconds": wait.sum / PER_SECOND[wait.unit]}


def _connection(node: Node, device: str) -> Record:
    names: dict[str, Value] = {"device": device}
    if found := _DEVICE.fullmatch(device):
        filesystem = found["target"].rpartition("-")[0]
        names |= {"target": found["target"], "filesystem": filesystem}
        names |= {"mdt": f"{filesystem}-{found['mdt']}"} if found["mdt"] else {"mount": found["mount"]}
    return node.record("import", names)


def _set_state(node: Node, parameter: Parameter, record: Record, position: int) -> None:
    state = parameter.lines[position][1].partition(":")[2].strip()
    if state in _STATES:
        record.values["state"] = state
    else:
        node.warn(parameter, parameter.lines[position], "unknown state")


def _read_import(node: Node, parameter: Parameter, device: str) -> None:
    record = None if device == "?" else _connection(node, device)
    for position, row in enumerate(parameter.lines):
        key, _, text = (part.strip() for part in row[1].partition(":"))
        if key == "name" and device == "?":
            record = _connection(node, text)
        elif record is None:
            continue
        elif key == "state":
            _set_state(node, parameter, record, position)
        elif key == "current_connection":
            record.id["nid"] = text.strip('"')
        elif key == "failover_nids":
            record.id["failover_nids"] = re.findall(r'[^\s,"\[\]]+', text)
        elif key in _IMPORT_NUMBERS and (number := count(text)) is not None:
            record.values[_IMPORT_NUMBERS[key]] = number
        elif key in _IMPORT_NUMBERS:
            node.warn(parameter, row, "not a count")


def summarise(node: Node) -> None:
    """There can be thousands of connections, so their client or MDT gets what is worth keeping of them."""
    groups: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in node.of_kind("import"):
        if "target" in record.id:
            names = record.id
            groups[str(names["filesystem"]), str(names.get("mount", "")), str(names.get("mdt", ""))].append(record)
    for (filesystem, mount, mdt), imports in groups.items():
        owner = node.target(mdt) if mdt else node.record("client", {"filesystem": filesystem, "mount": mount})
        owner.values["imports"] = len(imports)
        in_use = [each for each in imports if each.values.get("active") != 0]
        found = {
            "disconnected_targets": [each for each in in_use if each.values.get("state", "FULL") not in _HEALTHY],
            "inactive_targets": [each for each in imports if each.values.get("active") == 0],
            "closed_targets": [each for each in in_use if each.values.get("max_create_count") == 0],
            "full_targets": [each for each in in_use if each.values.get("prealloc_errno") == _NO_SPACE],
        }
        owner.values |= {key: sorted(str(each.id["target"]) for each in some) for key, some in found.items() if some}
        for key in _SUMMED:
            if amounts := numbers(imports, key):
                owner.values["rpc_timeouts" if key == "timeouts" else key] = sum(amounts)
        if evictions := _latest_evictions(imports):
            owner.values["latest_evictions"] = evictions
    if devices := node.of_kind("lustre_device"):
        values = node.record("host", {}).values
        values["lustre_devices"] = len(devices)
        if stopped := [str(each.id["name"]) for each in devices if each.values["state"] != "UP"]:
            values["lustre_devices_not_up"] = stopped


def _latest_evictions(imports: list[Record]) -> list[str]:
    found = [(time, str(each.id["target"])) for each in imports for time in numbers([each], "last_evicted")]
    return [
        f"{target} at {datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
        for time, target in sorted(found, reverse=True)[:_MAX_EVICTIONS]
    ]


def read_devices(node: Node, parameter: Parameter) -> None:
    """`lctl dl`, as a table or as YAML."""
    fields: dict[str, str] = {}
    for row in parameter.lines:
        if found := _DEVICE_ROW.fullmatch(row[1].strip()):
            _add_device(node, *found.groups())
        elif found := _DEVICE_KEY.fullmatch(row[1].strip()):
            fields = {} if found[1] == "index" else fields | {found[1]: found[2]}
            words = [fields.get(key, "") for key in ("status", "type", "name", "uuid", "refcount")]
            if all(words) and count(words[-1]) is not None:
                _add_device(node, *words)
        else:
            node.warn(parameter, row, "not a device")


def _add_device(node: Node, *words: str) -> None:
    state, type_, name, uuid, references, *nid = words
    record = node.record("lustre_device", {"name": name, "type": type_, "uuid": uuid})
    if any(nid):
        record.id["nid"] = nid[0]
    record.values |= {"state": state, "references": int(references)}
