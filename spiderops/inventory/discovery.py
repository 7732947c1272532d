"""Bringing components and links up to date with what the sources describe."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from spiderops.inventory.identity import IN_SLOT, Description, display_name
from spiderops.inventory.models import Component, Link

Identity = tuple[str, str]


def find_components(identities: Iterable[Identity]) -> dict[Identity, Component]:
    wanted = set(identities)
    candidates = Component.objects.filter(kind__in={kind for kind, _ in wanted}, key__in={key for _, key in wanted})
    return {(each.kind, each.key): each for each in candidates if (each.kind, each.key) in wanted}


class Discovery:
    """The changes of one transaction. It reads in two queries, and writes only what has changed."""

    def __init__(self, descriptions: Iterable[tuple[Description, datetime]]) -> None:
        """Load the components described, and create those that are new."""
        first_mentions: dict[Identity, tuple[Description, datetime]] = {}
        for description, time in descriptions:
            for each in _with_relatives(description):
                first_mentions.setdefault(each.identity, (each, time))
        self.components = find_components(first_mentions)
        if new := sorted(first_mentions.keys() - self.components.keys()):
            # Another poller may be creating the same file system or enclosure.
            Component.objects.bulk_create([_new(*first_mentions[each]) for each in new], ignore_conflicts=True)
            self.components |= find_components(new)
        current = Link.objects.filter(child_id__in=[each.id for each in self.components.values()], until=None)
        self._links = {(link.child_id, link.relation): link for link in current}
        self._changed: dict[int, Component] = {}
        self._new_links: list[Link] = []
        self._ended_links: list[Link] = []

    def apply(self, description: Description, time: datetime) -> None:
        """Take in a component that a source has just reported. One that was retired is expected again."""
        for each in _with_relatives(description):
            component = self.components[each.identity]
            known, given = component.attributes, each.attributes
            attributes = given | known if each.tentative else known | given
            is_back = component.retired_at is not None and component.retired_at < time
            if attributes != known or is_back:
                component.attributes = attributes
                component.name = display_name(component.kind, component.key, attributes)
                if is_back:
                    component.retired_at, component.retired_reason = None, ""
                self._changed[component.id] = component
            for relation, parent in each.links.items():
                if not each.tentative or (component.id, relation) not in self._links:
                    self.link(component, relation, parent and self.components[parent.identity], time)

    def link(self, child: Component, relation: str, parent: Component | None, time: datetime) -> None:
        link = self._links.get((child.id, relation))
        if link:
            if (parent and link.parent_id == parent.id) or time < link.since:
                return
            link.until = time
            del self._links[child.id, relation]
            if link.pk:
                self._ended_links.append(link)
        if parent:
            self._links[child.id, relation] = Link(child=child, relation=relation, parent=parent, since=time)
            self._new_links.append(self._links[child.id, relation])

    def save(self) -> None:
        # An upsert, because bulk_update builds a CASE for each row and is far slower.
        Component.objects.bulk_create(
            [self._changed[number] for number in sorted(self._changed)],
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=["name", "attributes", "retired_at", "retired_reason"],
        )
        Link.objects.bulk_update(self._ended_links, ["until"], batch_size=500)
        Link.objects.bulk_create(self._new_links)
        _retire_replaced_disks([link for link in self._new_links if link.relation == IN_SLOT and not link.until])


def _retire_replaced_disks(arrivals: list[Link]) -> None:
    """A disk is no longer expected once another one sits in its slot."""
    arrival_in = {link.parent_id: link for link in arrivals}
    others = Link.objects.filter(relation=IN_SLOT, parent_id__in=arrival_in, until=None)
    for old in others.exclude(child_id__in=[link.child_id for link in arrivals]):
        new = arrival_in[old.parent_id]
        if old.since < new.since:
            Link.objects.filter(child_id=old.child_id, until=None).update(until=new.since)
            reason = f"replaced by {new.child.name}"
            Component.objects.filter(id=old.child_id).update(retired_at=new.since, retired_reason=reason)


def _new(description: Description, time: datetime) -> Component:
    kind, key, attributes = description.kind, description.key, description.attributes
    return Component(
        kind=kind, key=key, name=display_name(kind, key, attributes), attributes=attributes, first_seen=time
    )


def _with_relatives(description: Description) -> Iterator[Description]:
    yield description
    for relative in (*description.links.values(), *description.children):
        if relative:
            yield from _with_relatives(relative)
