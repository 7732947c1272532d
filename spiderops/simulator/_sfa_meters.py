"""What only an SFA counts: latencies in buckets, and each controller's part of a volume's traffic."""

import numpy as np

from spiderops.simulator._layout import DISKS_PER_GROUP, Layout
from spiderops.simulator._model import Tables
from spiderops.simulator._workload import Floats

#: The upper edges of all buckets but the last.
LATENCY_EDGES = np.array([0.004 * 2**power for power in range(8)] + [1, 2, 4])
# Latencies are log-logistic around their mean, so that a slower disk shifts requests between buckets gradually.
_SHAPE = 4
_MEAN_OVER_MEDIAN = (np.pi / _SHAPE) / np.sin(np.pi / _SHAPE)
_WAYS = ("read", "write")
_TRAFFIC = ("read_ops", "write_ops", "read_bytes", "write_bytes")


class SfaMeters:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        first = layout.first_sfa * layout.groups_per_array
        self._first = {"volume": first, "disk": first * DISKS_PER_GROUP}
        sizes = {"volume": layout.ost_count - first, "disk": layout.disk_count - self._first["disk"]}
        self._buckets = {
            (family, way): np.zeros((size, len(LATENCY_EDGES) + 1)) for family, size in sizes.items() for way in _WAYS
        }
        self._sides = {name: np.zeros((sizes["volume"], 2)) for name in _TRAFFIC}

    def add(self, growth: Tables, failed_controllers: set[int]) -> None:
        for (family, way), buckets in self._buckets.items():
            requests, seconds = (growth[family][f"{way}_{name}"][self._first[family] :] for name in ("ops", "seconds"))
            medians = seconds / np.maximum(requests, 1e-12) / _MEAN_OVER_MEDIAN
            within = 1 / (1 + (medians[:, None] / LATENCY_EDGES) ** _SHAPE)
            buckets += np.diff(within, prepend=0, append=1) * requests[:, None]
        groups = np.arange(self._first["volume"], self._layout.ost_count)
        is_moved = np.isin(groups // self._layout.groups_per_array * 2 + groups % 2, list(failed_controllers))
        for name, sides in self._sides.items():
            sides[np.arange(len(groups)), groups % 2 ^ is_moved] += growth["volume"][name][groups]

    def fit_disk(self, disk: int) -> None:
        for way in _WAYS if disk >= self._first["disk"] else ():
            self._buckets["disk", way][disk - self._first["disk"]] = 0

    def buckets(self, family: str, way: str, member: int) -> Floats:
        counts: Floats = self._buckets[family, way][member - self._first[family]]
        return counts

    def sides(self, name: str, volume: int) -> Floats:
        parts: Floats = self._sides[name][volume - self._first["volume"]]
        return parts
