"""What the faults have done to one array, whichever make it is."""

from spiderops.simulator._faults import _REBUILD_SECONDS
from spiderops.simulator._layout import DISKS_PER_GROUP, ENCLOSURES
from spiderops.simulator._world import World

_MEMBERS_PER_ENCLOSURE = DISKS_PER_GROUP // ENCLOSURES
_STALLED_AT_PERCENT = 37


class ArrayState:
    def __init__(self, world: World, number: int) -> None:
        self.world, self.layout, self.number = world, world.layout, number
        self.name, size = self.layout.arrays[number], self.layout.groups_per_array
        self.groups = range(number * size, (number + 1) * size)
        self.disks = range(self.groups.start * DISKS_PER_GROUP, self.groups.stop * DISKS_PER_GROUP)
        self.working_sides = [side for side in (0, 1) if number * 2 + side not in world.failed_controllers()]
        self.failed = {disk for disk in world.failed_disks() if disk in self.disks}
        self.stalled = {self.layout.targets.index(name) for name in world.subjects("rebuild-stalled")}
        progress = {
            disk: int(100 - 100 * (new.rebuilt_at - world.now) / _REBUILD_SECONDS)
            for disk, new in world.new_disks.items()
            if world.now < new.rebuilt_at
        }
        progress |= {group * DISKS_PER_GROUP: _STALLED_AT_PERCENT for group in self.stalled}
        #: How many percent of each disk that is being rebuilt are done.
        self.rebuilding = {
            disk: max(done, 0) for disk, done in progress.items() if disk in self.disks and disk not in self.failed
        }
        self.has_spares = self.name not in world.subjects("no-spares")
        self.dead_batteries = [
            self.layout.controllers[number * 2 + side] in world.subjects("battery-failed") for side in (0, 1)
        ]
        # A controller on its own has nowhere to mirror its cache, and one without a battery cannot save it.
        self.writes_through = len(self.working_sides) < 2 or any(self.dead_batteries)
        faults_of_trays = ("enclosure-path-lost", "power-supply-failed", "fan-failed", "overheating")
        has_bad_tray = any(self.suffers(tray, kind) for tray in range(ENCLOSURES) for kind in faults_of_trays)
        self.is_troubled = bool(self.failed or self.rebuilding or self.writes_through or has_bad_tray)

    def suffers(self, tray: int, kind: str) -> bool:
        return self.layout.enclosures[self.number * ENCLOSURES + tray] in self.world.subjects(kind)

    def place(self, disk: int) -> tuple[int, int]:
        """Its tray from 0, and its slot from 1."""
        group, member = divmod(disk - self.disks.start, DISKS_PER_GROUP)
        tray, position = divmod(member, _MEMBERS_PER_ENCLOSURE)
        return tray, group * _MEMBERS_PER_ENCLOSURE + position + 1

    def lost_members(self, group: int) -> int:
        return sum(disk // DISKS_PER_GROUP == group for disk in (*self.failed, *self.rebuilding))

    def progress(self, group: int) -> int | None:
        """None unless it rebuilds, which a group that has failed cannot."""
        done = [percent for disk, percent in self.rebuilding.items() if disk // DISKS_PER_GROUP == group]
        return min(done) if done and self.lost_members(group) <= 2 else None

    def owner(self, group: int) -> int:
        return group % 2 if len(self.working_sides) == 2 else self.working_sides[0]

    def group_name(self, group: int) -> str:
        return f"group{group - self.groups.start + 1:02}"
