"""Keeping the list of runs, from `job_run` records."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import F, Q

from collectors.records import Record
from collectors.text import excerpt
from spiderops.nodesets import expand, fold
from spiderops.sql import lock
from spiderops.times import from_epoch
from spiderops.workload.models import Run

_MAX_RUNS = 2_000_000
# A start that is worked out from the time used is not exact.
_SAME_START = timedelta(seconds=30)
_GOING_ON = (None, "running", "suspended", "stopped", "configuring")
_TOLD = ("label", "user", "uid", "account", "name", "nodes", "node_count", "start", "end", "state", "queue")


@dataclass
class Stored:
    added: int = 0
    updated: int = 0
    warnings: list[str] = field(default_factory=list)


@transaction.atomic
def store_runs(records: Sequence[Record], time: datetime, zone: str) -> Stored:
    """With a `job_queue` record among them, the jobs that its host listed before and does not now have ended."""
    lock("job list")
    queue = next((str(record.id["host"]) for record in records if record.kind == "job_queue"), None)
    records = [record for record in records if record.kind == "job_run"]
    stored, known = Stored(), defaultdict(list)
    names = list({str(name) for record in records for name in record.id.values()})
    for run in Run.objects.filter(Q(job__in=names) | Q(label__in=names)).order_by("id"):
        known[run.job].append(run)
        known[run.label] += [run] if run.label != run.job else []
    before = {run.pk: _told(run) for its_runs in known.values() for run in its_runs}
    new: list[Run] = []
    seen: set[int] = set()
    for record in records:
        job, facts = str(record.id["job"]), _facts(record, time, ZoneInfo(zone), stored.warnings)
        same = _same_run(known[job], facts.get("start"), time)
        if not same:
            same = Run(job=job, label=job, listed_at=time)
            new.append(same)
            known[job].append(same)
        _update(same, facts | ({"queue": queue} if queue else {}), time)
        _end_earlier(known[job])
        seen |= {same.pk} if same.pk else set()
    changed = {run.pk: run for its in known.values() for run in its if run.pk and _told(run) != before[run.pk]}
    Run.objects.bulk_create(new, batch_size=2000)
    # As an upsert: Django's bulk_update takes seconds for a thousand rows.
    Run.objects.bulk_create(
        changed.values(), 2000, update_conflicts=True, update_fields=[*_TOLD, "listed_at"], unique_fields=["id"]
    )
    Run.objects.filter(pk__in=seen, end=None, listed_at__lt=time).update(listed_at=time)
    if queue:
        _end_absent(queue, time)
    stored.added, stored.updated = len(new), len(changed)
    return stored


def forget_runs(before: datetime) -> None:
    Run.objects.filter(listed_at__lt=before).delete()
    for newest_too_many in Run.objects.order_by("-listed_at").values_list("listed_at", flat=True)[_MAX_RUNS:][:1]:
        Run.objects.filter(listed_at__lte=newest_too_many).delete()


@lru_cache(maxsize=20_000)
def _folded(text: str) -> tuple[str, int]:
    """Folded, and how many. Raises ValueError."""
    nodes = expand(text)
    return fold(nodes), len(nodes)


def _told(run: Run) -> tuple[object, ...]:
    return tuple(getattr(run, name) for name in _TOLD)


def _facts(record: Record, time: datetime, zone: ZoneInfo, warnings: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = record.values | record.id
    facts: dict[str, Any] = {
        name: values[name] for name in ("label", "user", "uid", "account", "name", "state") if name in values
    }
    for name in ("start", "end"):
        if name in values:
            facts[name] = from_epoch(values[name])
        elif local := values.get(f"local_{name}"):
            facts[name] = from_epoch(datetime.fromisoformat(local).replace(tzinfo=zone).timestamp())
    if "start" not in facts and "elapsed_seconds" in values and ("end" in facts or facts.get("state") == "running"):
        facts["start"] = facts.get("end", time) - timedelta(seconds=values["elapsed_seconds"])
    if "start" in facts and facts.get("end", facts["start"]) < facts["start"]:
        warnings.append(f"job {values['job']}: its end is before its start, and was left out")
        del facts["end"]
    if "nodes" in values:
        try:
            facts["nodes"], facts["node_count"] = _folded(values["nodes"])
        except ValueError as error:
            warnings.append(f"job {values['job']}: nodes {excerpt(values['nodes'])}: {str(error)[:120]}")
    return facts


def _same_run(runs: list[Run], start: datetime | None, time: datetime) -> Run | None:
    if start is None:
        return next((run for run in reversed(runs) if not run.start or run.start <= time), None)
    return next((run for run in runs if not run.start or abs(run.start - start) <= _SAME_START), None)


def _update(run: Run, facts: dict[str, Any], time: datetime) -> None:
    is_over = "end" in facts or facts.get("state") not in _GOING_ON
    if run.end and not is_over and run.state == "ended" and time > run.end:
        # It was only missing from one list.
        run.end = run.state = None
    if (run.end and not is_over) or (time < run.listed_at and not is_over):
        # An older list only fills gaps.
        facts = {name: value for name, value in facts.items() if getattr(run, name) is None and name != "state"}
    if facts.get("state") == "completing" and run.nodes:
        # squeue drops each node as it is cleaned up.
        facts = {name: value for name, value in facts.items() if name not in ("nodes", "node_count")}
    for name, value in facts.items():
        setattr(run, name, value)
    if is_over and not run.end:
        run.end = max(time, run.start or time)
    run.listed_at = run.end or max(time, run.listed_at)


def _end_earlier(runs: list[Run]) -> None:
    """An id has one run at a time."""
    last_start = max((run.start for run in runs if run.start), default=None)
    for run in runs:
        if last_start and run.start and run.start < last_start and not run.end:
            run.end, run.state = max(run.start, min(run.listed_at, last_start)), "ended"


def _end_absent(queue: str, time: datetime) -> None:
    """When is not known, so it is when they were last listed, until `sacct` says better."""
    Run.objects.filter(queue=queue, end=None, listed_at__lt=time).update(end=F("listed_at"), state="ended")
