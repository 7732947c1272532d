"""Enclosures slot by slot."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from spiderops.alerts.results import Problem
from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, PART_OF
from spiderops.inventory.models import Component
from spiderops.inventory.topology import current_links
from spiderops.sql import execute
from spiderops.web._problems import worst

#: Each state of a slot or part, worst first, with the style and the sign that it is drawn with.
STATES = {
    "failed": ("critical", "✕"),
    "missing": ("critical", "∅"),
    "warning": ("warning", "▲"),
    "rebuilding": ("busy", "↻"),
    "unknown": ("unknown", "?"),
    "spare": ("spare", "S"),
    "ok": ("fine", ""),
    "empty": ("vacant", ""),
}
_BY_STATUS = {
    "optimal": "ok",
    "failed": "failed",
    "critical": "failed",
    "removed": "missing",
    "rebuilding": "rebuilding",
}
_MOST_SLOTS = 200


@dataclass(frozen=True)
class EnclosurePart:
    """A slot, or a fan, supply or sensor."""

    label: str
    state: str
    #: The disk in the slot, or the part. For an empty slot, the slot itself if it has ever been used.
    id: int | None = None
    name: str | None = None
    raid_group_id: int | None = None
    raid_group: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class EnclosureContents:
    id: int
    name: str
    model: str | None
    problem: str | None
    slots: list[EnclosurePart]
    parts: list[EnclosurePart]

    @property
    def counts(self) -> list[tuple[str, int]]:
        counted = Counter(slot.state for slot in self.slots)
        return [(state, counted[state]) for state in STATES if counted[state]]


def natural(name: str) -> list[tuple[int, str]]:
    """A key that sorts slot2 before slot10."""
    return [(int(digits or 0), text) for digits, text in re.findall(r"([0-9]{1,9})|([^0-9]+)", name)]


def enclosure_ids(component: Component, above: Collection[Component]) -> list[int]:
    """The enclosures of an array or RAID group, or the one that a component is or sits in."""
    if component.kind == "array":
        parts = current_links(PART_OF).filter(parent=component, child__kind="enclosure")
        return list(parts.values_list("child_id", flat=True))
    if component.kind == "raid_group":
        # Step by step: before a new database has statistics, subqueries could be planned as nested scans.
        disks = list(current_links(MEMBER_OF).filter(parent=component).values_list("child_id", flat=True))
        slots = list(current_links(IN_SLOT).filter(child_id__in=disks).values_list("parent_id", flat=True))
        return list(current_links(PART_OF).filter(child_id__in=slots).values_list("parent_id", flat=True))
    return [each.id for each in (component, *above) if each.kind == "enclosure"]


def contents(ids: Collection[int], problems: Mapping[int, Problem], now: datetime) -> list[EnclosureContents]:
    if not ids:
        return []
    links = current_links(PART_OF).filter(parent_id__in=ids)
    members = list(links.values_list("parent_id", "child_id", "child__kind", "child__name", "child__attributes__slot"))
    seated = current_links(IN_SLOT).filter(parent_id__in=[member[1] for member in members])
    disks = {slot: (disk, name) for slot, disk, name in seated.values_list("parent_id", "child_id", "child__name")}
    disk_ids = [disk for disk, _ in disks.values()]
    grouped = current_links(MEMBER_OF).filter(child_id__in=disk_ids)
    groups = {disk: (group, name) for disk, group, name in grouped.values_list("child_id", "parent_id", "parent__name")}
    states = _states([*disk_ids, *(member[1] for member in members if member[2] != "slot")], now)
    slots: dict[int, list[EnclosurePart]] = defaultdict(list)
    parts: dict[int, list[EnclosurePart]] = defaultdict(list)
    for enclosure, member, kind, name, position in members:
        shown, shown_name = disks.get(member, (member, name))
        problem = worst([problems.get(shown), problems.get(member)])
        state = "empty" if kind == "slot" and member not in disks else states.get(shown, "unknown")
        if problem and state in ("ok", "spare"):
            state = "unknown" if problem.status == "unknown" else "warning"
        label = str(position) if kind == "slot" else _part_label(name)
        group_id, group = groups.get(shown, (None, None))
        part = EnclosurePart(label, state, shown, shown_name, group_id, group, problem.text if problem else None)
        (slots if kind == "slot" else parts)[enclosure].append(part)
    return [
        EnclosureContents(
            each.id,
            each.name,
            each.attributes.get("model"),
            problems[each.id].text if each.id in problems else None,
            _in_order(slots[each.id] + _never_used(slots[each.id])),
            _in_order(parts[each.id]),
        )
        for each in sorted(Component.objects.filter(id__in=ids), key=lambda each: natural(each.name))
    ]


def _part_label(name: str) -> str:
    """`ef1/tray1/power_supply2` is `power supply 2`."""
    return re.sub("(?<=[a-z])(?=[0-9])|_", " ", name.rpartition("/")[2])


def _in_order(parts: list[EnclosurePart]) -> list[EnclosurePart]:
    return sorted(parts, key=lambda part: natural(part.label))


def _never_used(slots: list[EnclosurePart]) -> list[EnclosurePart]:
    """A slot becomes a component with its first disk, but the gaps in the numbers show the others."""
    numbers = {int(slot.label) for slot in slots if re.fullmatch("[0-9]{1,9}", slot.label)}
    if not numbers or max(numbers) - min(numbers) > _MOST_SLOTS:
        return []
    return [
        EnclosurePart(str(number), "empty") for number in range(min(numbers), max(numbers)) if number not in numbers
    ]


def _states(ids: list[int], now: datetime) -> dict[int, str]:
    rows = execute(
        """
        SELECT component_id, r."values", missing_since IS NOT NULL, seen_at < %s - stale_after_seconds * interval '1 s'
        FROM inventory_reading r JOIN inventory_source s ON s.id = source_id
        WHERE component_id = ANY(%s::int[]) AND r."values" ? 'status' ORDER BY seen_at
        """,
        [now, ids],
    )
    return {number: _state(json.loads(values), is_missing, is_stale) for number, values, is_missing, is_stale in rows}


def _state(values: Mapping[str, Any], is_missing: bool, is_stale: bool) -> str:
    state = "missing" if is_missing else _BY_STATUS.get(values["status"], "warning")
    if state != "ok":
        return state
    if values.get("failure_predicted") or values.get("path_lost"):
        return "warning"
    return "unknown" if is_stale else "spare" if values.get("spare") else "ok"
