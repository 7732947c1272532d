"""Jobs, clients and quota owners: the latest table of each target or server, and the heaviest in it.

Each poll replaces its table, so the space taken does not grow with time.
"""

import heapq
import json
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import filterfalse
from typing import Any, NamedTuple, cast

from collectors.records import Record
from spiderops.sql import execute
from spiderops.times import from_epoch

__all__ = ["Growth", "OwnerQuota", "Summary", "owner_quota", "store_tallies", "summaries"]

_HEAVIEST = 10
# The others hold amounts, not counters.
_COUNTING = ("jobs", "clients")
# Past this, what happened since the baseline says little about now.
_MAX_GAP_SECONDS = 3600

# Bytes and bytes and a count, as a summary takes them. Jobs have more columns after these.
_SUMMARISED = 3

_Rows = dict[str, list[float]]


@dataclass(frozen=True)
class Growth:
    """What everyone who was active did on one target or server, between two polls."""

    #: `jobs` or `clients`.
    table: str
    component_id: int
    #: The names of the targets on which it was done.
    targets: list[str]
    #: Epoch seconds.
    end: float
    seconds: float
    columns: list[str]
    rows: _Rows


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
    #: Each OST pool in which the owner has a limit: its `name`, `hard_bytes`, `soft_bytes` and `granted_bytes`.
    pools: list[dict[str, Any]] = field(default_factory=list)


def store_tallies(tallies: Sequence[tuple[int, Record]], host_id: int, source_id: int, time: float) -> list[Growth]:
    """Take in the tables of one poll, each with its component. The server gets the sums of its targets' jobs."""
    baselines = _baselines([number for number, record in tallies if record.id["table"] in _COUNTING], source_id, time)
    growths, tables = [], {}
    for component_id, record in tallies:
        table, columns = str(record.id["table"]), cast(list[str], record.values["columns"])
        lines, summary = cast(list[str], record.values["rows"]), None
        rows: _Rows | list[str] = lines
        if table not in _COUNTING:
            rows = _parsed(lines, len(columns))
            summary = _summary(rows, columns, None) if table.endswith("_usage") else None
        elif before := _comparable(baselines.get((component_id, table)), record):
            targets = str(record.id.get("target") or record.epoch or "").split()
            grown = _grown(before.lines, lines, len(columns), before.whole)
            growths.append(Growth(table, component_id, targets, time, before.seconds, columns, grown))
            summary = _rates_summary(growths[-1:])
        tables[component_id, table] = (record.epoch, bool(record.values["whole"]), columns, rows, summary)
    if any(table == "jobs" for _, table in tables):
        on_host = [each for each in growths if each.table == "jobs"]
        tables[host_id, "jobs"] = (None, False, [], [], _rates_summary(on_host) if on_host else None)
    _save(tables, source_id, time)
    return growths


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
        _pool_limits(filesystem, type_, owner),
    )


def _pool_limits(filesystem: str, type_: str, owner: int) -> list[dict[str, Any]]:
    """A row's name is the owner and then the pool."""
    rows = execute(
        "SELECT pool.key, columns, pool.value "
        "FROM metrics_tally AS tally JOIN inventory_component AS part ON id = component_id, jsonb_each(rows) AS pool "
        "WHERE kind = 'filesystem' AND part.key = %s AND tally.name = %s AND starts_with(pool.key, %s) ORDER BY 1",
        [filesystem, f"{type_}_pool_limits", f"{owner} "],
    )
    return [
        {"name": name.partition(" ")[2], **dict(zip(json.loads(columns), json.loads(amounts), strict=True))}
        for name, columns, amounts in rows
    ]


class _Baseline(NamedTuple):
    epoch: str | None
    columns: list[str]
    lines: list[str]
    whole: bool
    seconds: float


def _baselines(component_ids: list[int], source_id: int, time: float) -> dict[tuple[int, str], _Baseline]:
    """Only those from the same server: counters restart at a failover."""
    stored = execute(
        "SELECT component_id, name, epoch, columns, rows, whole, %s - extract(epoch FROM read_at)::float8 "
        "FROM metrics_tally WHERE component_id = ANY(%s::int[]) AND source_id = %s AND jsonb_typeof(rows) = 'array'",
        [time, component_ids, source_id],
    )
    return {
        (number, table): _Baseline(epoch, json.loads(columns), json.loads(lines), whole, seconds)
        for number, table, epoch, columns, lines, whole, seconds in stored
    }


def _comparable(before: _Baseline | None, record: Record) -> _Baseline | None:
    """A saved capture may say how long its interval was, by its own clock."""
    if not before or before[:2] != (record.epoch, record.values["columns"]):
        return None
    seconds = cast(float, record.values.get("seconds", before.seconds))
    return before._replace(seconds=seconds) if 0 < seconds <= _MAX_GAP_SECONDS else None


def _parsed(lines: Iterable[str], width: int) -> _Rows:
    return {name: list(map(int, amounts)) for *amounts, name in (line.split(" ", width) for line in lines)}


def _grown(earlier_lines: list[str], lines: list[str], width: int, was_whole: bool) -> _Rows:
    # Most lines are those of idle jobs, and have not changed.
    idle = set(earlier_lines).intersection(lines)
    before, now = (_parsed(filterfalse(idle.__contains__, each), width) for each in (earlier_lines, lines))
    grown: _Rows = {}
    for name, amounts in now.items():
        if earlier := before.get(name):
            amounts = list(map(operator.sub, amounts, earlier))
        # One that a whole table lacked has done all its work since.
        if (earlier or was_whole) and min(amounts) >= 0 and any(amounts):
            grown[name] = amounts
    return grown


def _rates_summary(growths: list[Growth]) -> dict[str, Any]:
    rates: _Rows = {}
    for growth in growths:
        for name, amounts in growth.rows.items():
            summed = rates.setdefault(name, [0] * _SUMMARISED)
            for place in range(_SUMMARISED):
                summed[place] += amounts[place] / growth.seconds
    return _summary(rates, growths[0].columns[:_SUMMARISED], max(each.seconds for each in growths))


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


def _save(tables: Mapping[tuple[int, str], tuple[Any, ...]], source_id: int, time: float) -> None:
    """Each table is its epoch, whether it is whole, its columns, its rows and its summary."""
    execute(
        """
        INSERT INTO metrics_tally (component_id, name, source_id, read_at, epoch, whole, columns, rows, summary)
        SELECT (r->>0)::int, r->>1, %s, %s, r->>2, (r->3)::bool, r->4, r->5, nullif(r->6, 'null')
        FROM jsonb_array_elements(%s) AS r
        ON CONFLICT (component_id, name) DO UPDATE SET
            source_id = excluded.source_id, read_at = excluded.read_at, epoch = excluded.epoch, whole = excluded.whole,
            columns = excluded.columns, rows = excluded.rows, summary = excluded.summary
        """,
        [source_id, from_epoch(time), json.dumps([(*key, *tables[key]) for key in sorted(tables)])],
    )
