"""From the job history to the suspects of one slowdown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Q

from spiderops.inventory.identity import SERVED_BY
from spiderops.inventory.models import Component, Link
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, Tier
from spiderops.slowdowns import _wording
from spiderops.slowdowns._patterns import Side, pattern_of
from spiderops.slowdowns._ranking import COSTS, MOST_CANDIDATES, Culprit, Row, rank
from spiderops.slowdowns._signals import tiers_reaching
from spiderops.sql import execute
from spiderops.times import from_epoch
from spiderops.workload.heavy import COLUMNS
from spiderops.workload.jobs import describe

#: How far back a job's harmless past is looked for. It should hold a checkpoint or two.
PAST = {RAW: timedelta(hours=2), FIVE_MINUTE: timedelta(hours=3), HOURLY: timedelta(hours=24)}

_TABLE = "workload_jobs"
_MOST_TARGETS = 16
# The poll that covers the end of a span comes after it.
_POLL_OF_JOBS, _POLL_OF_CLIENTS = timedelta(minutes=1), timedelta(minutes=5)
_OF_DATA = ("read_bytes", "write_bytes", "read_ops", "write_ops")


@dataclass(frozen=True)
class Suspect:
    #: Its id in `job_stats`.
    job: str
    #: Of the load on the slow targets, from 0 to 1.
    share: float
    #: How strongly the evidence points at it, from 0 to 1. It is no probability.
    score: float
    pattern: str
    #: To forward to the job's user.
    advice: str
    evidence: str
    #: The slow target that it loads most.
    component_id: int
    #: From the scheduler or the id, where known.
    user: str | None = None
    name: str | None = None
    nodes: str | None = None


@dataclass(frozen=True)
class Attribution:
    suspects: list[Suspect]
    #: As in the ranking's verdict.
    polls: int
    load: float | None
    #: Whether these targets have given any job's work lately.
    has_work: bool
    #: Job stats are off, and that work was told from the clients of their servers.
    by_client: bool


def attribute(
    filesystem_id: int,
    side: Side,
    target_ids: Sequence[int],
    span: tuple[float, float],
    troubled: Sequence[tuple[float, float]],
    onset: float,
) -> Attribution:
    """Judge `span` of a slowdown that began at `onset`. The worst targets come first."""
    start, end, began = from_epoch(span[0]), from_epoch(span[1]), from_epoch(onset)
    tier = tiers_reaching(_TABLE, began - timedelta(minutes=15))[0]
    ids = list(target_ids[:_MOST_TARGETS])
    past, servers = (began - PAST[tier], began), dict[int, int]()
    rows = _rows(tier, side, ids if tier is RAW else [filesystem_id], past, (start, end))
    if tier is RAW and not _has_work(rows):
        servers = _servers(ids, end)
        rows = _rows(tier, side, list(servers), past, (start, end), by_client=True)
    places, by_client = list(rows), bool(servers and rows)
    verdict = rank(list(rows.values()), side, *span, [*troubled, (onset, span[1])])
    suspects, jobs = [], describe([each.job for each in verdict.culprits], end) if verdict.culprits else {}
    for each in verdict.culprits:
        is_by_ost, place = side == "data" and tier is RAW and not by_client, places[each.target]
        focus = _busiest_ost_share(each.job, filesystem_id, start, end) if is_by_ost else 0
        target_id = servers.get(place, place) if tier is RAW else ids[0]
        suspect, job = _suspect(each, side, focus, _where(places, side, by_client), target_id), jobs[each.job]
        suspects.append(replace(suspect, user=job.user, name=job.name, nodes=job.nodes))
    return Attribution(suspects, verdict.polls, verdict.load, _has_work(rows), by_client)


def _has_work(rows: dict[int, list[Row]]) -> bool:
    return any(row[3][COLUMNS.index("ops")] for own in rows.values() for row in own)


def _servers(target_ids: list[int], at: datetime) -> dict[int, int]:
    """Each with the first of these targets that it had at that time."""
    links = Link.objects.filter(Q(until=None) | Q(until__gt=at), since__lte=at, relation=SERVED_BY)
    server_of = dict(links.filter(child_id__in=target_ids).values_list("child_id", "parent_id"))
    return {server_of[each]: each for each in reversed(target_ids) if each in server_of}


def _where(places: list[int], side: Side, by_client: bool) -> str:
    kind = "servers" if by_client else "OSTs" if side == "data" else "MDTs"
    where = f"{len(places)} slow {kind}" if places[1:] else Component.objects.get(id=places[0]).name
    return f"{where}, by its nodes' traffic" if by_client else where


def _suspect(culprit: Culprit, side: Side, focus: float, where: str, component_id: int) -> Suspect:
    pattern = pattern_of(side, culprit.added, focus)
    evidence = (
        f"{_wording.doing(culprit.rates)}, {culprit.share:.0%} of the load on {where}; {_wording.rise(culprit.rise)}"
    )
    score = min(0.5 + 0.7 * culprit.excess, 1)
    return Suspect(culprit.job, culprit.share, score, pattern.name, pattern.advice, evidence, component_id)


def _rows(
    tier: Tier,
    side: Side,
    ids: list[int],
    past: tuple[datetime, datetime],
    span: tuple[datetime, datetime],
    *,
    by_client: bool = False,
) -> dict[int, list[Row]]:
    """By target or server, or in the rollups by file system. Only the candidates keep their names."""
    terms = {name: f"coalesce({name}, 0)" for name in COLUMNS}
    place, seconds, stamp = "component_id", "seconds", timedelta(0)
    lag = _POLL_OF_CLIENTS if by_client else _POLL_OF_JOBS
    if by_client and side == "data":
        # An OSS does not tell a client's operations apart, and nearly all are reads and writes.
        moved = f"nullif({terms['read_bytes']} + {terms['write_bytes']}, 0)"
        terms |= {f"{way}_ops": f"coalesce(ops * {way}_bytes / {moved}, 0)" for way in ("read", "write")}
    if tier is not RAW:
        place, seconds, stamp = "filesystem_id", f"{tier.seconds}::real", timedelta(seconds=tier.seconds)
        # A rollup adds up the MDTs and the OSTs.
        if side == "metadata":
            terms |= dict.fromkeys(_OF_DATA, "0") | {"ops": terms["metadata_ops"]}
        else:
            own = {name: terms[name] for name in (*_OF_DATA, "sync_ops")}
            terms = dict.fromkeys(COLUMNS, "0") | own | {"ops": f"({terms['ops']} - {terms['metadata_ops']})"}
    cost = " + ".join(f"{each}::float8 * {terms[name]}" for name, each in COSTS[side].items())
    within = f"FROM {_TABLE}{tier.suffix} WHERE {place} = ANY(%(ids)s::int[])"
    during = "time > %(start)s AND time <= %(end)s"
    found = execute(
        f"""
        WITH candidates AS (
            SELECT array_agg(name) AS names FROM (
                SELECT name {within} AND {during} AND name IS NOT NULL
                GROUP BY 1 ORDER BY sum({cost}) DESC LIMIT {MOST_CANDIDATES}
            ) AS heaviest
        )
        SELECT {place}, extract(epoch FROM time + %(stamp)s)::float8, {seconds},
            CASE WHEN name = ANY((SELECT names FROM candidates)::text[]) THEN name END,
            {", ".join(f"sum({term})::float8" for term in terms.values())}
        {within} AND ({during} OR time > %(since)s AND time <= %(until)s) GROUP BY {place}, time, 3, 4
        """,
        {
            "ids": ids,
            "stamp": stamp,
            "start": span[0] - stamp,
            "end": span[1] + (lag if tier is RAW else -timedelta(seconds=1)),
            # Many OSTs have many more rows than one MDT.
            "since": past[0] if len(ids) <= 4 else past[1] - timedelta(minutes=45),
            "until": past[1],
        },
    )
    rows: dict[int, list[Row]] = defaultdict(list)
    for number, time, length, name, *amounts in found:
        rows[number].append((time, length, name, amounts))
    return rows


def _busiest_ost_share(job: str, filesystem_id: int, start: datetime, end: datetime) -> float:
    rows = execute(
        f"SELECT sum(write_bytes) / sum(seconds) FROM {_TABLE} WHERE name = %s AND filesystem_id = %s "
        "AND time > %s AND time <= %s AND write_bytes > 0 GROUP BY component_id",
        [job, filesystem_id, start, end + _POLL_OF_JOBS],
    )
    rates = [float(rate) for (rate,) in rows]
    return max(rates) / sum(rates) if rates else 0
