"""From the workload to what every counter in the site gains."""

from time import time as wall_clock

import numpy as np
from numpy.typing import NDArray

from spiderops.simulator._layout import DISKS_PER_GROUP, FILESYSTEMS, Layout
from spiderops.simulator._workload import Floats, Workload

#: Family, then column, then a value for each member of the family.
Tables = dict[str, dict[str, Floats]]

OST_BYTES = 8 * 4 * 10**12
MDT_BYTES = 2 * 10**12
_REQUEST_BYTES = 2**20
_DATA_DISKS = 8
_DISK_SECONDS = {"read": 0.0065, "write": 0.0052}
METADATA_MIX = {"open": 0.31, "close": 0.29, "getattr": 0.24, "setattr": 0.05, "mknod": 0.04, "unlink": 0.03}
METADATA_MIX |= {
    "getxattr": 0.02,
    "statfs": 0.01,
    "mkdir": 0.004,
    "rename": 0.003,
    "rmdir": 0.002,
    "sync": 0.001,
}


class Model:
    """Members are in the layout's order. A server has two services, and an array two controllers.

    Block devices are each OST's map on its own server, then each on the partner, then the system disks.
    """

    def __init__(self, layout: Layout, seed: int = 2013) -> None:
        self.layout = layout
        self.workload = Workload(layout, seed)
        self._noise = np.random.default_rng()
        random = np.random.default_rng([seed, 0])
        self._disk_speeds = random.normal(1, 0.008, layout.disk_count)
        groups = random.choice(layout.ost_count, max(3, layout.ost_count // 100), replace=False)
        disks = groups * DISKS_PER_GROUP + random.integers(DISKS_PER_GROUP, size=len(groups))
        #: Ground truth: how many times longer than a healthy disk each slow one takes.
        self.slow_disks = dict(zip(disks.tolist(), random.uniform(1.15, 1.45, len(disks)).tolist(), strict=True))
        self._disk_speeds[disks] = list(self.slow_disks.values())
        self._fullness = random.normal(0, 0.02, len(layout.targets))
        self._started = wall_clock()

    def replace_disk(self, disk: int) -> None:
        self._disk_speeds[disk] = 1
        self.slow_disks.pop(disk, None)

    def growth(
        self,
        start: float,
        end: float,
        owners: NDArray[np.int64] | None = None,
        stalled: list[int] | None = None,
    ) -> Tables:
        """`owners` is the host of each target, and `stalled` lists the targets that do no work."""
        layout, osts, seconds = self.layout, self.layout.ost_count, end - start
        owners = np.array(layout.homes) if owners is None else owners
        working = np.ones(len(layout.targets))
        working[stalled or []] = 0
        read, write, metadata = self.workload.demand(start, end)
        # Parts of a group share its load, so a busy group is slower as a whole.
        slowness = (1 + (read + write) / seconds / 4e9) * self.workload.straggling(start, end)
        ost: dict[str, Floats] = {}
        disk: dict[str, Floats] = {}
        volume: dict[str, Floats] = {}
        for way, demand in (("read", read), ("write", write)):
            requests = demand * working[:osts] * self._jitter(osts, 0.25, seconds) / _REQUEST_BYTES
            latency = _DISK_SECONDS[way] * np.repeat(slowness, DISKS_PER_GROUP) * self._disk_speeds
            disk |= _io(way, np.repeat(requests, DISKS_PER_GROUP), _REQUEST_BYTES / _DATA_DISKS, latency)
            disk[f"{way}_seconds"] *= self._jitter(layout.disk_count, 0.3, seconds)
            # A stripe is done when its slowest disk is.
            stripe = latency.reshape(osts, DISKS_PER_GROUP).max(axis=1)
            volume |= _io(way, requests, _REQUEST_BYTES, stripe)
            ost |= _io(way, requests, _REQUEST_BYTES, stripe * 1.1)
        ost["other_ops"] = ost["write_ops"] * 0.02
        metadata = metadata * working[osts:] * self._jitter(len(FILESYSTEMS), 0.2, seconds)
        mdt = {f"{name}_ops": metadata * share for name, share in METADATA_MIX.items()} | {"ops": metadata}
        controllers = np.arange(osts) // layout.groups_per_array * 2 + np.arange(osts) % 2
        return {
            "ost": ost,
            "mdt": mdt,
            "disk": disk,
            "volume": volume,
            "controller": {name: _sum_by(controllers, each) for name, each in volume.items() if "seconds" not in name},
            "service": self._services(ost, metadata, owners, seconds),
            "port": self._ports(ost, metadata, owners),
            "block_device": self._block_devices(volume, owners[:osts], seconds),
        }

    def capacity(self, time: float) -> dict[str, Floats]:
        """File systems fill steadily, and a purge empties part of them every five days.

        The purges do not quite keep up. That growth is counted from the start, so that any day's demo is healthy.
        """
        osts, count = self.layout.ost_count, len(self.layout.targets)
        filesystem = np.append(np.arange(osts) * len(FILESYSTEMS) // osts, np.arange(len(FILESYSTEMS)))
        is_ost = np.arange(count) < osts
        purges, cycle = np.divmod(time / (5 * 86400) + filesystem * 0.4, 1)
        growth = min(max((time - self._started) / 86400, -120), 10) * (0.0007 - 0.0004 * filesystem)
        after_purge = 0.36 - 0.13 * filesystem + growth + 0.004 * np.sin(purges * 2.4)
        share = (after_purge + 0.09 * cycle + self._fullness) * np.where(is_ost, 1, 0.3)
        total, inodes = np.where(is_ost, float(OST_BYTES), MDT_BYTES), np.where(is_ost, 3e7, 1e9)
        return {
            "total_bytes": total,
            "used_bytes": total * share,
            "available_bytes": total * (0.99 - share),
            "total_inodes": inodes,
            "used_inodes": np.floor(inodes * share * 0.6),
            "exports": np.full(count, self.layout.client_count + 2.0),
        }

    def _jitter(self, count: int, spread: float, seconds: float) -> Floats:
        return np.exp(self._noise.normal(0, spread / np.sqrt(max(seconds, 1)), count))

    def _services(
        self, ost: dict[str, Floats], metadata: Floats, owners: NDArray[np.int64], seconds: float
    ) -> dict[str, Floats]:
        small = _sum_by(owners, np.append(ost["other_ops"], metadata * 0.7), len(self.layout.servers))
        large = _sum_by(owners, np.append(ost["read_ops"] + ost["write_ops"], metadata * 0.3), len(small))
        requests = np.column_stack([small, large]).ravel()
        load = requests / seconds / 8000
        return {
            "requests": requests,
            "wait_seconds": requests * 35e-6 * (1 + 4 * load**2),
            "queue_depth_sum": requests * load**2,
            "active_sum": requests * (1 + 20 * load),
        }

    def _ports(self, ost: dict[str, Floats], metadata: Floats, owners: NDArray[np.int64]) -> dict[str, Floats]:
        ports, routers = {}, self.layout.router_count
        routed = (ost["read_bytes"].sum() + ost["write_bytes"].sum()) / routers
        for way, traffic in (("transmit", ost["read_bytes"]), ("receive", ost["write_bytes"])):
            served = _sum_by(owners, np.append(traffic, metadata * 600), len(self.layout.servers))
            ports[f"{way}_bytes"] = np.append(served, np.full(routers, routed))
            ports[f"{way}_packets"] = ports[f"{way}_bytes"] / 4000
        return ports | {"symbol_errors": np.zeros(len(self.layout.hosts))}

    def _block_devices(self, volume: dict[str, Floats], owners: NDArray[np.int64], seconds: float) -> dict[str, Floats]:
        at_home = owners == self.layout.homes[: len(owners)]
        requests = np.full(len(self.layout.servers), 6 * seconds)
        system = _io("read", requests / 10, 16384, 0.0003) | _io("write", requests, 16384, 0.0005)
        devices = {
            name: np.concatenate([each * at_home, each * ~at_home, system[name]]) for name, each in volume.items()
        }
        queued = devices["read_seconds"] + devices["write_seconds"]
        return devices | {"queued_seconds": queued, "busy_seconds": seconds * (1 - np.exp(-queued / seconds))}


def _io(way: str, requests: Floats, size: float, latency: Floats | float) -> dict[str, Floats]:
    return {f"{way}_ops": requests, f"{way}_bytes": requests * size, f"{way}_seconds": requests * latency}


def _sum_by(groups: NDArray[np.int64], values: Floats, size: int = 0) -> Floats:
    return np.bincount(groups, values, size).astype(np.float64)
