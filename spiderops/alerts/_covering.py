"""Which problems a maintenance window covers."""

from collections.abc import Sequence
from datetime import datetime

from spiderops.alerts._places import Places
from spiderops.alerts.engine import covers
from spiderops.alerts.results import Problem
from spiderops.inventory.models import Maintenance

# A failover by hand is just when this happens, and every second of it corrupts the target.
_NEVER_PLANNED = ("target-mounted-twice",)


def covered_problems(
    problems: Sequence[Problem], windows: Sequence[Maintenance], now: datetime
) -> dict[Problem, Maintenance]:
    if not problems or not windows:
        return {}
    places = Places(problems, now, (number for window in windows for number in window.component_ids))
    located = [(problem, places.of(problem)) for problem in problems if problem.rule not in _NEVER_PLANNED]
    found: dict[Problem, Maintenance] = {}
    for window in windows:
        named = [places.of_component(places.components[number]) for number in window.component_ids]
        nodes, beneath = {each.name for each in named if each.name == each.node}, set(window.beneath_ids)
        for problem, place in located:
            # A target that has moved to a host outside the window is in service again.
            has_left = bool(place.former_node in nodes and place.node not in nodes)
            is_beneath = (problem.component_id in beneath and not has_left) or place.node in nodes
            if is_beneath or any(
                covers(each, problem.rule, place, is_critical=problem.status == "critical") for each in named
            ):
                found.setdefault(problem, window)
    return found
