"""What becomes of one RAID group when some of its members go."""

from collections.abc import Collection, Iterator

from collectors.raid.model import PARITY, ROUTINE_ACTIONS
from spiderops.safety._facts import Disk, Group
from spiderops.safety._verdicts import Verdict, counted

_POOL_LEVEL = "raiddiskpool"
_OUT = ("failed", "removed", "missing")

Finding = tuple[Verdict, str]


def is_out(disk: Disk) -> bool:
    """Surely of no use to its group. A disk in a state that no list knows is neither this nor relied on."""
    return disk.status in _OUT


def state_doubts(group: Group) -> Iterator[Finding]:
    if group.status not in ("optimal", "degraded", "failed"):
        yield "unknown", f"The state of {{groups}} is {group.status or 'not reported'}"
    elif not group.rebuilding:
        for action in dict.fromkeys(volume.action for volume in group.volumes if volume.action not in ROUTINE_ACTIONS):
            if action is None:
                yield "unknown", "The array does not say whether a rebuild is running in {groups}"
            else:
                yield "risky", f"The array is at work on {{groups}} ({action})"


def losing(group: Group, taken: Collection[int], cut_off: Collection[int], exposed: Collection[int]) -> list[Finding]:
    """Disks are given by id: those `taken` offline, those that may be `cut_off` with them, and those on one path."""
    going = [disk for disk in group.members if disk.id in taken or disk.id in cut_off]
    if not going:
        return []
    findings = list(state_doubts(group))
    if group.status == "failed":
        return [("unsafe", "{groups} had failed already, and recovery may need every disk to stay in place")]
    if all(map(is_out, going)):
        return [*findings, ("safe", "Nothing changes for {groups}, as only members that are already out would go")]
    if any(disk.status == "rebuilding" for disk in going):
        findings.append(("risky", "The rebuild of {groups} would have to start again"))
    if any(disk.status not in ("optimal", "rebuilding") and not is_out(disk) for disk in going):
        findings.append(("unknown", "A member of {groups} that would go is neither optimal nor failed"))
    parity = _parity(group)
    if parity is None:
        level = group.level or "not reported"
        return [*findings, ("unknown", f"The redundancy of {{groups}} is unknown (the RAID level is {level})")]
    return [*findings, *_count(group, parity, going, taken, exposed)]


def _count(
    group: Group, parity: int, going: list[Disk], taken: Collection[int], exposed: Collection[int]
) -> Iterator[Finding]:
    working = [disk for disk in group.members if disk.status == "optimal"]
    staying = [disk for disk in working if disk not in going]
    width = len(group.members) if group.status == "optimal" else max(group.width, len(group.members))
    redundancy = group.redundancy
    places = None if redundancy is None else group.places
    lost = max((places or width) - len(working), 0)
    if redundancy is not None and redundancy < parity:
        # /proc/mdstat lists members that are still being filled like any other.
        lost = max(lost, parity - redundancy)
    elif group.rebuilding and not any(disk.status == "rebuilding" for disk in group.members):
        # The array does not say which members are being rebuilt, so they are taken to be among those that stay.
        # The group has not failed, so that cannot be more than its parity covers.
        lost = max(min(lost + max(1, sum(disk.is_new for disk in working)), parity), lost)
    elif group.status == "degraded" and not lost and not places:
        lost = 1
        yield "unknown", "The array does not say how many members are lost in {groups}"
    here = sum(disk.id in taken for disk in going if disk in working)
    cut_off = len(working) - len(staying) - here
    causes = {
        "taken offline": here,
        "on a single path": cut_off,
        "already lost or rebuilding" if group.rebuilding else "already lost": lost,
    }
    out = sum(causes.values())
    sums = " + ".join(f"{count} {cause}" for cause, count in causes.items() if count)
    tally = f"({counted(out, 'member')} out: {sums}; parity covers {parity})"
    margin, would = parity - out, "could" if cut_off else "would"
    if margin < 0:
        yield "unsafe", f"{{groups}} {would} fail {tally}"
    elif margin == 0:
        yield "risky", f"{{groups}} {would} have no redundancy left {tally}"
    elif cut_off:
        yield "risky", f"{{groups}} could lose redundancy {tally}"
    elif sum(disk.id in exposed for disk in staying) > margin:
        yield "risky", "{groups} would fail if one more path were lost"
    elif sum(disk.failure_predicted for disk in staying) >= margin:
        yield "risky", "{groups} would depend on a member that predicts its own failure"
    elif _is_pool(group):
        yield "risky", "{groups} would start a disk pool's rebuild, and its room for that is not known"
    else:
        yield "safe", f"{{groups}} would be degraded, and could still lose {counted(margin, 'more member')}"


def _is_pool(group: Group) -> bool:
    return group.is_pool or (group.level or "").lower() == _POOL_LEVEL


def _parity(group: Group) -> int | None:
    """A pool's stripes may lie on any of its disks, so it survives no more than its weakest volume's stripe does."""
    levels = [volume.level for volume in group.volumes] if _is_pool(group) else [group.level]
    known = [PARITY[level.lower()] for level in levels if level and level.lower() in PARITY]
    return min(known) if known and len(known) == len(levels) else None
