"""Counter files: `stats` and `md_stats`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import cast

from collectors.lustre._parameters import Parameter
from collectors.records import Report, Value
from collectors.text import excerpt

_COUNTER = re.compile(
    r"\s*+(?P<name>\S++)\s++(?P<count>-?[0-9]{1,20})\s+samples\s+\[(?P<unit>[^\]]*)\]"
    r"(?:\s+(?P<min>-?[0-9]{1,20})\s+-?[0-9]+\s+(?P<sum>-?[0-9]{1,20})(?:\s+-?[0-9]+)?)?\s*"
)
_TIME = re.compile(
    r"\s*+(?P<name>\w+_time)\s*:?\s+(?P<whole>[0-9]{1,12})(?:\.(?P<part>[0-9]{1,9}))?(?:\s+secs\.(?P<unit>[un])secs)?\s*"
)
NEGATIVE = "negative value"
PER_SECOND = {"usec": 1_000_000, "usecs": 1_000_000, "sec": 1, "secs": 1}

_METADATA_OPERATIONS = (
    *("open", "close", "mknod", "link", "unlink", "mkdir", "rmdir", "rename"),
    *("getattr", "setattr", "getxattr", "setxattr", "statfs", "sync"),
)
#: Lustre's metadata operations, by the column that adds them up for a job or a client.
OPERATION_KINDS = {
    "open_ops": ("open",),
    "close_ops": ("close",),
    "create_ops": ("mknod", "mkdir", "link", "create"),
    "unlink_ops": ("unlink", "rmdir", "destroy"),
    "getattr_ops": ("getattr", "getxattr", "statfs"),
    "setattr_ops": ("setattr", "setxattr", "punch"),
    "rename_ops": ("rename",),
    "sync_ops": ("sync",),
}
# These subdivide `rename`, or are no operation at all.
NOT_IN_TOTALS = (
    "samedir_rename",
    "crossdir_rename",
    "parallel_rename",
    "rename_trylocks",
    "opencount",
    "openclosetime",
)


@dataclass(slots=True)
class Counter:
    count: int
    unit: str
    sum: int | None


@dataclass(slots=True)
class CounterFile:
    counters: dict[str, Counter] = field(default_factory=dict)
    clock: float | None = None
    epoch: str | None = None
    #: Counters that were printed with a bad value.
    spoiled: set[str] = field(default_factory=set)
    #: Lustre leaves out a counter at zero, but in a garbled file any missing line may be a lost one.
    garbled: bool = False

    def is_zero(self, name: str) -> bool:
        return name not in self.counters and name not in self.spoiled and not self.garbled

    @property
    def is_whole(self) -> bool:
        return not self.spoiled and not self.garbled


def read_counters(parameter: Parameter, report: Report) -> CounterFile:
    result = CounterFile()
    for number, line in parameter.lines:
        if found := _COUNTER.fullmatch(line):
            name, samples, unit, _, total = found.groups()
            counter = Counter(int(samples), unit, int(total) if total else None)
            if counter.count < 0 or (counter.sum or 0) < 0:
                result.spoiled.add(name)
                report.warn(parameter.file, number, f"{parameter.name}: {NEGATIVE} in {excerpt(line)}")
            elif line is parameter.lines[-1][1] and parameter.ends_abruptly and _is_cut(found):
                result.garbled = True
                report.warn(parameter.file, number, f"{parameter.name}: cut short: {excerpt(line)}")
            else:
                result.counters[name] = counter
        elif found := _TIME.fullmatch(line):
            if found["name"] == "snapshot_time":
                result.clock = _seconds(found)
            elif found["name"] == "start_time":
                result.epoch = found["whole"]
        else:
            result.garbled = True
            report.warn(parameter.file, number, f"{parameter.name}: not a counter: {excerpt(line)}")
    return result


def _is_cut(found: re.Match[str]) -> bool:
    """A sum that has lost digits is less than its samples could add up to."""
    if found["sum"] is None:
        return found["unit"] != "reqs"
    return int(found["sum"]) < int(found["count"]) * int(found["min"])


def _seconds(found: re.Match[str]) -> float:
    # Old releases print microseconds without zero padding, so the part is a count and not a decimal.
    if found["unit"] == "u":
        return int(found["whole"]) + int(found["part"] or 0) / 1e6
    return float(f"{found['whole']}.{found['part'] or 0}")


def operation_values(counters: dict[str, Counter]) -> dict[str, Value]:
    """`<operation>_ops` for each line, with `_seconds` or `_bytes` where the line has such a sum."""
    values: dict[str, Value] = {}
    for name, counter in counters.items():
        operation = name.removesuffix("_bytes")
        if counter.unit == "bytes" or operation != name:
            values[f"{operation}_ops"] = counter.count
            if counter.sum is not None:
                values[f"{operation}_bytes"] = counter.sum
            continue
        values.setdefault(f"{operation}_ops", counter.count)
        if counter.sum is not None and counter.unit in PER_SECOND:
            values[f"{operation}_seconds"] = counter.sum / PER_SECOND[counter.unit]
    return values


def data_values(file: CounterFile) -> dict[str, Value]:
    """An OST's or a client's counters."""
    values = operation_values(file.counters)
    for direction in ("read", "write"):
        if file.is_zero(f"{direction}_bytes") and f"{direction}_ops" not in values:
            values |= {f"{direction}_ops": 0, f"{direction}_bytes": 0, f"{direction}_seconds": 0}
    if file.is_whole:
        left_out = ("read", "write", "read_bytes", "write_bytes", *NOT_IN_TOTALS)
        values["other_ops"] = _total(each for each in file.counters.items() if each[0] not in left_out)
    return values


def metadata_values(file: CounterFile) -> dict[str, Value]:
    values: dict[str, Value] = {f"{name}_ops": 0 for name in _METADATA_OPERATIONS if file.is_zero(name)}
    values |= operation_values(file.counters)
    if file.is_whole:
        # From 2.14 `read` and `write` time the very requests that `read_bytes` and `write_bytes` count.
        values["ops"] = _total(
            (name, counter)
            for name, counter in file.counters.items()
            if not name.startswith(NOT_IN_TOTALS) and f"{name}_bytes" not in file.counters
        )
    return values


def service_values(file: CounterFile) -> dict[str, Value]:
    """A service takes one sample a request, so the count of `req_waittime` is the number of RPCs."""
    sampled = {
        "req_waittime": "wait_seconds",
        "req_qdepth": "queue_depth_sum",
        "req_active": "active_sum",
        "req_timeout": "timeout_estimate_sum",
        "reqbuf_avail": "free_buffers_sum",
    }
    values = operation_values({name: c for name, c in file.counters.items() if name not in sampled})
    for name, key in sampled.items():
        counter = file.counters.get(name)
        if counter and counter.sum is not None:
            values[key] = counter.sum / 1e6 if name == "req_waittime" else counter.sum
        elif file.is_zero(name):
            values[key] = 0
    if "reqbuf_avail" in file.counters:
        values["free_buffers_samples"] = file.counters["reqbuf_avail"].count
    if "req_waittime" in file.counters:
        values["requests"] = file.counters["req_waittime"].count
    elif file.is_zero("req_waittime"):
        values["requests"] = 0
    return values


def cache_values(file: CounterFile) -> dict[str, Value]:
    """The back end's page cache. The count is lookups; the pages are in the sum."""
    return {
        f"{name}_pages": counter.sum
        for name, counter in file.counters.items()
        if name.startswith("cache_") and counter.sum is not None
    }


def total_operations(values: Mapping[str, Value]) -> int:
    """Of a job or an export."""
    return sum(cast("Iterable[int]", compress(values.values(), map(_counts_operations, values))))


@lru_cache(maxsize=256)
def _counts_operations(name: str) -> bool:
    return name.endswith("_ops") and not name.startswith(NOT_IN_TOTALS)


def _total(counters: Iterable[tuple[str, Counter]]) -> int:
    return sum(counter.count for _, counter in counters)
