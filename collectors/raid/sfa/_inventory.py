"""What an SFA is made of, and the state of each part. docs/arrays.md says which property names are assumed."""

from collections.abc import Callable
from functools import partial

from collectors.raid._item import known
from collectors.raid.sfa._cimxml import Instance
from collectors.records import Record, Value

SOURCE = "ddn-sfa-inventory"

_HEALTH = {1: "optimal", 2: "warning", 3: "critical"}
_CONTROLLER_DOWN = (4, 5)
_MEMBER_STATES = {
    **dict.fromkeys((1, 2, 6, 14), "removed"),
    **dict.fromkeys((3, 4, 9, 10), "rebuilding"),
    **dict.fromkeys((11, 12, 13, 15), "locked"),
    5: "failed",
    7: "recovering",
}
_UNASSIGNED = 8
# Newer firmware has `State` in place of `PoolState`, with other numbers.
_OLD_POOL_STATES = {2: "failed", 3: "failed", 4: "degraded", 5: "degraded", 6: "failed"}
_NO_REDUNDANCY = 5
_NEW_POOL_STATES = {2: "degraded", 3: "degraded"}
_INOPERATIVE = 3
_JOB_ACTIONS = {
    **dict.fromkeys((1, 2, 3, 15, 17), "reconstructing"),
    **dict.fromkeys((9, 10, 11, 12), "verifying"),
    0: "initializing",
    14: "copyback",
}
_JOB_STATES = {0: "queued", 1: "running", 2: "paused", 3: "suspended", 4: "done", 5: "waiting for a spare"}
_JOB_TARGETS = {0: "pool", 1: "vd", 2: "pd"}


def _health(each: Instance, status: str | None = None) -> dict[str, Value]:
    """A mere setting can make a part unhealthy, so the reason always goes with the state."""
    state = each.number("HealthState")
    return known(
        status=status or (_HEALTH.get(state, "unknown") if state else None), reason=each.text("HealthStateReason")
    )


def _reference(prefix: str, index: int | None) -> str | None:
    return None if index is None else f"{prefix}{index}"


def _place(each: Instance, slot: str) -> dict[str, Value]:
    # `Position` is no name for an enclosure: both controllers' enclosures may have the same.
    index = each.number("EnclosureIndex")
    return known(enclosure=_reference("enclosure", index), tray=index, slot=each.number(slot))


def _system(each: Instance, _index: int) -> Record:
    values = _health(each)
    if values.get("status") == "optimal" and each.number("ChildHealthState") in (2, 3):
        values = {"status": "warning", "reason": "one of its parts is not healthy"}
    names = known(name=each.text("Name"), system_id=each.text("UUID"), model=each.text("Platform"))
    return Record("array", SOURCE, names, values | known(verify_enabled=each.flag("AutoVerifyEnabled")))


def _controller(each: Instance, index: int) -> Record:
    names = known(
        controller=f"controller{index}",
        label=each.text("Name") or f"controller{index}",
        firmware=each.text("FWRelease"),
    )
    is_down = each.number("State") in _CONTROLLER_DOWN or each.number("HealthState") == 3
    return Record("controller", SOURCE, names, _health(each, "failed" if is_down else None))


def _enclosure(each: Instance, index: int) -> Record:
    names = known(
        enclosure=f"enclosure{index}",
        tray=index,
        position=each.number("Position"),
        label=each.text("ElementName"),
        model=each.text("Model"),
        serial=each.text("SerialNumber"),
        firmware=each.text("FirmwareVersion"),
    )
    type_, paths = each.number("Type"), each.counts("PathControllerIndices")
    values = known(
        controller_slots=None if type_ is None else int(type_ == 2),
        path_lost=len(set(paths)) < 2 if paths and type_ == 1 else None,
    )
    return Record("enclosure", SOURCE, names, _health(each) | values)


def _disk(each: Instance, index: int) -> Record:
    member, health = each.number("MemberState"), each.number("DiskHealthState")
    names = known(
        reference=f"pd{index}",
        serial=each.text("SerialNumber"),
        vendor=each.text("VendorID"),
        model=each.text("ProductID"),
        firmware=each.text("ProductRevision"),
        group=None if member == _UNASSIGNED else _reference("pool", each.number("PoolIndex")),
    )
    status = "failed" if each.flag("Failed") or health == 1 else _MEMBER_STATES.get(member or 0)
    values = known(
        failure_predicted=None if health is None else health == 2,
        spare=None if member is None else member == _UNASSIGNED and not status,
    )
    return Record("disk", SOURCE, names | _place(each, "DiskSlotNumber"), _health(each, status) | values)


def _cache(each: Instance) -> dict[str, Value]:
    """0 is on, and 1 is off. The other states last a moment."""
    states = {0: True, 1: False, None: None}
    return known(
        write_cache_enabled=states.get(each.number("WriteBackCache")),
        cache_mirrored=states.get(each.number("CacheMirroring")),
        forced_write_through=each.flag("ForcedWriteThrough"),
    )


def _pool(each: Instance, index: int) -> Record:
    old = each.number("PoolState")
    status = _NEW_POOL_STATES.get(each.number("State") or 0) if old is None else _OLD_POOL_STATES.get(old)
    values = known(
        redundancy=0 if old == _NO_REDUNDANCY or each.flag("Critical") else None,
        action="reconstructing" if each.flag("Rebuilding") or (old is None and each.number("State") == 3) else None,
        spare_blocks=each.number("FreeCapacitySpare"),
    )
    names = known(reference=f"pool{index}", name=each.text("Name") or f"pool{index}")
    return Record("raid_group", SOURCE, names, _health(each, status) | values | _cache(each))


def _virtual_disk(each: Instance, index: int) -> Record:
    uuid = each.text("UUID")
    names = known(
        reference=f"vd{index}",
        name=each.text("Name") or f"vd{index}",
        uuid=uuid and uuid.upper(),
        group=_reference("pool", each.number("PoolIndex")),
        controller=_reference("controller", each.number("HomeControllerIndex")),
        preferred_controller=_reference("controller", each.number("PreferredHomeControllerIndex")),
    )
    is_critical = each.flag("Critical")
    status = "failed" if each.number("State") == _INOPERATIVE else "degraded" if is_critical else None
    values = known(redundancy=0 if is_critical else None, write_locked=each.flag("AutoWriteLocked"))
    return Record("volume", SOURCE, names, _health(each, status) | values | _cache(each))


def _presentation(each: Instance, index: int) -> Record:
    names = known(reference=f"presentation{index}", volume=_reference("vd", each.number("VirtualDiskIndex")))
    return Record("presentation", SOURCE, names, known(lun=each.number("LUN")))


def _job(each: Instance, index: int) -> Record:
    def either(*names: str) -> int:
        return next((number for name in names if (number := each.number(name)) is not None), 255)

    target = _JOB_TARGETS.get(either("SubTargetType"))
    names = known(reference=f"job{index}", target=target and _reference(target, each.number("SubTargetIndex")))
    values = known(
        action=_JOB_ACTIONS.get(either("JobType", "Type")),
        action_state=_JOB_STATES.get(either("JobState", "State")),
        progress_percent=each.number("PercentComplete"),
    )
    return Record("array_job", SOURCE, names, values)


def _part(kind: str, each: Instance, index: int) -> Record:
    place = {"slot": index} | _place(each, "Position")
    # An index may count within one enclosure only.
    names = known(reference=f"{place.get('enclosure', 'array')}-{kind}{index}", label=each.text("Location"))
    status, values = None, {}
    if kind == "thermal_sensor":
        status = (
            "critical" if each.flag("TemperatureFailure") else "warning" if each.flag("TemperatureWarning") else None
        )
        reading = each.text("CurrentReading") or ""
        values = known(temperature_celsius=None if reading.startswith("-") else each.number("CurrentReading"))
    elif each.flag("Present") is False and each.number("HealthState") not in (0, 1):
        status = "removed"
    elif each.flag("ACFailure"):
        status = "noinput"
    elif each.number("HealthState") == 3 or any(map(each.flag, ("Fault", "DCFailure", "UPSFailure"))):
        status = "failed"
    values |= known(speed_rpm=each.number("CurrentSpeed"), charge_percent=each.number("EstimatedChargeRemaining"))
    return Record(kind, SOURCE, names | place | known(serial=each.text("SerialNumber")), _health(each, status) | values)


#: By the name of the class, in the order in which they are asked for.
READERS: dict[str, Callable[[Instance, int], Record]] = {
    "DDN_SFAStorageSystem": _system,
    "DDN_SFAController": _controller,
    "DDN_SFAEnclosure": _enclosure,
    "DDN_SFAStoragePool": _pool,
    "DDN_SFAVirtualDisk": _virtual_disk,
    "DDN_SFAJob": _job,
    "DDN_SFADiskDrive": _disk,
    "DDN_SFAPresentation": _presentation,
    "DDN_SFAPowerSupply": partial(_part, "power_supply"),
    "DDN_SFAFan": partial(_part, "fan"),
    "DDN_SFATemperatureSensor": partial(_part, "thermal_sensor"),
    "DDN_SFAUPS": partial(_part, "battery"),
}
