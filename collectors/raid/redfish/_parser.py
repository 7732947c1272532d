"""Redfish resources. `Id` and `Name` repeat across controllers and enclosures, so each goes by its `@odata.id`."""

import re
from collections.abc import Callable, Iterator

from collectors.raid._item import Item, known, objects
from collectors.raid._json import documents
from collectors.raid.model import mark_impaired
from collectors.records import Record, Report, Value

SOURCE = "redfish-inventory"
_METRICS_SOURCE = "redfish-metrics"
_TELLTALE = re.compile(r'"@odata\.(?:id"\s*:\s*"\\?/redfish|type"\s*:\s*"#(?:Drive|Volume|Storage))')
_HEALTH = {"OK": "optimal", "Warning": "warning", "Critical": "failed"}
_ACTIONS = (
    ("rebuild", "reconstructing"),
    ("copyback", "copyback"),
    ("consisten", "verifying"),
    ("patrol", "verifying"),
    ("init", "initializing"),
)
_ERRORS = {
    "CorrectableIOReadErrorCount": "corrected_read_errors",
    "CorrectableIOWriteErrorCount": "corrected_write_errors",
    "UncorrectableIOReadErrorCount": "uncorrected_read_errors",
    "UncorrectableIOWriteErrorCount": "uncorrected_write_errors",
    "BadBlockCount": "bad_blocks",
}


def looks_like_redfish(text: str) -> bool:
    return bool(_TELLTALE.search(text[:65536])) and bool(re.search(r'^[ \t]*(\[\s*)?\{\s*"', text[:4096], re.MULTILINE))


def parse_redfish(text: str, file: str = "reply") -> Report:
    report = Report()
    for document in documents(text, file, report):
        for item in objects(document, "", file, report):
            # A collection holds its members whole if it was asked with `$expand`.
            for each in (item, *item.children("Members")):
                report.records += read_resource(each)
    mark_impaired(report.records)
    return report


def type_of(item: Item) -> str:
    return (item.text("@odata.type") or "").lstrip("#").partition(".")[0]


def read_resource(item: Item) -> list[Record]:
    reader, path = _READERS.get(type_of(item)), _path(item)
    if reader and not path:
        item.warn("has no @odata.id")
    # An empty bay is listed too.
    return list(reader(item, path)) if reader and path and not _is_absent(item) else []


def join_redfish(records: list[Record]) -> list[Record]:
    """Volumes on the same drives are one RAID group. Drives need not say which volumes they carry."""
    groups: dict[str, Record] = {}
    group_of: dict[str, Value] = {}
    for each in sorted(
        (each for each in records if each.kind == "raid_group"), key=lambda each: str(each.id["reference"])
    ):
        drives = each.id.pop("drives", None)
        group = groups.setdefault(str(drives or each.id["reference"]), each)
        if group.values.get("status") == "optimal" and each.values.get("status") in ("degraded", "failed"):
            group.values = each.values
        members = drives if isinstance(drives, list) else []
        group_of |= dict.fromkeys([str(each.id["reference"]), *members], group.id["reference"])
    joined = [each for each in records if each.kind != "raid_group"]
    parts = {each.id.get("reference", each.id.get("controller")): each for each in joined if each.source == SOURCE}
    for each in parts.values():
        if place := group_of.get(str(each.id.get("reference"))) or group_of.get(str(each.id.get("group"))):
            each.id["group"] = place
    for each in joined:
        if each.source == _METRICS_SOURCE and each.id["reference"] in parts:
            each.id = parts[each.id["reference"]].id
    spares = [each for each in parts.values() if each.values.get("spare") and each.values.get("status") == "optimal"]
    for each in joined:
        if each.kind == "array":
            each.values["spares"] = sum("group" not in spare.id for spare in spares)
    joined += groups.values()
    mark_impaired(joined)
    return joined


def _path(item: Item) -> str:
    return (item.text("@odata.id") or "").rstrip("/")


def _linked(item: Item, key: str) -> list[str]:
    return sorted(filter(None, map(_path, item.child("Links").children(key))))


def _is_absent(item: Item) -> bool:
    return item.child("Status").text("State") == "Absent"


def _status(item: Item, **instead: str) -> dict[str, Value]:
    health = item.child("Status").text("Health")
    return known(status=(_HEALTH | instead).get(health, health) if health else None)


def _work(item: Item) -> dict[str, Value]:
    for operation in item.children("Operations"):
        name = operation.text("Operation", "OperationName") or "unknown"
        action = next((action for stem, action in _ACTIONS if stem in name.lower()), name)
        return known(action=action, progress_percent=operation.number("PercentageComplete"))
    return known(action="none" if "Operations" in item.fields else None)


def _durable_name(item: Item) -> str | None:
    return next((name.upper() for each in item.children("Identifiers") if (name := each.text("DurableName"))), None)


def _label(path: str) -> str:
    """`Systems/1/Storage/RAID.1/Volumes/0` is `RAID.1/0`: short, and still apart from another controller's."""
    return "/".join(path.replace("#", "").split("/")[-3::2])


def _system(item: Item, path: str) -> Iterator[Record]:
    yield Record("array", SOURCE, known(path=path, model=item.text("Model"), serial=item.text("SerialNumber")))


def _storage(item: Item, path: str) -> Iterator[Record]:
    for number, each in enumerate(item.children("StorageControllers")):
        if not _is_absent(each):
            yield from _controller(each, _path(each) or f"{path}#/StorageControllers/{number}", path)


def _controller(item: Item, path: str, found_at: str | None = None) -> Iterator[Record]:
    names = known(
        controller=path,
        path=found_at or path,
        label=f"controller-{_label(path)}",
        name=item.text("Name"),
        model=item.text("Model"),
        serial=item.text("SerialNumber"),
        firmware=item.text("FirmwareVersion"),
    )
    cache = item.child("CacheSummary")
    values = _status(item) | cache.numbers({"TotalCacheSizeMiB": "cache_bytes"}, 1 / 2**20)
    if values.get("status") == "optimal" and _status(cache).get("status") not in (None, "optimal"):
        values |= {"status": "warning", "reason": "its cache is not healthy"}
    yield Record("controller", SOURCE, names, values)


def _drive(item: Item, path: str) -> Iterator[Record]:
    holder, _, bay = path.rpartition("/")
    names = known(
        reference=path,
        path=path,
        durable_name=_durable_name(item),
        serial=item.text("SerialNumber"),
        vendor=item.text("Manufacturer"),
        model=item.text("Model"),
        firmware=item.text("Revision"),
        media=(item.text("MediaType") or "").lower() or None,
        enclosure=holder,
        tray=holder.removesuffix("/Drives").rpartition("/")[2],
        slot=item.child("PhysicalLocation").child("PartLocation").text("ServiceLabel") or bay,
        group=next(iter(_linked(item, "Volumes")), None),
    )
    spare, work = item.text("HotspareType"), _work(item)
    values = _status(item) | known(
        failure_predicted=item.flag("FailurePredicted"),
        spare=spare != "None" if spare else None,
        capacity_bytes=item.number("CapacityBytes"),
        life_left_percent=item.number("PredictedMediaLifeLeftPercent"),
    )
    if work.get("action") == "reconstructing" and values.get("status") != "failed":
        values |= work | {"status": "rebuilding"}
    yield Record("disk", SOURCE, names, values)


def _volume(item: Item, path: str) -> Iterator[Record]:
    level = (item.text("RAIDType") or "").lower() or None
    names = known(reference=path, path=path, raid_level=level)
    state = _status(item, Warning="degraded") | _work(item)
    # A drive that is passed through is listed as a volume too.
    is_raid = level != "none" and item.text("VolumeType") != "RawDevice"
    if is_raid:
        members = known(name=f"group-{_label(path)}", drives=_linked(item, "Drives") or None)
        yield Record("raid_group", SOURCE, names | members, dict(state))
    policy = item.text("WriteCachePolicy")
    names |= known(name=f"volume-{_label(path)}", label=item.text("Name"), uuid=_durable_name(item))
    values = known(
        capacity_bytes=item.number("CapacityBytes"),
        write_cache_enabled=policy.endswith("WriteBack") if policy else None,
        write_cache_state=item.text("WriteCacheState"),
    )
    yield Record("volume", SOURCE, names | known(group=path if is_raid else None), (state if is_raid else {}) | values)


def _metrics(kind: str, item: Item, path: str) -> Iterator[Record]:
    smart, owner = item.child("NVMeSMART"), path.rpartition("/")[0]
    values = item.numbers(_ERRORS) | item.numbers({"PowerOnHours": "power_on_seconds"}, 1 / 3600)
    values |= smart.numbers(
        {
            "CompositeTemperatureCelsius": "temperature_celsius",
            "PercentageUsed": "life_used_percent",
            "AvailableSparePercent": "spare_blocks_percent",
            "MediaAndDataIntegrityErrors": "media_errors",
        }
    )
    values |= smart.numbers({"PowerOnHours": "power_on_seconds"}, 1 / 3600)
    names = known(reference=owner, path=path, controller=owner if kind == "controller" else None, label=_label(owner))
    yield Record(kind, _METRICS_SOURCE, names, values)


_READERS: dict[str, Callable[[Item, str], Iterator[Record]]] = {
    "ComputerSystem": _system,
    "Storage": _storage,
    "StorageController": _controller,
    "Drive": _drive,
    "Volume": _volume,
    "DriveMetrics": lambda item, path: _metrics("disk", item, path),
    "StorageControllerMetrics": lambda item, path: _metrics("controller", item, path),
}
