"""How much faults of the hardware slow the OSTs behind them. The factors are invented."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from spiderops.simulator._faults import Fault, NewDisk
from spiderops.simulator._layout import DISKS_PER_GROUP, Layout
from spiderops.simulator._model import Tables

# How many times as long reads and writes take.
_REBUILDING = (5.0, 5.0)
_FACTORS = {
    "rebuild-stalled": (2.5, 2.0),
    "path-lost": (2.2, 2.2),
    "ost-full": (1.0, 3.0),
    "drift": (1.0, 2.5),
    "battery-failed": (1.0, 4.0),
    "controller-failed": (2.0, 4.0),
}
_NARROW_LINK_WAIT = 0.03


def add_drag(
    growth: Tables,
    layout: Layout,
    faults: Iterable[Fault],
    fitted: Mapping[int, NewDisk],
    owners: Sequence[int],
    since: float,
) -> None:
    factors = np.ones((layout.ost_count, 2))
    factors[[disk // DISKS_PER_GROUP for disk, new in fitted.items() if new.rebuilt_at > since]] = _REBUILDING
    for fault in faults:
        if fault.kind in _FACTORS:
            factors[list(_osts_behind(layout, fault.subject, owners))] *= _FACTORS[fault.kind]
        elif fault.kind == "link-degraded" and fault.subject in layout.oss:
            bulk = 2 * layout.oss.index(fault.subject) + 1
            growth["service"]["wait_seconds"][bulk] += growth["service"]["requests"][bulk] * _NARROW_LINK_WAIT
    for way, its in zip(("read", "write"), factors.T, strict=True):
        growth["ost"][f"{way}_seconds"] = growth["ost"][f"{way}_seconds"] * its


def _osts_behind(layout: Layout, subject: str, owners: Sequence[int]) -> Iterator[int]:
    for ost in range(layout.ost_count):
        array = layout.arrays[ost // layout.groups_per_array]
        if subject.partition("/")[0] in (layout.targets[ost], layout.hosts[owners[ost]], array):
            yield ost
