"""Judging a disk, an enclosure, a controller or a whole array."""

from collections.abc import Collection, Iterator

from spiderops.safety._facts import Array, Disk, Group
from spiderops.safety._redundancy import Finding, is_out, losing, state_doubts
from spiderops.safety._verdicts import Judgement, Reason, about_groups, about_targets, conclude, counted, few

_CONTROLLER_OUT = ("failed", "removed", "missing")


def judge_disk(array: Array, disk_id: int, name: str) -> Judgement:
    disk = next((each for each in _disks(array) if each.id == disk_id), None)
    if disk is None:
        reasons = [Reason("unknown", f"{array.name} has not reported the state of {name}.")]
    elif disk in array.other_disks:
        reasons = list(_without_unused(array, [disk]))
    else:
        reasons = _without_members(array, {disk.id}, cut_off=())
        if not is_out(disk):
            groups = [group for group in array.groups if disk in group.members]
            reasons += [*_weak_controllers(array), *_paths(array, groups, "")]
    return _conclude(array, name, reasons)


def judge_enclosure(array: Array, name: str) -> Judgement:
    enclosure = next((each for each in array.enclosures if each.name == name), None)
    reasons = list(_unplaced(array))
    if enclosure is None or enclosure.holds_controllers is None:
        reasons.append(Reason("unknown", f"{array.name} does not say whether {name} holds its controllers."))
    elif enclosure.holds_controllers:
        reasons.append(Reason("risky", f"{name} holds the controllers, so all of {array.name} goes with it."))
        return _conclude(array, name, [*reasons, *_without_array(array)])
    inside = {disk.id for disk in _disks(array) if disk.enclosure == name}
    # Enclosures are chained, so the last path to another one may run through this one.
    reasons += _without_members(array, inside, cut_off=_on_one_path(array) - inside)
    reasons += _paths(array, array.groups, f"The other may run through {name}.", besides=name)
    reasons += _weak_controllers(array)
    reasons += _without_unused(array, [disk for disk in array.other_disks if disk.id in inside])
    if not inside:
        reasons.append(Reason("safe", f"{name} holds no disks."))
    return _conclude(array, name, reasons)


def judge_controller(array: Array, name: str) -> Judgement:
    status = next((each.status for each in array.controllers if each.name == name), None)
    others = [each for each in array.controllers if each.name != name]
    ready = [each.name for each in others if each.status == "optimal"]
    if status is None or (not ready and any(each.status is None for each in others)):
        return _conclude(array, name, [Reason("unknown", f"{array.name} has not reported both controllers' state.")])
    if not ready:
        why = few([f"{each.name} is {each.status}" for each in others]) or f"{array.name} reports no other controller"
        return _conclude(array, name, [Reason("unsafe", f"Nothing can take over: {why}."), *_without_array(array)])
    owned = [group for group in array.groups if any(volume.owner in (name, None) for volume in group.volumes)]
    if status in _CONTROLLER_OUT and not owned:
        return _conclude(array, name, [Reason("safe", f"{name} is already {status}, and {few(ready)} does its work.")])
    reasons = _without_members(array, (), cut_off=_on_one_path(array))
    reasons += _paths(array, array.groups, f"The other may be the one through {name}.")
    reasons += _unplaced(array)
    reasons += about_groups((*each, group) for group in array.groups for each in _takeover(group, name))
    reasons += about_groups(("safe", f"{{groups}} would move to {few(ready)}", group) for group in owned)
    advice = "Check with `multipath -ll` that the servers reach it; this verdict does not cover their paths."
    reasons.append(Reason("safe", f"{few(ready)} is optimal, and would be the only controller. {advice}"))
    return _conclude(array, name, reasons)


def judge_array(array: Array) -> Judgement:
    return _conclude(array, array.name, list(_without_array(array)))


def _conclude(array: Array, subject: str, reasons: list[Reason]) -> Judgement:
    doubts = [Reason("unknown", f"The state of {array.name} is not current: {array.doubt}.")] if array.doubt else []
    return conclude(subject, doubts + reasons, array.groups)


def _disks(array: Array) -> list[Disk]:
    return [*(disk for group in array.groups for disk in group.members), *array.other_disks]


def _on_one_path(array: Array) -> set[int]:
    enclosures = {each.name for each in array.enclosures if each.path_lost}
    return {disk.id for disk in _disks(array) if disk.path_lost or disk.enclosure in enclosures}


def _without_members(array: Array, taken: Collection[int], cut_off: Collection[int]) -> list[Reason]:
    exposed = _on_one_path(array)
    return about_groups((*each, group) for group in array.groups for each in losing(group, taken, cut_off, exposed))


def _without_unused(array: Array, disks: list[Disk]) -> Iterator[Reason]:
    if not disks:
        return
    spares = [disk.name for disk in disks if disk.spare and not is_out(disk)]
    if any(disk.status is None for disk in disks):
        yield Reason("unknown", f"{array.name} has not reported the state of {few([disk.name for disk in disks])}.")
    if any(not group.members for group in array.groups):
        yield from _unplaced(array)
    if spares:
        needy = [group for group in array.groups if group.rebuilding or group.status == "degraded"]
        yield from about_groups(("risky", f"{{groups}} may need the hot spare {few(spares)}", each) for each in needy)
        yield Reason("safe", f"{array.name} would have {counted(len(spares), 'hot spare')} fewer.")
    yield Reason("safe", f"In no RAID group: {few([disk.name for disk in disks])}.")


def _unplaced(array: Array) -> list[Reason]:
    """Members cannot be counted per enclosure unless each has one."""
    return about_groups(
        ("unknown", "The array has not said where all the members of {groups} are", group)
        for group in array.groups
        if not group.members or any(disk.enclosure is None and not is_out(disk) for disk in group.members)
    )


def _paths(array: Array, groups: Collection[Group], danger: str, besides: str | None = None) -> Iterator[Reason]:
    """Paths that are already lost on the way to these groups' members."""
    members = [disk for group in groups for disk in group.members if not is_out(disk) and disk.enclosure != besides]
    used = {disk.enclosure for disk in members}
    enclosures = [each for each in array.enclosures if each.name in used]
    lost = [each.name for each in enclosures if each.path_lost]
    lost += [disk.name for disk in members if disk.path_lost and disk.enclosure not in lost]
    if lost:
        yield Reason("risky", f"A path is already lost to {few(lost)}. {danger}".strip())
    if silent := [each.name for each in enclosures if each.path_lost is None]:
        yield Reason("unknown", f"{array.name} does not say whether it has both paths to {few(silent)}.")


def _weak_controllers(array: Array) -> Iterator[Reason]:
    for each in array.controllers:
        if each.status is None:
            yield Reason("unknown", f"{array.name} has not reported the state of {each.name}.")
        elif each.status != "optimal":
            yield Reason("risky", f"Controller {each.name} is {each.status}, so every disk hangs on one path.")


def _takeover(group: Group, controller: str) -> Iterator[Finding]:
    yield from state_doubts(group)
    if group.rebuilding:
        yield "risky", "The rebuild of {groups} would depend on one controller, and may be interrupted"
    elif group.status in ("degraded", "failed"):
        yield "risky", f"{{groups}} would be {group.status} during the takeover"
    exposed = [each for each in group.volumes if each.owner in (controller, None) and each.write_cache is not False]
    if any(volume.write_cache and volume.cache_mirrored is False for volume in exposed):
        yield "unsafe", "{groups} could lose writes, because the write cache is on and is not mirrored"
    elif any(not volume.cache_mirrored for volume in exposed):
        yield "unknown", "The array does not say whether the write cache of {groups} is mirrored"


def _without_array(array: Array) -> Iterator[Reason]:
    targets = sorted((target for group in array.groups for target in group.targets), key=lambda each: each.name)
    yield from about_groups((*each, group) for group in array.groups for each in _shutdown(group))
    for text, mounted in (("{targets} would lose service", True), ("{targets} may still be mounted", None)):
        names = [target.name for target in targets if target.mounted is mounted]
        yield from about_targets("unsafe" if mounted else "unknown", text, names)
    yield from _paths(array, array.groups, "Its disks may not come back with the array.")
    yield from about_targets("safe", "{targets} would go, none of them mounted", [each.name for each in targets])


def _shutdown(group: Group) -> Iterator[Finding]:
    yield from state_doubts(group)
    if group.rebuilding:
        yield "unsafe", "The rebuild of {groups} would be cut short, which can lose writes held in the array's journal"
    elif group.status in ("degraded", "failed"):
        yield "risky", f"{{groups}} would have to start again while {group.status}"
    if not group.volumes or any(not volume.targets for volume in group.volumes):
        yield "unknown", "It is not known what uses {groups}"
