"""What a family is made of."""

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


TRAFFIC = ("read_bytes", "write_bytes", "read_ops", "write_ops")
IO = (*TRAFFIC, "read_seconds", "write_seconds")
LATENCIES = {f"{way}_latency": Ratio(f"{way}_seconds", (f"{way}_ops",), "s") for way in ("read", "write")}
