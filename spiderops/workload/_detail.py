"""One job: what it did, where, and when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from spiderops.inventory.identity import SERVED_BY
from spiderops.inventory.models import Component, Source
from spiderops.inventory.topology import current_links
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, TIERS
from spiderops.sql import execute
from spiderops.times import floor_time, from_epoch
from spiderops.workload import history
from spiderops.workload._schemas import MEASURES, JobDetail, JobLine, JobOut, JobSeries, Measure, Place
from spiderops.workload._store import table_of
from spiderops.workload.heavy import COLUMNS
from spiderops.workload.jobs import JobInfo, describe, described_runs
from spiderops.workload.models import Run

# A wide job has a row for each target and minute.
_PLACES_SPAN = timedelta(minutes=15)
_MOST_STEPS = 400
_MOST_OTHER_RUNS = 20
_SEPARATORS = ".:@"

Span = tuple[datetime, datetime]


def find_job(job_id: str, at: datetime) -> JobInfo:
    """The run of that time, however long before it that ended, or else the first one after it."""
    job = describe([job_id], at, since=from_epoch(0))[job_id]
    return job if job.label else describe([job_id], timezone.now(), since=at)[job_id]


def is_counted(job_id: str) -> bool:
    """Whether the history has this very id."""
    tables = (table_of("jobs", tier) for tier in TIERS)
    return any(execute(f"SELECT 1 FROM {table} WHERE name = %s LIMIT 1", [job_id]) for table in tables)


def own_span(job: JobInfo, now: datetime) -> Span:
    """From just before its start to the last poll that can tell of it."""
    end = min(job.end + timedelta(minutes=6), now) if job.end else now
    start = job.start - timedelta(minutes=2) if job.start else end - timedelta(hours=1)
    return max(min(start, end - timedelta(minutes=15)), from_epoch(0)), end


def other_runs(job: JobInfo) -> list[JobInfo]:
    return described_runs(Run.objects.filter(job=job.id).exclude(start=job.start).order_by("-start")[:_MOST_OTHER_RUNS])


def detail(job: JobInfo, span: Span) -> JobDetail:
    names = _names(job, span)
    totals = history.totals("jobs", *span, name=names)
    total = {column: sum(each[column] for each in totals.by_name.values()) for column in COLUMNS}
    window = _last_active(names, span) if totals.by_name else None
    targets, servers = _places(names, window) if window else ([], [])
    return JobDetail(
        job=JobOut.from_orm(job),
        other_runs=[JobOut.from_orm(each) for each in other_runs(job)],
        start=totals.start,
        end=totals.end,
        total=total if totals.by_name else None,
        places_start=window and window[0],
        places_end=window and window[1],
        targets=targets,
        servers=servers,
    )


def lines(
    jobs: Sequence[JobInfo], by: Measure, span: Span, step: float | None, filesystem_id: int | None = None
) -> JobSeries:
    """A step in which the history was read and a job is not named counts as idle, within that job's own time."""
    now, seconds = timezone.now(), _step(jobs, span, step)
    found = []
    for job in jobs:
        seconds, points = history.series("jobs", _names(job, span), *span, seconds, filesystem_id)
        found.append((job, {time: sum(its[column] for column in MEASURES[by]) for time, its in points}))
    length, read, series = timedelta(seconds=seconds), _steps_read(span, seconds), []
    for job, values in found:
        if values:
            first, last = min(values), max(values)
            # The step that is still running has only some servers' polls.
            times = sorted(time for time in read | values.keys() if first <= time <= min(last, now - length))
            name = " ".join(filter(None, (job.label, job.name[:24]))) if job.label and job.name else job.id
            series.append(JobLine(name=name, points=[(time, values.get(time, 0.0)) for time in times]))
    unit = "B/s" if MEASURES[by][0].endswith("_bytes") else "count/s"
    series = [each for each in series if each.points]
    return JobSeries(unit=unit, start=floor_time(span[0], seconds), end=span[1], step=seconds, series=series)


def _names(job: JobInfo, span: Span) -> list[str]:
    """Until a list has it, a job is stored under the ids that `job_stats` gave it, such as `812:1000:cn17`."""
    if not job.label:
        return [job.id]
    starts = [f"{prefix}{job.id}{each}" for prefix in ("", "SLURM_JOB", "SLURM_JOB_") for each in _SEPARATORS]
    bounds = [bound for each in starts for bound in (each, each[:-1] + chr(ord(each[-1]) + 1))]
    rows, parameters = history._rows("jobs", history._pieces("jobs", *span, TIERS), None, None, None)
    ranges = " OR ".join(["name >= %s AND name < %s"] * len(starts))
    found = execute(f"SELECT DISTINCT name FROM ({rows}) AS each WHERE {ranges}", [*parameters, *bounds])
    return [job.id, job.label, f"SLURM_JOB{job.id}", f"SLURM_JOB_{job.id}", *(name for (name,) in found)]


def _step(jobs: Sequence[JobInfo], span: Span, asked: float | None) -> int:
    """No shorter than a poll's interval, or the sum would rise and fall with who had reported."""
    collectors = ["lustre-jobs", *(["lustre-exports"] if any(job.by_client for job in jobs) else [])]
    polled = Source.objects.filter(collector__in=collectors).aggregate(most=Max("interval_seconds"))["most"] or 60
    length = (span[1] - span[0]).total_seconds()
    usual = 3600 if length > 36 * 3600 else 300 if length * max(len(jobs), 1) > 2 * 3600 else 60
    seconds = max(asked or usual, polled, length / _MOST_STEPS)
    unit = next(each for each in (HOURLY.seconds, FIVE_MINUTE.seconds, 60, 1) if each <= max(seconds, 1))
    return int(-(-seconds // unit) * unit)


def _steps_read(span: Span, step: int) -> set[datetime]:
    """Every bucket that was read has a remainder. The newest may still await their rollup."""
    tier = HOURLY if step >= HOURLY.seconds else FIVE_MINUTE
    query = f"SELECT DISTINCT time FROM {table_of('jobs', tier)} WHERE name IS NULL AND time >= %s AND time <= %s"
    buckets = [time for (time,) in execute(query, [floor_time(span[0], tier.seconds), span[1]])]
    offsets = [timedelta(seconds=each) for each in range(0, tier.seconds, step)]
    return {floor_time(bucket + offset, step) for bucket in buckets for offset in offsets}


def _last_active(names: list[str], span: Span) -> Span | None:
    """None where raw samples no longer reach back so far."""
    for tier, start, end in reversed(history._pieces("jobs", *span, TIERS)):
        rows, parameters = history._rows("jobs", [(tier, start, end)], None, None, names)
        if last := execute(f"SELECT max(time) FROM ({rows}) AS each", parameters)[0][0]:
            if tier is not RAW:
                bucket = [(RAW, last, last + timedelta(seconds=tier.seconds))]
                rows, parameters = history._rows("jobs", bucket, None, None, names)
                last = execute(f"SELECT max(time) FROM ({rows}) AS each", parameters)[0][0]
            return (max(last - _PLACES_SPAN, span[0]), last) if last else None
    return None


def _places(names: list[str], window: Span) -> tuple[list[Place], list[Place]]:
    """Targets and servers, the busiest first. What was told by client is known only by server."""
    piece = (RAW, window[0], window[1] + timedelta(microseconds=1))
    rows, parameters = history._rows("jobs", [piece], None, None, names, "component_id")
    sums = ", ".join(f"coalesce(sum({column}), 0)" for column in COLUMNS)
    found = execute(f"SELECT component_id, max(seconds), {sums} FROM ({rows}) AS each GROUP BY 1", parameters)
    ids = [number for number, *_ in found]
    known = {
        number: (name, kind)
        for number, name, kind in Component.objects.filter(id__in=ids).values_list("id", "name", "kind")
    }
    links = current_links(SERVED_BY).filter(child_id__in=ids).values_list("child_id", "parent_id", "parent__name")
    served = {child: (parent, name) for child, parent, name in links}
    targets, servers = [], dict[int, Place]()
    for number, longest, *amounts in found:
        seconds = max((window[1] - window[0]).total_seconds(), longest)
        rates = {column: amount / seconds for column, amount in zip(COLUMNS, amounts, strict=True)}
        name, kind = known[number]
        server = (number, name) if kind == "host" else served.get(number)
        if kind != "host":
            targets.append(Place(name=name, component_id=number, server=server and server[1], per_second=rates))
        if server:
            place = servers.setdefault(
                server[0], Place(name=server[1], component_id=server[0], server=None, per_second={})
            )
            place.per_second = {column: place.per_second.get(column, 0) + rate for column, rate in rates.items()}
    return sorted(targets, key=_busiest_first), sorted(servers.values(), key=_busiest_first)


def _busiest_first(place: Place) -> tuple[float, float, str]:
    rates = place.per_second
    return -rates["metadata_ops"], -rates["read_bytes"] - rates["write_bytes"], place.name
