"""The topology in memory, so that an answer for a scope needs no query."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from spiderops.inventory.identity import CABLED_TO, MEMBER_OF, PART_OF, SERVED_BY, STORED_ON
from spiderops.inventory.models import Component
from spiderops.inventory.topology import current_links

#: The Nagios host that stands for SpiderOps, and for what belongs to no other.
SITE = "spiderops"
_NODE_KINDS = ("host", "array", "filesystem", "switch")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Node:
    """A component that becomes a Nagios host."""

    id: int
    kind: str
    key: str
    label: str
    #: Unique, and safe in a configuration file, a command line and an external command.
    name: str
    members: frozenset[int]


class Layout:
    def __init__(self) -> None:
        rows = Component.objects.filter(retired_at=None).order_by("id").values_list("id", "kind", "key", "name")
        self.kinds: dict[int, str] = {}
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._candidates: list[tuple[int, str, str, str]] = []
        for number, kind, key, name in rows:
            self.kinds[number] = kind
            self._by_name[name].append(number)
            if kind in _NODE_KINDS:
                self._candidates.append((number, kind, key, name))
        self._children: dict[int, list[tuple[str, int]]] = defaultdict(list)
        self._parents: dict[tuple[int, str], int] = {}
        for child, relation, parent in current_links().values_list("child_id", "relation", "parent_id"):
            if child in self.kinds and parent in self.kinds:
                self._children[parent].append((relation, child))
                self._parents[child, relation] = parent

    def find(self, reference: str) -> list[int]:
        """By name, else by `kind:name`, else by id."""
        kind, _, name = reference.partition(":")
        by_id = [int(reference)] if re.fullmatch("[0-9]{1,9}", reference) and int(reference) in self.kinds else []
        of_kind = [each for each in self._by_name.get(name, ()) if self.kinds[each] == kind]
        return self._by_name.get(reference) or of_kind or by_id

    def members(self, ids: Iterable[int]) -> set[int]:
        """The components and what is beneath them, and for targets and volumes also what they stand on."""
        ids = set(ids)
        found = self._beneath(ids, besides=(CABLED_TO,))
        lustre = self._beneath(each for each in ids if self.kinds[each] in ("filesystem", "ost", "mdt", "mgt"))
        volumes = self._above(lustre, STORED_ON) | {each for each in ids if self.kinds[each] == "volume"}
        groups = {each for each in self._above(volumes, PART_OF) if self.kinds[each] == "raid_group"}
        disks = {child for group in groups for relation, child in self._children[group] if relation == MEMBER_OF}
        servers = self._beneath(self._above(lustre, SERVED_BY), besides=(SERVED_BY, CABLED_TO))
        return found | volumes | groups | disks | servers

    def surroundings(self, ids: Iterable[int], members: set[int]) -> set[int]:
        """Where a problem of the scope may also be filed: under what it is part of, or at a cable's other end."""
        found = self._above(members, CABLED_TO)
        found |= {child for each in members for kind, child in self._children.get(each, ()) if kind == CABLED_TO}
        wholes = set(ids)
        while wholes := self._above(wholes, PART_OF) - found:
            found |= wholes
        return found

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """By their safe names. Of two with one name, the older keeps it."""
        nodes: dict[str, Node] = {}
        for number, kind, key, label in self._candidates:
            # A server's own RAID is an array too.
            if (number, PART_OF) in self._parents:
                continue
            name = re.sub(r"[^A-Za-z0-9_.-]+", "-", label).strip("-.")[:_LONGEST_NAME]
            # To Nagios, `null` means no value.
            is_own = name == label and name not in ("", SITE, "null")
            while not is_own or name in nodes:
                digest = hashlib.sha256(f"{kind}:{key}:{name}".encode()).hexdigest()[:8]
                name, is_own = f"{name[: _LONGEST_NAME - 9] or kind}-{digest}", True
            nodes[name] = Node(number, kind, key, label, name, frozenset(self._beneath([number], (CABLED_TO,))))
        return nodes

    def suppliers(self, node: Node, kind: str) -> list[Node]:
        """The arrays that hold a server's targets, or the switches that it is cabled to."""
        ends = self._above(node.members, STORED_ON if kind == "array" else CABLED_TO)
        return [each for each in self.nodes.values() if each.kind == kind and not each.members.isdisjoint(ends)]

    def _above(self, ids: Iterable[int], relation: str) -> set[int]:
        return {parent for each in ids if (parent := self._parents.get((each, relation))) is not None}

    def _beneath(self, ids: Iterable[int], besides: tuple[str, ...] = ()) -> set[int]:
        found = frontier = set(ids)
        while frontier:
            links = (link for each in frontier for link in self._children.get(each, ()))
            frontier = {child for relation, child in links if relation not in besides} - found
            found = found | frontier
        return found
