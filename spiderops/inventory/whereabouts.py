"""Where a disk is, and what depends on it, in the words of someone walking to the rack."""

from collections.abc import Collection
from dataclasses import dataclass

from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, STORED_ON
from spiderops.inventory.topology import ancestors_of_kind, current_links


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
    volumes = current_links().filter(parent__in=groups.values(), child__kind="volume").values("child_id")
    targets = dict(current_links(STORED_ON).filter(parent_id__in=volumes).values_list("child_id", "child__name"))
    group_of_target = ancestors_of_kind(targets, "raid_group")
    places = {}
    for disk in ids:
        group = groups.get(disk)
        served = sorted(name for target, name in targets.items() if group and group_of_target.get(target) == group.id)
        places[disk] = Whereabouts(
            slots.get(disk), group.name if group else None, tuple(served), group.id if group else None
        )
    return places
