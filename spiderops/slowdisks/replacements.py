"""Following each bad disk from its flag to the proof that its successor is sound."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from spiderops.inventory.identity import IN_SLOT
from spiderops.inventory.models import Component, Reading
from spiderops.inventory.raid_groups import GroupState, group_states
from spiderops.inventory.topology import current_links
from spiderops.inventory.whereabouts import Whereabouts, locate_disks
from spiderops.site import Site
from spiderops.slowdisks._batches import Candidate, plan_batches
from spiderops.slowdisks.models import Replacement, Verdict
from spiderops.sql import lock
from spiderops.times import iso

_SYSTEM = "SpiderOps"
# A disk that was dismissed as slow is flagged again once it is this many times as slow as it was then.
_WORSENING = 2


@dataclass(frozen=True)
class Step:
    """A pending replacement, and its place in the queue."""

    replacement: Replacement
    place: Whereabouts
    #: 0 for failed and failing disks, 1 for the slow disks to pull now, and so on. None if it is held back.
    batch: int | None
    #: What it waits for. Empty if it may be pulled now.
    waits_for: str


def queue(site: Site, now: datetime) -> list[Step]:
    """The pending replacements as things stand at `now`, in the order to do them."""
    pending = list(Replacement.objects.filter(status__in=Replacement.PENDING).select_related("disk"))
    pending.sort(
        key=lambda each: (Replacement.REASONS.index(each.reason), not each.released, -(each.before or 0), each.id)
    )
    places = locate_disks([each.disk_id for each in pending])
    arrays = {each.disk.attributes["array"] for each in pending}
    groups = Component.objects.filter(kind="raid_group", retired_at=None, attributes__array__in=sorted(arrays))
    array_of = dict(groups.values_list("id", "attributes__array"))
    states = group_states(array_of, now)
    present = _in_sight([each.disk_id for each in pending], now)
    candidates = []
    for each in pending:
        group = places[each.disk_id].raid_group_id
        hazard = _hazard(states.get(group)) if group else ""
        candidates.append(Candidate(each.id, each.reason, each.disk.attributes["array"], group, hazard, each.released))
    rebuilds = Counter(array_of[group] for group, state in states.items() if state.rebuilding)
    turns = plan_batches(candidates, rebuilds, site.slow_disks.rebuilds_per_array)
    # Not even a failed disk is pulled on old news: its slot may hold a good one by now.
    steps = [
        Step(each, places[each.disk_id], turns[each.id].batch, turns[each.id].waits_for)
        if each.disk_id in present
        else Step(each, places[each.disk_id], None, "its array to report it again")
        for each in pending
    ]
    return sorted(steps, key=lambda step: (step.replacement.reason == "slow", step.batch is None, step.batch or 0))


def _hazard(state: GroupState | None) -> str:
    if not state or state.status is None:
        return "fresh news of its RAID group"
    if state.rebuilding:
        return "its RAID group's rebuild to finish"
    return "" if state.is_whole else "its RAID group to be whole again"


def _in_sight(disks: list[int], now: datetime) -> set[int]:
    readings = Reading.objects.filter(component_id__in=disks, aspect__endswith="inventory", missing_since=None)
    return {each.component_id for each in readings.select_related("source") if not each.is_stale(now)}


def order(replacement_id: int, user: str, note: str, now: datetime) -> Replacement:
    """Raises ValueError unless it is flagged."""
    return _act(replacement_id, ("flagged",), "ordered", user, note, now)


def dismiss(replacement_id: int, user: str, reason: str, now: datetime) -> Replacement:
    """Raises ValueError without a reason, or if the disk is no longer waiting to be replaced."""
    if not reason.strip():
        raise ValueError("dismissing a disk needs a reason")
    return _act(replacement_id, Replacement.PENDING, "dismissed", user, reason, now)


@transaction.atomic
def _act(number: int, allowed: tuple[str, ...], status: str, user: str, note: str, now: datetime) -> Replacement:
    lock("replacements")
    replacement = Replacement.objects.select_related("disk").get(id=number)
    if replacement.status not in allowed:
        raise ValueError(f"{replacement.disk} is {replacement.status}, so it cannot be {status}")
    _move(replacement, status, now, user, note.replace("\0", "").strip()[:500])
    return replacement


def _move(replacement: Replacement, status: str, now: datetime, user: str = _SYSTEM, note: str = "") -> None:
    replacement.status, replacement.changed_at = status, now
    replacement.history.append({"time": iso(now), "status": status, "by": user, "note": note})
    replacement.save()


@transaction.atomic
def track(site: Site, now: datetime) -> None:
    """Bring the replacements up to date with the inventory and the verdicts."""
    lock("replacements")
    bad = _bad_disks()
    for replacement in Replacement.objects.filter(status__in=(*Replacement.PENDING, "replaced")).select_related("disk"):
        if replacement.status == "replaced":
            _verify(replacement, now)
        else:
            _follow(replacement, bad.pop(replacement.disk_id, None), now)
    for disk, reason in bad.items():
        _flag(disk, reason, now)
    steps = queue(site, now)
    Replacement.objects.filter(id__in=[step.replacement.id for step in steps if step.batch == 1]).update(released=True)


def _bad_disks() -> dict[int, str]:
    readings = Reading.objects.filter(component__kind="disk", component__retired_at=None, missing_since=None)
    # A disk that only SMART tells of has no slot or group to plan by. Its server's alert names it.
    readings = readings.filter(component__attributes__has_key="array")
    flagged = readings.filter(Q(values__status="failed") | Q(values__failure_predicted=True))
    slow = Verdict.objects.filter(component__kind="disk", component__retired_at=None, bin="slow")
    return dict.fromkeys(slow.values_list("component_id", flat=True), "slow") | {
        disk: "failed" if status == "failed" else "predicted"
        for disk, status in flagged.values_list("component_id", "values__status")
    }


def _flag(disk: int, reason: str, now: datetime) -> None:
    slower_by = Verdict.objects.filter(component_id=disk).values_list("slower_by", flat=True).first()
    for dismissed in Replacement.objects.filter(disk_id=disk, status="dismissed", reason=reason):
        if reason != "slow" or (slower_by or 0) < _WORSENING * (dismissed.before or 0):
            return
    slot = current_links(IN_SLOT).filter(child_id=disk).values_list("parent_id", flat=True).first()
    _move(Replacement(disk_id=disk, slot_id=slot, reason=reason, before=slower_by), "flagged", now, note=reason)


def _follow(replacement: Replacement, reason: str | None, now: datetime) -> None:
    slots = current_links(IN_SLOT)
    if own := slots.filter(child_id=replacement.disk_id).first():
        # A disk that was moved takes its flag with it.
        replacement.slot_id = own.parent_id
    elif successor := slots.filter(parent_id=replacement.slot_id or 0).select_related("child").first():
        replacement.new_disk = successor.child
        _move(replacement, "replaced", now, note=f"its slot now holds {successor.child}")
        return
    verdict = Verdict.objects.filter(component_id=replacement.disk_id).first()
    if verdict and verdict.bin == "slow":
        replacement.before = verdict.slower_by
    if replacement.disk.retired_at:
        _move(replacement, "dismissed", now, note=f"retired: {replacement.disk.retired_reason}")
    elif reason and reason != replacement.reason:
        replacement.reason = reason
        _move(replacement, replacement.status, now, note=reason)
    elif (
        not reason
        and replacement.status == "flagged"
        and verdict
        and verdict.bin == "ok"
        and _in_sight([replacement.disk_id], now)
    ):
        _move(replacement, "cleared", now, note="it keeps up with its peers again")
    else:
        if not reason and replacement.reason == "failed" and _in_sight([replacement.disk_id], now):
            # A revived disk holds data again, so it may only be pulled with the care that a working one needs.
            replacement.reason = "predicted"
        replacement.save()


def _verify(replacement: Replacement, now: datetime) -> None:
    verdict = Verdict.objects.filter(component_id=replacement.new_disk_id or 0, bin__in=("ok", "slow")).first()
    if verdict:
        replacement.after = verdict.slower_by
        note = "" if verdict.bin == "ok" else "the new disk is slow too, so suspect the slot"
        _move(replacement, "verified" if verdict.bin == "ok" else "unimproved", now, note=note)
