"""Faults that can be injected. They are kept in a file, which is also their ground truth."""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from spiderops.simulator._layout import Layout


@dataclass(frozen=True)
class FaultKind:
    subject: str
    effect: str


FAULT_KINDS = {
    "server-down": FaultKind("server", "it stops answering; its partner takes over its targets"),
    "target-read-only": FaultKind("ost", "its storage paths fail, and its server reports NOT HEALTHY"),
    "disk-failed": FaultKind("serial", "the disk fails, and its RAID group is degraded"),
    "link-errors": FaultKind("server", "its InfiniBand port counts symbol errors"),
    "lctl-hang": FaultKind("server", "reading Lustre's parameters hangs in the kernel"),
}


@dataclass
class Fault:
    kind: str
    subject: str
    start: float
    end: float | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class FaultBook:
    def __init__(self, folder: Path, layout: Layout) -> None:
        self._file = folder / "faults.json"
        self._subjects = {
            "server": layout.servers,
            "ost": layout.targets[: layout.ost_count],
            "serial": layout.serials,
        }

    def all(self) -> list[Fault]:
        return [Fault(**fields) for fields in json.loads(self._file.read_text())] if self._file.exists() else []

    def active(self) -> list[Fault]:
        return [fault for fault in self.all() if fault.end is None]

    def inject(self, kind: str | None, subject: str | None = None) -> Fault:
        if kind not in FAULT_KINDS:
            raise ValueError(f"expected a kind of fault: {', '.join(FAULT_KINDS)}")
        subjects = self._subjects[FAULT_KINDS[kind].subject]
        fault = Fault(kind, subject or subjects[2], time.time())
        if fault.subject not in subjects:
            raise ValueError(f"{kind} needs a subject such as {subjects[2]}, not {subject!r}")
        with self._changing() as faults:
            if str(fault) in map(str, self.active()):
                raise ValueError(f"{fault} is already active")
            faults.append(fault)
        return fault

    def clear(self, kind: str | None = None, subject: str | None = None) -> list[Fault]:
        with self._changing() as faults:
            cleared = [f for f in faults if f.end is None and kind in (None, f.kind) and subject in (None, f.subject)]
            for fault in cleared:
                fault.end = time.time()
        return cleared

    @contextmanager
    def _changing(self) -> Iterator[list[Fault]]:
        with self._file.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            faults = self.all()
            yield faults
            self._file.with_suffix(".new").write_text(json.dumps([asdict(fault) for fault in faults], indent=1))
            self._file.with_suffix(".new").replace(self._file)
