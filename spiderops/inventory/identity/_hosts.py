"""Servers and their devices: the host's name in the site file, and the device's name there."""

from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import (
    ADDRESS_OF,
    PART_OF,
    Description,
    node_description,
)

KINDS = ("host", "block_device")
_NO_STORAGE = ("loop", "ram", "zram", "sr", "fd")


def describe(record: Record, node: str) -> Description | None:
    names, host = record.id | {"host": node}, node_description("host", node)
    if record.kind == "host":
        nids = names.get("nids")
        addresses = [Description("nid", nid, {}, {ADDRESS_OF: host}) for nid in nids] if isinstance(nids, list) else []
        return Description("host", node, names, children=addresses)
    # `dm-3` may be another map after a reboot, but an alias stays.
    key = f"{node}/{names.get('alias', names['device'])}"
    return Description(record.kind, key, names, {PART_OF: host}) if _holds_data(record) else None


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    return key


def _holds_data(device: Record) -> bool:
    """Partitions would count their disk's work twice, and a device that was never used is clutter.

    An idle multipath map is kept: its WWN shows which targets its server could take over.
    """
    name = str(device.id["device"]).rstrip("0123456789")
    unused = device.values.get("read_ops") == 0 and device.values.get("write_ops") == 0
    is_shared = {"alias", "wwn"} <= device.id.keys()
    return "partition_of" not in device.id and name not in _NO_STORAGE and (is_shared or not unused)
