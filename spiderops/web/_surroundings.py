"""What a component rests on and what rests on it, and the problems and events that therefore concern it."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from django.db.models import Q, QuerySet

from spiderops.alerts._places import NODE_KINDS
from spiderops.alerts.results import Problem
from spiderops.events.models import Incident
from spiderops.inventory import topology
from spiderops.inventory.identity import MEMBER_OF, TARGET_KINDS
from spiderops.inventory.models import Component


def incidents_between(start: datetime, end: datetime) -> QuerySet[Incident]:
    found = Incident.objects.exclude(status="merged").filter(Q(end__gte=start) | Q(status="open"), start__lte=end)
    return found.only("start", "end", "status", "severity", "summary").order_by("-start", "-id")


class Surroundings:
    def __init__(self, component: Component) -> None:
        self.component = component

    @cached_property
    def above(self) -> list[Component]:
        """Nearest first."""
        found: dict[int, Component] = {}
        frontier = [self.component.id]
        while frontier:
            links = topology.current_links().filter(child_id__in=frontier).exclude(parent_id__in=list(found))
            parents = {link.parent_id: link.parent for link in links.select_related("parent").order_by("-relation")}
            found |= parents
            frontier = list(parents)
        return [each for each in found.values() if each != self.component]

    @cached_property
    def beneath(self) -> dict[int, str]:
        """The kind of the component itself, and of everything beneath it."""
        ids = topology.beneath([self.component.id])
        return dict(Component.objects.filter(id__in=ids).values_list("id", "kind"))

    @cached_property
    def beside(self) -> list[Component]:
        """No chain of links in one direction joins a disk and a target, but each matters to the other."""
        groups = [each.id for each in self.above if each.kind == "raid_group"]
        if not groups:
            return []
        if self.component.kind == "disk":
            return list(Component.objects.filter(id__in=topology.beneath(groups), kind__in=TARGET_KINDS))
        members = topology.current_links(MEMBER_OF).filter(parent_id__in=groups)
        return [link.child for link in members.select_related("child").order_by("child__name")]

    def problems(self, problems: Iterable[Problem], now: datetime) -> list[Problem]:
        """Its own come first."""
        ids = {*self.beneath, *(each.id for each in (*self.above, *self.beside))}
        incidents = set(self.incidents(now, now).values_list("id", flat=True))
        found = [
            problem
            for problem in problems
            if any(each.component_id in ids or each.incident_id in incidents for each in (problem, *problem.symptoms))
        ]
        return sorted(found, key=lambda problem: problem.component_id != self.component.id)

    def incidents(self, start: datetime, end: datetime) -> QuerySet[Incident]:
        """Those of its nodes, and those that hit a target that it is, holds or serves."""
        targets = [number for number, kind in self.beneath.items() if kind in TARGET_KINDS]
        names = list(Component.objects.filter(id__in=targets).values_list("name", flat=True))
        names += [each.name for each in self.beside if each.kind in TARGET_KINDS]
        concerns = Q(node__in=[each.name for each in self._nodes])
        return incidents_between(start, end).filter(concerns | Q(targets__has_any_keys=names) if names else concerns)

    def log_filter(self) -> dict[str, str] | None:
        """How to find its log lines. A part has those of its node."""
        if self.component.kind in (*TARGET_KINDS, "nid"):
            return {"target": "MGS" if self.component.kind == "mgt" else self.component.name}
        if self.component.kind == "filesystem":
            return {"text": f"{self.component.name}-"}
        return {"host": self._nodes[0].name} if self._nodes else None

    @property
    def _nodes(self) -> list[Component]:
        return [each for each in (self.component, *self.above) if each.kind in NODE_KINDS]
