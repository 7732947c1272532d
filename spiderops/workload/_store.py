"""Writing the history of jobs and clients, rolling it up, and dropping what is old."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from operator import add
from typing import Any

from django.db import transaction

from spiderops.inventory.models import Component
from spiderops.metrics import partitions
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, TIERS, Tier
from spiderops.metrics.models import DirtyBucket, TimeTable
from spiderops.metrics.retention import awaits_rollup, expire
from spiderops.metrics.tallies import Growth
from spiderops.site import Site
from spiderops.sql import copy_rows, execute, lock
from spiderops.times import floor_time, from_epoch
from spiderops.workload.heavy import COLUMNS, heavy_and_rest

SUBJECTS = ("jobs", "clients")
RAW_TYPES = {"time": "timestamptz", "component_id": "int4", "filesystem_id": "int4", "seconds": "float4"}
RAW_TYPES |= {"name": "text"} | dict.fromkeys(COLUMNS, "float8")
#: The row of a growth that is no one's, and goes to the remainder. No id has a line break.
REST = "\n"

#: How many names a bucket keeps for each file system by each leading measure. Each operation keeps a tenth of that.
_KEPT = {FIVE_MINUTE: 500, HOURLY: 250}
_LEADING = ("coalesce(read_bytes, 0) + coalesce(write_bytes, 0)", "ops", "metadata_ops")
_OPERATIONS = COLUMNS[COLUMNS.index("metadata_ops") + 1 :]


def table_of(subject: str, tier: Tier = RAW) -> str:
    """The raw table's name is also that of the subject's dirty marks."""
    return f"workload_{subject}{tier.suffix}"


def write_growths(growths: Sequence[Growth]) -> None:
    if not growths:
        return
    filesystems = dict(Component.objects.filter(kind="filesystem").values_list("key", "id"))
    for subject in SUBJECTS:
        if rows := [row for each in growths if each.table == subject for row in _rows(each, filesystems)]:
            times = {row[0] for row in rows}
            partitions.prepare(table_of(subject), times)
            copy_rows(table_of(subject), RAW_TYPES, rows)
            buckets = {floor_time(time, FIVE_MINUTE.seconds) for time in times}
            DirtyBucket.objects.bulk_create(DirtyBucket(family=table_of(subject), start=start) for start in buckets)


def _rows(growth: Growth, filesystems: dict[str, int]) -> Iterator[tuple[Any, ...]]:
    """The remainder is written also when it is nothing, to show that the interval was read."""
    on_mdt = bool(growth.targets) and all("-MDT" in target for target in growth.targets)
    owners = {filesystems.get(target.rpartition("-")[0]) for target in growth.targets}
    head = (from_epoch(growth.end), growth.component_id, owners.pop() if len(owners) == 1 else None, growth.seconds)
    places = [growth.columns.index(name) if name in growth.columns else None for name in COLUMNS]
    ops, reads, writes, metadata = map(COLUMNS.index, ("ops", "read_ops", "write_ops", "metadata_ops"))
    rows = {name: [0 if at is None else amounts[at] for at in places] for name, amounts in growth.rows.items()}
    if on_mdt and "metadata_ops" not in growth.columns:
        for amounts in rows.values():
            amounts[metadata] = amounts[ops] - amounts[reads] - amounts[writes]
    unnamed = rows.pop(REST, None)
    heavy, rest = heavy_and_rest(rows, on_mdt=on_mdt)
    rest = list(map(add, rest, unnamed)) if unnamed else rest
    for name, kept in (*heavy.items(), (None, rest)):
        # Most are zero, and NULL takes no space.
        yield (*head, name, *(amount or None for amount in kept))


def roll_up(*, wait: bool = True) -> None:
    for subject in SUBJECTS:
        marks = DirtyBucket.objects.filter(family=table_of(subject))
        starts = sorted(marks.values_list("start", flat=True).distinct())
        for hour in sorted({floor_time(start, HOURLY.seconds) for start in starts}):
            with transaction.atomic():
                if not lock(f"tiers of {table_of(subject)}", wait=wait):
                    break
                its = [start for start in starts if floor_time(start, HOURLY.seconds) == hour]
                # Marks go first: rows that commit after this either get counted or keep a mark of their own.
                marks.filter(start__in=its).delete()
                for finer, coarser in pairwise(TIERS):
                    roll_into(subject, finer, coarser, its)


def roll_into(subject: str, finer: Tier, coarser: Tier, times: list[datetime]) -> None:
    source, target = table_of(subject, finer), table_of(subject, coarser)
    kept_from = TimeTable.objects.get(name=source).kept_from
    partitions.prepare(target, times)
    within = f"FROM {source} WHERE time >= %(start)s AND time < %(end)s"
    sums = ", ".join(f"sum({name}) AS {name}" for name in COLUMNS)
    limits = dict.fromkeys(_LEADING, _KEPT[coarser]) | dict.fromkeys(_OPERATIONS, _KEPT[coarser] // 10)
    is_heavy = " OR ".join(
        f"({measure} > 0 AND row_number() OVER "
        f"(PARTITION BY filesystem_id ORDER BY {measure} DESC NULLS LAST, name) <= {limit})"
        for measure, limit in limits.items()
    )
    for start in sorted({floor_time(time, coarser.seconds) for time in times}):
        # Where retention has dropped the bucket's finer rows, the late ones are moved in beside what it holds.
        is_late = kept_from is not None and start < kept_from
        if not is_late:
            execute(f"DELETE FROM {target} WHERE time = %s", [start])
        execute(
            f"""
            WITH finer AS ({f"DELETE {within} RETURNING *" if is_late else f"SELECT * {within}"}),
            summed AS (SELECT filesystem_id, name, {sums} FROM finer GROUP BY 1, 2),
            ranked AS (SELECT *, CASE WHEN {is_heavy} THEN name END AS kept FROM summed)
            INSERT INTO {target} (time, filesystem_id, name, {", ".join(COLUMNS)})
            SELECT %(start)s, filesystem_id, kept, {sums} FROM ranked GROUP BY 2, 3
            """,
            {"start": start, "end": start + timedelta(seconds=coarser.seconds)},
        )


def expire_history(site: Site, now: datetime) -> None:
    for subject in SUBJECTS:
        for tier in TIERS:
            with transaction.atomic():
                if lock(f"tiers of {table_of(subject)}", wait=False):
                    cutoff = now - timedelta(seconds=getattr(site.retention, tier.name))
                    expire(table_of(subject, tier), cutoff, partial(awaits_rollup, table_of(subject)))
