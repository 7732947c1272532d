"""`brw_stats` and `rpc_stats`."""

import re
from dataclasses import dataclass, field

from collectors.lustre._node import Node
from collectors.lustre._parameters import Parameter
from collectors.records import Record, Value

_TITLE = re.compile(r"(?P<title>[A-Za-z][^%]{1,60}?) +\w+ +% +cum +%(?P<both> *\|.*)?")
_BUCKET = re.compile(
    r"(?P<bucket>[0-9]{1,12})(?P<scale>[KMG]?):\s+(?P<first>[0-9]{1,20})\s+[0-9]+\s+[0-9]+"
    r"(?:\s*\|\s*(?P<second>[0-9]{1,20})\s+[0-9]+\s+[0-9]+)?"
)
_PASSED_OVER = re.compile(r"read\s*\|?\s*write|modify|[A-Za-z][\w ]*:\s+[0-9].*")
_SCALES = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}
_RENAMED = {"I/O time (1/1000s)": "io_time_ms", "block maps msec": "block_maps_ms"}
_WAYS = ("read", "write")
# The labels are upper bounds, so anything in a bucket under 1M is smaller than a full stripe write.
_FULL_IO_BYTES = 2**20
_FULL_RPC_PAGES = 256
_SLOW_MS = 1024
RPC_TOTALS = (
    *(f"{way}_{total}" for way in (*_WAYS, "modify") for total in ("rpcs", "in_flight_sum")),
    *(f"small_{way}_rpcs" for way in _WAYS),
)


@dataclass
class _Histogram:
    #: For reads, writes or modifications, the count in each bucket.
    counts: dict[str, dict[int, int]] = field(default_factory=dict)
    is_whole: bool = True


def read_histograms(node: Node, parameter: Parameter, names: dict[str, Value]) -> dict[str, _Histogram]:
    """Adds a record for each histogram that has rows. Its values are named like `read_4096`."""
    histograms: dict[str, _Histogram] = {}
    current, ways = _Histogram(), list[str]()
    for row in parameter.lines:
        line = row[1].strip()
        if (found := _BUCKET.fullmatch(line)) and len(ways) == (2 if found["second"] else 1):
            bucket = int(found["bucket"]) * _SCALES[found["scale"]]
            if bucket in current.counts[ways[0]]:
                # The next histogram has lost its title.
                node.warn(parameter, row, "a bucket comes twice")
                current.is_whole, ways = False, []
            for way, number in zip(ways, (found["first"], found["second"]), strict=False):
                current.counts[way][bucket] = int(number)
        elif found := _TITLE.fullmatch(line.replace("\t", " ")):
            title = _RENAMED.get(found["title"]) or re.sub(r"\W+", "_", found["title"].replace("/", "")).lower()
            ways = list(_WAYS) if found["both"] else ["modify"]
            current = histograms.setdefault(title, _Histogram())
            current.counts |= {way: {} for way in ways}
        elif not _PASSED_OVER.fullmatch(line):
            node.warn(parameter, row, "not a histogram's row")
            current.is_whole = False
    for title, histogram in histograms.items():
        values = {f"{way}_{bucket}": n for way, counts in histogram.counts.items() for bucket, n in counts.items()}
        if values:
            node.record("histogram", names | {"histogram": title}).values |= values
    return {title: each for title, each in histograms.items() if each.is_whole}


def read_brw_stats(node: Node, parameter: Parameter, target: Record) -> None:
    """The target gets the few totals that tell whether its storage is used well."""
    histograms = read_histograms(node, parameter, {"target": target.id.get("target", "?")})
    for way in _WAYS:
        found = {title: each.counts[way] for title, each in histograms.items() if way in each.counts}
        if (sizes := found.get("disk_io_size")) is not None:
            target.values[f"{way}_ios"] = sum(sizes.values())
            target.values[f"small_{way}_ios"] = sum(n for size, n in sizes.items() if size < _FULL_IO_BYTES)
        if (times := found.get("io_time_ms")) is not None:
            target.values[f"slow_{way}_ios"] = sum(n for time, n in times.items() if time > _SLOW_MS)
        if (pieces := found.get("disk_fragmented_ios")) is not None:
            target.values[f"fragmented_{way}_ios"] = sum(n for parts, n in pieces.items() if parts > 1)
        if sizes and any(sizes.values()):
            target.values[f"{way}_io_sizes"] = [f"{_size(size)}: {n}" for size, n in sizes.items() if n]
        if times and any(times.values()):
            target.values[f"{way}_io_times"] = [f"{time} ms: {n}" for time, n in times.items() if n]


def read_rpc_stats(node: Node, parameter: Parameter, device: str) -> dict[str, Value]:
    """Gives the totals that tell whether a client fills its RPCs, and how many it has under way as it sends one."""
    histograms = read_histograms(node, parameter, {"device": device})
    values: dict[str, Value] = {}
    for way, counts in histograms.get("rpcs_in_flight", _Histogram()).counts.items():
        values[f"{way}_rpcs"] = sum(counts.values())
        values[f"{way}_in_flight_sum"] = sum(depth * n for depth, n in counts.items())
    for way, counts in histograms.get("pages_per_rpc", _Histogram()).counts.items():
        values[f"small_{way}_rpcs"] = sum(n for pages, n in counts.items() if pages < _FULL_RPC_PAGES)
    return values


def _size(size: int) -> str:
    return next((f"{size // scale}{name}" for name, scale in reversed(_SCALES.items()) if size >= scale), "0")
