"""The timings that tell whether a file system was slow, each beside its baseline."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from spiderops.inventory.models import Component
from spiderops.metrics.families import FAMILIES
from spiderops.whyslow._samples import Step, baseline_steps, read_timings
from spiderops.whyslow._scope import Scope
from spiderops.whyslow._slowness import Floats, baselines, slow_factors
from spiderops.whyslow._types import Signal

_FEWEST_REQUESTS = 20
_FEWEST_HOURS = 3
_FEWEST_OWN_STEPS = 6
# Seconds. Nobody feels less, however many times the usual it is.
_LEAST_EXCESS = {"ost": 0.001, "volume": 0.001, "service": 0.002, "client_rpc": 0.002}
_LATENCIES = {"read_latency": "OST reads", "write_latency": "OST writes"}


def measure(scope: Scope, steps: Sequence[Step]) -> list[Signal]:
    own = list(_signals("ost", _LATENCIES, {each: frozenset([each]) for each in scope.osts}, scope, steps))
    # Lustre times an OST's I/O only from 2.14.
    timed = {each.ids[row] for each in own for row in np.flatnonzero(np.isfinite(each.means).any(axis=1)).tolist()}
    volumes = {volume: scope.on(volume) for each in scope.osts - timed if (volume := scope.paths[each].volume)}
    at_array = {name: f"{label}, at the array" for name, label in _LATENCIES.items()}
    clients = Component.objects.filter(kind="client").values_list("id", "attributes__filesystem")
    whole = {each.key: scope.on(each.id) for each in scope.filesystems}
    mounts = {number: whole[name] for number, name in clients if name in whole}
    return [
        *own,
        *_signals("volume", at_array, volumes, scope, steps),
        *_signals("service", {"wait": "OSS wait"}, _services(scope, ["ost_io"], scope.osts), scope, steps),
        *_signals("service", {"wait": "MDS wait"}, _services(scope, ["mdt", "mdt_readpage"], scope.mdts), scope, steps),
        *_signals("client_rpc", {"latency": "Client round trip"}, mounts, scope, steps),
    ]


def _services(scope: Scope, names: list[str], targets: frozenset[int]) -> dict[int, frozenset[int]]:
    services = Component.objects.filter(kind="service", attributes__service__in=names)
    found = {number: scope.on_node(host) & targets for number, host in services.values_list("id", "attributes__host")}
    return {number: its for number, its in found.items() if its}


def _signals(
    family: str,
    labels: Mapping[str, str],
    stands_for: Mapping[int, frozenset[int]],
    scope: Scope,
    steps: Sequence[Step],
) -> Iterator[Signal]:
    ids = sorted(stands_for)
    if not ids:
        return
    during, earlier = (
        read_timings(FAMILIES[family], list(labels), ids, steps),
        _earlier(family, list(labels), ids, scope),
    )
    for label, timings, its_past in zip(labels.values(), during, earlier, strict=True):
        means, (usual, bar) = timings.means(_FEWEST_REQUESTS), baselines(its_past)
        # A span that reaches back to the first sample is its own baseline. That can show it slow, but not normal.
        is_first = np.isnan(usual) & (np.isfinite(means).sum(axis=1) >= _FEWEST_OWN_STEPS)
        usual[is_first], bar[is_first] = baselines(means[is_first])
        factors = slow_factors(means, timings.seconds, usual, bar, _LEAST_EXCESS[family])
        factors[is_first[:, None] & (factors == 1)] = np.nan
        targets = [stands_for[each] for each in ids]
        yield Signal(label, ids, targets, means, timings.requests, usual, factors, is_vague=family == "client_rpc")


def _earlier(family: str, ratios: list[str], ids: list[int], scope: Scope) -> list[Floats]:
    hours, minutes = baseline_steps(scope.start)
    pasts = [each.means(_FEWEST_REQUESTS) for each in read_timings(FAMILIES[family], ratios, ids, hours)]
    are_new = [np.isfinite(each).sum(axis=1) < _FEWEST_HOURS for each in pasts]
    rows = np.flatnonzero(np.any(are_new, axis=0))
    recent = read_timings(FAMILIES[family], ratios, [ids[row] for row in rows], minutes)
    joined = []
    for past, is_new, timings in zip(pasts, are_new, recent, strict=True):
        more = np.full((len(ids), len(minutes)), np.nan)
        more[rows] = timings.means(_FEWEST_REQUESTS)
        joined.append(np.hstack([past, np.where(is_new[:, None], more, np.nan)]))
    return joined
