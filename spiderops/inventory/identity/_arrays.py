"""Arrays and their parts.

disk                WWN, else model and serial
volume, raid_group  WWN
anything else       its array, and its reference there
"""

from collections.abc import Mapping

from collectors.records import Record, Value
from spiderops.inventory.identity._description import (
    IN_SLOT,
    MEMBER_OF,
    OWNED_BY,
    PART_OF,
    Description,
    node_description,
)

# These become links, which keep their history.
_LINKED = ("raid_group", "raid_group_name", "controller")


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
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
        return str(get("serial", key))
    if kind != "array" and "array" in attributes:
        other_part = f"{tray}/{kind}{get('slot', '')}"
        return f"{get('array')}/{within_array.get(kind, other_part)}"
    return key


def describe(record: Record, node: str) -> Description | None:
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
