"""Servers and their devices.

host          its name in the site file
block_device  its host, and its device-mapper name, else its WWN if no other device there has that, else its kernel name
bmc           its host
disk          WWN, else model and serial, as for an array's disks
"""

from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import (
    ADDRESS_OF,
    PART_OF,
    Description,
    node_description,
)

KINDS = ("host", "block_device", "bmc", "smart_disk", "cluster", "cluster_node", "cluster_resource", "ipmi_sensor")
_NO_STORAGE = ("loop", "ram", "zram", "sr", "fd")
#: Counts of parts that can vanish without a word, by the name of the value.
_REMEMBERED = {"working_paths": "paths", "fans": "fans", "supplies": "supplies"}


def describe(record: Record, node: str) -> Description | None:
    # Output saved through pdsh names the server of each record.
    node = str(record.id.get("host", node))
    names, host = record.id | {"host": node} | _counts_seen(record), node_description("host", node)
    match record.kind:
        # Each node has a view of its cluster, and after a split the views differ. So a view belongs to its node.
        case "host" | "cluster":
            nids = names.get("nids")
            children = (
                [Description("nid", nid, {}, {ADDRESS_OF: host}) for nid in nids] if isinstance(nids, list) else []
            )
            return Description("host", node, names, children=children)
        case "block_device":
            return _block_device(record, names, host)
        case "bmc":
            return Description("bmc", f"{node}/bmc", names, {PART_OF: host})
        case "smart_disk":
            return _disk(record.id, host)
    # Sensors, and a cluster's nodes and resources, are summed up in the `bmc` and `cluster` records.
    return None


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    if kind == "block_device" and "device" in attributes:
        return f"{attributes['host']}/{attributes.get('alias', attributes['device'])}"
    return key


def _counts_seen(record: Record) -> dict[str, Value]:
    """Attributes are never removed, so the highest of these marks is the normal count."""
    counts = ((record.values.get(value), parts) for value, parts in _REMEMBERED.items())
    return {f"seen_with_{count}_{parts}": True for count, parts in counts if count}


def _block_device(record: Record, names: dict[str, Value], host: Description) -> Description | None:
    # Old versions of multipath do not print a map's kernel name.
    names.setdefault("device", names.get("alias", ""))
    # `dm-3` and `sdb` may be other devices after a reboot.
    steady = names.get("alias") or (not names.get("shares_wwn") and names.get("wwn")) or names["device"]
    if not _holds_data(names, record.values):
        return None
    return Description("block_device", f"{host.key}/{steady}", names, {PART_OF: host})


def _holds_data(names: Mapping[str, Value], values: Mapping[str, Value]) -> bool:
    """Partitions would count their disk's work twice, and a device that was never used is clutter.

    An idle multipath map is kept: its WWN shows which targets its server could take over.
    """
    driver = str(names["device"]).rstrip("0123456789")
    unused = values.get("read_ops") == 0 and values.get("write_ops") == 0
    is_shared = {"alias", "wwn"} <= names.keys()
    return "partition_of" not in names and driver not in _NO_STORAGE and (is_shared or not unused)


def _disk(names: Mapping[str, Value], host: Description) -> Description | None:
    wwn = str(names.get("wwn", ""))
    key = wwn or (f"{names['model']}/{names['serial']}" if {"model", "serial"} <= names.keys() else "")
    # An array's volume answers SMART too. NAA 6 gives it away.
    if not key or (len(wwn) == 32 and wwn.startswith("6")):
        return None
    lasting = {name: names[name] for name in ("wwn", "vendor", "model", "serial") if name in names}
    # Two servers and a RAID source may all see one disk, and must not take turns to overrule each other.
    return Description("disk", key, lasting, {PART_OF: host}, tentative=True)
