"""Where each problem is in the topology."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from functools import cached_property

from spiderops.alerts.engine import Place
from spiderops.alerts.results import Problem
from spiderops.events.models import Incident
from spiderops.inventory.identity import ADDRESS_OF, CABLED_TO, MEMBER_OF, PART_OF, SERVED_BY, STORED_ON, TARGET_KINDS
from spiderops.inventory.models import Component, Link
from spiderops.inventory.topology import current_links

#: What logs and incidents call a node.
NODE_KINDS = ("host", "array", "switch")
# A failover ticket lasts a week. The recovery that follows a move is over long before.
_MOVED_LATELY = timedelta(days=1)


class Places:
    """It reads the topology only when asked, and then once."""

    def __init__(self, problems: Collection[Problem], now: datetime, others: Iterable[int] = ()) -> None:
        self._now = now
        incidents = {each.incident_id for each in problems if each.incident_id}
        self.incidents = Incident.objects.defer("evidence", "timeline", "clients").in_bulk(incidents)
        self.components = Component.objects.in_bulk({each.component_id for each in problems} - {None} | set(others))
        names = {each.node for each in self.incidents.values()}
        self._nodes = {each.name: each for each in Component.objects.filter(kind__in=NODE_KINDS, name__in=names)}

    def of(self, problem: Problem) -> Place:
        if incident := self.incidents.get(problem.incident_id):
            node = self._nodes.get(incident.node)
            hosts = self.of_component(node).hosts if node else []
            return Place(
                name=incident.suspect,
                kind=node.kind if node else "",
                node=incident.node,
                hosts=hosts,
                targets=incident.targets,
            )
        if component := self.components.get(problem.component_id):
            return self.of_component(component)
        return Place(name=problem.node or problem.part, node=problem.node)

    def of_component(self, component: Component) -> Place:
        kind, name, attributes = component.kind, component.name, component.attributes
        place = Place(
            name=name,
            kind=kind,
            node=name if kind in NODE_KINDS else attributes.get("host") or attributes.get("array", ""),
        )
        if kind in TARGET_KINDS:
            place.node, place.former_node = self._servers.get(name, ""), self._former_servers.get(name, "")
            place.targets = [name]
        elif kind == "nid":
            place.node = self._parent_name(component, ADDRESS_OF)
        elif kind == "switch_port":
            place.node = self._parent_name(component, PART_OF)
        elif kind == "switch":
            cables = current_links(CABLED_TO).filter(parent__parent_links__parent=component)
            place.hosts = sorted(filter(None, set(cables.values_list("child__attributes__host", flat=True))))
        elif kind == "filesystem":
            place.targets = sorted(target for target in self._servers if target.rpartition("-")[0] == name)
        elif kind in ("host", "port"):
            servers = (*self._servers.items(), *self._former_servers.items())
            place.targets = sorted({target for target, host in servers if host == place.node})
        elif kind in ("array", "controller", "enclosure"):
            place.targets = self._stored.get(attributes.get("array", name), [])
            place.hosts = sorted({self._servers[each] for each in place.targets if each in self._servers})
        elif kind in ("disk", "raid_group", "volume"):
            place.targets = self._stored.get(self._groups_of_disks.get(component.id, component.id), [])
            place.hosts = sorted({self._servers[each] for each in place.targets if each in self._servers})
        return place

    @cached_property
    def storage_nodes(self) -> set[str]:
        """The hosts that have ever served a target."""
        return set(Link.objects.filter(relation=SERVED_BY).values_list("parent__name", flat=True).distinct())

    @staticmethod
    def _parent_name(component: Component, relation: str) -> str:
        return current_links(relation).filter(child=component).values_list("parent__name", flat=True).first() or ""

    @cached_property
    def _servers(self) -> dict[str, str]:
        return dict(current_links(SERVED_BY).values_list("child__name", "parent__name"))

    @cached_property
    def _former_servers(self) -> dict[str, str]:
        ended = Link.objects.filter(relation=SERVED_BY, until__gt=self._now - _MOVED_LATELY).order_by("until")
        return dict(ended.values_list("child__name", "parent__name"))

    @cached_property
    def _groups_of_disks(self) -> dict[int, int]:
        return dict(current_links(MEMBER_OF).filter(child_id__in=self.components).values_list("child_id", "parent_id"))

    @cached_property
    def _stored(self) -> dict[int | str, list[str]]:
        """The targets on each volume and RAID group by its id, and on each array by its name."""
        groups = dict(current_links(PART_OF).filter(child__kind="volume").values_list("child_id", "parent_id"))
        stored: dict[int | str, list[str]] = defaultdict(list)
        links = current_links(STORED_ON).order_by("child__name")
        for target, volume, array in links.values_list("child__name", "parent_id", "parent__attributes__array"):
            for holder in {volume, groups.get(volume, volume), array}:
                stored[holder].append(target)
        return stored
