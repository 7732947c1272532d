"""Checks on whether SpiderOps can see."""

from datetime import datetime
from itertools import groupby

from spiderops.alerts.checks._readings import ago
from spiderops.alerts.results import RANKS, Problem, Result, Status
from spiderops.alerts.rules import Check, Context
from spiderops.inventory.models import Component, Heartbeat, Source


def check_sources(context: Context) -> Result:
    now = context.now
    sources = list(Source.objects.filter(mode="polled").order_by("node", "collector"))
    faults = [(source, *fault) for source in sources if (fault := _fault(source, now))]
    nodes = Component.objects.filter(kind__in=("host", "array"), key__in={fault[0].node for fault in faults})
    ids = dict(nodes.values_list("key", "id"))
    problems = []
    # A dead server is one problem, not one for each of its sources.
    for node, group in groupby(faults, key=lambda fault: fault[0].node):
        own = list(group)
        _, status, text = max(own, key=lambda fault: RANKS[fault[1]])
        collectors = ", ".join(source.collector for source, _, _ in own)
        problems.append(Problem(status, f"{node} ({collectors}) {text}", component_id=ids.get(node)))
    return Result("sources", len(sources), problems)


def _fault(source: Source, now: datetime) -> tuple[Status, str] | None:
    if not source.last_attempt:
        return "unknown", "has not been polled yet"
    if source.is_stale(now):
        since = f"last answered {ago(source.last_success, now)}" if source.last_success else "has never answered"
        return ("critical", f"{since}: {source.error}") if source.error else ("unknown", f"{since}, and is not polled")
    if source.error:
        return "warning", f"failed its last poll: {source.error}"
    if source.warnings:
        return "warning", f"gave a flawed reply: {source.warnings[0]}"
    return None


def check_own_parts(context: Context) -> Result:
    problems = [
        Problem("critical", f"the SpiderOps {part} is not running", f"See logs/{part}.log in the state folder.")
        for part in Heartbeat.parts_not_ready()
    ]
    problems += [
        Problem(
            "warning",
            f"the SpiderOps {beat.part} has dropped data",
            f"See logs/{beat.part}.log in the state folder.",
        )
        for beat in Heartbeat.alive()
        if beat.details.get("dropped")
    ]
    return Result("SpiderOps processes", len(Heartbeat.PARTS), problems)


CHECKS = (
    Check("sources", check_sources, ()),
    Check("spiderops", check_own_parts, ()),
)
