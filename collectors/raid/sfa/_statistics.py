"""An SFA's cumulative counters and histograms."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from collectors.raid._histograms import Edges, estimated_seconds, latency_tails, read_edges, size_tails
from collectors.raid.sfa._cimxml import Instance
from collectors.records import Record, Value

VOLUME_CLASS = "DDN_SFAVirtualDiskStatistics"
DISK_CLASS = "DDN_SFADiskDriveStatistics"
VOLUME_SOURCE = "ddn-sfa-volume-statistics"
CONTROLLER_SOURCE = "ddn-sfa-controller-statistics"
HISTOGRAM_SOURCE = "ddn-sfa-histograms"
DISK_SOURCE = "ddn-sfa-disk-statistics"

_TRAFFIC = {"ReadIOs": "read_ops", "WriteIOs": "write_ops", "KBytesRead": "read_bytes", "KBytesWritten": "write_bytes"}
_COUNTERS = _TRAFFIC | {
    "TotalIOs": "ops",
    "KBytesTransferred": "transferred_bytes",
    "ForwardedIOs": "forwarded_ops",
    "KBytesForwarded": "forwarded_bytes",
}


def volume(each: Instance, index: int) -> Iterator[Record]:
    latencies = _histograms(each, "Latency")
    yield Record("volume", VOLUME_SOURCE, {"reference": f"vd{index}"}, _counters(each, latencies))
    tails: dict[str, Value] = {}
    for way, edges, counts in latencies:
        tails |= latency_tails(way, edges, counts)
    for way, edges, counts in _histograms(each, "Size"):
        tails |= size_tails(way, edges, counts)
    if tails:
        yield Record("volume", HISTOGRAM_SOURCE, {"reference": f"vd{index}"}, tails)


def disk(each: Instance, index: int) -> Record:
    return Record("disk", DISK_SOURCE, {"reference": f"pd{index}"}, _counters(each, _histograms(each, "Latency")))


def controllers(volumes: list[Instance]) -> Iterator[Record]:
    """Each controller's traffic is the sum of its parts of the volumes' counters."""
    sums: dict[int, Counter[str]] = defaultdict(Counter)
    for each in volumes:
        for key, name in _TRAFFIC.items():
            for side, part in enumerate((each.counts(key) or [])[:2]):
                sums[side][name] += part * _scale(name)
    for side, values in sums.items():
        # A volume that is added brings its past with it.
        epoch = f"{len(volumes)} volumes"
        yield Record("controller", CONTROLLER_SOURCE, {"controller": f"controller{side}"}, dict(values), epoch=epoch)


def _scale(name: str) -> int:
    return 1024 if name.endswith("_bytes") else 1


def _counters(each: Instance, latencies: list[tuple[str, Edges, list[int]]]) -> dict[str, Value]:
    numbers = ((name, each.number(key)) for key, name in _COUNTERS.items())
    values: dict[str, Value] = {name: number * _scale(name) for name, number in numbers if number is not None}
    return values | {f"{way}_seconds": estimated_seconds(edges, counts) for way, edges, counts in latencies}


def _histograms(each: Instance, quantity: str) -> list[tuple[str, Edges, list[int]]]:
    edges = read_edges(tuple(each.properties.get(f"IO{quantity}IndexLabels", ())))
    found = []
    for way in ("read", "write"):
        name = f"{way.title()}IO{quantity}Buckets"
        if counts := each.counts(name):
            if edges and len(edges) == len(counts):
                found.append((way, edges, counts))
            else:
                each.warn(f"{name} does not match its labels")
    return found
