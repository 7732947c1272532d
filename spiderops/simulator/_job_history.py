"""The demo's past jobs, in the same tiers as its samples."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction

from spiderops.inventory.models import Component
from spiderops.metrics import partitions
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, Tier
from spiderops.metrics.models import TimeTable
from spiderops.metrics.tallies import Growth
from spiderops.simulator._jobs import Jobs
from spiderops.simulator._layout import FILESYSTEMS
from spiderops.simulator._model import METADATA_MIX, Model
from spiderops.sql import copy_rows, execute
from spiderops.times import from_epoch
from spiderops.workload._store import roll_into, roll_up, table_of, write_growths
from spiderops.workload.heavy import COLUMNS

_POLL_SECONDS = 60
_REQUEST_BYTES = 2**20
_COLUMN_OF = {"mknod": "create", "mkdir": "create", "rmdir": "unlink", "getxattr": "getattr", "statfs": "getattr"}
_MIX = [
    sum(share for name, share in METADATA_MIX.items() if f"{_COLUMN_OF.get(name, name)}_ops" == column)
    for column in COLUMNS[COLUMNS.index("open_ops") :]
]


def write_job_history(model: Model, first: int, fine_from: int, raw_from: int, end: float) -> None:
    if execute(f"SELECT 1 FROM {table_of('jobs', HOURLY)} WHERE time = %s LIMIT 1", [from_epoch(first)]):
        return
    layout, jobs = model.layout, Jobs(model.layout, model.workload)
    ids = dict(Component.objects.filter(kind__in=("ost", "mdt", "filesystem")).values_list("key", "id"))
    spans = {HOURLY: range(first, fine_from, HOURLY.seconds), FIVE_MINUTE: range(fine_from, raw_from, 300)}
    polls = range(raw_from, int(end) - _POLL_SECONDS + 1, _POLL_SECONDS)
    # Apart from the long transaction, which would keep the poller from making its own partitions.
    for tier in (HOURLY, FIVE_MINUTE, RAW):
        with transaction.atomic():
            starts = range(first if tier is HOURLY else fine_from if tier is FIVE_MINUTE else raw_from, int(end), 3600)
            partitions.prepare(table_of("jobs", tier), map(from_epoch, (*starts, end)))
    with transaction.atomic():
        types = {"time": "timestamptz", "filesystem_id": "int4", "name": "text"} | dict.fromkeys(COLUMNS, "float8")
        for tier, starts in spans.items():
            copy_rows(table_of("jobs", tier), types, (x for at in starts for x in _bucket(jobs, ids, tier, at)))
        roll_into("jobs", FIVE_MINUTE, HOURLY, [from_epoch(start) for start in spans[FIVE_MINUTE]])
        for tier, start in ((FIVE_MINUTE, fine_from), (RAW, raw_from)):
            TimeTable.objects.filter(name=table_of("jobs", tier)).update(kept_from=from_epoch(start))
        for start in polls:
            demands, growths = jobs.demand(list(range(len(layout.targets))), start, start + _POLL_SECONDS), []
            for name, demand in zip(layout.targets, demands, strict=True):
                is_mdt = "-MDT" in name
                rows = {job: _amounts(*((0, 0, x[2]) if is_mdt else (x[0], x[1], 0))) for job, x in demand.items()}
                if name in ids:
                    ended = start + _POLL_SECONDS - 1
                    growths.append(Growth("jobs", ids[name], [name], ended, _POLL_SECONDS, list(COLUMNS), rows))
            write_growths(growths)
    roll_up()


def _bucket(jobs: Jobs, ids: dict[str, int], tier: Tier, start: int) -> Iterator[tuple[Any, ...]]:
    for filesystem, demand in zip(FILESYSTEMS, jobs.demand_on_filesystems(start, start + tier.seconds), strict=True):
        for job, wanted in (*demand.items(), (None, (0, 0, 0))):
            yield from_epoch(start), ids.get(filesystem), job, *(amount or None for amount in _amounts(*wanted))


def _amounts(read: float, written: float, metadata: float) -> list[float]:
    reads, writes = read // _REQUEST_BYTES, written // _REQUEST_BYTES
    operations = [metadata * share // 1 for share in _MIX]
    return [read // 1, written // 1, reads + writes + sum(operations), reads, writes, sum(operations), *operations]
