"""Whose a job is, and where and when it ran."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from django.db.models import F, Q

from spiderops.sql import execute
from spiderops.workload._ids import IdParts, parts_of
from spiderops.workload.models import Run

__all__ = ["JobInfo", "describe", "runs"]

_MAX_RUNS = 1000
# Clocks differ, and a poll tells of work some minutes after it was done.
_SLACK = timedelta(minutes=10)
_USUAL_SPAN = timedelta(days=7)


@dataclass(frozen=True)
class JobInfo:
    """None is unknown."""

    #: The scheduler's id, if a list has the job. Otherwise the id in `job_stats`.
    id: str
    #: Its name, or `uid 1000` where only that is known.
    user: str | None = None
    account: str | None = None
    #: For an id such as `dd.1000`, the program.
    name: str | None = None
    #: A folded node set.
    nodes: str | None = None
    node_count: int | None = None
    start: datetime | None = None
    #: None while it runs.
    end: datetime | None = None
    state: str | None = None
    #: As the scheduler shows it, such as `812_4`. None if no list has the job.
    label: str | None = None
    #: Some of its work was told from its nodes' traffic, and not by job stats.
    by_client: bool = False
    #: Some of that is an estimate, since other jobs had the same nodes.
    shared_nodes: bool = False
    #: How old its state is.
    listed_at: datetime | None = None


def describe(ids: Collection[str], at: datetime, *, since: datetime | None = None) -> dict[str, JobInfo]:
    """Every one of these ids from `job_stats`, with what is known of it.

    Ids are reused, so it is the last run to start by `at`, unless that ended before `since` (a week before `at`).
    """
    parts = {each: parts_of(each) for each in ids}
    wanted = list({name for each, its in parts.items() for name in (each, its.job)})
    listed = (
        Run.objects.filter(Q(job__in=wanted) | Q(label__in=wanted))
        .exclude(start__gt=at + _SLACK)
        .exclude(end__lt=(since or at - _USUAL_SPAN) - _SLACK)
        .order_by(F("start").asc(nulls_first=True), "id")
    )
    # A run that had begun by then goes before one that only the slack lets in.
    ordered = sorted(listed, key=lambda run: not run.start or run.start <= at)
    latest = {name: run for run in ordered for name in (run.label, run.job)}
    found = {each: latest.get(each) or latest.get(its.job) for each, its in parts.items()}
    users = _user_names({its.uid for each, its in parts.items() if its.uid is not None and not found[each]})
    return {each: _info(run) if run else _unlisted(each, parts[each], users) for each, run in found.items()}


def runs(name: str | None = None, user: str | None = None, since: datetime | None = None) -> list[JobInfo]:
    """The latest 1,000 listed runs of that name and user that had not ended by `since`, oldest first."""
    chosen = Run.objects.filter(
        **{field: value for field, value in (("name", name), ("user", user)) if value is not None}
    )
    if since:
        chosen = chosen.exclude(end__lt=since)
    return described_runs(chosen.order_by(F("start").desc(nulls_last=True), "-id")[:_MAX_RUNS])[::-1]


def described_runs(rows: Iterable[Run]) -> list[JobInfo]:
    return list(map(_info, rows))


def _info(run: Run) -> JobInfo:
    user = run.user or (None if run.uid is None else f"uid {run.uid}")
    return JobInfo(run.job, user, *(getattr(run, each.name) for each in fields(JobInfo)[2:]))


def _unlisted(job_id: str, parts: IdParts, users: dict[int, str]) -> JobInfo:
    user = None if parts.uid is None else users.get(parts.uid, f"uid {parts.uid}")
    return JobInfo(job_id, user, name=parts.program)


def _user_names(uids: set[int]) -> dict[int, str]:
    """From the scheduler, since this machine need not know the site's accounts."""
    query = """
        SELECT wanted, "user" FROM unnest(%s::bigint[]) AS wanted,
        LATERAL (SELECT "user" FROM workload_run WHERE uid = wanted AND "user" IS NOT NULL ORDER BY id DESC LIMIT 1) run
    """
    return {0: "root"} | (dict(execute(query, [list(uids)])) if uids else {})
