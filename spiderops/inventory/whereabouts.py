"""Where a disk is, and what depends on it, in the words of someone walking to the rack."""

from collections.abc import Collection
from dataclasses import dataclass

from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, PART_OF, STORED_ON
from spiderops.inventory.topology import current_links


@dataclass(frozen=True)
class Whereabouts:
    slot: str | None
    raid_group: str | None
    targets: tuple[str, ...]
    raid_group_id: int | None

    def __str__(self) -> str:
        served = ", ".join(self.targets[:3]) or self.raid_group
        return f"in {self.slot or 'an unknown slot'}" + (f" ({served})" if served else "")


def locate_disks(ids: Collection[int]) -> dict[int, Whereabouts]:
    if not ids:
        return {}
    slots = dict(current_links(IN_SLOT).filter(child_id__in=ids).values_list("child_id", "parent__name"))
    memberships = current_links(MEMBER_OF).filter(child_id__in=ids).select_related("parent")
    groups = {link.child_id: link.parent for link in memberships}
    targets = targets_of_groups([group.id for group in groups.values()])
    places = {}
    for disk in ids:
        group = groups.get(disk)
        served = targets.get(group.id, ()) if group else ()
        places[disk] = Whereabouts(slots.get(disk), group.name if group else None, served, group.id if group else None)
    return places


def targets_of_groups(ids: Collection[int]) -> dict[int, tuple[str, ...]]:
    """The names of the targets that are stored on each RAID group."""
    volumes = current_links(PART_OF).filter(parent_id__in=ids, child__kind="volume")
    groups = dict(volumes.values_list("child_id", "parent_id"))
    targets: dict[int, tuple[str, ...]] = {}
    stored = current_links(STORED_ON).filter(parent_id__in=list(groups)).order_by("child__name")
    for volume, name in stored.values_list("parent_id", "child__name"):
        targets[groups[volume]] = (*targets.get(groups[volume], ()), name)
    return targets
