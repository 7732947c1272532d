"""Which component a record is about, and what it says of that component's place.

The keys made here are stored, so they must never change:

    ost, mdt            the target's name, whichever server has it
    mgt                 the first file system that it serves
    disk                WWN, else model and serial
    volume, raid_group  WWN
    port                adapter GUID and port number, else host, device and number
    anything else       its host or array, and its name or reference there
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from collectors.records import Record, Value

__all__ = [
    "ADDRESS_OF",
    "IN_SLOT",
    "MEMBER_OF",
    "OWNED_BY",
    "PART_OF",
    "SERVED_BY",
    "STORED_ON",
    "TARGET_KINDS",
    "Description",
    "describe",
    "display_name",
    "node_description",
]

PART_OF = "part_of"
SERVED_BY = "served_by"
STORED_ON = "stored_on"
OWNED_BY = "owned_by"
MEMBER_OF = "member_of"
IN_SLOT = "in_slot"
ADDRESS_OF = "address_of"

TARGET_KINDS = ("ost", "mdt", "mgt")
_MAX_KEY_LENGTH = 400
# These become links, which keep their history.
_LINKED = ("raid_group", "raid_group_name", "controller")
_NO_STORAGE = ("loop", "ram", "zram", "sr", "fd")


@dataclass(slots=True)
class Description:
    kind: str
    key: str
    attributes: dict[str, Value]
    #: The parent in each relation. None ends the link.
    links: dict[str, "Description | None"] = field(default_factory=dict)
    #: A passing mention: it fills gaps, and never overrules what an inventory has said.
    tentative: bool = False
    #: Components that have no record of their own, such as a host's NIDs.
    children: list["Description"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.key = self.key[:_MAX_KEY_LENGTH]

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, self.key


def node_description(kind: str, node: str) -> Description:
    """A `host` or an `array`, by its name in the site file."""
    return Description(kind, node, {kind: node}, tentative=True)


def describe(record: Record, node: str) -> Description | None:
    """None for a record that is not stored as a component."""
    if record.kind in TARGET_KINDS:
        return _target(record, node)
    if record.kind in ("host", "service", "port", "block_device"):
        return _part_of_host(record, node)
    if record.kind in ("job", "client"):
        return None
    return _part_of_array(record, node)


def display_name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    """Made from all that is known, so that a name improves when an inventory follows a bare mention."""
    get = attributes.get
    tray = f"tray{get('tray', str(get('enclosure', ''))[2:18])}"
    within_array = {
        "controller": get("label") or f"controller{str(get('reference'))[-2:]}",
        "enclosure": tray,
        "slot": f"{tray}/slot{get('slot')}",
        "raid_group": get("name", key),
        "volume": get("name", key),
    }
    if kind == "disk":
        name = get("serial", key)
    elif kind == "port":
        name = f"{get('host')}/{get('device')}/{get('port')}"
    elif kind == "mgt":
        name = f"{key}-MGS"
    elif kind != "array" and "array" in attributes:
        other_part = f"{tray}/{kind}{get('slot', '')}"
        name = f"{get('array')}/{within_array.get(kind, other_part)}"
    else:
        name = key
    return str(name)[:_MAX_KEY_LENGTH]


def _target(record: Record, node: str) -> Description | None:
    links: dict[str, Description | None] = {SERVED_BY: node_description("host", node)}
    if record.kind == "mgt":
        served = record.id.get("filesystems")
        return Description("mgt", served[0] if isinstance(served, list) else node, dict(record.id), links)
    if "filesystem" not in record.id:
        return None
    links[PART_OF] = Description("filesystem", str(record.id["filesystem"]), {}, tentative=True)
    return Description(record.kind, str(record.id["target"]), dict(record.id), links)


def _part_of_host(record: Record, node: str) -> Description | None:
    names, host = record.id | {"host": node}, node_description("host", node)
    if record.kind == "host":
        nids = names.get("nids")
        addresses = [Description("nid", nid, {}, {ADDRESS_OF: host}) for nid in nids] if isinstance(nids, list) else []
        return Description("host", node, names, children=addresses)
    if record.kind == "service":
        key = f"{node}/{names['service']}" if "service" in names else None
    elif record.kind == "port":
        has_guid = str(names.get("guid", "")).strip("0:")
        key = f"{names['guid']}/{names['port']}" if has_guid else f"{node}/{names['device']}/{names['port']}"
        if record.values.get("state") == "ACTIVE":
            # Attributes are never removed, so this marks a port as one that should be up.
            names["seen_active"] = True
    else:
        # `dm-3` may be another map after a reboot, but an alias stays.
        key = f"{node}/{names.get('alias', names['device'])}" if _holds_data(record) else None
    return Description(record.kind, key, names, {PART_OF: host}) if key else None


def _holds_data(device: Record) -> bool:
    """Partitions would count their disk's work twice, and a device that was never used is clutter.

    An idle multipath map is kept: its WWN shows which targets its server could take over.
    """
    name = str(device.id["device"]).rstrip("0123456789")
    unused = device.values.get("read_ops") == 0 and device.values.get("write_ops") == 0
    is_shared = {"alias", "wwn"} <= device.id.keys()
    return "partition_of" not in device.id and name not in _NO_STORAGE and (is_shared or not unused)


def _part_of_array(record: Record, node: str) -> Description | None:
    ids, array = record.id, node_description("array", node)
    names = {name: value for name, value in ids.items() if name not in _LINKED} | {"array": node}
    tentative = not record.source.endswith("inventory")
    links: dict[str, Description | None] = {PART_OF: array}
    key = ids.get("wwn")
    if record.kind == "array":
        key, links = node, {}
    elif record.kind == "controller":
        key, names["reference"] = f"{node}/{ids['controller']}", ids["controller"]
    elif record.kind == "enclosure":
        key = f"{node}/{ids['enclosure']}"
    elif record.kind == "volume":
        links = {PART_OF: _raid_group(ids, array) or array, OWNED_BY: _controller(ids, array)}
    elif record.kind == "disk":
        key = key or (f"{ids['model']}/{ids['serial']}" if {"model", "serial"} <= ids.keys() else None)
        links = {IN_SLOT: _slot(ids, array), MEMBER_OF: _raid_group(ids, array)}
    elif record.kind != "raid_group":
        key, links = f"{node}/{ids.get('reference')}", {PART_OF: _enclosure(ids, array) or array}
    return Description(record.kind, str(key), names, links, tentative) if key else None


def _mention(kind: str, key: str, parent: Description, array: Description, **names: Value | None) -> Description:
    attributes = {name: value for name, value in names.items() if value is not None} | {"array": array.key}
    return Description(kind, key, attributes, {PART_OF: parent}, tentative=True)


def _raid_group(ids: Mapping[str, Value], array: Description) -> Description | None:
    wwn = ids.get("raid_group")
    return _mention("raid_group", str(wwn), array, array, name=ids.get("raid_group_name")) if wwn else None


def _controller(ids: Mapping[str, Value], array: Description) -> Description | None:
    reference = ids.get("controller")
    return _mention("controller", f"{array.key}/{reference}", array, array, reference=reference) if reference else None


def _enclosure(ids: Mapping[str, Value], array: Description) -> Description | None:
    if "enclosure" not in ids:
        return None
    key = f"{array.key}/{ids['enclosure']}"
    return _mention("enclosure", key, array, array, enclosure=ids["enclosure"], tray=ids.get("tray"))


def _slot(ids: Mapping[str, Value], array: Description) -> Description | None:
    enclosure = _enclosure(ids, array)
    if not enclosure or "slot" not in ids:
        return None
    place = {"enclosure": ids["enclosure"], "tray": ids.get("tray"), "slot": ids["slot"]}
    return _mention("slot", f"{enclosure.key}/{ids['slot']}", enclosure, array, **place)
