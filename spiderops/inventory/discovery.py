"""Bringing components and links up to date with what the sources describe.

This runs for every component at every poll, so it uses plain SQL: the ORM would take most of the poller's time.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from collectors.records import Value
from spiderops.inventory.identity import CABLED_TO, IN_SLOT, Description, display_name
from spiderops.inventory.models import Component, Link
from spiderops.sql import execute

__all__ = ["Discovery", "component_ids"]

#: Kind and key.
_Identity = tuple[str, str]


@dataclass(slots=True)
class _Component:
    id: int
    attributes: dict[str, Value]
    retired_at: datetime | None


@dataclass(slots=True)
class _Link:
    child: int
    relation: str
    parent: int
    since: datetime
    until: datetime | None = None
    id: int | None = None


def component_ids(identities: Iterable[_Identity]) -> dict[_Identity, int]:
    return {identity: component.id for identity, component in _load(set(identities)).items()}


class Discovery:
    """The changes of one transaction. It reads in two queries, and writes only what has changed."""

    def __init__(self, descriptions: Iterable[tuple[Description, datetime]]) -> None:
        """Load the components described, and create those that are new."""
        first_mentions: dict[_Identity, tuple[Description, datetime]] = {}
        for description, time in descriptions:
            for each in description.with_relatives():
                first_mentions.setdefault(each.identity, (each, time))
        self._components = _load(first_mentions)
        for identity, (description, _) in first_mentions.items():
            served = description.attributes.get("filesystems")
            if identity not in self._components and isinstance(served, list):
                # An MGT is named after a file system, and stays itself when another comes before that one.
                earlier = _load([(description.kind, name) for name in served])
                if earlier:
                    self._components[identity] = earlier[min(earlier)]
        if new := sorted(first_mentions.keys() - self._components.keys()):
            _create([first_mentions[identity] for identity in new])
            self._components |= _load(new)
        rows = execute(
            "SELECT child_id, relation, parent_id, since, until, id FROM inventory_link "
            "WHERE until IS NULL AND child_id = ANY(%s::int[])",
            [[component.id for component in self._components.values()]],
        )
        self._links = {(row[0], row[1]): _Link(*row) for row in rows}
        self._changed: set[_Identity] = set()
        self._changed_links: list[_Link] = []

    def id_of(self, description: Description) -> int:
        return self._components[description.identity].id

    def apply(self, description: Description, time: datetime) -> None:
        """Take in a component that a source has just reported. One that was retired is expected again."""
        for each in description.with_relatives():
            component = self._components[each.identity]
            known, given = component.attributes, each.attributes
            component.attributes = given | known if each.tentative else known | given
            if component.attributes != known:
                self._changed.add(each.identity)
            if component.retired_at and component.retired_at < time:
                component.retired_at = None
                self._changed.add(each.identity)
            for relation, parent in each.links.items():
                if not each.tentative or (component.id, relation) not in self._links:
                    self.link(component.id, relation, self.id_of(parent) if parent else None, time)

    def link(self, child: int, relation: str, parent: int | None, time: datetime) -> None:
        if link := self._links.get((child, relation)):
            if link.parent == parent or time < link.since:
                return
            link.until = time
            del self._links[child, relation]
            if link.id:
                self._changed_links.append(link)
        if parent:
            self._links[child, relation] = _Link(child, relation, parent, time)
            self._changed_links.append(self._links[child, relation])

    def save(self) -> None:
        if self._changed:
            _update([(identity, self._components[identity]) for identity in sorted(self._changed)])
        for link in self._changed_links:
            if link.id:
                Link.objects.filter(id=link.id).update(until=link.until)
        if new := [link for link in self._changed_links if not link.id]:
            execute(
                "INSERT INTO inventory_link (child_id, relation, parent_id, since, until) "
                "SELECT * FROM unnest(%s::int[], %s::text[], %s::int[], %s::timestamptz[], %s::timestamptz[])",
                [[getattr(link, name) for link in new] for name in ("child", "relation", "parent", "since", "until")],
            )
            _retire_replaced_disks([link for link in new if link.relation == IN_SLOT and not link.until])
            if ports := [link.parent for link in new if link.relation == CABLED_TO and not link.until]:
                _end_replaced_cables(ports)


def _load(identities: Collection[_Identity]) -> dict[_Identity, _Component]:
    rows = execute(
        "SELECT kind, key, id, attributes, retired_at FROM inventory_component "
        "WHERE (kind, key) IN (SELECT * FROM unnest(%s::text[], %s::text[]))",
        [[kind for kind, _ in identities], [key for _, key in identities]],
    )
    return {(kind, key): _Component(number, json.loads(text), retired) for kind, key, number, text, retired in rows}


def _create(mentions: list[tuple[Description, datetime]]) -> None:
    rows = [
        (each.kind, each.key, display_name(each.kind, each.key, each.attributes), each.attributes, time.isoformat())
        for each, time in mentions
    ]
    # Another poller may be creating the same file system.
    execute(
        "INSERT INTO inventory_component (kind, key, name, attributes, first_seen) "
        "SELECT r->>0, r->>1, r->>2, r->3, (r->>4)::timestamptz FROM jsonb_array_elements(%s) AS r "
        "ON CONFLICT DO NOTHING",
        [json.dumps(rows)],
    )


def _update(components: list[tuple[_Identity, _Component]]) -> None:
    rows = [
        (each.id, display_name(*identity, each.attributes), each.attributes, each.retired_at is not None)
        for identity, each in components
    ]
    execute(
        "UPDATE inventory_component SET name = r->>1, attributes = r->2, "
        "retired_at = CASE WHEN (r->3)::bool THEN retired_at END, "
        "retired_reason = CASE WHEN (r->3)::bool THEN retired_reason ELSE '' END "
        "FROM jsonb_array_elements(%s) AS r WHERE id = (r->>0)::int",
        [json.dumps(rows)],
    )


def _retire_replaced_disks(arrivals: list[_Link]) -> None:
    """A disk is no longer expected once another one sits in its slot."""
    arrival_in = {link.parent: link for link in arrivals}
    occupants = Link.objects.filter(relation=IN_SLOT, parent_id__in=arrival_in, until=None)
    for disk, slot, since in occupants.values_list("child_id", "parent_id", "since"):
        new = arrival_in[slot]
        if since < new.since:
            Link.objects.filter(child_id=disk, until=None).update(until=new.since)
            reason = f"replaced by {Component.objects.get(id=new.child)}"
            Component.objects.filter(id=disk).update(retired_at=new.since, retired_reason=reason)


def _end_replaced_cables(ports: list[int]) -> None:
    """A port holds one cable. The latest stays, also when an older capture is read after it."""
    execute(
        "UPDATE inventory_link AS link SET until = cable.replaced_at FROM ("
        "SELECT id, lead(since) OVER (PARTITION BY parent_id ORDER BY since, id) AS replaced_at FROM inventory_link "
        "WHERE relation = %s AND until IS NULL AND parent_id = ANY(%s::int[])"
        ") AS cable WHERE link.id = cable.id AND cable.replaced_at IS NOT NULL",
        [CABLED_TO, ports],
    )
