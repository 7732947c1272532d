"""Writing raw samples."""

from collections.abc import Sequence
from typing import Any

from spiderops.metrics import partitions
from spiderops.metrics.families import FIVE_MINUTE, Family
from spiderops.metrics.models import DirtyBucket
from spiderops.sql import copy_rows
from spiderops.times import floor_time


def write_samples(family: Family, rows: Sequence[Sequence[Any]]) -> None:
    """Add rows of (time, component id, seconds, *counters, *gauges), in the caller's transaction."""
    times = {row[0] for row in rows}
    partitions.prepare(family.table(), times)
    types = {"time": "timestamptz", "component_id": "int4", "seconds": "float4"}
    copy_rows(family.table(), types | dict.fromkeys((*family.counters, *family.gauges), "float8"), rows)
    buckets = {floor_time(time, FIVE_MINUTE.seconds) for time in times}
    DirtyBucket.objects.bulk_create(DirtyBucket(family=family.name, start=start) for start in buckets)
