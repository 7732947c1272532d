"""Checks that each target is mounted once, on its usual server, and serving."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._lustre_shared import echoed_staleness
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.identity import SERVED_BY, TARGET_KINDS
from spiderops.inventory.models import Component, Reading, Source
from spiderops.sql import execute
from spiderops.times import describe_age

MISSING = Rule(
    name="target-missing",
    urgency="page",
    meaning="A target is mounted on no server. One that the MGS lists, but that was never seen, is a ticket.",
    advice="Mount it on its server or that one's partner, or retire it.",
    hold=120,
)
MOUNTED_TWICE = Rule(
    name="target-mounted-twice",
    urgency="page",
    meaning="Two servers have one target mounted, which destroys its data.",
    advice="Fence one of the servers at once. Check the target before it is mounted again.",
)
RECOVERING = Rule(
    name="target-recovering",
    urgency="ticket",
    meaning="A target waits for its clients to reconnect and replay.",
    advice="Its I/O waits until recovery ends.",
    hold=900,
)
RECOVERY_STUCK = Rule(
    name="recovery-stuck",
    urgency="page",
    meaning="A target has been in recovery for longer than Lustre's own limit allows.",
    advice="Check that its clients and the MDTs can reach it. `lctl abort_recovery` evicts those that are not back.",
    limits={"seconds": 1200},
)
DEGRADED = Rule(
    name="target-degraded",
    urgency="ticket",
    meaning="An OST is marked degraded, so new files avoid it.",
    advice="Clear the mark once its RAID group is whole.",
    hold=300,
)
FAILED_OVER = Rule(
    name="target-failed-over",
    urgency="ticket",
    meaning="A server's targets are on another server, which now has no partner to fall back on.",
    advice="Repair the server and move its targets back.",
    hold=300,
    limits={"days": 7},
)

# INACTIVE only means that there was nobody to recover.
_SERVING = ("COMPLETE", "INACTIVE")
# More than this many were hardly lost one by one: their servers are not in the site file.
_MAX_UNSEEN_APART = 8


def check_targets(context: Context) -> Result:
    readings = expected(*TARGET_KINDS).filter(aspect="lustre")
    working = readings.filter(missing_since=None, values__recovery_status__in=_SERVING)
    # Most targets are plainly well, and need not leave the database.
    doubtful = readings.exclude(component_id__in=working.values("component_id")) | readings.filter(values__degraded=1)
    problems = [problem for each in doubtful.order_by("component__name") if (problem := _target_problem(each, context))]
    problems += [*_mounted_twice(context), *_never_seen()]
    return Result("targets", readings.count(), problems + staleness(readings, context.now, ["lustre"]))


def _target_problem(reading: Reading, context: Context) -> Problem | None:
    target, values, host, now = reading.component, reading.values, reading.source.node, context.now
    if reading.missing_since:
        text = f"{target} is mounted nowhere; {host} had it until {ago(reading.missing_since, now)}"
        return MISSING.problem("critical", text, target.id, advice=f"Mount it on {host} or its partner, or retire it.")
    if (status := values.get("recovery_status", _SERVING[0])) not in _SERVING:
        progress = f"{_progress(reading)}{as_of(reading, now)}"
        elapsed = max(values.get("recovery_elapsed_seconds", 0), values.get("recovery_waited_seconds", 0))
        if context.above(RECOVERY_STUCK, "seconds", target, elapsed):
            text = f"{target} on {host} is still {status} after {describe_age(elapsed)}{progress}"
            return RECOVERY_STUCK.problem("critical", text, target.id)
        return RECOVERING.problem("warning", f"{target} on {host} is {status}{progress}", target.id)
    if values.get("degraded"):
        return DEGRADED.problem("warning", f"{target} on {host} is marked degraded{as_of(reading, now)}", target.id)
    return None


def _progress(reading: Reading) -> str:
    values, text = reading.values, ""
    if {"recovery_connected_clients", "recovery_expected_clients"} <= values.keys():
        text = f", {values['recovery_connected_clients']} of {values['recovery_expected_clients']} clients back"
    if values.get("recovery_evicted_clients"):
        text += f", {values['recovery_evicted_clients']} evicted"
    if "recovery_awaited_mdts" in values:
        text += f", waiting for MDT {some_of(values['recovery_awaited_mdts'])}"
    if "recovery_remaining_seconds" in values:
        text += f", {values['recovery_remaining_seconds']} s left"
    return text


def _mounted_twice(context: Context) -> Iterator[Problem]:
    hosts = expected("host").filter(aspect="lustre", missing_since=None, values__has_key="mounted_twice")
    # A server that has stopped answering has most likely been fenced, which is the cure.
    second = {name: each for each in hosts if not each.is_stale(context.now) for name in each.values["mounted_twice"]}
    if not second:
        return
    firsts = expected(*TARGET_KINDS).filter(aspect="lustre", missing_since=None, component__name__in=second)
    for first in firsts.order_by("component__name"):
        servers = sorted({first.source.node, second[first.component.name].source.node})
        if len(servers) == 2:
            text = f"{first.component} is mounted on both {' and '.join(servers)}"
            yield MOUNTED_TWICE.problem("critical", text, first.component_id)


def _never_seen() -> Iterator[Problem]:
    was_seen = Exists(Reading.objects.filter(component=OuterRef("id"), aspect="lustre"))
    unseen = list(Component.objects.filter(~was_seen, kind__in=("ost", "mdt"), retired_at=None).order_by("name"))
    # It may be on a server that has yet to answer.
    if not unseen or Source.objects.filter(mode="polled", collector="lustre", last_success=None).exists():
        return
    lists = Q(values__has_key="registered_targets") | Q(values__has_key="inactive_targets")
    said = [each.values for each in expected("mgt", "mdt").filter(lists, source__mode="polled")]
    listed, inactive = (
        {name for values in said for name in values.get(key, ())} for key in ("registered_targets", "inactive_targets")
    )
    by_filesystem: dict[str, list[Component]] = defaultdict(list)
    for target in unseen:
        if target.name in listed and target.name not in inactive:
            by_filesystem[target.name.rpartition("-")[0]].append(target)
    advice = "Mount it, add its server to the site file, or retire it if it was removed."
    ids = dict(Component.objects.filter(kind="filesystem").values_list("key", "id"))
    for filesystem, targets in by_filesystem.items():
        found = [(each.name, each.id) for each in targets]
        if len(targets) > _MAX_UNSEEN_APART:
            found = [(some_of([each.name for each in targets]), ids[filesystem])]
        for names, component_id in found:
            text = f"the MGS lists {names}, which no server has been seen to mount"
            yield MISSING.problem("warning", text, component_id, part="never seen", advice=advice, urgency="ticket")


def check_failover(context: Context) -> Result:
    """A target's usual server is where it stayed longest in the last month, or else where it was first seen."""
    moved = execute(
        """
        SELECT target.name, usual.parent_id, host.name, current.since
        FROM (
            SELECT DISTINCT ON (child_id) child_id, parent_id FROM inventory_link
            WHERE relation = %(relation)s AND until IS NOT NULL
            GROUP BY child_id, parent_id
            ORDER BY child_id,
                sum(until - greatest(since, %(month)s)) FILTER (WHERE until - since >= %(stay)s AND until > %(month)s)
                    DESC NULLS LAST,
                max(until) FILTER (WHERE until - since >= %(stay)s) DESC NULLS LAST,
                min(since)
        ) AS usual
        JOIN inventory_link AS current
            ON current.child_id = usual.child_id AND current.relation = %(relation)s AND current.until IS NULL
        JOIN inventory_component AS target ON target.id = usual.child_id AND target.retired_at IS NULL
        JOIN inventory_component AS host ON host.id = current.parent_id
        JOIN inventory_reading AS reading ON reading.component_id = target.id AND reading.aspect = 'lustre'
        JOIN inventory_source AS source ON source.id = reading.source_id
        WHERE current.parent_id <> usual.parent_id AND reading.missing_since IS NULL AND source.mode = 'polled'
        ORDER BY target.name
        """,
        {
            "relation": SERVED_BY,
            "month": context.now - timedelta(days=30),
            "stay": timedelta(days=min(context.limits(FAILED_OVER, "days"))),
        },
    )
    homes = Component.objects.filter(retired_at=None).in_bulk({home for _, home, _, _ in moved})
    away: dict[Component, dict[str, str]] = defaultdict(dict)
    for target, home, host, since in moved:
        if home in homes and context.below(FAILED_OVER, "days", homes[home], (context.now - since) / timedelta(days=1)):
            away[homes[home]][target] = host
    problems = [
        FAILED_OVER.problem(
            "warning",
            f"{home} has failed over to {', '.join(sorted(set(hosts.values())))}: {some_of(list(hosts))}",
            home.id,
        )
        for home, hosts in away.items()
    ]
    readings = expected(*TARGET_KINDS).filter(aspect="lustre")
    return Result("targets", readings.count(), problems + echoed_staleness(readings, context))


CHECKS = (
    Check("lustre-targets", check_targets, (MISSING, MOUNTED_TWICE, RECOVERING, RECOVERY_STUCK, DEGRADED)),
    Check("lustre-failover", check_failover, (FAILED_OVER,)),
)
