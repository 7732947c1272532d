"""Faults that can be injected. They are kept in a file, which is also their ground truth."""

import fcntl
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from spiderops.simulator._layout import Layout

_REBUILD_SECONDS = 180


@dataclass(frozen=True)
class FaultKind:
    subject: str
    effect: str


FAULT_KINDS = {
    "server-down": FaultKind("server", "it stops answering; its partner takes over its targets"),
    "target-read-only": FaultKind("ost", "its storage paths fail, and its server reports NOT HEALTHY"),
    "disk-failed": FaultKind("serial", "the disk fails, and its RAID group is degraded"),
    "disk-replaced": FaultKind("serial", "a new disk takes its slot for good, and its group rebuilds for 3 minutes"),
    "enclosure-path-lost": FaultKind("enclosure", "only one of its array's controllers can reach it"),
    "controller-failed": FaultKind("controller", "its partner takes over its volumes, with write caching off"),
    "link-errors": FaultKind("server", "its InfiniBand port counts symbol errors"),
    "lctl-hang": FaultKind("server", "reading Lustre's parameters hangs in the kernel"),
    "array-down": FaultKind("array", "both of its controllers die, and its targets lose their storage"),
    "battery-failed": FaultKind("controller", "its cache battery fails, and the array writes through"),
    "power-supply-failed": FaultKind("enclosure", "one of its power supplies fails"),
    "fan-failed": FaultKind("enclosure", "one of its fans stops"),
    "overheating": FaultKind("enclosure", "it passes its temperature limit"),
    "no-spares": FaultKind("array", "it has no spare disk left"),
    "rebuild-stalled": FaultKind("group", "one member is being rebuilt, and makes no progress"),
    "mds-overloaded": FaultKind("mdt", "requests wait long in a deep queue"),
    "open-storm": FaultKind("mdt", "a job opens and closes one file over and over"),
    "create-storm": FaultKind("mdt", "a job creates a file for each process, again and again"),
    "stat-storm": FaultKind("mdt", "a job polls the attributes of many files"),
    "small-io": FaultKind("ost", "a job writes 4 KiB at a time to it and to its server's other OSTs"),
    "crowded-ost": FaultKind("ost", "all the processes of a job write to it"),
    "sync-storm": FaultKind("ost", "a job syncs each write to it and to its server's other OSTs"),
    "mount-hang": FaultKind("mdt", "the probing client hangs on it"),
    "changelog-backlog": FaultKind("mdt", "a changelog reader has stopped"),
    "recovery-stuck": FaultKind("ost", "it stays in recovery past its time"),
    "ost-full": FaultKind("ost", "it runs out of space"),
    "inodes-exhausted": FaultKind("mdt", "it runs out of inodes"),
    "router-down": FaultKind("router", "it stops answering and routing"),
    "link-degraded": FaultKind("server", "its InfiniBand link trains at 1X"),
    "path-lost": FaultKind("oss", "one of the two paths to each of its volumes fails"),
    "server-power-supply-failed": FaultKind("server", "IPMI reports one of its two supplies as failed"),
    "resource-failed": FaultKind("oss", "Pacemaker counts a failure of one of its resources"),
    "drift": FaultKind("oss", "its `sync_journal` differs from its peers'"),
    "management-network-down": FaultKind("site", "no server or array can be reached, while Lustre runs on"),
}


@dataclass
class Fault:
    kind: str
    subject: str
    start: float
    end: float | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


@dataclass(frozen=True)
class NewDisk:
    serial: str
    wwn: str
    rebuilt_at: float


def new_disks(layout: Layout, faults: Iterable[Fault]) -> dict[int, NewDisk]:
    """What sits in the place of each original disk that was replaced. Cleared faults count too."""
    fitted: dict[int, NewDisk] = {}
    places: dict[str, int] = {}
    for number, fault in enumerate((each for each in faults if each.kind == "disk-replaced"), 1):
        disk = places[fault.subject] if fault.subject in places else layout.serials.index(fault.subject)
        rebuilt_at = fault.start + (_REBUILD_SECONDS if fault.end is None else 0)
        fitted[disk] = NewDisk(f"ZNEW{number:07}", f"5000C500B{number:07X}", rebuilt_at)
        places[fitted[disk].serial] = disk
    return fitted


def present_serials(layout: Layout, fitted: Mapping[int, NewDisk]) -> list[str]:
    return [fitted[disk].serial if disk in fitted else serial for disk, serial in enumerate(layout.serials)]


class FaultBook:
    def __init__(self, folder: Path, layout: Layout) -> None:
        self._file = folder / "faults.json"
        self._layout = layout

    def all(self) -> list[Fault]:
        return [Fault(**fields) for fields in json.loads(self._file.read_text())] if self._file.exists() else []

    def active(self) -> list[Fault]:
        return [fault for fault in self.all() if fault.end is None]

    def inject(self, kind: str | None, subject: str | None = None) -> Fault:
        if kind not in FAULT_KINDS:
            raise ValueError(f"expected a kind of fault: {', '.join(FAULT_KINDS)}")
        with self._changing() as faults:
            subjects = self._subjects(faults)[FAULT_KINDS[kind].subject]
            example = subjects[2 % len(subjects)]
            fault = Fault(kind, subject or example, time.time())
            if fault.subject not in subjects:
                raise ValueError(f"{kind} needs a subject such as {example}, not {subject!r}")
            if str(fault) in map(str, self.active()):
                raise ValueError(f"{fault} is already active")
            if kind == "disk-replaced":
                # A failure leaves with its disk.
                for earlier in faults:
                    if earlier.subject == fault.subject and earlier.end is None:
                        earlier.end = fault.start
            faults.append(fault)
        return fault

    def clear(self, kind: str | None = None, subject: str | None = None) -> list[Fault]:
        with self._changing() as faults:
            cleared = [f for f in faults if f.end is None and kind in (None, f.kind) and subject in (None, f.subject)]
            for fault in cleared:
                fault.end = time.time()
        return cleared

    def _subjects(self, faults: list[Fault]) -> dict[str, list[str]]:
        layout = self._layout
        return {
            "server": layout.servers,
            "site": [layout.name],
            "array": layout.arrays,
            "oss": layout.oss,
            "router": layout.routers,
            "mdt": layout.targets[layout.ost_count :],
            # A RAID group goes by the name of its OST.
            "group": layout.targets[: layout.ost_count],
            "ost": layout.targets[: layout.ost_count],
            "serial": present_serials(layout, new_disks(layout, faults)),
            "enclosure": layout.enclosures,
            "controller": layout.controllers,
        }

    @contextmanager
    def _changing(self) -> Iterator[list[Fault]]:
        with self._file.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            faults = self.all()
            yield faults
            self._file.with_suffix(".new").write_text(json.dumps([asdict(fault) for fault in faults], indent=1))
            self._file.with_suffix(".new").replace(self._file)
