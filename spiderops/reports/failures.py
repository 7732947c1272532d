"""Hardware failures by type and month, and the annual failure rate of each disk model."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Min

from spiderops.inventory.models import Component, Reading
from spiderops.reports.models import Failure
from spiderops.slowdisks.models import Replacement
from spiderops.sql import lock

# A volume or a group fails through its disks, and is no part to replace.
_KINDS = ("disk", "controller", "fan", "battery", "power_supply", "thermal_sensor", "cache_memory")
_YEAR_SECONDS = 365.25 * 86400


@dataclass(frozen=True)
class MonthlyCount:
    month: str
    #: A kind of component, or `slow_disk` for a working disk that was replaced for being slow.
    type: str
    count: int


@dataclass(frozen=True)
class ModelRate:
    model: str
    disks: int
    disk_years: float
    failures: int
    replaced_as_slow: int
    #: Failures for each disk-year. None on less than one disk-year.
    annual_failure_rate: float | None


@transaction.atomic
def record_failures(now: datetime) -> None:
    lock("failures")
    readings = Reading.objects.filter(component__kind__in=_KINDS, component__retired_at=None)
    failed = dict(readings.filter(values__status="failed").values_list("component_id", "seen_at"))
    open_failures = Failure.objects.filter(end=None)
    open_failures.exclude(component_id__in=failed).update(end=now)
    new = failed.keys() - set(open_failures.values_list("component_id", flat=True))
    Failure.objects.bulk_create(Failure(component_id=component, start=failed[component]) for component in new)


def _failed_parts() -> list[tuple[str, str | None, datetime]]:
    """A disk that is revived and fails again is one failure. A fan keeps its identity when it is replaced."""
    fields = ("component__kind", "component__attributes__model")
    disks = Failure.objects.filter(component__kind="disk").values_list("component_id", *fields).annotate(Min("start"))
    return [*(row[1:] for row in disks), *Failure.objects.exclude(component__kind="disk").values_list(*fields, "start")]


def _replaced_as_slow() -> list[tuple[str, str | None, datetime]]:
    replaced = Replacement.objects.filter(reason="slow", new_disk__isnull=False)
    return [("slow_disk", *row) for row in replaced.values_list("disk__attributes__model", "new_disk__first_seen")]


def by_month() -> list[MonthlyCount]:
    counts = Counter((f"{time:%Y-%m}", kind) for kind, _, time in (*_failed_parts(), *_replaced_as_slow()))
    return [MonthlyCount(*key, count) for key, count in sorted(counts.items(), reverse=True)]


def by_model(now: datetime) -> list[ModelRate]:
    """A disk is at risk from when it was first seen until it failed or was retired."""
    failed_at = dict(Failure.objects.filter(component__kind="disk").values_list("component_id").annotate(Min("start")))
    disks: Counter[str | None] = Counter()
    failures: Counter[str | None] = Counter()
    years: dict[str | None, float] = {}
    fields = ("id", "attributes__model", "first_seen", "retired_at")
    for number, model, first_seen, retired_at in Component.objects.filter(kind="disk").values_list(*fields):
        seconds = max(((failed_at.get(number) or retired_at or now) - first_seen).total_seconds(), 0)
        years[model] = years.get(model, 0) + seconds / _YEAR_SECONDS
        disks[model] += 1
        failures[model] += number in failed_at
    slow = Counter(model for _, model, _ in _replaced_as_slow())
    return [
        ModelRate(
            model or "unknown",
            count,
            years[model],
            failures[model],
            slow[model],
            failures[model] / years[model] if years[model] >= 1 else None,
        )
        for model, count in disks.most_common()
    ]
