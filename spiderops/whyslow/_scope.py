"""The targets that a question is about, and what they depended on at the time."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Q
from django.urls import reverse

from spiderops.inventory.identity import ADDRESS_OF, CABLED_TO, IN_SLOT, MEMBER_OF, PART_OF, SERVED_BY
from spiderops.inventory.models import Component, Link
from spiderops.inventory.topology import target_paths
from spiderops.times import iso

_MOST_NAMED = 3


def some(names: Iterable[str]) -> str:
    listed = sorted(set(names))
    more = len(listed) - _MOST_NAMED
    return ", ".join(listed[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


class Scope:
    def __init__(self, filesystems: list[Component], start: datetime, end: datetime) -> None:
        self.filesystems, self.start, self.end = filesystems, start, end
        #: For the URL of another page.
        self.range = f"start={iso(start)}&end={iso(end)}"
        alive = Component.objects.filter(Q(retired_at=None) | Q(retired_at__gt=start), kind__in=("ost", "mdt"))
        rows = list(alive.order_by("id").values_list("id", "name", "kind"))
        paths, wanted = target_paths((number for number, _, _ in rows), end), {each.id for each in filesystems}
        #: Of every target of the site, since one of another file system can load a shared controller.
        self.paths = paths
        self.all_names = {number: name for number, name, _ in rows}
        self.names = {number: name for number, name, _ in rows if paths[number].filesystem in wanted}
        self.mdts = frozenset(number for number, _, kind in rows if kind == "mdt" and number in self.names)
        self.osts = frozenset(self.names) - self.mdts
        self._behind: dict[int, set[int]] = defaultdict(set)
        for target, path in paths.items():
            for part in (target, *path.ids):
                self._behind[part].add(target)
        # A server that has failed over still answers for the targets that it lost in the span.
        left = Link.objects.filter(relation=SERVED_BY, until__gt=start, since__lt=end, child_id__in=alive)
        for target, server in left.values_list("child_id", "parent_id"):
            self._behind[server].add(target)
        nodes = Component.objects.filter(kind__in=("host", "array")).values_list("kind", "key", "id")
        self._nodes = {(kind, key): number for kind, key, number in nodes}

    def on(self, component_id: int | None) -> frozenset[int]:
        """The targets whose path it is on."""
        return frozenset(self._behind.get(component_id or 0, ()))

    def on_node(self, name: str) -> frozenset[int]:
        return self.on(self._nodes.get(("host", name)) or self._nodes.get(("array", name)))

    def behind(self, *parts: Component) -> frozenset[int]:
        """The targets that depend on components of any kind."""
        # New firmware comes to thousands of disks at once, so they share a query.
        disks = [each.id for each in parts if each.kind == "disk"]
        if slots := [each.id for each in parts if each.kind == "slot"]:
            disks += Link.objects.filter(parent_id__in=slots, relation=IN_SLOT).values_list("child_id", flat=True)
        groups: set[int] = set()
        if disks:
            groups.update(
                Link.objects.filter(child_id__in=disks, relation=MEMBER_OF).values_list("parent_id", flat=True)
            )
        others = (each for each in parts if each.kind not in ("disk", "slot"))
        return frozenset().union(*map(self.on, groups), *map(self._behind_one, others))

    def _behind_one(self, part: Component) -> frozenset[int]:
        names = part.attributes
        if part.kind in ("switch", "switch_port", "nid"):
            return frozenset().union(*map(self.on_node, self._hosts_at(part)))
        if part.kind in ("ost", "mdt", "filesystem", "raid_group", "volume", "host", "array"):
            return self.on(part.id)
        # Without one controller, its partner works for two. An enclosure holds disks of most groups.
        return self.on_node(str(names.get("array") or names.get("host")))

    def beside(self, targets: frozenset[int]) -> frozenset[int]:
        """Those on the same controllers."""
        shared = {self.paths[each].controller or self.paths[each].array for each in targets}
        return frozenset().union(*map(self.on, shared))

    def some(self, targets: Iterable[int]) -> str:
        return some(self.all_names[each] for each in targets)

    def page(self, component_id: int) -> str:
        return f"{reverse('component', args=[component_id])}?{self.range}"

    @staticmethod
    def _hosts_at(part: Component) -> list[str]:
        if part.kind == "nid":
            return list(part.parent_links.filter(relation=ADDRESS_OF).values_list("parent__key", flat=True))
        ports = (
            [part.id]
            if part.kind == "switch_port"
            else part.child_links.filter(relation=PART_OF).values_list("child_id", flat=True)
        )
        cables = Link.objects.filter(relation=CABLED_TO, parent_id__in=ports)
        return list(filter(None, cables.values_list("child__attributes__host", flat=True)))
