"""An array's cumulative counters, and the ready-made rates of its `analysed-*` replies."""

from collectors.raid._item import Item, known
from collectors.records import Record, Value

DISK_SOURCE = "eseries-disk-statistics"
VOLUME_SOURCE = "eseries-volume-statistics"
CONTROLLER_SOURCE = "eseries-controller-statistics"
_RATE_SOURCE = "eseries-analysed-statistics"

_IO = {
    "readOps": "read_ops",
    "writeOps": "write_ops",
    "otherOps": "other_ops",
    "readBytes": "read_bytes",
    "writeBytes": "write_bytes",
}
_CONTROLLER_IO = {
    "readIopsTotal": "read_ops",
    "writeIopsTotal": "write_ops",
    "totalIopsServiced": "ops",
    "readBytesTotal": "read_bytes",
    "writeBytesTotal": "write_bytes",
    "cacheHitsBytesTotal": "cache_hit_bytes",
}
_MICROSECONDS = {
    "readTimeTotal": "read_seconds",
    "writeTimeTotal": "write_seconds",
    "otherTimeTotal": "other_seconds",
    "idleTime": "idle_seconds",
}
_DISK_ERRORS = {
    "recoveredErrors": "recovered_errors",
    "unrecoveredErrors": "unrecovered_errors",
    "retriedIos": "retries",
    "timeouts": "timeouts",
}
_COUNTS = _IO | _CONTROLLER_IO | _DISK_ERRORS


def statistics(item: Item) -> Record | None:
    """Tell from its fields what an object counts for, and read it."""
    if "diskId" in item.fields:
        names = known(
            wwn=item.wwn("driveWWN", "diskId"),
            reference=item.reference("diskId"),
            serial=item.text("serialNumber"),
            vendor=item.text("diskManufacture"),
            firmware=item.text("diskSoftwareVersion"),
            enclosure=item.reference("trayId"),
            slot=item.number("slot"),
            raid_group=item.wwn("volGroupId"),
            raid_group_name=item.text("volGroupName"),
        )
        return _record("disk", DISK_SOURCE, names, item)
    if "volumeId" in item.fields:
        names = known(
            wwn=item.wwn("volumeWwn", "volumeId"),
            reference=item.reference("volumeId"),
            name=item.text("volumeName"),
            raid_group=item.wwn("volumeGroupId", "poolId"),
            controller=item.reference("controllerId"),
        )
        return _record("volume", VOLUME_SOURCE, names, item)
    if "controllerId" in item.fields:
        return _record("controller", CONTROLLER_SOURCE, known(controller=item.reference("controllerId")), item)
    if "poolId" in item.fields:
        return _record("raid_group", "eseries-pool-statistics", known(wwn=item.wwn("poolId")), item)
    if "storageSystemId" in item.fields or "arrayId" in item.fields:
        names = known(
            system_id=item.text("storageSystemId", "arrayId"),
            name=item.text("storageSystemName"),
            wwn=item.text("storageSystemWWN"),
        )
        return _record("array", "eseries-system-statistics", names, item)
    return None


def _record(kind: str, source: str, names: dict[str, Value], item: Item) -> Record:
    observed = item.number("observedTimeInMS")
    clock = None if observed is None else observed / 1000
    if "readIOps" in item.fields:
        return Record(kind, _RATE_SOURCE, names, _rates(item), clock)
    values = item.numbers(_COUNTS) | item.numbers(_MICROSECONDS, 1e6)
    # The two controllers count apart, so a reply from the other one starts a new series too.
    epoch = f"{item.text('lastResetTimeInMS')}/{item.text('sourceController')}"
    return Record(kind, source, names, values, clock, epoch)


def _rates(item: Item) -> dict[str, Value]:
    """`readOps` here covers one interval only, so it must not pass for the cumulative `read_ops`."""
    values = item.numbers({"averageQueueDepth": "mean_queue_depth"})
    for way in ("read", "write"):
        values |= item.numbers({f"{way}IOps": f"{way}_ops_per_second", f"{way}Ops": f"interval_{way}_ops"})
        values |= item.numbers({f"{way}Throughput": f"{way}_bytes_per_second"}, 1 / 2**20)
        values |= item.numbers({f"{way}ResponseTime": f"{way}_latency_seconds"}, 1e3)
        values |= item.numbers({f"{way}TimeMax": f"max_{way}_latency_seconds"}, 1e6)
    return values | item.numbers({"combinedResponseTime": "latency_seconds"}, 1e3)
