"""Who is at fault when nodes complain of each other, and none admits to anything."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from spiderops.events.correlation._background import Background
from spiderops.events.correlation._clusters import MANY, NODE, Cluster, Complaint, Scene
from spiderops.events.correlation._state import CLIENT

_LEAST_WITNESSES = 3
# This many nodes do not fail in the same minute, towards the same peers, each for its own reason.
_COINCIDENCE = 4
_MASS_EVICTION = 10
_MANY_SKIPPED = 20
_WEEK = 7 * 86400


class Blame:
    """Takes the best explanation, removes what it explains, and looks again."""

    def __init__(self, complaints: Iterable[Complaint], scene: Scene, background: Background, now: float) -> None:
        self._scene, self._now, self._window = scene, now, scene.settings.window
        self._needed = max(_LEAST_WITNESSES, background.beyond_chance_in_window())
        #: In order, so that the same lines always give the same answer.
        self.left = dict.fromkeys(complaints)
        self._touching: dict[str, list[Complaint]] = defaultdict(list)
        for each in self.left:
            self._touching[each.client].append(each)
            if each.server != each.client:
                self._touching[each.server].append(each)

    def clusters(self) -> Iterator[Cluster]:
        yield from self._groups()
        queue = [(-len(own), node) for node, own in self._touching.items() if len(own) >= _LEAST_WITNESSES]
        heapq.heapify(queue)
        while queue:
            promised, node = heapq.heappop(queue)
            burst = self._burst(node)
            witnesses = len({each.other(node) for each in burst})
            if witnesses < self._needed_for(node, burst):
                continue
            if queue and witnesses < -promised and witnesses < -queue[0][0]:
                heapq.heappush(queue, (-witnesses, node))
                continue
            yield self._common_cause(node, burst) or self._take((NODE, node), {node}, burst)
            heapq.heappush(queue, (-witnesses, node))
            if witnesses >= _MASS_EVICTION:
                yield from self._groups()
        yield from self._mass_evictions()
        yield from self._lone_complaints()

    def _needed_for(self, node: str, burst: list[Complaint]) -> int:
        """The background falls on the few servers, and hardly ever thrice on one client."""
        return self._needed if burst and burst[0].server == node else _LEAST_WITNESSES

    def _open(self, node: str) -> list[Complaint]:
        return [each for each in self._touching[node] if each in self.left]

    def _burst(self, node: str) -> list[Complaint]:
        return self._busiest_window([each for each in self._open(node) if each.severity > 0])

    def _busiest_window(self, complaints: list[Complaint]) -> list[Complaint]:
        complaints = sorted(complaints, key=lambda each: each.seen.onset)
        onsets = [each.seen.onset for each in complaints]
        best, first = (0, 0), 0
        for last, onset in enumerate(onsets):
            while onset - onsets[first] > self._window:
                first += 1
            if last + 1 - first > best[1] - best[0]:
                best = (first, last + 1)
        return complaints[best[0] : best[1]]

    def _take(self, blame: tuple[str, str], members: set[str], core: list[Complaint]) -> Cluster:
        """The core, and whatever else touches the members while the fault lasts."""
        cluster = Cluster(blame, members=members)
        cluster.add_complaints(core)
        for each in core:
            del self.left[each]
        others = dict.fromkeys(each for node in sorted(members) for each in self._open(node))
        for each in sorted(others, key=lambda each: each.seen.onset):
            if cluster.reaches(each.seen.onset, each.seen.last, self._window, self._scene.settings.quiet):
                cluster.add_complaints([each])
                del self.left[each]
        return cluster

    def _groups(self) -> Iterator[Cluster]:
        while cluster := self._group(self._busiest_window([each for each in self.left if each.severity > 0])):
            yield cluster

    def _group(self, burst: list[Complaint]) -> Cluster | None:
        witnesses = Counter(each.server for each in burst)
        failing = {server for server, count in witnesses.items() if count >= self._needed}
        shared_by = self._scene.groups.shared_by
        found = [(each, True) for each in shared_by({each.client for each in burst})]
        found += [(each, False) for each in shared_by(failing)]
        for shared, of_clients in sorted(found, key=lambda pair: round(pair[0].log_chance, 3)):
            core = [each for each in burst if (each.client if of_clients else each.server) in shared.affected]
            if not of_clients or self._clients_are_at_fault(core):
                return self._take(
                    (shared.family, shared.name), {each for each in shared.members if each in self._touching}, core
                )
        return None

    def _clients_are_at_fault(self, core: list[Complaint]) -> bool:
        """The users of one dead server may well share a job or a router, but they complain only of that server."""
        if 2 * sum(each.seen.topic == CLIENT for each in core) > len(core):
            return True
        servers = [count for _, count in Counter(each.server for each in core).most_common(2)]
        naming_several = sum(count > 1 for count in Counter(each.client for each in core).values())
        are_scattered = servers[0] < 0.35 * len(core) and len(core) >= 2 * self._needed
        return sum(servers) < 0.8 * len(core) and (naming_several >= _LEAST_WITNESSES or are_scattered)

    def _common_cause(self, node: str, burst: list[Complaint]) -> Cluster | None:
        """Several nodes like this one, in the same trouble with the same peers."""
        began, peers = burst[0].seen.onset, {each.other(node) for each in burst}
        is_server = burst[0].server == node
        during = [each for each in self.left if each.severity > 0 and abs(each.seen.onset - began) <= 2 * self._window]
        peers_of: dict[str, set[str]] = defaultdict(set)
        for each in during:
            near, far = (each.server, each.client) if is_server else (each.client, each.server)
            peers_of[near].add(far)
        least = max(_LEAST_WITNESSES, len(peers) / 4)
        alike = {other: theirs for other, theirs in peers_of.items() if len(theirs) >= least}
        if len(alike) < 2 * _COINCIDENCE:
            alike = {other: theirs for other, theirs in alike.items() if 2 * len(theirs & peers) >= len(theirs)}
        if len(alike) < _COINCIDENCE:
            return None
        mentions = Counter(peer for theirs in alike.values() for peer in theirs)

        def own_share(theirs: set[str]) -> float:
            return sum(mentions[peer] == 1 for peer in theirs) / len(theirs)

        shares = sorted(map(own_share, alike.values()))
        usual = shares[len(shares) // 2]
        # Peers that complain of nothing else point at this node after all.
        if own_share(peers) > usual + 0.3 or (is_server and usual > 0.7):
            return None
        core = [each for each in during if (each.server if is_server else each.client) in alike]
        return self._take((MANY, ""), {each.client for each in core}, core)

    def _mass_evictions(self) -> Iterator[Cluster]:
        """One silent client is a reboot. Many are worth knowing of."""
        while True:
            burst = self._busiest_window([each for each in self.left if each.severity == 0])
            clients, servers = {each.client for each in burst}, {each.server for each in burst}
            if len(clients) < _MASS_EVICTION:
                return
            shared = next(iter(self._scene.groups.shared_by(clients)), None)
            if shared and len(shared.affected) >= 0.7 * len(clients):
                yield self._take((shared.family, shared.name), clients, burst)
            elif len(servers) == 1:
                yield self._take((NODE, min(servers)), servers, burst)
            else:
                yield self._take((MANY, ""), clients, burst)

    def _lone_complaints(self) -> Iterator[Cluster]:
        for each in sorted(filter(self._stands_alone, self.left), key=lambda each: each.seen.first):
            if each in self.left:
                node = each.reporter if self._reporter_is_at_fault(each) else each.accused
                cluster = self._take((NODE, node), {node}, [each])
                cluster.start = min(cluster.start, each.seen.first)
                yield cluster

    def _reporter_is_at_fault(self, complaint: Complaint) -> bool:
        """Lustre lets few lines through, so a client that has lost everything names one more server now and then."""
        seen = complaint.seen
        if seen.topic == CLIENT:
            return False
        if "client-evicted" in seen.kinds and seen.logged < _LEAST_WITNESSES and seen.bursts == 1:
            return sum("client-evicted" in each.seen.kinds for each in self._open(complaint.server)) == 1
        own = [each for each in self._open(complaint.client) if each.severity > 0 and each.seen.is_troubled]
        servers = {each.server for each in own if each.seen.last >= seen.first - self._window}
        cannot_send = all("request-not-sent" in each.seen.kinds for each in own)
        return len(servers) >= (2 if cannot_send else _LEAST_WITNESSES)

    def _stands_alone(self, complaint: Complaint) -> bool:
        seen = complaint.seen
        if complaint.severity != 1:
            return complaint.severity > 1
        kinds = [self._scene.kinds[name] for name in seen.kinds if name in self._scene.kinds]
        if seen.bursts >= 3 or seen.logged >= 10 or complaint.is_takeover(self._scene):
            return True
        # "Skipped" counts all that was held back since the last line, which may be from an earlier outage.
        if seen.count >= _MANY_SKIPPED and seen.first > self._scene.state.last_outage + _WEEK:
            return True
        # A connection that comes back within the window is an everyday thing.
        lasted = (self._now if seen.is_troubled else seen.cleared_at) - seen.onset > self._window
        return lasted and seen.logged >= min(each.threshold or 3 for each in kinds)
