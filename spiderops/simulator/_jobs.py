"""The simulated jobs: who runs what, and each one's part of a target's work.

The large ones are the workload's. The small ones share its steady load, and run one after another in lanes.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spiderops.simulator._layout import FILESYSTEMS, Layout
from spiderops.simulator._workload import Workload, is_repeated_run

_USUALLY_LARGE = 16
_LANE_WIDTH = 4
#: These lanes of each file system are outside the scheduler.
_PROCESSES = ("rsync.1007", "kworker/86:1.0")
_APPLICATIONS = ("vasp", "lammps", "namd", "gromacs", "wrf", "cesm", "s3d", "chroma", "flash", "train.py", "nwchem")
USERS = range(1001, 1025)
_CLEANUP_SECONDS = 600


class Job(NamedTuple):
    id: str
    name: str
    uid: int
    start: float
    end: float
    filesystem: str
    #: It runs on this many clients, from this one on.
    first_client: int
    client_count: int


class Jobs:
    def __init__(self, layout: Layout, workload: Workload) -> None:
        self._layout, self._workload = layout, workload
        self._each = each = (layout.job_count - _USUALLY_LARGE) // len(FILESYSTEMS)
        random, lanes = np.random.default_rng(3), each * len(FILESYSTEMS)
        self._lengths = random.uniform(1, 8, lanes) * 3600
        self._phases = random.random(lanes) * self._lengths
        weights = random.lognormal(0, 1.2, (lanes, 3))
        osts = layout.ost_count // len(FILESYSTEMS)
        lanes_on = defaultdict(list)
        for lane in range(lanes):
            filesystem, place = divmod(lane, each)
            lanes_on[layout.ost_count + filesystem].append(lane)
            for stripe in range(_LANE_WIDTH):
                lanes_on[filesystem * osts + (place * osts // each + stripe) % osts].append(lane)
        #: For each target, each lane with its share of the steady reads, writes and metadata.
        self._shares = {
            target: list(zip(its, (weights[its] / weights[its].sum(axis=0)).tolist(), strict=True))
            for target, its in lanes_on.items()
        }
        self._summed = np.zeros((lanes, 3))
        for target, shares in self._shares.items():
            for lane, share in shares:
                self._summed[lane] += np.multiply(share, (1, 1, 0) if target < layout.ost_count else (0, 0, 1))

    def scheduled(self, start: float, end: float) -> list[Job]:
        """Those that the scheduler ran at some time in the span."""
        clients, lanes, found = self._layout.client_count, len(self._lengths), []
        small = clients // 2 // lanes
        for lane in (lane for lane in range(lanes) if lane % self._each >= len(_PROCESSES)):
            length, filesystem = self._lengths[lane], FILESYSTEMS[lane // self._each]
            for turn in range(self._turn(lane, start), self._turn(lane, end) + 1):
                began = float(turn * length - self._phases[lane])
                name, uid = _APPLICATIONS[lane % len(_APPLICATIONS)], USERS[lane % len(USERS)]
                found.append(
                    Job(self._id(lane, turn), name, uid, began, began + length, filesystem, lane * small, small)
                )
        large = clients // 2 // 50
        for job in self._workload.bursts(start, end)[0]:
            number, began, ended = int(job["id"]), float(job["start"]), float(job["start"] + job["length"])
            if began <= end and ended >= start:
                name, uid = _APPLICATIONS[number % len(_APPLICATIONS)], USERS[number % len(USERS)]
                name, uid = ("xgc", USERS[2]) if is_repeated_run(number) else (name, uid)
                first = clients // 2 + number % 50 * large
                found.append(Job(str(number), name, uid, began, ended, FILESYSTEMS[job["filesystem"]], first, large))
        return found

    def demand(self, targets: list[int], start: float, end: float) -> list[dict[str, tuple[float, float, float]]]:
        """For each target, the bytes that each job would read and write there, and its metadata operations."""
        jobs, bursting = self._workload.bursts(start, end)
        jobs, bursting = jobs[bursting > 0], bursting[bursting > 0]
        amounts = zip(*((jobs[name] * bursting).tolist() for name in ("read", "write", "metadata")), strict=True)
        active = list(zip(jobs[["id", "first", "width", "filesystem"]].tolist(), amounts, strict=True))
        read, write, metadata = map(float, self._workload.steady(start, end))
        found = []
        for target in targets:
            mdt = target - self._layout.ost_count
            its = {
                self._id(lane, self._turn(lane, end)): (read * shares[0], write * shares[1], metadata * shares[2])
                for lane, shares in self._shares[target]
            }
            for (number, first, width, filesystem), wanted in active:
                if filesystem == mdt or (mdt < 0 and first <= target < first + width):
                    its[str(number)] = wanted
            found.append(its)
        return found

    def demand_on_filesystems(self, start: float, end: float) -> list[dict[str, tuple[float, float, float]]]:
        """The same, summed over each file system's targets."""
        found: list[dict[str, tuple[float, float, float]]] = [{} for _ in FILESYSTEMS]
        for lane, (read, write, metadata) in enumerate((self._summed * self._workload.steady(start, end)).tolist()):
            found[lane // self._each][self._id(lane, self._turn(lane, end))] = (read, write, metadata)
        for job, seconds in zip(*self._workload.bursts(start, end), strict=True):
            if seconds > 0:
                read, write = (float(job[way] * job["width"] * seconds) for way in ("read", "write"))
                found[job["filesystem"]][str(job["id"])] = (read, write, float(job["metadata"] * seconds))
        return found

    def _turn(self, lane: int, time: float) -> int:
        return int((time + self._phases[lane]) // self._lengths[lane])

    def _id(self, lane: int, turn: int) -> str:
        if lane % self._each < len(_PROCESSES):
            return _PROCESSES[lane % self._each]
        return str(4_000_000 + turn % 3000 * len(self._lengths) + lane)


def parts(
    amounts: Mapping[str, float], demand: Mapping[str, tuple[float, float, float]], *, on_mdt: bool
) -> dict[str, dict[str, float]]:
    """A target's counters, divided among its jobs as their demand is."""
    wholes = [sum(each) or 1 for each in zip(*demand.values(), strict=True)]
    places = {name: 2 if on_mdt else 0 if name.startswith("read") else 1 for name in amounts}
    return {
        job: {name: amount * its[places[name]] / wholes[places[name]] for name, amount in amounts.items()}
        for job, its in demand.items()
    }


@dataclass
class Ledger:
    """One mount's `job_stats`. It is brought up to date only when it is read."""

    settled_at: float
    #: The part of the target's counters that some job has been given.
    accounted: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counters: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(float)))
    active_at: dict[str, float] = field(default_factory=dict)

    def charge(self, job: str, amounts: Mapping[str, float], now: float) -> None:
        """Give a job work that the target's counters have, or are about to get."""
        for name, amount in amounts.items():
            self.counters[job][name] += amount
            self.accounted[name] += amount
        self.active_at[job] = now

    def settle(
        self, counters: Mapping[str, float], demand: Mapping[str, tuple[float, float, float]], now: float, on_mdt: bool
    ) -> None:
        unaccounted = {name: max(total - self.accounted[name], 0) for name, total in counters.items()}
        for job, amounts in parts(unaccounted, demand, on_mdt=on_mdt).items():
            self.charge(job, amounts, now)
        for job in [job for job, time in self.active_at.items() if now - time > _CLEANUP_SECONDS]:
            del self.counters[job], self.active_at[job]
        self.settled_at = now
