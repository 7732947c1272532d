"""What an array is made of, and the state of each part."""

from collectors.raid._item import Item, known
from collectors.records import Record

SOURCE = "eseries-inventory"
PROGRESS_SOURCE = "eseries-progress"
_CONTROLLER_LABELS = {f"07{number:022}": f"controller {label}" for number, label in enumerate("AB", 1)}

#: Lists in the hardware inventory whose members have little but a status.
PARTS = {
    "fans": "fan",
    "batteries": "battery",
    "powerSupplies": "power_supply",
    "thermalSensors": "thermal_sensor",
    "cacheMemoryDimms": "cache_memory",
    "cacheBackupDevices": "cache_backup",
    "esms": "expander",
    "drawers": "drawer",
}


def array(item: Item) -> Record:
    names = known(
        name=item.text("name"),
        system_id=item.text("id"),
        wwn=item.text("wwn"),
        model=item.text("model"),
        serial=item.text("chassisSerialNumber"),
        firmware=item.text("fwVersion"),
    )
    counts = {
        "driveCount": "disks",
        "hotSpareCount": "spares",
        # Where it is given, this leaves out the spares that are in use. The name is NetApp's.
        "hostSpareCountInStandby": "spares",
        "usedPoolSpace": "allocated_bytes",
        "freePoolSpace": "unallocated_bytes",
    }
    return Record("array", SOURCE, names, known(status=item.text("status")) | item.numbers(counts))


def controller(item: Item) -> Record:
    names = known(
        controller=item.reference("controllerRef", "id"),
        label=item.child("physicalLocation").text("label"),
        serial=item.text("serialNumber"),
        model=item.text("modelName"),
        firmware=item.text("appVersion"),
    )
    return Record("controller", SOURCE, names, known(status=item.text("status"), active=item.flag("active")))


def enclosure(item: Item) -> Record:
    names = known(
        enclosure=item.reference("trayRef", "id"),
        tray=item.number("trayId"),
        model=item.text("type"),
        serial=_serial(item, "serialNumber"),
    )
    values = known(
        slots=item.number("numDriveSlots"),
        controller_slots=item.number("numControllerSlots"),
        path_lost=item.flag("nonRedundantAccess"),
    )
    return Record("enclosure", SOURCE, names, values)


def disk(item: Item) -> Record:
    location = item.child("physicalLocation")
    names = known(
        wwn=item.wwn("worldWideName", "driveRef", "id"),
        reference=item.reference("driveRef", "id"),
        serial=item.text("serialNumber"),
        vendor=item.text("manufacturer"),
        model=item.text("productID"),
        firmware=item.text("firmwareVersion"),
        media=item.text("driveMediaType"),
        enclosure=location.reference("trayRef"),
        slot=location.number("slot"),
        raid_group=item.wwn("currentVolumeGroupRef"),
    )
    temperature = item.child("driveTemperature").fields.get("currentTemp")
    # Drives without a reading give 0, -1 or 255.
    has_temperature = isinstance(temperature, int) and 0 < temperature < 255
    values = known(
        status=item.text("status"),
        failure_predicted=item.flag("pfa"),
        spare=item.flag("hotSpare"),
        path_lost=item.flag("nonRedundantAccess"),
        capacity_bytes=item.number("rawCapacity"),
        temperature_celsius=temperature if has_temperature else None,
    )
    return Record("disk", SOURCE, names, values)


def raid_group(item: Item) -> Record:
    names = known(
        wwn=item.wwn("worldWideName", "volumeGroupRef", "id"),
        reference=item.reference("volumeGroupRef", "id"),
        name=item.text("name", "label"),
        raid_level=item.text("raidLevel"),
    )
    sizes = item.numbers({"totalRaidedSpace": "capacity_bytes", "usedSpace": "allocated_bytes"})
    return Record("raid_group", SOURCE, names, known(status=item.text("raidStatus")) | sizes)


def volume(item: Item) -> Record:
    names = known(
        wwn=item.wwn("worldWideName", "wwn", "volumeRef", "id"),
        reference=item.reference("volumeRef", "id"),
        name=item.text("name", "label"),
        raid_level=item.text("raidLevel"),
        raid_group=item.wwn("volumeGroupRef"),
        controller=item.reference("currentManager", "currentControllerId"),
        preferred_controller=item.reference("preferredManager", "preferredControllerId"),
    )
    values = known(
        status=item.text("status"),
        action=item.text("action"),
        in_disk_pool=item.flag("diskPool"),
        capacity_bytes=item.number("capacity"),
        write_cache_enabled=item.child("cache").flag("writeCacheEnable"),
        write_cache_active=item.child("cache").flag("writeCacheActive"),
        cache_mirrored=item.child("cache").flag("mirrorActive"),
    )
    return Record("volume", SOURCE, names, values)


def progress(item: Item) -> Record:
    names = known(wwn=item.wwn("volumeRef"), reference=item.reference("volumeRef"))
    values = known(action=item.text("currentAction"), progress_percent=item.number("progressPercentage"))
    return Record("volume", PROGRESS_SOURCE, names, values)


def part(kind: str, item: Item) -> Record:
    location = item.child("physicalLocation")
    names = known(
        reference=item.reference("id", *(key for key in item.fields if key.endswith("Ref"))),
        enclosure=location.reference("trayRef"),
        slot=location.number("slot"),
        label=location.text("label")
        or _CONTROLLER_LABELS.get(location.child("locationParent").text("controllerRef") or ""),
        serial=_serial(item, "serialNumber", "vendorSN"),
    )
    return Record(kind, SOURCE, names, known(status=item.text("status")))


def _serial(item: Item, *keys: str) -> str | None:
    text = item.text(*keys)
    return text and text.removeprefix("SN ")
