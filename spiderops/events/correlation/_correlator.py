"""The step from state and events to state and incidents."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, replace

from collectors.logs import MessageKind
from spiderops.events.correlation._clusters import Cluster, Scene
from spiderops.events.correlation._describe import describe
from spiderops.events.correlation._endings import ending
from spiderops.events.correlation._events import Event
from spiderops.events.correlation._intake import Intake
from spiderops.events.correlation._names import Names
from spiderops.events.correlation._partition import partition
from spiderops.events.correlation._sharing import Groups
from spiderops.events.correlation._state import FLOOD, Observation, Record, State
from spiderops.events.correlation._types import Fact, Incident, Settings, Topology

_NEVER = float("inf")
_MAX_NAMES = 5000
_ALL_KEEP_LINES = 2000
_LINES_PER_KIND = 5


class Correlator:
    """Give it events in order of time, as far as they have come. Late ones still find their incident."""

    def __init__(
        self, kinds: Mapping[str, MessageKind], topology: Topology, settings: Settings, state: bytes = b""
    ) -> None:
        self._state, self._topology, self._settings = State.from_bytes(state), topology, settings
        self._kinds = dict(kinds) | _stand_ins(self._state, kinds)
        self._groups = Groups(topology)
        self._intake = Intake(self._state, kinds, topology, settings)
        self._changes: dict[str, Incident] = {}
        self._closed_until = self._latest_closed()
        #: Without news, nothing can change before this time.
        self.due = 0.0

    @property
    def state(self) -> bytes:
        return self._state.to_bytes()

    def add(self, events: Iterable[Event]) -> None:
        add, window, next_round = self._intake.add, self._settings.window, None
        for event in events:
            time = event[0]
            if next_round is None:
                next_round = time + window
                self._state.watching_since = self._state.watching_since or time
            elif time >= next_round:
                if self._intake.has_news or time >= self.due:
                    self._round(time, None, describe_open=False)
                next_round = time + window
            if time > self._closed_until or not self._add_to_closed(event):
                add(event)

    def incidents(self, now: float, facts: Collection[Fact] = ()) -> list[Incident]:
        """Those that have opened, changed or closed since the last call."""
        self._round(now, facts, describe_open=True)
        changes, self._changes = self._changes, {}
        return sorted(changes.values(), key=lambda each: (each.start, each.key))

    def adopt(self, other: "Correlator") -> None:
        """Carry on with the incidents that are still open in another, such as one that has read saved logs."""
        for key, record in other._state.records.items():
            if not record.closed and key not in self._state.records:
                self._state.records[key] = record
                for name, seen in other._state.observations.items():
                    if seen.incident == key:
                        self._state.observations.setdefault(name, seen)
        self._intake.reindex()

    def _round(self, now: float, facts: Collection[Fact] | None, *, describe_open: bool) -> None:
        """Without `facts`, what polling last said still stands."""
        state = self._state
        scene = Scene(state, self._kinds, Names(state, self._topology), self._groups, self._settings)
        clusters = partition(scene, facts or (), now)
        keys = self._identify(clusters, scene)
        self.due = _NEVER
        for seen in state.observations.values():
            seen.incident = ""
        for cluster, key in zip(clusters, keys, strict=True):
            record = state.records.setdefault(key, Record(cluster.start))
            cluster.start = record.start = min(record.start, cluster.start)
            self._remember_fact(cluster, record, facts)
            for seen in cluster.observations:
                seen.incident, seen.blame = key, cluster.blame
                if seen.first < cluster.start:
                    seen.forget_before(cluster.start)
            closes_at, status = ending(cluster, record, scene)
            if now > closes_at:
                self._close(cluster, describe(cluster, key, status, scene), record)
            else:
                self.due = min(self.due, closes_at)
                if describe_open:
                    self._report(describe(cluster, key, "open", scene), record)
        self._forget(now)
        self._intake.has_news = False

    def _identify(self, clusters: list[Cluster], scene: Scene) -> list[str]:
        """Each earlier incident lives on in the cluster that has most of it. Of several, the oldest gives the key."""
        heirs: dict[str, tuple[int, int]] = {}
        for position, cluster in enumerate(clusters):
            for key, count in Counter(seen.incident for seen in cluster.observations if seen.incident).items():
                if count > heirs.get(key, (0, 0))[0]:
                    heirs[key] = (count, position)
        records, keys = self._state.records, [""] * len(clusters)
        known = sorted(
            (key for key in heirs if key in records), key=lambda key: (not records[key].digest, records[key].start, key)
        )
        for key in known:
            position = heirs[key][1]
            if not keys[position]:
                keys[position] = key
            elif records.pop(key).digest:
                merged = describe(clusters[position], key, "merged", scene)
                self._changes[key] = replace(merged, merged_into=keys[position])
        for position, cluster in enumerate(clusters):
            if not keys[position]:
                first = min(cluster.observations, key=lambda seen: (seen.onset, seen.key))
                keys[position] = hashlib.sha256(repr((first.onset, first.key, cluster.blame)).encode()).hexdigest()[:24]
        return keys

    @staticmethod
    def _remember_fact(cluster: Cluster, record: Record, facts: Collection[Fact] | None) -> None:
        if facts is not None:
            record.fact_holds = cluster.fact is not None
        if cluster.fact and (cluster.fact.layer or not (record.fact or {}).get("layer")):
            record.fact = asdict(cluster.fact) | {"hosts": []}
        if record.fact:
            cluster.fact = Fact(**record.fact)

    def _report(self, incident: Incident, record: Record) -> None:
        digest = hashlib.sha256(repr(incident).encode(errors="replace")).hexdigest()[:16]
        if digest != record.digest:
            record.digest, self._changes[incident.key] = digest, incident

    def _close(self, cluster: Cluster, incident: Incident, record: Record) -> None:
        self._report(incident, record)
        names = {seen.subject or seen.reporter for seen in cluster.observations} | set(incident.targets)
        record.closed, record.names = vars(incident).copy(), sorted(names)[:_MAX_NAMES]
        self._closed_until = max(self._closed_until, incident.end)
        if cluster.complaints:
            self._state.last_outage = max(self._state.last_outage, incident.end)
        for seen in cluster.observations:
            self._state.observations.pop(seen.key, None)

    def _add_to_closed(self, event: Event) -> bool:
        time, host, name, target, peer, _, _, count, _, _, _, _ = event
        if name not in self._kinds:
            return False
        subjects = (host,) if self._kinds[name].about == "reporter" else (peer, target)
        for key, record in self._state.records.items():
            closed = record.closed
            if not closed or not closed["start"] - self._settings.window <= time <= closed["end"]:
                continue
            if any(subject in record.names for subject in subjects):
                closed["event_count"] += count
                self._changes[key] = Incident(**closed)
                return True
        return False

    def _latest_closed(self) -> float:
        return max((each.closed["end"] for each in self._state.records.values() if each.closed), default=-_NEVER)

    def _forget(self, now: float) -> None:
        state, window, quiet = self._state, self._settings.window, self._settings.quiet
        for key in [key for key, seen in state.observations.items() if not seen.incident and now > seen.last + quiet]:
            del state.observations[key]
        open_keys = {seen.incident for seen in state.observations.values()}
        state.records = {
            key: record
            for key, record in state.records.items()
            if key in open_keys or (record.closed and now < record.closed["end"] + 4 * quiet)
        }
        pinned = {target for seen in state.observations.values() for target in seen.targets}
        for target in state.pins.keys() - pinned:
            del state.pins[target]
        state.unknown = {name: recent for name, recent in state.unknown.items() if recent[-1][0] > now - 2 * window}
        if len(state.booted) > _MAX_NAMES:
            state.booted = {host: time for host, time in state.booted.items() if time > now - quiet}
        # A stray complaint is judged once more when it has lasted a window, and is later forgotten.
        strays = (seen for seen in state.observations.values() if not seen.incident)
        times = (seen.onset if now <= seen.onset + window else seen.last + quiet for seen in strays)
        self.due = min(self.due, min(times, default=_NEVER) + window + 1)
        if len(state.observations) > _ALL_KEEP_LINES:
            _drop_spare_lines(state.observations.values())
        self._intake.reindex()


def _stand_ins(state: State, kinds: Mapping[str, MessageKind]) -> dict[str, MessageKind]:
    """For kinds that have left the catalogue since their lines came, so that their incidents can still close."""
    names = {name for seen in state.observations.values() if seen.topic != FLOOD for name in seen.kinds}
    return {
        name: MessageKind(
            name=name,
            pattern="",
            sample="",
            layer="unknown",
            severity="info",
            role="symptom",
            meaning=f"lines of the former kind {name}",
            advice="Read the lines.",
        )
        for name in names
        if name not in kinds
    }


def _drop_spare_lines(observations: Iterable[Observation]) -> None:
    """Evidence needs only a few lines of each kind. Enough stay for a cluster that may yet split off."""
    kept: Counter[tuple[str, ...]] = Counter()
    for seen in observations:
        if seen.incident and seen.subject and seen.lines:
            places = [(seen.incident, seen.subject, line[2]) for line in seen.lines]
            seen.lines = [line for line, place in zip(seen.lines, places, strict=True) if kept[place] < _LINES_PER_KIND]
            kept.update(places)
