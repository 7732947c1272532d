"""The top jobs, users, accounts and clients, at the latest polls or over a span. With the remainder, they add up."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from collectors.text import excerpt
from spiderops.inventory.identity import SERVED_BY
from spiderops.inventory.topology import named
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, TIERS
from spiderops.sql import execute
from spiderops.times import floor_time
from spiderops.workload import history
from spiderops.workload._nodes import members, node_names, runs_between
from spiderops.workload._schemas import MEASURES, Group, JobOut, Measure, RankedWork, Work, WorkRanking
from spiderops.workload._sharing import Rows
from spiderops.workload._store import table_of
from spiderops.workload.heavy import COLUMNS
from spiderops.workload.jobs import JobInfo, describe

#: So many of the heaviest ids that no list has are looked at for a uid. The others go to the remainder.
_UNLISTED = 2000
_JOBS_OF_A_CLIENT = 3
_OWNER = {"users": "user", "accounts": "account"}

_Query = tuple[str, list[Any]]


class NoSuchPlace(LookupError):
    pass


@dataclass(frozen=True)
class Question:
    group: Group = "jobs"
    by: Measure = "bandwidth"
    #: None asks for the latest polls.
    span: tuple[datetime, datetime] | None = None
    #: The name or id of a file system, a server or a target.
    where: str = ""
    #: Only this user's jobs get a row.
    user: str = ""
    limit: int = 20

    @property
    def subject(self) -> history.Subject:
        return "clients" if self.group == "clients" else "jobs"


def rank(question: Question) -> WorkRanking:
    """Raises NoSuchPlace."""
    now, place = timezone.now(), place_of(question.where)
    found = WorkRanking(group=question.group, by=question.by, start=None, end=None, items=[], remainder=None)
    if question.span:
        rows, found.start, found.end = _over_span(question.subject, *question.span, now, *place)
    else:
        rows, found.end, found.stale_sources = _latest(question.subject, now, *place)
    span = (found.start, found.end) if found.start and found.end else (found.end or now, now)
    sums, rest, jobs = _summed(question, rows, span)
    if rest is None:
        return found
    places = [COLUMNS.index(column) for column in MEASURES[question.by]]
    weights = {name: sum(amounts[at] for at in places) for name, amounts in sums.items()}
    chosen = sorted(filter(weights.__getitem__, weights), key=lambda name: (-weights[name], name))[: question.limit]
    rest = _added([rest, *(sums[name] for name in sums.keys() - set(chosen))])
    whole = sum(weights[name] for name in chosen) + sum(rest[at] for at in places)
    seconds = max((span[1] - span[0]).total_seconds(), 1) if question.span else 1

    def work(amounts: list[float]) -> dict[str, Any]:
        total = dict(zip(COLUMNS, amounts, strict=True))
        return {
            "share": sum(amounts[at] for at in places) / (whole or 1),
            "per_second": {column: amount / seconds for column, amount in total.items()},
            "total": total if question.span else None,
        }

    found.remainder = Work(**work(rest))
    found.items = [RankedWork(name=name, **work(sums[name])) for name in chosen]
    for item in found.items if question.group == "jobs" else ():
        item.job = JobOut.from_orm(jobs[item.name])
    if question.group == "clients" and found.items:
        _name_clients(found.items, span)
    return found


def place_of(where: str) -> tuple[int | None, list[int] | None]:
    """A file system's id, or else those of a target, or of a server and the targets that it has now."""
    if not where:
        return None, None
    component = named([where]).filter(kind__in=("filesystem", "host", "ost", "mdt")).order_by("kind").first()
    if not component:
        raise NoSuchPlace(f"there is no file system, server or target named {excerpt(where)}")
    if component.kind == "filesystem":
        return component.id, None
    served = component.child_links.filter(relation=SERVED_BY, until=None).values_list("child_id", flat=True)
    return None, [component.id, *served]


def _over_span(
    subject: history.Subject,
    start: datetime,
    end: datetime,
    now: datetime,
    filesystem_id: int | None,
    ids: list[int] | None,
) -> tuple[_Query, datetime, datetime]:
    end = max(min(end, now), start)
    if ids is None:
        # The raw rows at a long span's edges would be most of what is read.
        for tier in (each for each in (FIVE_MINUTE, HOURLY) if (end - start).total_seconds() > 24 * each.seconds):
            start = floor_time(start, tier.seconds)
    else:
        start = min(max(start, history._kept_from(subject)[RAW] or start), end)
    pieces = history._pieces(subject, start, end, TIERS if ids is None else (RAW,))
    end = max(end, pieces[-1][2] - timedelta(microseconds=1))
    return history._rows(subject, pieces, filesystem_id, ids, None), pieces[0][1], end


def _latest(
    subject: history.Subject, now: datetime, filesystem_id: int | None, ids: list[int] | None
) -> tuple[_Query, datetime | None, int]:
    """Rates, from the last poll of each target or server. Jobs are also told from the polls of clients."""
    polls = execute(
        """
        SELECT component_id, read_at, source_id, tally.name, read_at > %s - stale_after_seconds * interval '1 s'
        FROM metrics_tally AS tally JOIN inventory_source AS source ON source.id = source_id
        WHERE tally.name IN ('clients', %s) AND (%s::int[] IS NULL OR component_id = ANY(%s::int[]))
            AND read_at > %s - interval '1 day'
        """,
        [now, subject, ids, ids, now],
    )
    # A server's own table of jobs only sums up those of its targets, and has no rows in the history.
    fresh = {(number, time) for number, time, _, _, is_fresh in polls if is_fresh}
    own = [each for each in polls if each[3] == subject] or polls
    rates = ", ".join(f"{column} / seconds AS {column}" for column in COLUMNS)
    query = f"""
        SELECT name, {rates} FROM {table_of(subject)}
        WHERE time >= %s AND (component_id, time) IN (SELECT * FROM unnest(%s::int[], %s::timestamptz[]))
            AND (%s::int IS NULL OR filesystem_id = %s)
    """
    numbers, times = [number for number, _ in fresh], [time for _, time in fresh]
    parameters = [min(times, default=now), numbers, times, filesystem_id, filesystem_id]
    oldest = min((time for _, time, _, _, is_fresh in own if is_fresh), default=None)
    return (query, parameters), oldest, len({source for _, _, source, _, is_fresh in own if not is_fresh})


def _summed(
    question: Question, rows: _Query, span: tuple[datetime, datetime]
) -> tuple[Rows, list[float] | None, dict[str, JobInfo]]:
    """The sums of those that may get a row, the sum of the others, and what is known of the jobs."""
    found = _grouped(question, rows, span)
    names = [name for _, name, *_ in found if name is not None]
    jobs = {} if question.group == "clients" else describe(names, span[1], since=span[0])
    parts: dict[str | None, list[list[float]]] = {}
    for owner, name, *amounts in found:
        key = name
        if question.group in _OWNER:
            key = owner if name is None else getattr(jobs[name], _OWNER[question.group])
        elif job := jobs.get(name):
            key = job.id if question.user in ("", job.user) else None
        parts.setdefault(key, []).append([amount or 0.0 for amount in amounts])
    rest = _added(parts.pop(None, [])) if found else None
    return {str(key): _added(its) for key, its in parts.items()}, rest, {job.id: job for job in jobs.values()}


def _grouped(question: Question, rows: _Query, span: tuple[datetime, datetime]) -> list[tuple[Any, ...]]:
    """Rows of an owner, a name and sums. A week has too many jobs to fetch, so listed ones are grouped here."""
    owner, join, parameters, kept = "NULL::text", "", [], 2 * question.limit + 50
    if column := _OWNER.get(question.group, "user" if question.user and question.group == "jobs" else ""):
        owner, kept = "run.owner" if question.group in _OWNER else "nullif(run.owner, %s)", _UNLISTED
        join = f"""LEFT JOIN (
            SELECT DISTINCT ON (job COLLATE "C") job COLLATE "C" AS job, "{column}" AS owner FROM workload_run
            WHERE (listed_at >= %s::timestamptz - interval '10 min' OR "end" IS NULL) AND coalesce(start <= %s, true)
            ORDER BY job COLLATE "C", start DESC NULLS LAST
        ) AS run ON run.job = name"""
        parameters = [*([] if question.group in _OWNER else [question.user]), *span]
    sums = ", ".join(f"sum({each}) AS {each}" for each in COLUMNS)
    weight = " + ".join(f"coalesce({each}, 0)" for each in MEASURES[question.by])
    query = f"""
        WITH named AS (SELECT name, {sums} FROM ({rows[0]}) AS each GROUP BY 1),
        owned AS (SELECT named.*, {owner} AS owner FROM named {join}),
        heaviest AS (SELECT name AS kept FROM owned WHERE owner IS NULL ORDER BY {weight} DESC, name LIMIT {kept:d})
        SELECT owner, kept, {sums} FROM owned LEFT JOIN heaviest ON kept = name GROUP BY 1, 2
    """
    return execute(query, [*rows[1], *parameters])


def _added(rows: Iterable[list[float]]) -> list[float]:
    return list(map(sum, zip([0.0] * len(COLUMNS), *rows, strict=True)))


def _name_clients(items: list[RankedWork], span: tuple[datetime, datetime]) -> None:
    nodes = node_names([item.name for item in items])
    recent = runs_between(max(span[0], span[1] - timedelta(hours=1)) - timedelta(minutes=5), span[1])
    runs = [(job, members(its or "")) for job, its in recent.order_by("-start").values_list("job", "nodes")]
    for item in items:
        node = nodes[item.name]
        item.node = None if item.name.startswith(f"{node}@") else node
        item.jobs = [job for job, its in runs if node in its][:_JOBS_OF_A_CLIENT]
