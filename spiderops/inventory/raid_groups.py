"""The present state of RAID groups, as far as their arrays have told it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef

from collectors.raid.model import REBUILD_ACTIONS, SOFTWARE_SOURCES
from spiderops.inventory.identity import MEMBER_OF, PART_OF
from spiderops.inventory.models import Reading
from spiderops.inventory.topology import current_links


@dataclass(frozen=True)
class GroupState:
    #: The array's own word, such as `optimal` or `degraded`. None if it is unknown or stale.
    status: str | None
    rebuilding: bool
    #: The disks that are failed, missing, being rebuilt, or of unknown state.
    lost_members: frozenset[int]

    @property
    def is_whole(self) -> bool:
        return self.status == "optimal" and not self.rebuilding and not self.lost_members


def group_states(group_ids: Collection[int], now: datetime) -> dict[int, GroupState]:
    members: dict[int, list[int]] = defaultdict(list)
    volumes: dict[int, list[int]] = defaultdict(list)
    links = current_links(MEMBER_OF, PART_OF).filter(parent_id__in=group_ids)
    # A device that software RAID no longer lists was renamed, or has left the group.
    gone = Reading.objects.filter(
        aspect__in=SOFTWARE_SOURCES, missing_since__isnull=False, component_id=OuterRef("child_id")
    )
    links = links.exclude(Exists(gone))
    for child, relation, group in links.values_list("child_id", "relation", "parent_id"):
        (members if relation == MEMBER_OF else volumes)[group].append(child)
    readings = Reading.objects.filter(aspect__endswith="inventory", missing_since=None)
    rows = (readings.filter(component_id__in=group_ids), readings.filter(component_id__in=links.values("child_id")))
    fields = ("component_id", "seen_at", "source__stale_after_seconds", "values__status", "values__action")
    fresh = {
        component: (status, action)
        for some in rows
        for component, seen_at, stale_after, status, action in some.values_list(*fields)
        if (now - seen_at).total_seconds() <= stale_after
    }
    unknown = (None, None)
    return {
        group: GroupState(
            fresh.get(group, unknown)[0],
            any(fresh.get(volume, unknown)[1] in REBUILD_ACTIONS for volume in (group, *volumes[group])),
            frozenset(disk for disk in members[group] if fresh.get(disk, unknown)[0] != "optimal"),
        )
        for group in group_ids
    }
