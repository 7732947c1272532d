"""From the database to the plain facts about an array."""

from collections import defaultdict
from datetime import datetime, timedelta

from collectors.raid.model import REBUILD_ACTIONS, SOFTWARE_SOURCES
from spiderops.inventory import topology
from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, OWNED_BY, PART_OF, STORED_ON
from spiderops.inventory.models import Component, Link, Reading
from spiderops.safety._facts import Array, Controller, Disk, Enclosure, Group, Target, Volume
from spiderops.safety._latest import Latest, state, value
from spiderops.safety._partners import target_facts

_KINDS = ("array", "controller", "enclosure", "slot", "disk", "raid_group", "volume")
# Longer than any rebuild should take.
_NEW_FOR = timedelta(days=7)


def gather_array(name: str, latest: Latest) -> Array:
    return _Inventory(name, latest).array()


class _Inventory:
    def __init__(self, name: str, latest: Latest) -> None:
        self._name, self._latest = name, latest
        parts = Component.objects.filter(kind__in=_KINDS, attributes__array=name, retired_at=None).order_by("name")
        self._parts = {part.id: part for part in parts}
        self._readings = latest.of(self._parts, "inventory")
        for number, reading in list(self._readings.items()):
            # A device that software RAID no longer lists was renamed. If it is lost, its group says so.
            if reading.aspect in SOFTWARE_SOURCES and reading.missing_since and self._parts[number].kind != "array":
                del self._parts[number], self._readings[number]
        links = topology.current_links().filter(child_id__in=list(self._parts))
        self._links = {(link.child_id, link.relation): link for link in links}
        self._children: dict[int | None, list[Component]] = defaultdict(list)
        for kind, relation in (("disk", MEMBER_OF), ("volume", PART_OF)):
            for part in self._of_kind(kind):
                group = self._parent(part, relation)
                self._children[group.id if group and group.kind == "raid_group" else None].append(part)
        self._joinings: dict[int, list[datetime]] = defaultdict(list)
        memberships = Link.objects.filter(relation=MEMBER_OF, parent_id__in=list(self._parts))
        for number, since in memberships.values_list("parent_id", "since"):
            self._joinings[number].append(since)
        stored = topology.current_links(STORED_ON).filter(parent_id__in=list(self._parts), child__retired_at=None)
        volumes = dict(stored.values_list("child_id", "parent_id"))
        self._targets: dict[int, list[Target]] = defaultdict(list)
        for number, target in target_facts(volumes, latest).items():
            self._targets[volumes[number]].append(target)

    def array(self) -> Array:
        doubts = [self._latest.doubt(each) for each in self._readings.values()] or [self._latest.doubt(None)]
        strays = self._children[None]
        # A ZFS pool's datasets lie on all of its groups.
        if any(part.kind == "volume" and not self._is_gone(part) and "pool" not in part.attributes for part in strays):
            doubts.append("it has not said which RAID group each volume is on")
        return Array(
            next((part.name for part in self._of_kind("array")), self._name),
            tuple(map(self._controller, self._of_kind("controller"))),
            tuple(map(self._enclosure, self._of_kind("enclosure"))),
            tuple(self._group(part) for part in self._of_kind("raid_group")),
            tuple(self._disk(part) for part in strays if part.kind == "disk"),
            next(filter(None, doubts), ""),
        )

    def _of_kind(self, kind: str) -> list[Component]:
        return [part for part in self._parts.values() if part.kind == kind]

    def _reading(self, part: Component) -> Reading | None:
        return self._readings.get(part.id)

    def _is_gone(self, part: Component) -> bool:
        return state(self._reading(part)) == "missing"

    def _parent(self, part: Component | None, relation: str) -> Component | None:
        link = self._links.get((part.id, relation)) if part else None
        return self._parts.get(link.parent_id) if link else None

    def _controller(self, part: Component) -> Controller:
        reading = self._reading(part)
        is_idle = state(reading) == "optimal" and value(reading, "active") is False
        return Controller(part.name, "inactive" if is_idle else state(reading))

    def _enclosure(self, part: Component) -> Enclosure:
        reading = self._reading(part)
        slots = value(reading, "controller_slots")
        if "host" in part.attributes:
            # The card is in the server, and has no partner with a second path.
            return Enclosure(part.name, path_lost=False, holds_controllers=False)
        return Enclosure(part.name, value(reading, "path_lost"), None if slots is None else slots > 0)

    def _group(self, part: Component) -> Group:
        disks = [each for each in self._children[part.id] if each.kind == "disk"]
        volumes = [each for each in self._children[part.id] if each.kind == "volume" and not self._is_gone(each)]
        joined = {disk.id: self._links[disk.id, MEMBER_OF].since for disk in disks}
        first_seen = min(self._joinings[part.id], default=self._latest.now)
        new_after = max(first_seen, self._latest.now - _NEW_FOR)
        return Group(
            part.name,
            part.attributes.get("raid_level"),
            tuple(self._disk(disk, is_new=joined[disk.id] > new_after) for disk in disks),
            tuple(map(self._volume, volumes or self._datasets())),
            state(self._reading(part)),
            rebuilding=any(value(self._reading(each), "action") in REBUILD_ACTIONS for each in (part, *volumes)),
            is_pool=any(value(self._reading(each), "in_disk_pool") for each in volumes),
            width=self._joinings[part.id].count(first_seen),
            redundancy=value(self._reading(part), "redundancy"),
            places=value(self._reading(part), "members"),
        )

    def _datasets(self) -> list[Component]:
        return [part for part in self._of_kind("volume") if "pool" in part.attributes]

    def _disk(self, part: Component, *, is_new: bool = False) -> Disk:
        reading, enclosure = self._reading(part), self._parent(self._parent(part, IN_SLOT), PART_OF)
        return Disk(
            part.id,
            part.name,
            enclosure.name if enclosure else None,
            state(reading),
            path_lost=value(reading, "path_lost"),
            failure_predicted=bool(value(reading, "failure_predicted")),
            spare=bool(value(reading, "spare")),
            is_new=is_new,
        )

    def _volume(self, part: Component) -> Volume:
        reading, owner = self._reading(part), self._parent(part, OWNED_BY)
        return Volume(
            part.name,
            part.attributes.get("raid_level"),
            owner.name if owner else None,
            action=value(reading, "action"),
            write_cache=value(reading, "write_cache_active"),
            cache_mirrored=value(reading, "cache_mirrored"),
            targets=tuple(self._targets[part.id]),
        )
