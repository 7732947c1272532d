"""The check on arrays: finding the parts that are not as they should be."""

from collections import Counter, defaultdict
from datetime import timedelta

from django.db.models import Q

from collectors.raid import CONTROLLER_DRIVERS
from collectors.raid.model import REBUILD_ACTIONS, SOFTWARE_SOURCES
from spiderops.alerts.checks._arrays_causes import judge_array
from spiderops.alerts.checks._arrays_parts import Part
from spiderops.alerts.checks._arrays_rules import NO_SPARES, REBUILD_STALLED, RULES
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Result
from spiderops.alerts.rules import Check, Context
from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, PART_OF
from spiderops.inventory.models import Component, Reading
from spiderops.inventory.topology import current_links
from spiderops.inventory.whereabouts import locate_disks, targets_of_groups
from spiderops.sql import execute

_KINDS = (
    *("array", "controller", "enclosure", "raid_group", "volume", "disk"),
    *("fan", "battery", "power_supply", "thermal_sensor", "cache_memory", "cache_backup", "expander", "drawer"),
)
_HEALTH_SOURCES = [each.name for driver in CONTROLLER_DRIVERS.values() for each in driver if each.pace == "health"]
_SIGNS = ("failure_predicted", "path_lost", "data_lost", "write_locked")
_NOTABLE = (
    Q(missing_since__isnull=False)
    | (Q(values__has_key="status") & ~Q(values__contains={"status": "optimal"}))
    | Q(*(Q(values__contains={sign: True}) for sign in _SIGNS), _connector=Q.OR)
    | Q(values__contains={"write_cache_enabled": True, "write_cache_active": False})
    | Q(values__action__in=REBUILD_ACTIONS)
    | Q(values__has_key="failed_disk_names")
    | Q(component__kind="array", component__attributes__has_key="uses_spares")
)
_LONGEST_STALL = timedelta(days=2)


def check_raid(context: Context) -> Result:
    readings = expected(*_KINDS).filter(aspect__endswith="inventory")
    # A device that software RAID no longer lists was renamed or has moved. If it is lost, its group says so.
    readings = readings.exclude(aspect__in=SOFTWARE_SOURCES, missing_since__isnull=False)
    notable = {each.component_id: each for each in readings.filter(_NOTABLE).order_by("component__name")}
    arrays: dict[str, list[Part]] = defaultdict(list)
    for part in _parts(notable, context):
        arrays[str(notable[part.id].component.attributes.get("array"))].append(part)
    whole = Component.objects.filter(kind="array", key__in=list(arrays))
    problems = [
        problem for array in whole.order_by("name") for problem in judge_array(array.id, array.name, arrays[array.key])
    ]
    return Result("array parts", readings.count(), problems + staleness(readings, context.now, _HEALTH_SOURCES))


def _parts(readings: dict[int, Reading], context: Context) -> list[Part]:
    groups, enclosures = _places(list(readings))
    disks = locate_disks([number for number, each in readings.items() if each.component.kind == "disk"])
    group_ids = [number for number, each in readings.items() if each.component.kind == "raid_group"]
    targets, unchanged = targets_of_groups(group_ids), _seconds_without_progress(readings, context)
    standing_in = current_links(MEMBER_OF).filter(
        parent_id__in=group_ids, child__readings__values__contains={"spare": True}
    )
    spares_in_use = Counter(standing_in.values_list("parent_id", flat=True))
    parts = []
    for number, reading in readings.items():
        component, values = reading.component, reading.values
        if number in disks:
            served = ", ".join(disks[number].targets[:3])
            place = str(disks[number]) if disks[number].slot else served and f"({served})"
        else:
            served = ", ".join(targets.get(number, ())[:3])
            detail = served or (component.kind != "controller" and component.attributes.get("label"))
            place = f"({detail})" if detail else ""
        is_stalled = number in unchanged and context.above(
            REBUILD_STALLED, "stalled_seconds", component, unchanged[number]
        )
        counts_spares = "uses_spares" in component.attributes and "spares" in values and not values.get("spare_blocks")
        parts.append(
            Part(
                number,
                component.kind,
                f"{component.name} {place}".strip(),
                values,
                level=component.attributes.get("raid_level"),
                group=groups.get(number),
                enclosure=enclosures.get(number),
                went_missing=ago(reading.missing_since, context.now) if reading.missing_since else "",
                as_of=as_of(reading, context.now),
                stalled_seconds=unchanged[number] if is_stalled else None,
                spares_in_use=spares_in_use[number],
                # A count has no noise, and with a margin one spare would never be enough again.
                lacks_spares=counts_spares and values["spares"] < context.limit(NO_SPARES, "spares", component),
            )
        )
    return parts


def _places(ids: list[int]) -> tuple[dict[int, int], dict[int, tuple[int, str]]]:
    """Each part's RAID group, and the id and name of its enclosure."""
    fields = ("child_id", "parent_id", "parent__kind", "parent__name")
    links = list(current_links(MEMBER_OF, PART_OF, IN_SLOT).filter(child_id__in=ids).values_list(*fields))
    slots = {child: parent for child, parent, kind, _ in links if kind == "slot"}
    links += current_links(PART_OF).filter(child_id__in=list(slots.values())).values_list(*fields)
    enclosures = {child: (parent, name) for child, parent, kind, name in links if kind == "enclosure"}
    enclosures |= {disk: enclosures[slot] for disk, slot in slots.items() if slot in enclosures}
    return {child: parent for child, parent, kind, _ in links if kind == "raid_group"}, enclosures


def _seconds_without_progress(readings: dict[int, Reading], context: Context) -> dict[int, float]:
    progress = {
        number: each.values["progress_percent"]
        for number, each in readings.items()
        if "progress_percent" in each.values and each.values.get("action") in REBUILD_ACTIONS
    }
    if not progress:
        return {}
    rows = execute(
        """
        WITH sample AS (
            SELECT component_id, time, max(time) FILTER (WHERE progress_percent <> latest)
                OVER (PARTITION BY component_id) AS last_other
            FROM samples_rebuild
            JOIN unnest(%s::int[], %s::float8[]) AS given (component_id, latest) USING (component_id)
            WHERE time > %s
        )
        SELECT component_id, extract(epoch FROM max(time) - min(time))::float8
        FROM sample WHERE last_other IS NULL OR time > last_other GROUP BY component_id
        """,
        [list(progress), [float(each) for each in progress.values()], context.now - _LONGEST_STALL],
    )
    return dict(rows)


CHECKS = (Check("raid", check_raid, RULES),)
