"""Grouping events into incidents: a pure step from open groups and new events to groups.

Events belong together if they are about the same target or server, or if one host alone complains of many.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from collectors.logs import MessageKind

# A cause or a critical line is an incident at once. Symptoms need this many within one window.
_SYMPTOMS_PER_WINDOW = 3
# One host alone that has lost this many servers is itself the suspect.
_MANY_SERVERS = 3
# A fault that this many hosts feel is lost service.
_MANY_REPORTERS = 10
_MAX_EVIDENCE = 30
_EVIDENCE_PER_KIND = 4


@dataclass(frozen=True, slots=True)
class Event:
    time: float
    host: str
    kind: MessageKind
    target: str | None = None
    peer: str | None = None
    device: str | None = None
    text: str = ""


@dataclass
class Group:
    """Stored between steps as JSON, so a field may be added, with a default, but never removed."""

    key: str
    start: float
    end: float
    #: What the most telling event says: its rank, subject, device, layer, meaning and advice.
    lead: dict[str, Any]
    status: str = "open"
    is_incident: bool = False
    has_critical: bool = False
    event_count: int = 0
    #: Hosts and NIDs that the events are about.
    servers: set[str] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)
    reporters: set[str] = field(default_factory=set)
    #: Each reporter and target that has told of trouble and not yet of recovery.
    troubled: set[str] = field(default_factory=set)
    latest_symptoms: list[float] = field(default_factory=list)
    evidence: list[dict[str, Any]] = field(default_factory=list)

    @property
    def blames_reporter(self) -> bool:
        return len(self.reporters) == 1 and len(self.servers - self.reporters) >= _MANY_SERVERS

    @property
    def suspect(self) -> str:
        if self.blames_reporter:
            return min(self.reporters)
        return " ".join(filter(None, (self.lead["subject"], self.lead["device"])))

    @property
    def severity(self) -> str:
        return "critical" if self.has_critical or len(self.reporters) >= _MANY_REPORTERS else "warning"

    @property
    def summary(self) -> str:
        meaning = f"cannot reach {len(self.servers - self.reporters)} servers" if self.blames_reporter else None
        felt = f" (reported by {len(self.reporters)} hosts)" if len(self.reporters) > 1 else ""
        return f"{self.suspect}: {meaning or self.lead['meaning']}{felt}"

    @property
    def advice(self) -> str:
        return "Check this host's own link and routes." if self.blames_reporter else str(self.lead["advice"])

    def to_json(self) -> dict[str, Any]:
        return {name: sorted(value) if isinstance(value, set) else value for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Group":
        sets: dict[str, Any] = {name: set(fields[name]) for name in ("servers", "targets", "reporters", "troubled")}
        return cls(**(fields | sets))


def correlate(
    groups: Iterable[Group],
    events: Iterable[Event],
    hosts: Mapping[str, str],
    *,
    window: float,
    quiet: float,
    now: float | None,
) -> list[Group]:
    """Add events to the groups, and return all groups, new ones included. Those still `open` are the state.

    `hosts` gives the site's name for a target's server, a NID, or another spelling of a host.
    Groups close by the clock only if `now` is given; leave it out while earlier events still wait.
    """
    step = _Step(list(groups), hosts, window, quiet)
    for event in sorted(events, key=lambda event: event.time):
        step.add(event)
    for group in step.groups:
        if group.status == "open" and now is not None and now > group.end + step.patience(group):
            group.status = "quiet" if group.troubled else "recovered"
    return step.groups


class _Step:
    def __init__(self, groups: list[Group], hosts: Mapping[str, str], window: float, quiet: float) -> None:
        self.groups = groups
        self._hosts, self._window, self._quiet = hosts, window, quiet
        self._by_subject: dict[str, dict[str, Group]] = defaultdict(dict)
        self._by_first_reporter: dict[str, list[Group]] = defaultdict(list)
        for group in groups:
            self._index(group, group.servers | group.targets)
            self._by_first_reporter[min(group.reporters)].append(group)

    def patience(self, group: Group) -> float:
        """How long after its latest event a group still takes more."""
        return self._quiet if group.is_incident and group.troubled else self._window

    def add(self, event: Event) -> None:
        reporter = self._hosts.get(event.host) or self._hosts.get(event.host.partition(".")[0]) or event.host
        server = self._server(event, reporter)
        same_target = self._near(self._by_subject.get(event.target or "", {}).values(), event.time)
        if same_target and event.kind.about == "remote" and (event.kind.role == "clears" or not event.peer):
            # After a failover these lines lead to the partner, which is not at fault.
            server = None
        matches = same_target + self._near(self._by_subject.get(server or "", {}).values(), event.time)
        if event.kind.role == "clears":
            for group in matches[:1]:
                group.troubled.discard(_trouble(event, reporter))
                _record(group, event)
            return
        group = self._merge(matches) if matches else self._open(event, reporter, server)
        self._add_trouble(group, event, reporter, server)
        if len(group.reporters) == 1:
            self._gather_lone_complaints(reporter, event.time)

    def _server(self, event: Event, reporter: str) -> str | None:
        if event.kind.about == "reporter" or not (event.peer or event.target):
            return reporter
        if event.peer:
            return self._hosts.get(event.peer, event.peer)
        return self._hosts.get(event.target or "")

    def _near(self, groups: Iterable[Group], time: float) -> list[Group]:
        open_groups = (group for group in groups if group.status == "open")
        return [each for each in open_groups if each.start - self._window <= time <= each.end + self.patience(each)]

    def _open(self, event: Event, reporter: str, server: str | None) -> Group:
        key = hashlib.sha256(repr((event.time, reporter, server, event.text)).encode()).hexdigest()[:24]
        group = Group(key, event.time, event.time, _lead(event, server))
        self.groups.append(group)
        self._by_first_reporter[reporter].append(group)
        return group

    def _add_trouble(self, group: Group, event: Event, reporter: str, server: str | None) -> None:
        group.servers.update(filter(None, [server]))
        group.targets.update(filter(None, [event.target]))
        self._index(group, filter(None, [server, event.target]))
        group.reporters.add(reporter)
        group.troubled.add(_trouble(event, reporter))
        group.lead = max(group.lead, _lead(event, server), key=_rank)
        group.has_critical |= event.kind.severity == "critical"
        group.latest_symptoms = sorted([*group.latest_symptoms, event.time])[-_SYMPTOMS_PER_WINDOW:]
        latest = group.latest_symptoms
        is_burst = len(latest) == _SYMPTOMS_PER_WINDOW and latest[-1] - latest[0] <= self._window
        group.is_incident |= is_burst or group.has_critical or event.kind.role == "cause"
        _record(group, event)

    def _gather_lone_complaints(self, reporter: str, time: float) -> None:
        lone = [each for each in self._near(self._by_first_reporter[reporter], time) if each.reporters == {reporter}]
        if len(set().union(*(group.servers for group in lone)) - {reporter}) >= _MANY_SERVERS:
            self._merge(lone).is_incident = True

    def _merge(self, groups: list[Group]) -> Group:
        kept, *others = sorted(groups, key=lambda group: (not group.is_incident, group.start, group.key))
        for other in others:
            if other is kept or other.status != "open":
                continue
            other.status = "merged"
            kept.start, kept.end = min(kept.start, other.start), max(kept.end, other.end)
            kept.lead = max(kept.lead, other.lead, key=_rank)
            kept.has_critical |= other.has_critical
            kept.event_count += other.event_count
            for name in ("servers", "targets", "reporters", "troubled"):
                getattr(kept, name).update(getattr(other, name))
            kept.evidence = sorted(kept.evidence + other.evidence, key=lambda line: line["time"])[:_MAX_EVIDENCE]
            self._index(kept, other.servers | other.targets)
        return kept

    def _index(self, group: Group, subjects: Iterable[str]) -> None:
        for subject in subjects:
            self._by_subject[subject][group.key] = group


def _trouble(event: Event, reporter: str) -> str:
    return f"{reporter} {event.target or event.kind.layer}"


def _lead(event: Event, server: str | None) -> dict[str, Any]:
    kind = event.kind
    first_hand = kind.about == "reporter"
    return {
        "rank": [
            kind.role == "cause",
            first_hand,
            kind.severity == "critical",
            bool(server),
            bool(event.device),
        ],
        "subject": server or event.target,
        "device": event.device,
        # A complaint from afar looks the same whether a disk, a cable or Lustre is at fault.
        "layer": kind.layer if first_hand else "unknown",
        "meaning": kind.meaning,
        "advice": kind.advice,
    }


def _rank(lead: dict[str, Any]) -> list[bool]:
    return list(lead["rank"])


def _record(group: Group, event: Event) -> None:
    group.start, group.end = min(group.start, event.time), max(group.end, event.time)
    group.event_count += 1
    # A few lines of each kind, so that a flood of symptoms leaves room for the cause.
    alike = sum(line["kind"] == event.kind.name for line in group.evidence)
    if len(group.evidence) < _MAX_EVIDENCE and alike < _EVIDENCE_PER_KIND:
        group.evidence.append(
            {"time": event.time, "host": event.host, "kind": event.kind.name, "text": event.text[:1000]}
        )
