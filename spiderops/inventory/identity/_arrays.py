"""Arrays and their parts.

array               its name in the site file. In a server: the server and the card, `mdraid`, or a pool's GUID.
disk                WWN, else model and serial, else as anything else
volume, raid_group  WWN, else as anything else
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

# These become links, which keep their history, or only serve to find the key.
_NOT_KEPT = ("raid_group", "raid_group_name", "group", "controller", "subsystem", "path")


def name(kind: str, key: str, attributes: Mapping[str, Value]) -> str:
    get = attributes.get
    array = get("array_name", get("array"))
    if kind == "array" or array is None:
        return str(array or key)
    if kind == "disk" and "serial" in attributes:
        return str(attributes["serial"])
    if kind == "disk":
        return f"{array}/{get('reference')}" if key.startswith(f"{get('array')}/") else key
    tray, slot = f"tray{get('tray', str(get('enclosure', ''))[2:18])}", get("slot", "")
    own_name = get("name", key.removeprefix(f"{get('array')}/"))
    within_array = {
        "controller": get("label") or f"controller{str(get('reference')).removeprefix('controller')[-2:]}",
        "enclosure": tray,
        "slot": f"{tray}/{slot}" if isinstance(slot, str) else f"{tray}/slot{slot}",
        "raid_group": own_name,
        "volume": own_name,
    }
    other_part = f"{tray}/{kind}{slot}" if "enclosure" in attributes else f"{kind}{slot}"
    return f"{array}/{within_array.get(kind, other_part)}"


def describe(record: Record, node: str) -> Description | None:
    if record.kind in ("presentation", "array_job"):
        return None
    ids, array = record.id, _array(record.id, node)
    names = {name: value for name, value in ids.items() if name not in _NOT_KEPT} | array.attributes
    tentative = not record.source.endswith("inventory")
    links: dict[str, Description | None] = {PART_OF: array}
    by_reference = f"{array.key}/{ids['reference']}" if "reference" in ids else None
    key = ids.get("wwn", by_reference)
    if record.kind == "array":
        key, links = array.key, array.links
        if record.values.get("spares") or record.values.get("spare_blocks"):
            # Attributes are never removed, so this marks an array as one that should have spares.
            names["uses_spares"] = True
    elif record.kind == "controller":
        key, names["reference"] = f"{array.key}/{ids['controller']}", ids["controller"]
    elif record.kind == "enclosure":
        key = f"{array.key}/{ids['enclosure']}"
    elif record.kind == "volume":
        links = {PART_OF: _raid_group(ids, array) or array, OWNED_BY: _controller(ids, array)}
    elif record.kind == "disk":
        key = ids.get("wwn", f"{ids['model']}/{ids['serial']}" if {"model", "serial"} <= ids.keys() else by_reference)
        links = {IN_SLOT: _slot(ids, array), MEMBER_OF: _raid_group(ids, array)}
        if key == by_reference and not links[IN_SLOT]:
            links[PART_OF] = array
    elif record.kind != "raid_group":
        key, links = by_reference, {PART_OF: _enclosure(ids, array) or array}
    return Description(record.kind, str(key), names, links, tentative) if key else None


def _array(ids: Mapping[str, Value], node: str) -> Description:
    if "subsystem" not in ids:
        return node_description("array", node)
    place = f"{node}/{ids['subsystem']}"
    # A pool stays itself when another server imports it.
    key = f"zpool-{ids['guid']}" if "guid" in ids else place
    names: dict[str, Value] = {"array": key, "host": node}
    if key != place:
        names["array_name"] = place
    return Description("array", key, names, {PART_OF: node_description("host", node)}, tentative=True)


def _mention(kind: str, key: str, parent: Description, array: Description, **names: Value | None) -> Description:
    attributes = {name: value for name, value in names.items() if value is not None} | array.attributes
    return Description(kind, key, attributes, {PART_OF: parent}, tentative=True)


def _raid_group(ids: Mapping[str, Value], array: Description) -> Description | None:
    """`raid_group` is a group's WWN, and `group` its reference where it has none."""
    key = f"{array.key}/{ids['group']}" if "group" in ids else ids.get("raid_group")
    return _mention("raid_group", str(key), array, array, name=ids.get("raid_group_name")) if key else None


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
