"""The inventory in memory. Nearly every poll repeats what is known, and this tells so without reading it again."""

import json
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from collectors.records import Record, Value
from spiderops.inventory.identity import Description, describe, goes_by_id
from spiderops.sql import execute

__all__ = ["KnownInventory", "forget_changes", "version"]

_MAX_MARKS = 1000
# A component has a record from each of a few sources. Many more mean ids that never repeat.
_MAX_SETTLED_PER_COMPONENT = 4

_Described = list[tuple[Record, Description]]


def version() -> Hashable:
    """It changes with any component or link, at the moment when that change can be seen."""
    return execute("SELECT count(*), sum(mark) FROM inventory_change")[0]


def forget_changes() -> None:
    if execute("SELECT count(*) FROM inventory_change")[0][0] > _MAX_MARKS:
        execute("DELETE FROM inventory_change WHERE id < (SELECT max(id) FROM inventory_change)")


class _Known(NamedTuple):
    id: int
    attributes: dict[str, Value]
    parents: dict[str, int]


class KnownInventory:
    """Holds the components that were asked about, but for retired ones, until the inventory changes."""

    def __init__(self) -> None:
        self._version: Hashable = None
        self._components: dict[tuple[str, str], _Known] = {}
        #: For each record that was found to change nothing, the kind and key of its component.
        self._settled: dict[str, Description] = {}

    def has_all(self, descriptions: Collection[Description]) -> bool:
        """True if applying them would change nothing."""
        self._keep_up()
        return self._has_all(descriptions)

    def recognise(self, reports: Iterable[tuple[Sequence[Record], str]]) -> list[_Described] | None:
        """The records of each node with their components, of which only kind and key are certain to be given.

        None if any of the records would change the inventory.
        """
        self._keep_up()
        recognised: list[_Described] = []
        unsettled: list[tuple[str, Description]] = []
        for records, node in reports:
            recognised.append(pairs := [])
            for record in records:
                said = repr((node, record.kind, record.source, record.id)) if goes_by_id(record.kind) else ""
                if description := self._settled.get(said):
                    pairs.append((record, description))
                elif description := describe(record, node):
                    pairs.append((record, description))
                    unsettled.append((said, description))
        if not self._has_all([description for _, description in unsettled]):
            return None
        self._settled |= {said: Description(each.kind, each.key, {}) for said, each in unsettled if said}
        return recognised

    def _keep_up(self) -> None:
        if (current := version()) != self._version:
            self._version, self._components, self._settled = current, {}, {}
        elif len(self._settled) > _MAX_SETTLED_PER_COMPONENT * len(self._components):
            self._settled = {}

    def _has_all(self, descriptions: Collection[Description]) -> bool:
        if doubtful := [each for each in descriptions if self._id_if_same(each) is None]:
            self._load({each.identity for one in doubtful for each in one.with_relatives()} - self._components.keys())
        return all(self._id_if_same(each) is not None for each in doubtful)

    def id_of(self, description: Description) -> int:
        return self._components[description.kind, description.key].id

    def _id_if_same(self, description: Description) -> int | None:
        known = self._components.get((description.kind, description.key))
        if known is None:
            return None
        if description.tentative:
            if not description.attributes.keys() <= known.attributes.keys():
                return None
        elif not description.attributes.items() <= known.attributes.items():
            return None
        for relation, parent in description.links.items():
            linked, parent_id = known.parents.get(relation), self._id_if_same(parent) if parent else None
            if (parent and parent_id is None) or (linked != parent_id and not (description.tentative and linked)):
                return None
        for child in description.children:
            if self._id_if_same(child) is None:
                return None
        return known.id

    def _load(self, identities: Collection[tuple[str, str]]) -> None:
        rows = execute(
            """
            SELECT kind, key, id, attributes, (
                SELECT jsonb_object_agg(relation, parent_id) FROM inventory_link
                WHERE child_id = component.id AND until IS NULL
            )
            FROM jsonb_array_elements(%s) AS wanted
            JOIN inventory_component AS component ON kind = wanted->>0 AND key = wanted->>1 AND retired_at IS NULL
            """,
            [json.dumps(list(identities))],
        )
        for kind, key, number, attributes, parents in rows:
            self._components[kind, key] = _Known(number, json.loads(attributes), json.loads(parents or "{}"))
