"""The check on InfiniBand ports, cables and switches. A cable has one problem at most: the worst."""

from collections.abc import Iterator, Mapping

from django.db.models import Q, QuerySet
from django.db.models.fields.json import KeyTransform

from spiderops.alerts.checks import _fabric_errors as errors
from spiderops.alerts.checks import _fabric_outages as outages
from spiderops.alerts.checks import _fabric_rates as rates
from spiderops.alerts.checks._fabric_cables import Cable, cables_of
from spiderops.alerts.checks._readings import expected, staleness
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context
from spiderops.inventory.models import Component, Reading

_MOST_SLOW_CABLES = 20
_FROM_ITS_HOST = Q(aspect="infiniband", component__attributes__has_key="device")
# Ports that were never cabled stay down for ever.
_WAS_UP = Q(component__attributes__has_key="seen_active")
# The readings of a large fabric are too many to load, so the database picks those that may show a fault.
_IS_SUSPECT = (
    Q(missing_since__isnull=False)
    | Q(values__has_key="saturated")
    | Q(values__supported_rate_bytes_per_second__gt=KeyTransform("rate_bytes_per_second", "values"))
    | (Q(values__has_key="rate") & ~Q(values__has_key="supported_rate"))
    | Q(values__state__in=("DOWN", "INIT", "ARMED"), component__attributes__peer_kind="switch_port")
)


def check_fabric(context: Context) -> Result:
    # Some saved output gives no state, so it cannot show that a port was up.
    is_saved = ~Q(source__mode="polled")
    watched = expected("port", "switch_port").filter(_WAS_UP | (is_saved & ~_FROM_ITS_HOST))
    own = list(watched.filter(_FROM_ITS_HOST).order_by("component__name"))
    growth = errors.growing(context)
    erring = list(Component.objects.filter(id__in=growth, retired_at=None))
    cables = cables_of([reading.component for reading in own] + erring)
    swept = _swept(watched.exclude(_FROM_ITS_HOST), own, cables)
    cables |= cables_of(reading.component for reading in swept if reading.component_id not in cables)

    links = [reading for reading in swept if reading.aspect != "infiniband" or "state" in reading.values]
    faults = outages.down_at_switches(context, links, own, cables) | outages.down_at_hosts(context, own, cables)
    grown = {cable: errors.errors_on(context, cable, growth) for cable in (cables[port.id] for port in erring)}
    slow = {cable: each for cable, each in rates.shortfalls(context, own, links, cables).items() if cable not in faults}
    common = list(_slow_by_design(context, slow, watched))
    for cable, shortfall in slow.items():
        faults[cable] = shortfall.problem(context, "; it also counts errors" if grown.get(cable) else "")
    faults = {cable: problem for cable, problem in grown.items() if problem} | faults
    stopped = [
        reading
        for reading in (*own, *swept)
        if "saturated" in reading.values and not reading.missing_since and cables[reading.component_id] not in faults
    ]
    problems = [
        *outages.lost_switches(context, links),
        *sorted(faults.values(), key=lambda problem: problem.text),
        *common,
        *errors.saturation(context, stopped, cables),
        # A port's counters may go unread while its node reboots, but its link is listed in every sweep.
        *staleness(
            watched.filter(_FROM_ITS_HOST | is_saved | ~Q(aspect="infiniband")),
            context.now,
            ["infiniband", "fabric-sweep"],
        ),
    ]
    return Result("InfiniBand ports", watched.values("component_id").distinct().count(), problems)


def _swept(readings: QuerySet[Reading], own: list[Reading], cables: Mapping[int, Cable]) -> list[Reading]:
    """What the fabric says of suspect ports, and of the switch ports that face the polled hosts."""
    facing = [far.id for reading in own if (far := cables[reading.component_id].far)]
    wanted = _IS_SUSPECT | Q(component_id__in=facing, values__has_key="state")
    return list(readings.filter(wanted).order_by("component__name"))


def _slow_by_design(
    context: Context, slow: dict[Cable, rates.Shortfall], readings: QuerySet[Reading]
) -> Iterator[Problem]:
    """One problem where many or most links that could have some rate have the same lower one. Those leave `slow`."""
    for (rate, supported), group in rates.slow_alike(slow.values()).items():
        at_full_rate = readings.filter(component__kind="switch_port", values__rate=supported)
        if len(group) > _MOST_SLOW_CABLES or len(group) > at_full_rate.count():
            for each in group:
                del slow[each.cable]
            yield rates.common_problem(context, rate, supported, group)


CHECKS = (
    Check(
        "infiniband",
        check_fabric,
        (outages.PORT_DOWN, errors.LINK_ERRORS, rates.LINK_DEGRADED, errors.COUNTER_SATURATED),
    ),
)
