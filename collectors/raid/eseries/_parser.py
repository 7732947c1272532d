"""Any SANtricity reply, recognised by the fields of its objects."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from collectors.raid.eseries import _inventory, _statistics
from collectors.raid.eseries._item import Item
from collectors.records import Record, Report

_TELLTALE = re.compile(
    r'"(observedTimeInMS|driveRef|trayRef|volumeRef|volumeGroupRef|controllerRef|freePoolSpace)"\s*:'
)
_JSON_START = re.compile(r'^[ \t]*(?:\{\s*["}]|\[\s*[{\]])', re.MULTILINE)

# The first of these fields that an object has tells what it is.
_READERS: dict[str, Callable[[Item], Record | None]] = {
    "observedTimeInMS": _statistics.statistics,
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
    for item, read in _items(load_json(text, file, report), file, report):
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
        if record.kind in ("raid_group", "volume") and "status" in record.values:
            is_busy = record.values.get("action", "none") != "none"
            record.values["impaired"] = int(is_busy or record.values["status"] != "optimal")
    report.records += records.values()
    return report


def load_json(text: str, file: str, report: Report) -> Any:
    """The reply's JSON, after any HTTP headers or prompt that was saved with it. None if it is broken."""
    start = _JSON_START.search(text)
    try:
        return json.JSONDecoder().raw_decode(text, start.end() - len(start[0].lstrip()) if start else 0)[0]
    except json.JSONDecodeError as error:
        report.warn(file, error.lineno, f"broken JSON at column {error.colno}: {error.msg}")
    except (RecursionError, ValueError):
        report.warn(file, None, "JSON is nested too deeply, or holds a number of thousands of digits")
    return None


def _items(reply: Any, file: str, report: Report) -> Iterator[tuple[Item, Callable[[Item], Record | None]]]:
    if isinstance(reply, dict) and not _READERS.keys() & reply.keys():
        if isinstance(reply.get("statistics"), list):
            # Newer firmware wraps its analysed statistics.
            reply = reply["statistics"]
        elif _LISTS.keys() & reply.keys():
            for name, read in _LISTS.items():
                yield from ((item, read) for item in _objects(reply.get(name) or [], name, file, report))
            return
    for item in _objects([] if reply is None else reply, "", file, report):
        reader = next((read for field, read in _READERS.items() if field in item.fields), None)
        if reader:
            yield item, reader
        else:
            item.warn("not an E-Series object that SpiderOps reads")


def _objects(value: Any, place: str, file: str, report: Report) -> Iterator[Item]:
    for index, member in enumerate(value if isinstance(value, list) else [value]):
        if isinstance(member, dict):
            yield Item(member, f"{place}[{index}]", file, report)
        else:
            report.warn(file, None, f"{place}[{index}]: expected an object")
