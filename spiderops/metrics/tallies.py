"""Jobs, clients and quota owners: the latest table of each target or server, and the heaviest in it.

Each poll replaces its table, so the space taken does not grow with time.
"""

import heapq
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from collectors.records import Record
from spiderops.sql import execute
from spiderops.times import from_epoch

__all__ = ["OwnerQuota", "Summary", "owner_quota", "store_tallies", "summaries"]

_HEAVIEST = 10
# The others hold amounts, not counters.
_COUNTING = ("jobs", "clients")
# Past this, what happened since the baseline says little about now.
_MAX_GAP_SECONDS = 3600

_Rows = dict[str, list[float]]


@dataclass(frozen=True)
class Summary:
    #: `jobs`, `clients`, `user_usage`, `group_usage` or `project_usage`.
    table: str
    read_at: datetime
    #: The length of the interval, for rates.
    seconds: float | None
    #: Each has a `name`, and a number for each column.
    heaviest: list[dict[str, Any]]
    #: How many more were active, and their sums.
    other_count: int
    others: dict[str, float]


@dataclass(frozen=True)
class OwnerQuota:
    #: On all targets, as `lfs quota` counts it. None if no target's usage is known.
    used_bytes: int | None
    #: On the MDTs only: an OST's inodes are objects.
    used_inodes: int | None
    #: `hard_bytes`, `soft_bytes`, `hard_inodes` and `soft_inodes`, where they are set.
    limits: dict[str, int]
    #: Each target on which the owner has anything.
    targets: list[dict[str, Any]]
    #: Of all the file system's targets, those whose usage is not known, or only in part.
    unknown_targets: int
    #: Of the oldest share.
    read_at: datetime | None


def store_tallies(tallies: Sequence[tuple[int, Record]], host_id: int, source_id: int, time: float) -> None:
    """Take in the tables of one poll, each with its component. The server gets the sums of its targets' jobs."""
    on_host: _Rows = {}
    intervals = []
    job_columns: list[str] = []
    for component_id, record in tallies:
        table, columns = str(record.id["table"]), cast(list[str], record.values["columns"])
        cells = (row.split(" ", len(columns)) for row in cast(list[str], record.values["rows"]))
        rows: _Rows = {name: [int(each) for each in amounts] for *amounts, name in cells}
        summary = _summary(rows, columns, None) if table.endswith("_usage") else None
        if table in _COUNTING and (found := _rates(component_id, record, rows, source_id, time)):
            summary = _summary(found[0], columns, found[1])
            if table == "jobs":
                intervals.append(found[1])
                for job, rates in found[0].items():
                    on_host[job] = [a + b for a, b in zip(rates, on_host.get(job, [0] * len(rates)), strict=True)]
        job_columns = columns if table == "jobs" else job_columns
        _save(component_id, table, source_id, time, record.epoch, bool(record.values["whole"]), columns, rows, summary)
    if job_columns:
        summary = _summary(on_host, job_columns, max(intervals)) if intervals else None
        _save(host_id, "jobs", source_id, time, None, False, job_columns, {}, summary)


def summaries(component_id: int) -> list[Summary]:
    rows = execute(
        "SELECT name, read_at, summary FROM metrics_tally WHERE component_id = %s AND summary IS NOT NULL "
        "ORDER BY name <> 'jobs', name <> 'clients', name DESC",
        [component_id],
    )
    return [Summary(table, read_at, **json.loads(summary)) for table, read_at, summary in rows]


def owner_quota(filesystem: str, type_: str, owner: int) -> OwnerQuota:
    """`type_` is `user`, `group` or `project`."""
    shares = execute(
        """
        SELECT target.name, target.kind, tally.rows -> %s, tally.whole, tally.read_at
        FROM inventory_component AS target
        LEFT JOIN metrics_tally AS tally ON tally.component_id = target.id AND tally.name = %s
        WHERE target.kind IN ('ost', 'mdt') AND target.attributes ->> 'filesystem' = %s AND target.retired_at IS NULL
        ORDER BY target.name
        """,
        [str(owner), f"{type_}_usage", filesystem],
    )
    limits = execute(
        "SELECT columns, rows -> %s FROM metrics_tally AS tally JOIN inventory_component ON id = component_id "
        "WHERE kind = 'filesystem' AND key = %s AND tally.name = ANY(%s)",
        [str(owner), filesystem, [f"{type_}_{unit}_limits" for unit in ("bytes", "inodes")]],
    )
    known = [(name, kind, *json.loads(used or "[0, 0]")) for name, kind, used, whole, _ in shares if used or whole]
    inodes = [inodes for _, kind, _, inodes in known if kind == "mdt"]
    return OwnerQuota(
        sum(used for _, _, used, _ in known) if known else None,
        sum(inodes) if inodes else None,
        {
            name: limit
            for columns, row in limits
            for name, limit in zip(json.loads(columns), json.loads(row or "[]"), strict=False)
            if limit
        },
        [{"name": name, "used_bytes": used, "used_inodes": count} for name, _, used, count in known if used or count],
        len(shares) - len(known),
        min((read_at for *_, read_at in shares if read_at), default=None),
    )


def _rates(component_id: int, record: Record, rows: _Rows, source_id: int, time: float) -> tuple[_Rows, float] | None:
    """Those of everyone active since the stored table, and the seconds since. Counters restart at a failover."""
    stored = execute(
        "SELECT rows, whole, %s - extract(epoch FROM read_at)::float8 FROM metrics_tally "
        "WHERE component_id = %s AND name = %s AND source_id = %s AND epoch IS NOT DISTINCT FROM %s "
        "AND columns = %s::jsonb",
        [time, component_id, record.id["table"], source_id, record.epoch, json.dumps(record.values["columns"])],
    )
    if not stored or not 0 < stored[0][2] <= _MAX_GAP_SECONDS:
        return None
    before, was_whole, seconds = json.loads(stored[0][0]), *stored[0][1:]
    rates: _Rows = {}
    for name, amounts in rows.items():
        # One that a whole table lacked has done all its work since.
        earlier = before.get(name, [0] * len(amounts) if was_whole else amounts)
        if earlier != amounts:
            growth = [(new - old) / seconds for old, new in zip(earlier, amounts, strict=True)]
            if min(growth) >= 0:
                rates[name] = growth
    return rates, seconds


def _summary(rows: _Rows, columns: list[str], seconds: float | None) -> dict[str, Any]:
    """The heaviest by bytes, and then by the last column, which counts operations or inodes."""
    weights: list[Callable[[str], float]] = [lambda name: sum(rows[name][:-1]), lambda name: rows[name][-1]]
    chosen = dict.fromkeys(name for by in weights for name in heapq.nlargest(_HEAVIEST, rows, key=by) if by(name))
    rest = [amounts for name, amounts in rows.items() if name not in chosen]
    keys = [f"{column}_per_second" for column in columns] if seconds else columns
    return {
        "seconds": seconds,
        "heaviest": [{"name": name, **dict(zip(keys, rows[name], strict=True))} for name in chosen],
        "other_count": len(rest),
        "others": {key: sum(amounts[at] for amounts in rest) for at, key in enumerate(keys)},
    }


def _save(
    component_id: int,
    table: str,
    source_id: int,
    time: float,
    epoch: str | None,
    whole: bool,
    columns: list[str],
    rows: _Rows,
    summary: dict[str, Any] | None,
) -> None:
    documents = [json.dumps(columns), json.dumps(rows), json.dumps(summary) if summary else None]
    execute(
        """
        INSERT INTO metrics_tally (component_id, name, source_id, read_at, epoch, whole, columns, rows, summary)
        VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
        ON CONFLICT (component_id, name) DO UPDATE SET
            source_id = excluded.source_id, read_at = excluded.read_at, epoch = excluded.epoch, whole = excluded.whole,
            columns = excluded.columns, rows = excluded.rows, summary = excluded.summary
        """,
        [component_id, table, source_id, from_epoch(time), epoch, whole, *documents],
    )
