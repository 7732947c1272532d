"""Writing raw samples."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from spiderops.metrics import partitions
from spiderops.metrics.families import FIVE_MINUTE, Family
from spiderops.sql import copy_rows, execute
from spiderops.times import floor_time


def write_samples(family: Family, rows: Sequence[Sequence[Any]]) -> None:
    """Add rows of (time, component id, seconds, *counters, *gauges), in the caller's transaction."""
    times = {row[0] for row in rows}
    partitions.prepare(family.table(), times)
    types = {"time": "timestamptz", "component_id": "int4", "seconds": "float4"}
    copy_rows(family.table(), types | dict.fromkeys((*family.counters, *family.gauges), "float8"), rows)
    mark_dirty(family.name, times)


def mark_dirty(family: str, times: Iterable[datetime]) -> None:
    buckets = list({floor_time(time, FIVE_MINUTE.seconds) for time in times})
    execute("INSERT INTO metrics_dirtybucket (family, start) SELECT %s, unnest(%s::timestamptz[])", [family, buckets])
