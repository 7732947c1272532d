"""The simulated site as it is now: its counters, its faults, and where its targets are mounted."""

import threading
from dataclasses import dataclass, field

import numpy as np

from spiderops.simulator._faults import Fault, NewDisk, new_disks, present_serials
from spiderops.simulator._jobs import Jobs, Ledger
from spiderops.simulator._model import Model
from spiderops.simulator._sfa_meters import SfaMeters

_FAILOVER_SECONDS = 20
RECOVERY_SECONDS = 20
_SYMBOL_ERRORS_PER_SECOND = 25


@dataclass
class Mount:
    #: None while no server has the target.
    host: int | None
    since: float
    recovers_until: float = 0
    #: The target's totals when it was mounted. Lustre's counters start from zero at each mount.
    offsets: dict[str, float] = field(default_factory=dict)
    ledger: Ledger = field(init=False)

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.since)


class World:
    """Hold `lock` while advancing it or reading from it."""

    def __init__(self, model: Model, now: float) -> None:
        self.model, self.layout = model, model.layout
        self.jobs = Jobs(self.layout, model.workload)
        self.lock = threading.Lock()
        self.started = self.now = now - 1
        #: Those that are active.
        self.faults: list[Fault] = []
        self.new_disks: dict[int, NewDisk] = {}
        self.serials = self.layout.serials
        #: The totals of each place when its new disk was fitted.
        self._disk_offsets: dict[int, dict[str, float]] = {}
        self.mounts = [Mount(home, self.started) for home in self.layout.homes]
        #: Ground truth: all that has happened since the start, whatever the site's own counters say.
        self.totals = model.growth(self.started, now)
        self.sfa_meters = SfaMeters(self.layout)
        self.sfa_meters.add(self.totals, set())
        self.capacity = model.capacity(now)
        self.now = now

    def subjects(self, kind: str) -> set[str]:
        return {fault.subject for fault in self.faults if fault.kind == kind}

    def is_down(self, host: int) -> bool:
        return self.layout.hosts[host] in self.subjects("server-down") | self.subjects("router-down")

    def is_cut_off(self) -> bool:
        return bool(self.subjects("management-network-down"))

    def is_array_down(self, array: int) -> bool:
        return (
            self.layout.arrays[array] in self.subjects("array-down")
            or {2 * array, 2 * array + 1} <= self.failed_controllers()
        )

    def is_recovering(self, target: int) -> bool:
        return self.now < self.mounts[target].recovers_until

    def targets_on(self, host: int) -> list[int]:
        return [target for target, mount in enumerate(self.mounts) if mount.host == host]

    def counters(self, family: str, member: int) -> dict[str, float]:
        return {name: float(values[member]) for name, values in self.totals[family].items()}

    def target_counters(self, target: int) -> dict[str, float]:
        offsets = self.mounts[target].offsets
        return {name: total - offsets.get(name, 0) for name, total in self._target_totals(target).items()}

    def job_counters(self, target: int) -> dict[str, dict[str, float]]:
        ledger = self.mounts[target].ledger
        if self.now > ledger.settled_at:
            (demand,) = self.jobs.demand([target], max(ledger.settled_at, self.now - 3600), self.now)
            ledger.settle(self.target_counters(target), demand, self.now, target >= self.layout.ost_count)
        return ledger.counters

    def disk_counters(self, disk: int) -> dict[str, float]:
        offsets = self._disk_offsets.get(disk, {})
        return {name: total - offsets.get(name, 0) for name, total in self.counters("disk", disk).items()}

    def failed_disks(self) -> set[int]:
        return {self.serials.index(serial) for serial in self.subjects("disk-failed")}

    def failed_controllers(self) -> set[int]:
        return {self.layout.controllers.index(name) for name in self.subjects("controller-failed")}

    def fit_disks(self, faults: list[Fault]) -> None:
        fitted = new_disks(self.layout, faults)
        if fitted == self.new_disks:
            return
        for disk, new in fitted.items():
            if new.serial != self.serials[disk]:
                self.model.replace_disk(disk)
                self.sfa_meters.fit_disk(disk)
                self._disk_offsets[disk] = self.counters("disk", disk)
        self.new_disks, self.serials = fitted, present_serials(self.layout, fitted)

    def advance(self, now: float, faults: list[Fault]) -> None:
        """`faults` includes the cleared ones, since a replaced disk outlasts its fault."""
        if now <= self.now:
            return
        self.faults = [fault for fault in faults if fault.end is None]
        self.fit_disks(faults)
        self._move_targets(now)
        layout, read_only = self.layout, self.subjects("target-read-only")
        owners = [
            home if mount.host is None else mount.host for home, mount in zip(layout.homes, self.mounts, strict=True)
        ]
        stalled = [
            target
            for target, mount in enumerate(self.mounts)
            if mount.host is None or now < mount.recovers_until or layout.targets[target] in read_only
        ]
        failed, size = self.failed_controllers(), layout.groups_per_array
        for array in filter(self.is_array_down, range(layout.array_count)):
            stalled += range(array * size, (array + 1) * size)
        # After a suspended laptop wakes, the site carries on without making up for the night.
        growth = self.model.growth(max(self.now, now - 3600), now, np.array(owners), stalled)
        for disk in self.failed_disks():
            for values in growth["disk"].values():
                values[disk] = 0
        for controller in failed:
            for values in growth["controller"].values():
                values[controller ^ 1] += values[controller]
                values[controller] = 0
        for host in self.subjects("link-errors"):
            growth["port"]["symbol_errors"][layout.hosts.index(host)] = _SYMBOL_ERRORS_PER_SECOND * (now - self.now)
        self.sfa_meters.add(growth, failed)
        # New arrays, because columns of the growth may share their memory.
        self.totals = {
            family: {name: total + growth[family][name] for name, total in columns.items()}
            for family, columns in self.totals.items()
        }
        self.capacity, self.now = self.model.capacity(now), now

    def _target_totals(self, target: int) -> dict[str, float]:
        osts = self.layout.ost_count
        return self.counters("ost", target) if target < osts else self.counters("mdt", target - osts)

    def _move_targets(self, now: float) -> None:
        down = {self.layout.hosts.index(each.subject): each.start for each in self.faults if each.kind == "server-down"}
        for target, home in enumerate(self.layout.homes):
            host: int | None = home
            if home in down:
                host = home ^ 1 if home ^ 1 not in down and now >= down[home] + _FAILOVER_SECONDS else None
            if host != self.mounts[target].host:
                self.mounts[target] = Mount(host, now, now + RECOVERY_SECONDS, self._target_totals(target))
