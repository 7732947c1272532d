"""Questions about how components are connected now, and retiring them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Q, QuerySet

from spiderops.inventory.identity import ADDRESS_OF, IN_SLOT, PART_OF, SERVED_BY
from spiderops.inventory.models import Component, Link
from spiderops.sql import execute


def current_links(*relations: str) -> QuerySet[Link]:
    links = Link.objects.filter(until=None)
    return links.filter(relation__in=relations) if relations else links


def named(references: Iterable[str]) -> QuerySet[Component]:
    """Components by name, or by id. A reference that is some component's name is never taken for an id."""
    references = set(references)
    names = set(Component.objects.filter(name__in=references).values_list("name", flat=True))
    ids = [int(each) for each in references - names if each.isascii() and each.isdigit() and len(each) < 10]
    return Component.objects.filter(Q(name__in=names) | Q(id__in=ids))


def beneath(ids: Iterable[int], relations: Iterable[str] = ()) -> set[int]:
    """The components, and all that are linked to them from below, directly or not."""
    found = frontier = set(ids)
    links = current_links(*relations)
    while frontier:
        frontier = set(links.filter(parent_id__in=frontier).values_list("child_id", flat=True)) - found
        found = found | frontier
    return found


def hosts_by_name() -> dict[str, str]:
    """The server behind each target and NID."""
    return dict(current_links(SERVED_BY, ADDRESS_OF).values_list("child__name", "parent__name"))


def retire(component: Component, reason: str, time: datetime) -> int:
    """Stop expecting a component and its parts, and return how many that was. History stays.

    A server's targets are not its parts: they are expected to turn up elsewhere.
    """
    ids = beneath([component.id], (PART_OF, IN_SLOT, ADDRESS_OF))
    current_links().filter(child_id__in=ids).update(until=time)
    # An uncabled port is still listed by its server. It is expected to be up again only once it has been.
    execute("UPDATE inventory_component SET attributes = attributes - 'seen_active' WHERE id = ANY(%s)", [list(ids)])
    return Component.objects.filter(id__in=ids, retired_at=None).update(retired_at=time, retired_reason=reason)


def ancestors_of_kind(ids: Iterable[int], kind: str) -> dict[int, int]:
    """For each component that has one, the nearest component of `kind` above it."""
    found: dict[int, int] = {}
    frontier = {(each, each) for each in ids}
    visited = set(frontier)
    while frontier:
        parents = defaultdict(list)
        links = current_links().filter(child_id__in={at for _, at in frontier})
        for child, parent, parent_kind in links.values_list("child_id", "parent_id", "parent__kind"):
            parents[child].append((parent, parent_kind))
        found |= {start: parent for start, at in frontier for parent, its_kind in parents[at] if its_kind == kind}
        frontier = {(start, parent) for start, at in frontier if start not in found for parent, _ in parents[at]}
        frontier -= visited
        visited |= frontier
    return found
