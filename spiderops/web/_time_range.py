"""The one time range of a page, as its URL gives it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from spiderops.metrics import queries
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, Family
from spiderops.workload.spans import picked_range, span_of

PRESETS = ("15m", "1h", "6h", "24h", "7d", "30d")
# So many buckets of a rollup stand for a range well enough, at a fraction of the rows.
_FEWEST_BUCKETS = 12


@dataclass(frozen=True)
class TimeRange:
    #: As written, such as `-6h` and `now`.
    start: str
    end: str
    #: Why the range in the URL was not used.
    error: str = ""

    def times(self, now: datetime) -> tuple[datetime, datetime]:
        """Raises ValueError."""
        return span_of(self.start, self.end, now)

    def summary_window(self, family: Family, now: datetime) -> queries.Window:
        """For one value over the whole range. Raises ValueError."""
        start, end = self.times(now)
        longest = (end - start).total_seconds() / _FEWEST_BUCKETS
        tier = next((each for each in (HOURLY, FIVE_MINUTE) if each.seconds <= longest), RAW)
        buckets_per_step = (end - start).total_seconds() // (tier.seconds * queries.MAX_STEPS) + 1
        return queries.choose_window(family, start, end, tier.seconds * buckets_per_step)


def range_of(query: Mapping[str, str], default: str = "1h") -> TimeRange:
    return TimeRange(**picked_range(query, f"-{default}")[0])
