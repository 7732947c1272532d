"""An md device, whichever tool told of it."""

from dataclasses import dataclass, field

from collectors.raid._item import known
from collectors.raid.model import PARITY, mark_impaired
from collectors.records import Record, Value

SOURCE = "mdraid-inventory"
#: Only a recovery means that redundancy is lost. A resync follows a crash or the making of the device.
ACTIONS = {
    "recovery": "reconstructing",
    "rebuild": "reconstructing",
    "resync": "resyncing",
    "reshape": "reshaping",
    "check": "verifying",
    "repair": "verifying",
}


@dataclass
class Device:
    name: str
    level: str | None = None
    is_active: bool = True
    #: It only holds the metadata of other devices, and so is always inactive.
    is_container: bool = False
    wanted: int | None = None
    working: int | None = None
    names: dict[str, Value] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)
    #: `optimal`, `failed`, `rebuilding` or `spare`, by the member's device name.
    members: dict[str, str] = field(default_factory=dict)


def md_records(devices: list[Device]) -> list[Record]:
    records = [record for device in devices for record in _records(device)]
    if devices:
        spares = sum(list(each.members.values()).count("spare") for each in devices if each.is_active)
        records.insert(0, Record("array", SOURCE, {}, {"spares": spares}))
    for record in records:
        record.id["subsystem"] = "mdraid"
    mark_impaired(records)
    return records


def _records(device: Device) -> list[Record]:
    states = list(device.members.values())
    values = _state(device) | {"action": "none"} | device.values
    values |= known(members=device.wanted, working_members=device.working)
    values |= {"failed_members": states.count("failed"), "spares": states.count("spare")}
    names = known(reference=device.name, name=device.name, device=device.name, raid_level=device.level)
    records = [Record("raid_group", SOURCE, names | device.names, values)]
    if device.is_active and not device.is_container:
        names = names | {"name": f"dev/{device.name}", "group": device.name}
        records.append(Record("volume", SOURCE, names, {"action": values["action"]}))
    for member, state in device.members.items():
        is_spare = state == "spare"
        names = known(reference=f"{device.name}/{member}", device=member, group=None if is_spare else device.name)
        records.append(Record("disk", SOURCE, names, {"status": "optimal" if is_spare else state, "spare": is_spare}))
    return records


def _state(device: Device) -> dict[str, Value]:
    if device.is_container:
        return {}
    if not device.is_active:
        return {"status": "inactive"}
    if device.level in ("raid0", "linear"):
        return {"status": "failed" if "failed" in device.members.values() else "optimal"}
    if device.wanted is None or device.working is None:
        return {}
    lost = max(device.wanted - device.working, 0)
    parity = device.wanted - 1 if device.level in ("raid1", "multipath") else PARITY.get(device.level or "")
    if parity is None:
        return {"status": "degraded" if lost else "optimal"}
    # A RAID 10 outlives the loss of up to half of its members, if they are the right ones.
    fatal = 2 * lost > device.wanted if device.level == "raid10" else lost > parity
    return {"status": "failed" if fatal else "degraded" if lost else "optimal", "redundancy": max(parity - lost, 0)}
