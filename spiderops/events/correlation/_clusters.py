"""A cluster is the observations that one fault explains."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from collectors.logs import MessageKind
from spiderops.events.correlation._events import MGS_PREFIX
from spiderops.events.correlation._names import Names
from spiderops.events.correlation._sharing import Groups
from spiderops.events.correlation._state import CLIENT, Observation, State
from spiderops.events.correlation._types import Fact, Settings

SEVERITIES = {"info": 0, "warning": 1, "error": 2, "critical": 3}
#: Families of blame, besides those of groups: one node, a target's space, and a cause that nothing names.
NODE, TARGET, MANY = "node", "target", "many"
#: Clients can feel a fault this many windows before its cause is logged: paths take minutes to be given up.
LEAD_WINDOWS = 6


@dataclass(frozen=True)
class Scene:
    """What every stage of one round may look at."""

    state: State
    kinds: Mapping[str, MessageKind]
    names: Names
    groups: Groups
    settings: Settings


@dataclass(slots=True, eq=False)
class Complaint:
    """An observation of one node about another, with both by their proper names."""

    seen: Observation
    client: str
    server: str
    #: The worst of its symptoms, or -1 if it has none.
    severity: int

    @property
    def accused(self) -> str:
        return self.client if self.seen.topic == CLIENT else self.server

    @property
    def reporter(self) -> str:
        return self.server if self.seen.topic == CLIENT else self.client

    def is_takeover(self, scene: Scene) -> bool:
        """Its reporter is no client, but the server that recovers the target."""
        return any(name in scene.kinds and scene.kinds[name].about == "target" for name in self.seen.kinds)

    def other(self, node: str) -> str:
        return self.server if node == self.client else self.client


@dataclass(eq=False)
class Cluster:
    #: The family and the name of what is at fault.
    blame: tuple[str, str]
    #: What hosts say of themselves, each with that host. The most telling comes first.
    local: list[tuple[str, Observation]] = field(default_factory=list)
    complaints: list[Complaint] = field(default_factory=list)
    #: Floods, and what clients say of their own suffering. They are counted, and blame nobody.
    asides: list[Observation] = field(default_factory=list)
    #: The nodes whose complaints, made or received, it explains.
    members: set[str] = field(default_factory=set)
    fact: Fact | None = None
    start: float = float("inf")
    last: float = float("-inf")

    @property
    def observations(self) -> list[Observation]:
        return [*(seen for _, seen in self.local), *(each.seen for each in self.complaints), *self.asides]

    def add_local(self, host: str, seen: Observation) -> None:
        self.local.append((host, seen))
        self.start, self.last = min(self.start, seen.first), max(self.last, seen.last)

    def add_complaints(self, complaints: Iterable[Complaint]) -> None:
        for each in complaints:
            self.complaints.append(each)
            seen = each.seen
            # An earlier burst that was never part of an incident is not when this one began.
            began = seen.first if seen.incident or seen.bursts > 2 else seen.onset
            if began < self.start:
                self.start = began
            if seen.last > self.last:
                self.last = seen.last

    def absorb(self, other: "Cluster") -> None:
        self.local += other.local
        self.complaints += other.complaints
        self.asides += other.asides
        self.members |= other.members
        self.fact = self.fact or other.fact
        self.start, self.last = min(self.start, other.start), max(self.last, other.last)

    def reaches(self, first: float, last: float, before: float, after: float) -> bool:
        return first <= self.last + after and last >= self.start - before

    @property
    def end(self) -> float:
        """Its latest line of trouble or of recovery. A stray complaint that came and went since does not count."""
        return max(
            self.last, *(seen.cleared_at for seen in self.observations if seen.last <= self.last or not seen.logged)
        )

    def targets(self, names: Names) -> set[str]:
        named = {target for _, seen in self.local for target in seen.targets}
        # Where a client is accused, the targets are merely those of the servers that noticed.
        named.update(*(each.seen.targets for each in self.complaints))
        on_devices = (names.target_on(host, seen.device) for host, seen in self.local if seen.device)
        return {target for target in (*named, *on_devices) if target and not target.startswith(MGS_PREFIX)}
