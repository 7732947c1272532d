"""Checks on the servers themselves."""

from django.db.models import F, FloatField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, NullIf

from spiderops.alerts.checks import _hosts_cluster, _hosts_devices, _hosts_drift, _hosts_hardware
from spiderops.alerts.checks._readings import as_of, expected, staleness
from spiderops.alerts.results import Result
from spiderops.alerts.rules import Check, Context, Rule

HOST_MEMORY = Rule(
    name="host-memory",
    urgency="ticket",
    meaning="A server has almost no memory left that it could free.",
    advice="See `slabtop` and `lctl get_param memused` there. Lustre's locks are the usual cause.",
    hold=600,
    limits={"used_fraction": 0.95},
)


def check_hosts(context: Context) -> Result:
    def number(name: str) -> Cast:
        return Cast(KT(f"values__{name}"), FloatField())

    readings = expected("host").filter(aspect="host")
    short = readings.annotate(
        spare=number("memory_available_bytes") + Coalesce(number("zfs_reclaimable_bytes"), Value(0.0)),
        used=1 - F("spare") / NullIf(number("memory_total_bytes"), Value(0.0)),
    ).filter(used__gt=context.lowest_limit(HOST_MEMORY, "used_fraction"))
    problems = [
        HOST_MEMORY.problem(
            "warning",
            f"{each.component} uses {each.used:.0%} of its memory, with {each.spare / 1e9:.1f} GB left"
            + as_of(each, context.now),
            each.component_id,
        )
        for each in short.order_by("component__name")
        if context.above(HOST_MEMORY, "used_fraction", each.component, each.used)
    ]
    return Result("hosts", readings.count(), problems + staleness(readings, context.now, ["host"]))


CHECKS = (
    Check("hosts", check_hosts, (HOST_MEMORY,)),
    *_hosts_devices.CHECKS,
    *_hosts_cluster.CHECKS,
    *_hosts_hardware.CHECKS,
    *_hosts_drift.CHECKS,
)
