from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spiderops.times import from_epoch, iso

#: A row for each member and a column for each step. NaN is unknown.
Grid = NDArray[np.float32]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Limits:
    acceptance: float = 0.05
    production: float = 0.075


@dataclass(frozen=True, slots=True)
class Member:
    """A disk, or an OST. Its group, controller and enclosure are named within its SSU. Empty is unknown."""

    name: str
    group: str
    ssu: str = ""
    controller: str = ""
    enclosure: str = ""
    model: str = ""
    firmware: str = ""
    media: str = ""


@dataclass(kw_only=True)
class Trace:
    members: list[Member]
    #: Epoch seconds.
    start: float
    step_seconds: float
    #: Mean seconds per operation.
    latency: Grid
    rebuilding: NDArray[np.bool_]
    operations_per_second: Grid | None = None
    bytes_per_second: Grid | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    member: Member
    #: `ok`, `watch`, `slow` or `undecided`.
    bin: str
    #: 0.1 means that it takes 10% longer than its peers, from `since` on.
    slower_by: float | None = None
    #: How much slower it had to be to count as slow, given the evidence and the spread of its peers.
    margin: float | None = None
    since: float | None = None
    #: `steady`, `recent` or `intermittent`, for a member that is not ok.
    pattern: str = ""
    hours: float = 0
    latency_seconds: float | None = None
    peer_latency_seconds: float | None = None
    #: Why it is undecided.
    reason: str = ""
    #: Its time over its peers' in equal parts of the trace, oldest first. Empty for a member that is ok.
    ratios: list[float | None] = field(default_factory=list)

    def evidence(self) -> dict[str, float | str | None]:
        return {
            "margin": self.margin,
            "since": None if self.since is None else iso(from_epoch(self.since)),
            "pattern": self.pattern,
            "latency_ms": self.latency_seconds and round(self.latency_seconds * 1000, 4),
            "peer_latency_ms": self.peer_latency_seconds and round(self.peer_latency_seconds * 1000, 4),
            "reason": self.reason,
        }


@dataclass(frozen=True, kw_only=True)
class SharedCause:
    #: `enclosure`, `controller` or `path`; or `model` or `firmware` for a class of disks.
    kind: str
    name: str
    ssu: str
    slower_by: float
    disks: int


@dataclass(frozen=True)
class Detection:
    #: One for each member, in the trace's order.
    findings: list[Finding]
    shared: list[SharedCause]
    classes: list[SharedCause]
