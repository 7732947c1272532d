"""What the checks on polled state share."""

from datetime import datetime

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from spiderops.alerts.results import Problem
from spiderops.inventory.models import Pause, Reading, Source
from spiderops.times import describe_age


def expected(*kinds: str) -> QuerySet[Reading]:
    """The readings of components that are not retired. A capture does not count against a live source."""
    polled = Reading.objects.filter(component=OuterRef("component"), source__mode="polled")
    readings = Reading.objects.filter(component__kind__in=kinds, component__retired_at=None)
    return readings.filter(Q(source__mode="polled") | ~Exists(polled)).select_related("component", "source")


def ago(time: datetime, now: datetime) -> str:
    return f"{describe_age((now - time).total_seconds())} ago"


def as_of(reading: Reading, now: datetime) -> str:
    """To follow the text of a fault that may be out of date."""
    return f" (as of {ago(reading.seen_at, now)})" if reading.is_stale(now) else ""


def staleness(readings: QuerySet[Reading], now: datetime, collectors: list[str]) -> list[Problem]:
    """A problem for each source whose readings are too old to vouch for, that is paused, or has yet to give any."""
    oldest = dict(readings.filter(missing_since=None).values_list("source_id").annotate(Min("seen_at")))
    silent = Source.objects.filter(mode="polled", collector__in=collectors, last_success=None).order_by("node")
    problems = [
        Problem("unknown", f"{source} has never answered", is_echo=True, node=source.node)
        for source in silent
        if not source.is_deferred(now)
    ]
    pauses = {pause.node: pause for pause in Pause.current(now)}
    for source in Source.objects.filter(id__in=oldest).order_by("node"):
        seen_at = oldest[source.id]
        if source.mode == "polled" and source.node in pauses:
            problems.append(Problem("unknown", f"{source} is {pauses[source.node]}", is_echo=True, node=source.node))
        elif (now - seen_at).total_seconds() > source.stale_after_seconds:
            advice = "See the Sources page. If the node is gone for good, retire it."
            is_echo = source.mode == "polled" and bool(source.error or source.warnings or source.is_stale(now))
            problems.append(
                Problem(
                    "unknown", f"{source} has data from {ago(seen_at, now)}", advice, is_echo=is_echo, node=source.node
                )
            )
    return problems
