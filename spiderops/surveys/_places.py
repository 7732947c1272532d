"""Finding a benchmark's units in the topology."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from spiderops.inventory.identity import PART_OF, STORED_ON
from spiderops.inventory.models import Component
from spiderops.inventory.topology import current_links

_KINDS = ("ost", "raid_group", "volume")


@dataclass(frozen=True)
class Place:
    component_id: int
    raid_group_id: int | None
    #: The array.
    ssu: str | None


class Places:
    """Reads the topology once, however many rounds are asked about."""

    def __init__(self) -> None:
        rows = Component.objects.filter(kind__in=_KINDS, retired_at=None).values_list("id", "kind", "key", "name")
        self._kinds = {number: kind for number, kind, _, _ in rows}
        self._found: dict[str, Place | None] = {}
        self._named: dict[str, list[int]] = defaultdict(list)
        for number, kind, key, name in rows:
            short = name.rpartition("-" if kind == "ost" else "/")[2]
            for spelling in {_plain(key), _plain(name), _plain(short)}:
                self._named[spelling].append(number)
        links = current_links(PART_OF, STORED_ON).filter(
            child__kind__in=_KINDS, parent__kind__in=("volume", "raid_group", "array")
        )
        # A pool on a server is an array of its own, but no SSU.
        links = links.exclude(parent__kind="array", parent__attributes__has_key="host")
        self._above = {
            row[0]: row[1:] for row in links.values_list("child_id", "parent_id", "parent__kind", "parent__name")
        }

    def find(self, names: Iterable[str]) -> dict[str, Place]:
        wanted = set(names)
        self._found |= {name: self._find(name) for name in wanted - self._found.keys()}
        return {name: place for name in wanted if (place := self._found[name])}

    def _find(self, name: str) -> Place | None:
        device = re.sub(r"^([^/]*:)?/dev/(mapper/|disk/by-id/(wwn-0x|scsi-3|dm-name-))?", "", name)
        # Multipath puts a 3 before a WWN.
        for spelling in (name, device, device.removeprefix("3") if len(device) == 33 else device):
            matches = self._named.get(_plain(spelling), [])
            for kind in _KINDS:
                # A short name that two arrays or file systems use names neither.
                if of_kind := [each for each in matches if self._kinds[each] == kind]:
                    return self._place(of_kind[0]) if len(of_kind) == 1 else None
        return None

    def _place(self, component: int) -> Place:
        group, ssu, at = component if self._kinds[component] == "raid_group" else None, None, component
        for _ in _KINDS:
            if at in self._above:
                at, kind, name = self._above[at]
                group, ssu = at if kind == "raid_group" else group, name if kind == "array" else ssu
        return Place(component, group, ssu)


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")
