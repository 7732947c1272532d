"""The families of samples, and the metrics that can be asked for.

A family is one wide table for each tier. Its columns are made by migrations; a test holds the two together.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tier:
    name: str
    suffix: str
    #: The width of a bucket. Raw rows are as wide as their poll interval.
    seconds: int


RAW = Tier("raw", "", 1)
FIVE_MINUTE = Tier("five_minute", "_5m", 300)
HOURLY = Tier("hourly", "_1h", 3600)
TIERS = (RAW, FIVE_MINUTE, HOURLY)


@dataclass(frozen=True)
class Ratio:
    numerator: str
    #: Columns that are added up.
    denominator: tuple[str, ...]
    unit: str


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    kinds: tuple[str, ...]
    #: Stored as the growth in each interval.
    counters: tuple[str, ...] = ()
    gauges: tuple[str, ...] = ()
    ratios: Mapping[str, Ratio] = field(default_factory=dict)
    #: Counters that start again from zero at this value.
    wraps: Mapping[str, float] = field(default_factory=dict)
    #: False where one counter can be cleared while the others go on.
    resets_together: bool = True

    def table(self, tier: Tier = RAW) -> str:
        return f"samples_{self.name}{tier.suffix}"


@dataclass(frozen=True)
class Metric:
    name: str
    family: Family
    #: `counter`, `gauge` or `ratio`.
    type: str
    column: str
    #: The unit of a gauge or a ratio, or of a counter's total.
    unit: str


_TRAFFIC = ("read_bytes", "write_bytes", "read_ops", "write_ops")
_IO = (*_TRAFFIC, "read_seconds", "write_seconds")
_LATENCIES = {f"{way}_latency": Ratio(f"{way}_seconds", (f"{way}_ops",), "s") for way in ("read", "write")}
_METADATA_OPERATIONS = (
    *("open", "close", "mknod", "link", "unlink", "mkdir", "rmdir", "rename"),
    *("getattr", "setattr", "getxattr", "setxattr", "statfs", "sync"),
)
_BLOCK_TIMES = ("read_seconds", "write_seconds", "busy_seconds", "queued_seconds")

_FAMILIES = (
    Family("ost", ("ost",), (*_IO, "other_ops"), ratios=_LATENCIES),
    Family("mdt", ("mdt",), ("ops", *(f"{name}_ops" for name in _METADATA_OPERATIONS))),
    Family(
        "target",
        ("ost", "mdt", "mgt"),
        gauges=("total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes", "exports"),
        ratios={
            # As `lfs df` has it: the reserve counts as neither used nor available.
            "fullness": Ratio("used_bytes", ("used_bytes", "available_bytes"), "fraction"),
            "inode_fullness": Ratio("used_inodes", ("total_inodes",), "fraction"),
        },
    ),
    Family(
        "service",
        ("service",),
        ("requests", "wait_seconds", "queue_depth_sum", "active_sum"),
        ("threads_started", "threads_max"),
        {
            "wait": Ratio("wait_seconds", ("requests",), "s"),
            "queue_depth": Ratio("queue_depth_sum", ("requests",), "count"),
            "active": Ratio("active_sum", ("requests",), "count"),
        },
    ),
    Family(
        "port",
        ("port",),
        (
            *("transmit_bytes", "receive_bytes", "transmit_packets", "receive_packets", "transmit_wait"),
            *("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "remote_physical_errors"),
            *("relay_errors", "transmit_discards", "transmit_constraint_errors", "receive_constraint_errors"),
            *("link_integrity_errors", "buffer_overruns", "vl15_dropped"),
        ),
        resets_together=False,
    ),
    Family(
        "block_device",
        ("block_device",),
        (*_TRAFFIC, *_BLOCK_TIMES),
        ("in_flight",),
        _LATENCIES,
        # The kernel prints these as 32-bit milliseconds, on 64-bit machines too.
        wraps=dict.fromkeys(_BLOCK_TIMES, 2**32 / 1000),
    ),
    Family(
        "disk",
        ("disk",),
        (*_IO, "recovered_errors", "unrecovered_errors", "retries", "timeouts"),
        ratios=_LATENCIES,
    ),
    Family("sensor", ("disk",), gauges=("temperature_celsius",)),
    # 1 while a RAID group is not optimal, or a volume is being rebuilt, verified or the like.
    Family("redundancy", ("raid_group", "volume"), gauges=("impaired",)),
    Family("volume", ("volume",), _IO, ratios=_LATENCIES),
    Family("controller", ("controller",), _TRAFFIC),
)
FAMILIES = {family.name: family for family in _FAMILIES}


def _unit(column: str) -> str:
    return {"bytes": "B", "seconds": "s", "celsius": "°C"}.get(column.rpartition("_")[2], "count")


def _metrics(family: Family) -> list[Metric]:
    columns = [(name, "counter", _unit(name)) for name in family.counters]
    columns += [(name, "gauge", _unit(name)) for name in family.gauges]
    columns += [(name, "ratio", ratio.unit) for name, ratio in family.ratios.items()]
    return [Metric(f"{family.name}.{name}", family, type_, name, unit) for name, type_, unit in columns]


METRICS = {metric.name: metric for family in _FAMILIES for metric in _metrics(family)}
