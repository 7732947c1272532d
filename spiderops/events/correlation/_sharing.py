"""What a set of hosts has in common, beyond chance."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from spiderops.events.correlation._types import Topology

NEIGHBOURHOOD = "interconnect"
_LEAST_MEMBERS = 3
# The chance that any of the groups tried would look this good by accident.
_SIGNIFICANCE = 1e-3
# Where two groups hold the same hosts, the likelier cause comes first.
_PREFERENCE = ("array", "switch", "router", NEIGHBOURHOOD, "cabinet")
_CABINET = re.compile(r"(c[0-9]+-[0-9]+|x[0-9]+)c[0-9]s[0-9]+(?:b[0-9])?n[0-9]")
# A Cray name gives the cabinet but not the size of the machine, so a small one is assumed.
_CABINET_NODES, _LEAST_CABINETS = 192, 8
_CENTRES_TRIED = 24


@dataclass(frozen=True)
class Shared:
    family: str
    name: str
    #: Those of the hosts that are in it.
    affected: frozenset[str]
    log_chance: float
    #: All that may be affected, also those that have yet to say so.
    members: Collection[str]


def log_chance(population: int, members: int, drawn: int, hits: int) -> float:
    """Of `hits` or more members among `drawn` hosts: the hypergeometric tail."""

    def choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    if hits * population <= members * drawn or drawn - hits > population - members:
        return 0
    first = choose(members, hits) + choose(population - members, drawn - hits) - choose(population, drawn)
    total = term = 1.0
    for k in range(hits, min(members, drawn)):
        term *= (members - k) * (drawn - k) / ((k + 1) * (population - members - drawn + k + 1))
        total += term
        if term < 1e-9:
            break
    return first + math.log(total)


class Groups:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology

    @cached_property
    def _of_host(self) -> dict[str, list[tuple[str, str]]]:
        found = defaultdict(list)
        for family, groups in self._topology.groups.items():
            for name, members in groups.items():
                for host in members:
                    found[host].append((family, name))
        return dict(found)

    @cached_property
    def _population(self) -> Counter[str]:
        return Counter(family for groups in self._of_host.values() for family in {family for family, _ in groups})

    def of(self, host: str) -> list[tuple[str, str]]:
        groups = self._of_host.get(host, [])
        if "cabinet" not in self._topology.groups and (cray := _CABINET.fullmatch(host)):
            return [*groups, ("cabinet", cray[1])]
        return groups

    def shared_by(self, hosts: Collection[str]) -> list[Shared]:
        """The least likely by chance first."""
        if len(hosts) < _LEAST_MEMBERS:
            return []
        found = [*self._named(hosts), *self._neighbourhood(hosts)]
        rank = {family: position for position, family in enumerate(_PREFERENCE)}
        return sorted(found, key=lambda each: (round(each.log_chance, 3), rank.get(each.family, len(rank)), each.name))

    def _named(self, hosts: Collection[str]) -> Iterator[Shared]:
        inside: dict[tuple[str, str], set[str]] = defaultdict(set)
        for host in hosts:
            for group in self.of(host):
                inside[group].add(host)
        drawn: dict[str, set[str]] = defaultdict(set)
        for (family, _), members in inside.items():
            drawn[family] |= members
        for (family, name), members in inside.items():
            if len(members) < _LEAST_MEMBERS:
                continue
            sample = len(drawn[family])
            if groups := self._topology.groups.get(family):
                population, size, tried = self._population[family], len(groups[name]), len(groups)
                if family == "job":
                    # Idle nodes are in no job, but could have been affected just as well.
                    population, sample = max(len(self._of_host), population), sum(x in self._of_host for x in hosts)
            else:
                tried = max(_LEAST_CABINETS, sum(each == family for each, _ in inside))
                size = max(_CABINET_NODES, *map(len, inside.values()))
                population = tried * size
            chance = log_chance(population, size, sample, len(members)) + math.log(tried)
            if chance < math.log(_SIGNIFICANCE):
                yield Shared(family, name, frozenset(members), chance, groups[name] if groups else members)

    def _neighbourhood(self, hosts: Collection[str]) -> Iterator[Shared]:
        """The ball in the interconnect that holds the hosts best. It is named after the host at its centre."""
        places = self._topology.coordinates
        placed = sorted(host for host in hosts if host in places)
        if len(placed) < _LEAST_MEMBERS:
            return
        import numpy as np

        everyone, ours = np.array(list(places.values())), np.array([places[host] for host in placed])

        def hops(points: "np.typing.NDArray[np.int64]", centre: int) -> "np.typing.NDArray[np.int64]":
            apart = np.abs(points - ours[centre])
            torus = self._topology.torus
            return np.asarray((np.minimum(apart, np.array(torus) - apart) if torus else apart).sum(axis=1))

        sample = range(0, len(placed), len(placed) // 200 + 1)
        centres = sorted(sample, key=lambda centre: float(np.median(hops(ours, centre))))[:_CENTRES_TRIED]
        balls = []
        for centre in centres:
            sizes, hits = (np.bincount(hops(points, centre)).cumsum() for points in (everyone, ours))
            for radius, inside in enumerate(map(int, hits)):
                if inside >= _LEAST_MEMBERS:
                    balls.append((log_chance(len(places), int(sizes[radius]), len(placed), inside), radius, centre))
        chance, radius, centre = min(balls)
        chance += math.log(len(places) * 10)
        if chance < math.log(_SIGNIFICANCE):
            members = frozenset(host for host, far in zip(placed, hops(ours, centre), strict=True) if far <= radius)
            # The best centre may be a hop from the true one.
            near = [host for host, far in zip(places, hops(everyone, centre), strict=True) if far <= radius + 2]
            yield Shared(NEIGHBOURHOOD, placed[centre], members, chance, near)
