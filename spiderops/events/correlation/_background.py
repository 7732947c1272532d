"""On a large site some node is always complaining. A fault is what goes beyond that."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from spiderops.events.correlation._clusters import Cluster, Complaint
from spiderops.events.correlation._types import Settings

_LEAST_STRAYS = 5
_LEAST_SERVERS = 8
_FALSE_ALARMS_PER_WINDOW = 1e-4
_CHANCE_OF_PROLONGING = 0.02


@dataclass(frozen=True)
class Background:
    #: Stray complaints a second, and over how many servers and clients they are spread.
    rate: float
    servers: int
    clients: int
    settings: Settings

    @classmethod
    def of(cls, strays: Collection[Complaint], now: float, settings: Settings) -> "Background":
        """The latest ones are left out: they may be the start of a fault."""
        until = now - 2 * settings.window
        old = [each for each in strays if each.severity > 0 and each.seen.onset < until]
        if len(old) < _LEAST_STRAYS:
            return cls(0, _LEAST_SERVERS, 1, settings)
        seconds = max(settings.window, until - min(each.seen.onset for each in old))
        servers = max(_LEAST_SERVERS, len({each.server for each in old}))
        return cls(len(old) / seconds, servers, 4 * len({each.client for each in old}), settings)

    def beyond_chance_in_window(self) -> int:
        """How many must complain of one server."""
        expected = self.rate * self.settings.window / self.servers
        return _unlikely_count(expected, _FALSE_ALARMS_PER_WINDOW / self.servers / 3)

    def last_complaint(self, cluster: Cluster) -> float:
        """When the cluster's complaints were last more than the background would have brought its members anyway."""
        complaints = [each for each in cluster.complaints if each.severity >= 0] or cluster.complaints
        servers = len(cluster.members & {each.server for each in complaints})
        share = min(1, servers / self.servers + (len(cluster.members) - servers) / self.clients)
        needed = _unlikely_count(self.rate * self.settings.quiet * share, _CHANCE_OF_PROLONGING)
        latest = sorted((each.seen.last for each in complaints), reverse=True)[:needed]
        sure = (
            each.seen.last
            for each in complaints
            if each.severity > 1 or (each.seen.bursts > 2 and not each.seen.cleared_at)
        )
        return max(latest[-1], max(sure, default=0))


def _unlikely_count(expected: float, chance: float) -> int:
    """The least count that a Poisson process reaches with no more than this chance."""
    if expected > 100:
        return math.ceil(expected + 6 * math.sqrt(expected))
    count, term = 0, math.exp(-expected)
    tail = 1.0
    while tail > chance and count < 1000:
        tail -= term
        count += 1
        term *= expected / count
    return count
