"""What correlation remembers between steps. It is stored as JSON: a field may be added, with a default, at the end."""

import json
import zlib
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

#: Topics of a complaint: about a server, about a client, and about a target's space.
SERVICE, CLIENT, SPACE = "service", "client", "space"
COMPLAINTS = (SERVICE, CLIENT, SPACE)
FLOOD = "flood"
#: Stands for the reporters past the limit of observations.
OTHERS = "(others)"


@dataclass(slots=True, eq=False)
class Observation:
    """All that one host has said of one thing."""

    reporter: str
    #: The NID, host or target that it speaks of. Empty if it speaks of itself.
    subject: str
    #: One of COMPLAINTS, FLOOD, or the name of a kind.
    topic: str
    device: str
    instance: str
    first: float
    #: When its latest burst of lines began.
    onset: float
    #: The time of its latest line of trouble.
    last: float
    count: int = 0
    bursts: int = 1
    #: Lines of trouble in the latest burst. Unlike `count` it leaves out skipped ones, which may be hours old.
    logged: int = 0
    #: How often the connection was lost and restored at once.
    flaps: int = 0
    cleared_at: float = 0
    #: For each kind: when it first came, and how many there were.
    kinds: dict[str, list[float]] = field(default_factory=dict)
    #: Whether each target is still in trouble. The empty name stands for lines that name none.
    targets: dict[str, bool] = field(default_factory=dict)
    #: Time, host, kind, text, file and line.
    lines: list[list[Any]] = field(default_factory=list)
    stack: list[list[Any]] = field(default_factory=list)
    job: str = ""
    #: Another NID at which one of its targets came back.
    partner: str = ""
    #: The key of its incident, and the family and name of what that incident blames.
    incident: str = ""
    blame: tuple[str, str] = ("", "")

    @property
    def key(self) -> tuple[str, ...]:
        if self.topic in COMPLAINTS:
            return self.reporter, self.subject, self.topic
        return self.reporter, self.subject, self.topic, self.device, self.instance

    @property
    def is_troubled(self) -> bool:
        return any(self.targets.values())

    def forget_before(self, time: float) -> None:
        """A stray burst from before the fault is no part of its story."""
        self.first, self.bursts = max(self.onset, time), 1
        self.lines = [line for line in self.lines if line[0] >= time]
        for tally in self.kinds.values():
            tally[0] = max(tally[0], self.first)


@dataclass(slots=True)
class Pin:
    """Where a target was when its trouble began. Later lines name the partner, which is not at fault."""

    server: str
    #: From a line that surely names the server that had the target.
    is_sure: bool
    taken_over: bool = False
    in_recovery: bool = False
    recovered_at: float = 0


@dataclass(slots=True)
class Record:
    """An incident that is open, or closed so lately that late lines may still belong to it."""

    start: float
    #: What it was last reported as, to tell whether it has changed.
    digest: str = ""
    #: The fields of the polled fact that it was joined with, and whether that still holds.
    fact: dict[str, Any] | None = None
    fact_holds: bool = False
    #: Once it is closed: its fields, and the names that its lines spoke of.
    closed: dict[str, Any] | None = None
    names: list[str] = field(default_factory=list)


@dataclass
class State:
    observations: dict[tuple[str, ...], Observation] = field(default_factory=dict)
    pins: dict[str, Pin] = field(default_factory=dict)
    records: dict[str, Record] = field(default_factory=dict)
    #: Learnt from the lines: the host of each NID, and of each target.
    hosts: dict[str, str] = field(default_factory=dict)
    servers: dict[str, str] = field(default_factory=dict)
    #: Targets whose host is known only from a takeover, which may not have lasted.
    moved: dict[str, bool] = field(default_factory=dict)
    booted: dict[str, float] = field(default_factory=dict)
    #: For each template: when it first came, and its events of the latest window.
    templates: dict[str, float] = field(default_factory=dict)
    unknown: dict[str, list[Any]] = field(default_factory=dict)
    watching_since: float = 0
    #: When the latest incident with complaints ended.
    last_outage: float = 0

    def to_bytes(self) -> bytes:
        stored = vars(self) | {
            "observations": _rows(Observation, self.observations.values()),
            "pins": dict(zip(self.pins, _rows(Pin, self.pins.values()), strict=True)),
            "records": dict(zip(self.records, _rows(Record, self.records.values()), strict=True)),
        }
        return zlib.compress(json.dumps(stored, separators=(",", ":")).encode(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "State":
        if not data:
            return cls()
        stored = json.loads(zlib.decompress(data))
        observations = [Observation(*row) for row in stored["observations"]]
        for observation in observations:
            observation.blame = (observation.blame[0], observation.blame[1])
        stored["observations"] = {each.key: each for each in observations}
        stored["pins"] = {target: Pin(*row) for target, row in stored["pins"].items()}
        stored["records"] = {key: Record(*row) for key, row in stored["records"].items()}
        return cls(**stored)


def _rows(kind: type[Any], items: Any) -> list[Any]:
    return list(map(attrgetter(*(each.name for each in fields(kind))), items))
