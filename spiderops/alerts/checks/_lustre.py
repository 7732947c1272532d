"""Checks on Lustre's own view of itself."""

from datetime import datetime

from spiderops.alerts.checks import _lustre_load, _lustre_network, _lustre_targets
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.models import Reading

UNHEALTHY = Rule(
    name="lustre-unhealthy",
    urgency="page",
    meaning="A node's health_check says NOT HEALTHY or LBUG.",
    advice="Read its kernel log for the cause before failing it over.",
)
STOPPED = Rule(
    name="lustre-stopped",
    urgency="ticket",
    meaning="A node that ran Lustre answers without it.",
    advice="Check that its Lustre modules are loaded.",
    hold=120,
)


def check_health(context: Context) -> Result:
    now = context.now
    readings = expected("host").filter(aspect="lustre")
    doubtful = readings.exclude(missing_since=None, values__contains={"health": "healthy"})
    problems = [problem for each in doubtful.order_by("component__name") if (problem := _health_problem(each, now))]
    return Result("Lustre nodes", readings.count(), problems + staleness(readings, now, ["lustre"]))


def _health_problem(reading: Reading, now: datetime) -> Problem | None:
    host, health = reading.component, reading.values.get("health")
    if reading.missing_since:
        return STOPPED.problem("warning", f"{host} stopped running Lustre {ago(reading.missing_since, now)}", host.id)
    if health is None and "nids" in host.attributes and "lustre_version" not in host.attributes:
        # A router needs only LNet, which has no health_check.
        return None
    if health is None:
        # A saved capture may simply lack the file.
        return Problem("unknown", f"{host} gave no health_check", "", host.id, is_echo=reading.source.mode != "polled")
    devices = ", ".join(reading.values.get("unhealthy_devices", []))
    text = f"{host} reports {health}{devices and f': {devices}'}{as_of(reading, now)}"
    advice = f"Read the kernel log of {host} for the cause before failing it over."
    return UNHEALTHY.problem("critical", text, host.id, advice=advice)


CHECKS = (
    Check("lustre-health", check_health, (UNHEALTHY, STOPPED)),
    *_lustre_targets.CHECKS,
    *_lustre_load.CHECKS,
    *_lustre_network.CHECKS,
)
