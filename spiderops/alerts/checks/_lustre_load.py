"""Checks on how full the targets are, and on whether the metadata servers keep up."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from django.db.models import FloatField, QuerySet
from django.db.models.expressions import RawSQL

from spiderops.alerts.checks._lustre_shared import echoed_staleness
from spiderops.alerts.checks._readings import as_of, expected
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.identity import SERVED_BY, TARGET_KINDS
from spiderops.inventory.models import Component, Reading
from spiderops.inventory.topology import current_links
from spiderops.slowdowns.models import Slowdown
from spiderops.sql import execute

SPACE = Rule(
    name="target-space",
    urgency="ticket",
    meaning="A target is nearly full. Past the critical limit it is a page: writes to its files are about to fail.",
    advice="Purge, or close it to new files and move some off with `lfs_migrate`.",
    hold=60,
    limits={"warning": 0.90, "critical": 0.97},
)
INODES = Rule(
    name="target-inodes",
    urgency="ticket",
    meaning="A target has few inodes left. Past the critical limit it is a page: no more files can be made on it.",
    advice="Find who has the most files, and have some removed.",
    hold=60,
    limits={"warning": 0.90, "critical": 0.97},
)
WAIT = Rule(
    name="mds-wait",
    urgency="ticket",
    meaning="Requests wait long for a thread on an MDS. Past the critical limit it is a page.",
    advice="See the busiest jobs on its page. If none stands out, look at the MDT's storage.",
    hold=120,
    limits={"warning": 0.1, "critical": 5},
)
QUEUE = Rule(
    name="mds-queue",
    urgency="ticket",
    meaning="Requests queue up on an MDS, though they do not yet wait long.",
    advice="See the busiest jobs on its page, and whether all its threads are in use.",
    hold=120,
    limits={"requests": 100},
)
CHANGELOG = Rule(
    name="changelog-backlog",
    urgency="ticket",
    meaning="A changelog reader is far behind, and its unread records fill the MDT.",
    advice="Restart the reader, or remove it with `lctl changelog_deregister`.",
    hold=900,
    limits={"records": 1_000_000},
)

# The median interval of the window is judged, so a burst must fill half of it to count.
_WINDOW = timedelta(minutes=3)
_LEAST_SECONDS_SEEN = 120


def check_capacity(context: Context) -> Result:
    readings = expected(*TARGET_KINDS).filter(aspect="lustre", missing_since=None, values__has_key="total_bytes")
    problems = [
        *_too_full(context, readings, SPACE, "space", "used_bytes", "available_bytes"),
        *_too_full(context, readings, INODES, "inodes", "used_inodes", "free_inodes"),
    ]
    return Result("targets", readings.count(), problems + echoed_staleness(readings, context))


def _too_full(
    context: Context, readings: QuerySet[Reading], rule: Rule, what: str, used: str, left: str
) -> Iterator[Problem]:
    amount = '(inventory_reading."values" ->> %s)::float8'
    share = RawSQL(f"{amount} / nullif({amount} + {amount}, 0)", [used, used, left], FloatField())
    lowest = min(context.lowest_limit(rule, name) for name in rule.limits)
    for reading in readings.annotate(share=share).filter(share__gte=lowest).order_by("-share", "component__name"):
        target = reading.component
        text = f"{target} has used {reading.share:.1%} of its {what}{as_of(reading, context.now)}"
        if problem := _graded(context, rule, target, reading.share, text):
            yield problem


def _graded(context: Context, rule: Rule, component: Component, value: float, text: str) -> Problem | None:
    if context.above(rule, "critical", component, value):
        return rule.problem("critical", text, component.id, urgency="page")
    return rule.problem("warning", text, component.id) if context.above(rule, "warning", component, value) else None


def check_metadata(context: Context) -> Result:
    readings = expected("mdt").filter(aspect="lustre", missing_since=None)
    problems = [*_overloaded(context), *_changelogs(context), *echoed_staleness(readings, context)]
    return Result("MDTs", readings.count(), problems)


def _overloaded(context: Context) -> Iterator[Problem]:
    services = Component.objects.filter(kind="service", key__contains="/mdt", retired_at=None).in_bulk()
    medians = execute(
        """
        SELECT component_id,
            percentile_disc(0.5) WITHIN GROUP (ORDER BY wait_seconds / greatest(requests, 1)),
            percentile_disc(0.5) WITHIN GROUP (ORDER BY queue_depth_sum / greatest(requests, 1))
        FROM samples_service
        WHERE component_id = ANY(%s::int[]) AND time > %s AND time <= %s
            AND requests + wait_seconds + queue_depth_sum IS NOT NULL
        GROUP BY 1 HAVING sum(seconds) >= %s
        """,
        [list(services), context.now - _WINDOW, context.now, _LEAST_SECONDS_SEEN],
    )
    loads: dict[str, list[tuple[float, float, str]]] = {}
    for number, wait, depth in medians:
        names = services[number].attributes
        loads.setdefault(names["host"], []).append((wait, depth, names["service"]))
    for host in Component.objects.filter(kind="host", key__in=loads).order_by("name"):
        wait, depth, service = max(loads[host.key])
        text = f"requests to {host} ({service}) wait {wait:.2g} s for a thread, in a queue of {depth:,.0f}"
        problem = _graded(context, WAIT, host, wait, text)
        wait, depth, service = max(loads[host.key], key=lambda load: load[1])
        if not problem and context.above(QUEUE, "requests", host, depth):
            text = f"{host} ({service}) has {depth:,.0f} requests in its queue, which wait {wait:.2g} s"
            problem = QUEUE.problem("warning", text, host.id)
        if problem:
            # A ticket can wait for the name of the job. A page cannot.
            yield replace(problem, is_provisional=problem.status != "critical" and _awaits_culprit(host))


def _awaits_culprit(host: Component) -> bool:
    filesystems = Slowdown.objects.filter(is_open=True, side="metadata", verdict="pending").values_list(
        "filesystem__key"
    )
    served = current_links(SERVED_BY).filter(parent=host, child__kind="mdt")
    return served.filter(child__attributes__filesystem__in=[key for (key,) in filesystems]).exists()


def _changelogs(context: Context) -> Iterator[Problem]:
    lowest = context.lowest_limit(CHANGELOG, "records")
    behind = expected("mdt").filter(missing_since=None, values__changelog_backlog__gte=lowest)
    for reading in behind.order_by("component__name"):
        target, backlog = reading.component, reading.values["changelog_backlog"]
        if context.above(CHANGELOG, "records", target, backlog):
            reader = reading.values.get("changelog_slowest_reader")
            text = f"changelog reader {reader} of {target} is {backlog:,} records behind{as_of(reading, context.now)}"
            yield CHANGELOG.problem("warning", text, target.id)


CHECKS = (
    Check("lustre-capacity", check_capacity, (SPACE, INODES)),
    Check("lustre-metadata", check_metadata, (WAIT, QUEUE, CHANGELOG)),
)
