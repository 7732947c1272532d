"""The JSON of one or more storcli commands."""

import re
from collections import Counter, defaultdict

from collectors.raid._item import Item, objects
from collectors.raid._json import documents
from collectors.raid.model import mark_impaired
from collectors.raid.storcli._parts import read_parts, read_rebuild
from collectors.records import Record, Report, Value
from collectors.text import excerpt

_TELLTALE = re.compile(r'"Controllers"\s*:\s*\[\s*\{\s*"Command Status"')
# The tool calls it a failure when there is nothing to list.
_NOTHING_THERE = re.compile(r"no .{0,30}(found|configured)|not found|un-?supported", re.IGNORECASE)
_WORSE = ("optimal", "recovering", "degraded", "failed")


def looks_like_storcli(text: str) -> bool:
    return bool(_TELLTALE.search(text[:4096]))


def parse_storcli(text: str, file: str = "reply") -> Report:
    report = Report()
    for document in documents(text, file, report):
        for reply in objects(document, "", file, report):
            if "Controllers" not in reply.fields:
                reply.warn("has no Controllers")
            for card in reply.children("Controllers"):
                report.records += _read_card(card)
    report.records = join_storcli(report.records)
    return report


def _read_card(card: Item) -> list[Record]:
    status, data = card.child("Command Status"), card.fields.get("Response Data")
    if not data:
        description = status.text("Description") or ""
        if status.text("Status") != "Success" and not _NOTHING_THERE.search(description):
            card.warn(f"the command failed: {excerpt(description)}")
        return []
    if isinstance(data, list):
        records = [record for row in card.children("Response Data") for record in read_rebuild(row)]
    else:
        records = list(read_parts(card.child("Response Data")))
    number = status.text("Controller")
    if number is None and records:
        card.warn("does not say which controller it is about")
        return []
    for record in records:
        record.id["subsystem"] = f"c{number}"
    return records


def join_storcli(records: list[Record]) -> list[Record]:
    """One record for each part, from commands that each tell something of it."""
    parts: dict[tuple[str, str, str], Record] = {}
    for each in records:
        place = each.id.get("reference", each.id.get("enclosure"))
        held = parts.setdefault((str(each.id["subsystem"]), each.kind, str(place)), each)
        # A group is as bad as its worst volume.
        is_milder = each.kind == "raid_group" and _rank(each) < _rank(held)
        held.id, held.values = held.id | each.id, held.values if is_milder else held.values | each.values
    cards: dict[str, list[Record]] = defaultdict(list)
    for (card, _, _), each in parts.items():
        cards[card].append(each)
    for own in cards.values():
        _summarise(own)
    mark_impaired(parts.values())
    return list(parts.values())


def _rank(group: Record) -> int:
    status = str(group.values.get("status"))
    return _WORSE.index(status) if status in _WORSE else 1


def _summarise(parts: list[Record]) -> None:
    disks = [each for each in parts if each.kind == "disk"]
    serials = Counter(each.id.get("serial") for each in disks)
    work: dict[Value, dict[str, Value]] = {}
    for disk in disks:
        # Behind some bridges, and in redacted output, all drives have one serial number.
        if "serial" in disk.id and serials[disk.id["serial"]] > 1:
            disk.id["shared_serial"] = disk.id.pop("serial")
        if "action" in disk.values and "group" in disk.id:
            work[disk.id["group"]] = {
                name: disk.values[name] for name in ("action", "progress_percent") if name in disk.values
            }
    for each in parts:
        if each.kind == "array":
            each.values["spares"] = sum(disk.values.get("spare") is True for disk in disks)
        elif each.kind == "raid_group":
            each.values |= work.get(each.id["reference"], {"action": "none"})
        elif each.kind == "volume":
            each.values["action"] = work.get(each.id.get("group", ""), {}).get("action", "none")
