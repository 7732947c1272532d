"""Any SANtricity reply, recognised by the fields of its objects."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from collectors.raid._item import Item, objects
from collectors.raid._json import documents
from collectors.raid.eseries import _inventory, _statistics
from collectors.raid.model import mark_impaired
from collectors.records import Record, Report

_TELLTALE = re.compile(
    r'"(observedTimeInMS|driveRef|trayRef|volumeRef|volumeGroupRef|controllerRef|freePoolSpace)"\s*:'
)

# The first of these fields that an object has tells what it is.
_READERS: dict[str, Callable[[Item], Record | None]] = {
    "observedTimeInMS": _statistics.statistics,
    "progressPercentage": _inventory.progress,
    "driveRef": _inventory.disk,
    "volumeRef": _inventory.volume,
    "raidStatus": _inventory.raid_group,
    "controllerRef": _inventory.controller,
    "numDriveSlots": _inventory.enclosure,
    "freePoolSpace": _inventory.array,
}
_LISTS: dict[str, Callable[[Item], Record | None]] = {
    "trays": _inventory.enclosure,
    "controllers": _inventory.controller,
    "drives": _inventory.disk,
    **{name: partial(_inventory.part, kind) for name, kind in _inventory.PARTS.items()},
    **{f"{name}Stats": _statistics.statistics for name in ("disk", "volume", "controller", "pool", "system")},
}
_IDENTIFIERS = ("wwn", "reference", "system_id", "controller", "enclosure")


def looks_like_eseries(text: str) -> bool:
    return bool(_TELLTALE.search(text))


def parse_eseries(text: str, file: str = "reply") -> Report:
    report = Report()
    records: dict[tuple[str, str, str], Record] = {}
    for item, read in _items(next(documents(text, file, report), None), file, report):
        record = read(item)
        identifier = record and next((record.id[name] for name in _IDENTIFIERS if name in record.id), None)
        if record and identifier:
            # A drive can be listed twice.
            records.setdefault((record.kind, record.source, str(identifier)), record)
        else:
            item.warn("has no id")
    trays = {r.id["enclosure"]: r.id["tray"] for r in records.values() if {"enclosure", "tray"} <= r.id.keys()}
    for record in records.values():
        if record.id.get("enclosure") in trays:
            record.id["tray"] = trays[record.id["enclosure"]]
    mark_impaired(records.values())
    report.records += records.values()
    return report


def _items(reply: Any, file: str, report: Report) -> Iterator[tuple[Item, Callable[[Item], Record | None]]]:
    if isinstance(reply, dict) and not _READERS.keys() & reply.keys():
        if isinstance(reply.get("statistics"), list):
            # Newer firmware wraps its analysed statistics.
            reply = reply["statistics"]
        elif _LISTS.keys() & reply.keys():
            for name, read in _LISTS.items():
                yield from ((item, read) for item in objects(reply.get(name) or [], name, file, report))
            return
    for item in objects([] if reply is None else reply, "", file, report):
        reader = next((read for field, read in _READERS.items() if field in item.fields), None)
        if reader:
            yield item, reader
        else:
            item.warn("not an E-Series object that SpiderOps reads")
