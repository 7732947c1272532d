"""Checks on arrays."""

from datetime import datetime

from django.db.models import Q

from collectors.registry import CONTROLLER_DRIVERS
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result, Status
from spiderops.alerts.rules import Check, Context
from spiderops.inventory.identity import MEMBER_OF, PART_OF
from spiderops.inventory.models import Reading
from spiderops.inventory.topology import current_links
from spiderops.inventory.whereabouts import locate_disks

_HOLDS_DATA = ("disk", "raid_group", "volume", "controller", "enclosure")
_PARTS = ("array", "fan", "battery", "power_supply", "thermal_sensor", "cache_memory")
_ARRAY_SOURCES = [source.name for driver in CONTROLLER_DRIVERS.values() for source in driver if source.per_disk]
_BROKEN = ("failed", "degraded", "removed", "unresponsive", "offline")


def check_raid(context: Context) -> Result:
    now = context.now
    readings = expected(*_HOLDS_DATA, *_PARTS).filter(aspect__endswith="inventory")
    flagged = Q(values__failure_predicted=True) | Q(values__path_lost=True) | Q(missing_since__isnull=False)
    faulty = list(readings.filter(flagged | (Q(values__has_key="status") & ~Q(values__status="optimal"))))
    places = locate_disks([each.component_id for each in faulty if each.component.kind == "disk"])
    problems = []
    for reading in sorted(_causes(faulty), key=lambda each: each.component.name):
        part, (status, state) = reading.component, _state(reading, now)
        place = f" {places[part.id]}" if part.id in places else ""
        advice = "Replace it; check the serial number first." if place else "See the array's own recovery advice."
        text = f"{part.kind.replace('_', ' ')} {part}{place} {state}{as_of(reading, now)}"
        problems.append(Problem(status, text, advice, part.id))
    return Result("array parts", readings.count(), problems + staleness(readings, now, _ARRAY_SOURCES))


def _causes(faulty: list[Reading]) -> list[Reading]:
    """A failed disk degrades its group and its volumes, and the array asks for attention. Name the disk."""
    ids = {reading.component_id for reading in faulty}
    links = list(current_links(MEMBER_OF, PART_OF).filter(child_id__in=ids, parent_id__in=ids))
    broken = {each.component_id for each in faulty if each.missing_since or each.values.get("status") in _BROKEN}
    explained = {link.parent_id for link in links if link.relation == MEMBER_OF and link.child_id in broken}
    explained |= {link.child_id for link in links if link.child.kind == "volume" and link.parent.kind == "raid_group"}
    arrays = {each.component.attributes["array"] for each in faulty if each.component.kind != "array"}
    return [
        each
        for each in faulty
        if not (each.component_id in explained and each.values.get("status") == "degraded")
        and not (each.component.kind == "array" and each.component.key in arrays)
    ]


def _state(reading: Reading, now: datetime) -> tuple[Status, str]:
    serious: Status = "critical" if reading.component.kind in _HOLDS_DATA else "warning"
    status = reading.values.get("status", "optimal")
    if reading.missing_since:
        return serious, f"went missing {ago(reading.missing_since, now)}"
    if status in _BROKEN:
        return serious, "has failed" if status == "failed" else f"is {status}"
    if status != "optimal":
        # Arrays have states that no list knows. Show them as they are.
        return "warning", f"is in state {status}"
    return "warning", "predicts its own failure" if reading.values.get("failure_predicted") else "has lost a path"


CHECKS = (Check("raid", check_raid, ()),)
