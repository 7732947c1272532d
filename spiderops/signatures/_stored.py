"""Runs from the job list, and throughput from the stored samples of a file system's OSTs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Count, Max, Min, QuerySet

from collectors.text import excerpt
from spiderops.inventory.models import Component
from spiderops.metrics import queries
from spiderops.metrics.families import FAMILIES, METRICS
from spiderops.signatures import _answer
from spiderops.signatures._types import CannotExtract, SignatureAnswer, Span, Trace
from spiderops.site import current_site
from spiderops.times import from_epoch, parse_time
from spiderops.workload import jobs
from spiderops.workload.models import Run

USUAL_SINCE = "-7d"

_LISTED_FOR = timedelta(days=7)
_FEWEST_LISTED = 3
#: Besides the polls' own. Sums over a whole file system are stored at these.
_STEPS = (60, 300, 3600)


def filesystems() -> list[str]:
    return sorted(Component.objects.filter(kind="filesystem", retired_at=None).values_list("key", flat=True))


def repeated_applications(now: datetime) -> QuerySet[Run, Any]:
    """Those that one user has run several times in the last week, the commonest first."""
    # A run that has ended was last listed at its end, and that column has the index.
    ended = Run.objects.filter(listed_at__gte=now - _LISTED_FOR, end__isnull=False, start__isnull=False)
    counted = ended.exclude(name=None).values("name", "user").annotate(runs=Count("id"), last_end=Max("end"))
    return counted.filter(runs__gte=_FEWEST_LISTED).order_by("-runs", "name", "user")


def ask(*, filesystem: str, name: str, user: str, since: str, runs: str, now: datetime) -> SignatureAnswer:
    """The question as a URL has it."""
    if bool(name) == bool(runs.strip()):
        raise CannotExtract("give either a job name or the times of the runs")
    if name:
        return of_application(filesystem, name, user, since, now)
    return of_runs(filesystem, _answer.parse_runs(runs, now))


def of_application(filesystem: str, name: str, user: str, since: str, now: datetime) -> SignatureAnswer:
    try:
        earliest = parse_time(since or USUAL_SINCE, now)
    except ValueError as error:
        raise CannotExtract(f"since: {error}") from error
    finished, running = [], []
    for run in jobs.runs(name=name, user=user or None, since=earliest):
        if run.start and run.start < (end := run.end or now):
            running.append(Span(run.start.timestamp(), end.timestamp(), run.label or run.id))
            finished += running[-1:] if run.end else []
    if not running:
        raise CannotExtract(
            f"no job named {excerpt(name)}{f' of {excerpt(user)}' if user else ''} has run in that time"
        )
    # Before the list begins, the application may have run unlisted.
    listed_from = max(earliest, Run.objects.aggregate(first=Min("listed_at"))["first"])
    return of_runs(filesystem, finished, [*running, Span(0, listed_from.timestamp())])


def of_runs(filesystem: str, finished: Sequence[Span], running: Sequence[Span] = ()) -> SignatureAnswer:
    """Without a file system's name, the site must have only one."""
    known = filesystems()
    if (filesystem := filesystem or (known[0] if len(known) == 1 else "")) not in known:
        raise CannotExtract(f"name one of the file systems: {', '.join(known) or 'none is known yet'}")
    # Retired ones too, since they carried traffic then.
    osts = Component.objects.filter(kind="ost", attributes__filesystem=filesystem).values_list("id", flat=True)
    reasons = _answer.comparable(finished)
    runs = [span for span, reason in reasons.items() if not reason]
    step = _step(runs)
    windows = _windows(runs, step)
    traces = {way: _read(way, list(osts), windows, _answer.unknown_trace(runs, step)) for way in ("write", "read")}
    return _answer.answer(traces, reasons, [*finished, *running])


def _window(start: float, end: float, step: float) -> queries.Window:
    return queries.choose_window(FAMILIES["ost"], from_epoch(start), from_epoch(end), step)


def _step(runs: Sequence[Span]) -> int:
    """The finest that suits the runs' length, and that is still kept for enough of them."""
    interval, length = current_site().polling.interval, max(run.seconds for run in runs)
    steps = [interval, *(each for each in _STEPS if each > interval)]
    wanted = next((each for each in steps if length / each <= _answer.MOST_STEPS), steps[-1])
    return sorted(_window(run.start, run.end, wanted).step for run in runs)[: _answer.FEWEST_RUNS][-1]


def _windows(runs: Sequence[Span], step: int) -> list[queries.Window]:
    """In order and without overlap, and only what is still kept at this step."""
    windows, read_until = [], 0.0
    for run in runs:
        around = _answer.surroundings(run)
        # Whole steps only: a part of one would hold only some of the servers.
        end = around.end // step * step
        for start in (max(around.start, read_until), max(run.start, read_until)):
            if start < end and (window := _window(start, end - 0.001, step)).step == step:
                windows.append(window)
                read_until = end
                break
    return windows


def _read(direction: str, osts: list[int], windows: Sequence[queries.Window], trace: Trace) -> Trace:
    metric, groups = METRICS[f"ost.{direction}_bytes"], dict.fromkeys(osts, 0)
    for window in windows:
        points = queries.read_series(metric, groups, window, aggregate="sum").get(0, [])
        usual = np.median([point.components for point in points]) if points else 0
        for point in points:
            at = round((point.time.timestamp() - trace.start) / trace.step)
            # A poll that slips into the next step would otherwise look like the edge of a burst.
            if 0 <= at < len(trace.rates) and point.components >= usual / 2:
                trace.rates[at] = point.value * usual / point.components
    return trace
