"""How much longer each member takes than its peers, at the same moment and under the same load.

Everything here is a logarithm of latency, so that a difference is a ratio.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spiderops.slowdisks.detection._arrays import Floats, known, mean, median, rows_by
from spiderops.slowdisks.detection._types import Member, Rows, Trace

# With fewer, one slow member moves the median that it is compared with.
MIN_PEERS = 4
_MIN_OPERATIONS_PER_STEP = 50
# A member that does this little of what its group does sees other requests than they do.
_IDLE_SHARE = 0.1
# Within this factor of its group's, a member's load is the same load.
_SAME_LOAD = np.log(1.3)
_LOAD_BINS = 30
_MIN_CELLS_PER_BIN = 40


@dataclass
class Peers:
    groups: list[Rows]
    #: Each member's latency, less what its model and any load of its own account for.
    levels: Floats
    #: The members whose model is unlike their group's, and too rare in the site to be allowed for.
    unmatched: NDArray[np.bool_]
    #: The model that most of each group has.
    models: list[str]
    #: Each group's operations a second and bytes an operation, as far as the trace has them.
    loads: list[Floats]
    coarse: bool

    def references(self, excluded: NDArray[np.bool_]) -> Floats:
        """Each group's median at each step, without the `excluded` members if enough others remain."""
        references = np.full((len(self.groups), self.levels.shape[1]), np.nan, np.float32)
        for number, rows in enumerate(self.groups):
            alike = rows[~self.unmatched[rows]]
            trusted = alike[~excluded[alike]]
            enough = known(self.levels[alike], 0) >= MIN_PEERS
            middle = mean if self.coarse else median
            references[number, enough] = middle(self.levels[trusted if len(trusted) > 2 else alike], 0)[enough]
        return references

    def of_members(self, of_groups: Floats) -> Floats:
        result = np.empty((len(self.levels), *of_groups.shape[1:]), of_groups.dtype)
        for rows, values in zip(self.groups, of_groups, strict=True):
            result[rows] = values
        return result


def usable_levels(trace: Trace) -> Floats:
    usable = (trace.latency > 0) & ~trace.rebuilding
    if trace.operations_per_second is not None:
        usable &= ~(trace.operations_per_second * trace.step_seconds < _MIN_OPERATIONS_PER_STEP)
    elif trace.bytes_per_second is not None:
        usable &= trace.bytes_per_second != 0
    return np.log(np.where(usable, trace.latency, np.nan))


def log_loads(trace: Trace) -> list[Floats]:
    given = (trace.operations_per_second, trace.bytes_per_second)
    loads = [np.log(np.where(each > 0, each, np.nan)) for each in given if each is not None and (each > 0).any()]
    return [loads[0], loads[1] - loads[0]] if len(loads) == 2 else loads


def find_peers(trace: Trace) -> Peers:
    groups = list(rows_by((member.ssu, member.group) for member in trace.members).values())
    levels, loads = usable_levels(trace), log_loads(trace)
    for rows in groups:
        # A rebuild loads every member of the group, and unevenly.
        levels[np.ix_(rows, trace.rebuilding[rows].any(axis=0))] = np.nan
    models = [Counter(trace.members[row].model for row in rows).most_common(1)[0][0] for rows in groups]
    group_loads = [np.array([median(load[rows], 0) for rows in groups]) for load in loads]
    peers = Peers(groups, levels, np.zeros(len(levels), bool), models, group_loads, _is_coarse(levels))
    if loads and not peers.coarse:
        _allow_for_own_load(peers, loads[0])
    _allow_for_models(peers, trace.members)
    return peers


def _is_coarse(levels: Floats) -> bool:
    """True if the latencies take only a few values, each double the one before."""
    sample = levels[:: len(levels) // 500 + 1]
    doublings = np.diff(np.unique(np.round(sample[~np.isnan(sample)] / np.log(2), 2)))
    return bool(0 < len(doublings) < 16 and np.allclose(doublings, np.maximum(np.round(doublings), 1), atol=0.03))


def load_curve(levels: Floats, load: Floats) -> tuple[Floats, Floats]:
    """The usual level at each load, as points to interpolate between."""
    both = ~np.isnan(levels + load)
    order = np.argsort(load[both])
    bins = int(np.clip(order.size // _MIN_CELLS_PER_BIN, 1, _LOAD_BINS))
    if bins < 3:
        return np.zeros(1), np.zeros(1)
    # Latency bends most at the highest loads, so the bins narrow towards them.
    edges = np.unique(
        (np.sin(np.linspace(0, np.pi / 2, bins + 1)[1:-1]) * (order.size - _MIN_CELLS_PER_BIN / 2)).astype(int)
    )
    x, y = ([np.median(part) for part in np.split(values[both][order], edges)] for values in (load, levels))
    return np.array(x), np.array(y)


def without_load(levels: Floats, loads: list[Floats]) -> Floats:
    """What is left of the levels once the load is accounted for. A busy group is not a slow one."""
    for load in loads:
        levels = levels - np.interp(load, *load_curve(levels, load)).astype(np.float32)
    return levels


def _allow_for_own_load(peers: Peers, load: Floats) -> None:
    group_load = peers.of_members(peers.loads[0])
    peers.levels[load - group_load < np.log(_IDLE_SHARE)] = np.nan
    apart = np.abs(load - group_load) > _SAME_LOAD
    if apart.any():
        curve = load_curve(peers.references(peers.unmatched), peers.loads[0])
        extra = np.interp(load[apart], *curve) - np.interp(group_load[apart], *curve)
        # Only ever in the member's favour: a slow disk may do less because it is slow.
        peers.levels[apart] -= np.where(load[apart] > group_load[apart], np.maximum(extra, 0), 0)


def _allow_for_models(peers: Peers, members: list[Member]) -> None:
    """Take out what a model usually differs by from the model that it is mixed in with."""
    pairs: list[tuple[str, str] | None] = [None] * len(members)
    offsets = np.full(len(members), np.nan)
    for rows, model in zip(peers.groups, peers.models, strict=True):
        is_usual = np.array([members[row].model == model for row in rows])
        if not is_usual.all():
            others = rows[~is_usual]
            offsets[others] = median(peers.levels[others] - median(peers.levels[rows[is_usual]], 0))
            for row in others:
                pairs[row] = (model, members[row].model)
    for rows in rows_by(pairs).values():
        # What a model differs by in buckets depends on how near an edge it is, so no allowance holds.
        if known(offsets[rows]) >= MIN_PEERS and not peers.coarse:
            peers.levels[rows] -= median(offsets[rows])
        else:
            peers.unmatched[rows] = True
