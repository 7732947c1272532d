"""The check on the servers' InfiniBand ports."""

from datetime import datetime, timedelta

from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result, Status
from spiderops.alerts.rules import Check, Context
from spiderops.inventory.models import Reading
from spiderops.metrics.families import FAMILIES, FIVE_MINUTE
from spiderops.sql import execute
from spiderops.times import floor_time

# Counters that point at the link itself, and how much growth in an hour is still normal.
# 120 symbol errors an hour is about the bit error rate of 1e-12 that the standard allows.
_ALLOWED_PER_HOUR = {
    "symbol_errors": 120,
    "link_recoveries": 10,
    # A reboot of either end drops the link once or twice.
    "link_downs": 2,
    "transmit_discards": 360_000,
    "receive_errors": 100,
    "link_integrity_errors": 0,
    "buffer_overruns": 0,
}
_TRAFFIC = ("transmit_bytes", "receive_bytes", "transmit_packets", "receive_packets", "transmit_wait")


def check_ports(context: Context) -> Result:
    now = context.now
    # Ports that were never cabled stay down for ever.
    readings = expected("port").filter(component__attributes__seen_active=True)
    ports, growth = list(readings.order_by("component__name")), _growth_in_last_hour(now)
    problems = []
    for reading in ports:
        if fault := _fault(reading, growth.get(reading.component_id, {}), now):
            status, text, advice = fault
            text = f"port {reading.component} {text}{as_of(reading, now)}"
            problems.append(Problem(status, text, advice, reading.component_id))
    return Result("InfiniBand ports", len(ports), problems + staleness(readings, now, ["infiniband"]))


def _fault(reading: Reading, growth: dict[str, float], now: datetime) -> tuple[Status, str, str] | None:
    if reading.missing_since:
        return (
            "critical",
            f"went missing {ago(reading.missing_since, now)}",
            "Check the adapter and its driver.",
        )
    if "state" not in reading.values:
        return "unknown", "gave no state", ""
    if (state := reading.values["state"]) != "ACTIVE":
        advice = "Check the subnet manager." if state == "INIT" else "Check its cable and its switch port."
        return "critical", f"is {state}", advice
    if grown := [
        f"{growth[name]:.0f} {name}" for name, most in _ALLOWED_PER_HOUR.items() if growth.get(name, 0) > most
    ]:
        return (
            "warning",
            f"had {', '.join(grown).replace('_', ' ')} in the last hour",
            "Reseat or replace its cable.",
        )
    if stopped := [name for name in reading.values.get("saturated", []) if name not in _TRAFFIC]:
        text = f"has stopped counting {', '.join(stopped).replace('_', ' ')} at the counter's maximum"
        return "warning", text, "New errors cannot be seen until someone clears the port's counters."
    return None


def _growth_in_last_hour(now: datetime) -> dict[int, dict[str, float]]:
    """From rollups as far as they are surely complete, and raw rows after that."""
    family, columns = FAMILIES["port"], ", ".join(_ALLOWED_PER_HOUR)
    split = floor_time(now - timedelta(minutes=3), FIVE_MINUTE.seconds)
    rows = execute(
        f"""
        SELECT component_id, {", ".join(f"coalesce(sum({name}), 0)" for name in _ALLOWED_PER_HOUR)} FROM (
            SELECT component_id, {columns} FROM {family.table(FIVE_MINUTE)} WHERE time >= %(start)s AND time < %(split)s
            UNION ALL SELECT component_id, {columns} FROM {family.table()} WHERE time >= %(split)s
        ) AS rows WHERE greatest({columns}) > 0 GROUP BY 1
        """,
        {"start": now - timedelta(hours=1), "split": split},
    )
    return {port: dict(zip(_ALLOWED_PER_HOUR, sums, strict=True)) for port, *sums in rows}


CHECKS = (Check("infiniband", check_ports, ()),)
