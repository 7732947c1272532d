from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from collectors.packing import TooLarge, unpacked_bytes
from collectors.records import Record
from collectors.slurm import parse_job_list
from collectors.text import decode, excerpt
from spiderops.rest import Page, Paging, page, require_operator, time_parameter
from spiderops.site import current_site
from spiderops.times import parse_duration
from spiderops.workload import _detail, _ranking, finding
from spiderops.workload._listing import store_runs
from spiderops.workload._nodes import members
from spiderops.workload._schemas import Group, JobDetail, JobOut, JobSeries, Measure, PostedJobs, WorkRanking
from spiderops.workload.jobs import JobInfo, described_runs
from spiderops.workload.models import Run
from spiderops.workload.spans import span_of

router = Router(tags=["jobs"])

_MAX_POSTED_BYTES = 16 * 2**20
_MAX_POSTED_JOBS = 50_000
_MAX_WARNINGS = 50
_WHEN = "ISO 8601, epoch seconds, or a time ago."
_AT = "Chooses among the runs of an id: the last to start by this time. The default is the span's end."
_EXAMPLE = {"id": "812", "user": "u1001", "account": "fus123", "name": "xgc", "nodes": "cn[01-16]", "start": 1769868000}
_BODY = {
    "application/json": {"schema": {"type": "array", "items": {"type": "object"}}, "example": [_EXAMPLE]},
    "text/csv": {"schema": {"type": "string"}},
}


class _RunsQuery(Paging):
    q: str = Field("", max_length=200, description="An id, or a user, account or name, or a part of one.")
    user: str = ""
    account: str = ""
    name: str = ""
    nodes: str = Field("", description="A node set, or a NID. Without a span, it is that of the last hour.")
    running: bool = False
    start: str = Field("", description=f"Only runs that overlap this span. {_WHEN}")
    end: str = ""


class _TopQuery(Schema):
    group: Group = "jobs"
    by: Measure = "bandwidth"
    start: str = Field("", description=f"{_WHEN} Without `start` and `end`, the latest polls.")
    end: str = ""
    where: str = Field("", description="The name or id of a file system, a server or a target.")
    user: str = Field("", description="Only this user's jobs get a row.")
    limit: int = Field(20, ge=1, le=1000)


class _JobQuery(Schema):
    id: str = Field(max_length=200, description="As the scheduler or `job_stats` gives it.")
    at: str = Field("", description=_AT)
    start: str = Field("", description=f"{_WHEN} The default is the run's own time.")
    end: str = ""


class _SeriesQuery(Schema):
    id: str | None = Field(None, max_length=200, description="One job. The default is the `top` heaviest.")
    at: str = Field("", description=_AT)
    top: int = Field(5, ge=1, le=10)
    by: Measure = "bandwidth"
    filesystem: str = ""
    start: str = Field("-1h", description=_WHEN)
    end: str = "now"
    step: str = Field("", description="Such as `60` or `5m`. It is widened to one that is polled and kept.")


@router.get("/jobs", response=Page[JobOut])
def list_jobs(request: HttpRequest, query: Query[_RunsQuery]) -> dict[str, Any]:
    """Runs from Slurm and from posted lists: those that run, and then the latest to end."""
    with _refusing_bad_values():
        return page(_matching_runs(query), query, lambda run: described_runs([run])[0])


@router.post("/jobs", response=PostedJobs, openapi_extra={"requestBody": {"content": _BODY, "required": True}})
def post_jobs(request: HttpRequest, complete: bool = False) -> PostedJobs:
    """Add or update jobs, from JSON, CSV, or what `squeue` or `sacct` printed.

    With `complete=true` it has all that run, so those in the last complete list that it lacks have ended.
    """
    require_operator(request)
    report = parse_job_list(_body(request), "body")
    warnings = [str(notice) for notice in report.notices]
    if warnings and not report.records:
        raise HttpError(400, f"nothing was stored: {'; '.join(warnings[:10])}")
    if len(report.records) > _MAX_POSTED_JOBS:
        raise HttpError(413, f"more than the limit of {_MAX_POSTED_JOBS:,} jobs; post them in parts")
    whole = [Record("job_queue", "slurm", {"host": "posted list"})] if complete and not warnings else []
    stored = store_runs(report.records + whole, timezone.now(), current_site().timezone)
    warnings += stored.warnings
    more = [f"and {len(warnings) - _MAX_WARNINGS} more"] if len(warnings) > _MAX_WARNINGS else []
    more += ["no job was ended, since the list was not read whole"] if complete and not whole else []
    return PostedJobs(
        jobs=len(report.records), added=stored.added, updated=stored.updated, warnings=warnings[:_MAX_WARNINGS] + more
    )


@router.get("/jobs/top", response=WorkRanking)
def rank_jobs(request: HttpRequest, query: Query[_TopQuery]) -> WorkRanking:
    """The heaviest jobs, users, accounts or clients, and the remainder."""
    with _refusing_bad_values():
        span = span_of(query.start, query.end) if query.start or query.end else None
        return _ranking.rank(_ranking.Question(query.group, query.by, span, query.where, query.user, query.limit))


@router.get("/jobs/job", response=JobDetail)
def get_job(request: HttpRequest, query: Query[_JobQuery]) -> JobDetail:
    """Whose a job is, what it did, and on which targets and servers."""
    with _refusing_bad_values():
        span = span_of(query.start, query.end) if query.start or query.end else None
    job = _known_job(query.id, time_parameter("at", query.at) or (span[1] if span else timezone.now()))
    return _detail.detail(job, span or _detail.own_span(job, timezone.now()))


@router.get("/jobs/series", response=JobSeries)
def get_job_series(request: HttpRequest, query: Query[_SeriesQuery]) -> JobSeries:
    """The rate of one job, or of the heaviest, over time."""
    with _refusing_bad_values():
        span, step = span_of(query.start, query.end), parse_duration(query.step) if query.step else None
        filesystem_id, targets = _ranking.place_of(query.filesystem)
        if targets:
            raise ValueError(f"filesystem: {excerpt(query.filesystem)} is a server or a target")
    if query.id is None:
        top = _ranking.rank(_ranking.Question("jobs", query.by, span, query.filesystem, limit=query.top))
        jobs = [JobInfo(**dict(item.job)) for item in top.items if item.job]
    else:
        jobs = [_known_job(query.id, time_parameter("at", query.at) or span[1])]
    return _detail.lines(jobs, query.by, span, step, filesystem_id)


def _matching_runs(query: _RunsQuery) -> QuerySet[Run]:
    """Raises ValueError."""
    runs = finding.matching(query.q.strip()) if query.q.strip() else Run.objects.all()
    runs = runs.filter(**{name: value for name in ("user", "account", "name") if (value := getattr(query, name))})
    if query.running:
        runs = runs.filter(end=None)
    if query.start or query.end or query.nodes:
        start, end = span_of(query.start, query.end)
        runs = runs.exclude(end__lt=start).exclude(start__gt=end)
        if query.nodes:
            nodes = [query.nodes] if "@" in query.nodes else members(query.nodes)
            runs &= finding.holding(nodes, start, end)
    return runs.order_by("-listed_at", "-id")


def _known_job(job_id: str, at: datetime) -> JobInfo:
    job = _detail.find_job(job_id, at)
    if not (job.label or _detail.is_counted(job_id)):
        raise HttpError(404, f"no list has the job {excerpt(job_id)}, and it has never been among the heavy ones")
    return job


def _body(request: HttpRequest) -> str:
    if request.content_type == "multipart/form-data":
        raise HttpError(400, "expected the list as the body itself, as `curl --data-binary @FILE` sends it")
    try:
        return decode(unpacked_bytes(request.read(_MAX_POSTED_BYTES + 1), _MAX_POSTED_BYTES))
    except TooLarge as error:
        raise HttpError(413, f"the list: {error}") from error
    except OSError as error:
        raise HttpError(400, f"cannot unpack the list: {error}") from error


@contextmanager
def _refusing_bad_values() -> Iterator[None]:
    try:
        yield
    except _ranking.NoSuchPlace as error:
        raise HttpError(404, str(error)) from error
    except ValueError as error:
        raise HttpError(400, str(error)) from error
