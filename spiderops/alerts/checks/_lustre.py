"""Checks on Lustre's own view of itself."""

from datetime import datetime

from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context
from spiderops.inventory.identity import TARGET_KINDS
from spiderops.inventory.models import Reading

# INACTIVE only means that there was nobody to recover.
_SERVING = ("COMPLETE", "INACTIVE")


def check_health(context: Context) -> Result:
    now = context.now
    readings = expected("host").filter(aspect="lustre").order_by("component__name")
    hosts = list(readings)
    problems = [problem for reading in hosts if (problem := _health_problem(reading, now))]
    return Result("Lustre nodes", len(hosts), problems + staleness(readings, now, ["lustre"]))


def _health_problem(reading: Reading, now: datetime) -> Problem | None:
    host, health = reading.component, reading.values.get("health")
    if reading.missing_since:
        text = f"{host} stopped running Lustre {ago(reading.missing_since, now)}"
        return Problem("warning", text, "Check that its Lustre modules are loaded.", host.id)
    if health is None:
        # A saved capture may simply lack the file.
        return Problem("unknown", f"{host} gave no health_check", "", host.id, is_echo=reading.source.mode != "polled")
    if health == "healthy":
        return None
    devices = ", ".join(reading.values.get("unhealthy_devices", []))
    text = f"{host} reports {health}{devices and f': {devices}'}{as_of(reading, now)}"
    return Problem("critical", text, f"Read the kernel log of {host} for the cause before failing it over.", host.id)


def check_targets(context: Context) -> Result:
    now = context.now
    readings = expected(*TARGET_KINDS)
    working = readings.filter(missing_since=None, values__recovery_status__in=_SERVING)
    # Most targets are plainly well, and need not leave the database.
    doubtful = readings.exclude(component_id__in=working.values("component_id")) | readings.filter(values__degraded=1)
    problems = [problem for each in doubtful.order_by("component__name") if (problem := _target_problem(each, now))]
    return Result("targets", readings.count(), problems + staleness(readings, now, ["lustre"]))


def _target_problem(reading: Reading, now: datetime) -> Problem | None:
    target, values, host = reading.component, reading.values, reading.source.node
    if reading.missing_since:
        text = f"{target} is mounted nowhere; {host} had it until {ago(reading.missing_since, now)}"
        return Problem("critical", text, f"Mount it on {host} or its partner, or retire it.", target.id)
    if (status := values.get("recovery_status", _SERVING[0])) not in _SERVING:
        progress = ""
        if {"recovery_connected_clients", "recovery_expected_clients"} <= values.keys():
            progress = f", {values['recovery_connected_clients']} of {values['recovery_expected_clients']} clients back"
        if "recovery_remaining_seconds" in values:
            progress += f", {values['recovery_remaining_seconds']} s left"
        text = f"{target} on {host} is {status}{progress}{as_of(reading, now)}"
        return Problem("warning", text, "Its I/O waits until recovery ends.", target.id)
    if values.get("degraded"):
        text = f"{target} on {host} is marked degraded{as_of(reading, now)}"
        return Problem("warning", text, "Clear the mark once its RAID group is whole.", target.id)
    return None


CHECKS = (
    Check("lustre-health", check_health, ()),
    Check("lustre-targets", check_targets, ()),
)
