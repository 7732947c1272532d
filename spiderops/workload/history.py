"""Reading what jobs and clients did.

Each poll of a target keeps its heavy names and one remainder, and so does each bucket of a file system. Sums over
all names and the remainder are exact. One name's sum leaves out the intervals in which it was light.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from django.db.models import Min

from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, TIERS, Tier
from spiderops.metrics.models import DirtyBucket, TimeTable
from spiderops.sql import execute
from spiderops.times import floor_time
from spiderops.workload._store import table_of
from spiderops.workload.heavy import COLUMNS

__all__ = ["COLUMNS", "Amounts", "Interval", "Subject", "Totals", "intervals", "series", "totals"]

Subject = Literal["jobs", "clients"]
#: A number for each of `COLUMNS`. A server counts only a client's bytes and `ops`, and on an MDS `metadata_ops`.
Amounts = dict[str, float]

_Piece = tuple[Tier, datetime, datetime]
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Interval:
    end: datetime
    seconds: float
    #: The target, or the server where it counted by client.
    component_id: int
    #: None for the remainder, which every interval has.
    name: str | None
    amounts: Amounts


@dataclass(frozen=True)
class Totals:
    #: The span that was summed. It is wider than the one asked for where only rollups reach back so far.
    start: datetime
    end: datetime
    by_name: dict[str, Amounts]
    #: None if nothing was read in the span.
    remainder: Amounts | None


def intervals(
    subject: Subject,
    start: datetime,
    end: datetime,
    component_ids: Collection[int] | None = None,
    name: str | None = None,
) -> list[Interval]:
    """The polls that ended from `start` to `end`, oldest first, for as long as raw samples are kept."""
    rows, parameters = _rows(subject, [(RAW, start, end + _INSTANT)], None, component_ids, name, "component_id")
    found = execute(f"SELECT * FROM ({rows}) AS each ORDER BY time", parameters)
    return [Interval(time, seconds, number, its, _amounts(rest)) for time, seconds, its, number, *rest in found]


def totals(
    subject: Subject,
    start: datetime,
    end: datetime,
    filesystem_id: int | None = None,
    component_ids: Collection[int] | None = None,
    name: str | Collection[str] | None = None,
) -> Totals:
    """Of the polls that ended in the span. Rollups know only file systems, so `component_ids` needs raw samples."""
    pieces = _pieces(subject, start, end, TIERS if component_ids is None else (RAW,))
    rows, parameters = _rows(subject, pieces, filesystem_id, component_ids, name)
    sums = ", ".join(f"sum({column})" for column in COLUMNS)
    found = execute(f"SELECT name, {sums} FROM ({rows}) AS each GROUP BY 1", parameters)
    by_name = {its: _amounts(rest) for its, *rest in found}
    remainder = by_name.pop(None, None)
    return Totals(pieces[0][1], max(end, pieces[-1][2] - _INSTANT), by_name, remainder)


def series(
    subject: Subject,
    name: str | Collection[str],
    start: datetime,
    end: datetime,
    step: int,
    filesystem_id: int | None = None,
) -> tuple[int, list[tuple[datetime, Amounts]]]:
    """The step, widened to one that is still kept, and the name's rates in each step in which it was heavy."""
    kept_from = _kept_from(subject)
    finest = next((tier for tier in TIERS if (kept_from[tier] or start) <= start), HOURLY)
    step = -(-step // finest.seconds) * finest.seconds
    pieces = _pieces(subject, floor_time(start, step), end, tuple(tier for tier in TIERS if step % tier.seconds == 0))
    rows, parameters = _rows(subject, pieces, filesystem_id, None, name)
    rates = ", ".join(f"sum({column} / greatest(seconds, {step:d}))" for column in COLUMNS)
    found = execute(
        f"SELECT date_bin('{step:d} s', time, 'epoch'), {rates} FROM ({rows}) AS each GROUP BY 1 ORDER BY 1", parameters
    )
    return step, [(time, _amounts(rest)) for time, *rest in found]


def _amounts(values: list[float | None]) -> Amounts:
    return {column: value or 0.0 for column, value in zip(COLUMNS, values, strict=True)}


def _kept_from(subject: Subject) -> dict[Tier, datetime | None]:
    tables = TimeTable.objects.in_bulk([table_of(subject, tier) for tier in TIERS])
    return {tier: tables[table_of(subject, tier)].kept_from for tier in TIERS}


def _pieces(subject: Subject, start: datetime, end: datetime, tiers: tuple[Tier, ...]) -> list[_Piece]:
    """The span in order of time, each part of it from the coarsest of the tiers that has it whole."""
    end += _INSTANT
    if tiers == (RAW,):
        return [(RAW, start, end)]
    kept_from = _kept_from(subject)
    for finer, coarser in ((RAW, FIVE_MINUTE), (FIVE_MINUTE, HOURLY)):
        if (boundary := kept_from[finer]) and coarser in tiers:
            start = floor_time(start, coarser.seconds) if start < boundary else start
            end = _ceiling(end - _INSTANT, coarser) if end < boundary else end
    earliest = max(floor_time(start, FIVE_MINUTE.seconds), kept_from[RAW] or start - timedelta(hours=1))
    marks = DirtyBucket.objects.filter(family=table_of(subject), start__gte=earliest)
    rolled_until = min(end, marks.aggregate(first=Min("start"))["first"] or end)
    return [piece for piece in _split(start, end, rolled_until, tiers) if piece[1] < piece[2]] or [(RAW, start, start)]


def _split(start: datetime, end: datetime, rolled_until: datetime, tiers: tuple[Tier, ...]) -> list[_Piece]:
    *finer, tier = tiers
    if tier is RAW:
        return [(RAW, start, end)]
    first, last = _ceiling(start, tier), floor_time(min(end, rolled_until), tier.seconds)
    if first >= last:
        return _split(start, end, rolled_until, tuple(finer))
    before, after = (_split(*edge, rolled_until, tuple(finer)) for edge in ((start, first), (last, end)))
    return [*before, (tier, first, last), *after]


def _ceiling(time: datetime, tier: Tier) -> datetime:
    floor = floor_time(time, tier.seconds)
    return time if floor == time else floor + timedelta(seconds=tier.seconds)


def _rows(
    subject: Subject,
    pieces: list[_Piece],
    filesystem_id: int | None,
    component_ids: Collection[int] | None,
    name: str | Collection[str] | None,
    *more_columns: str,
) -> tuple[str, list[Any]]:
    ids = None if component_ids is None else list(component_ids)
    names = None if name is None else [name] if isinstance(name, str) else list(name)
    filters = {
        "filesystem_id = %s": filesystem_id,
        "component_id = ANY(%s::int[])": ids,
        "name = ANY(%s::text[])": names,
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    selects = [
        f"SELECT time, {'seconds' if tier is RAW else f'{tier.seconds}::real AS seconds'}, "
        f"{', '.join(('name', *more_columns, *COLUMNS))} FROM {table_of(subject, tier)} "
        f"WHERE {' AND '.join(('time >= %s AND time < %s', *given))}"
        for tier, _, _ in pieces
    ]
    return " UNION ALL ".join(selects), [each for _, start, end in pieces for each in (start, end, *given.values())]
