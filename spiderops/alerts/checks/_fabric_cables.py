"""Cables, so that what is seen at either end is told once."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from spiderops.inventory.identity import CABLED_TO
from spiderops.inventory.models import Component
from spiderops.inventory.topology import current_links


@dataclass(frozen=True)
class Cable:
    #: The end that its problems are filed under: the adapter's, if it has one.
    near: Component
    #: None until a sweep has shown where it goes.
    far: Component | None = None

    def __str__(self) -> str:
        return f"the cable between {self.near} and {self.far}" if self.far else f"port {self.near}"


def cables_of(ports: Iterable[Component]) -> dict[int, Cable]:
    """By the id of each end."""
    cables = {port.id: Cable(port) for port in ports}
    links = current_links(CABLED_TO).filter(Q(child_id__in=list(cables)) | Q(parent_id__in=list(cables)))
    for link in links.select_related("child", "parent"):
        # An adapter that was replaced keeps its link, but the switch port knows who is there now.
        if link.parent.attributes.get("peer", link.child.key) == link.child.key:
            cables[link.child_id] = cables[link.parent_id] = Cable(link.child, link.parent)
    return cables


def switches_by_key(keys: Iterable[str]) -> dict[str, Component]:
    return {switch.key: switch for switch in Component.objects.filter(kind="switch", key__in=list(keys))}


def switch_key(port: Component) -> str:
    return port.key.partition("/")[0]
