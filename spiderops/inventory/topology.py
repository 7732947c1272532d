"""Questions about how components are connected, and retiring them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from spiderops.inventory.identity import ADDRESS_OF, IN_SLOT, OWNED_BY, PART_OF, SERVED_BY, STORED_ON
from spiderops.inventory.models import Component, Link
from spiderops.sql import execute


class TargetPath(NamedTuple):
    """The ids of what a target's I/O passes through. None where it is not known."""

    filesystem: int | None
    server: int | None
    controller: int | None
    array: int | None
    volume: int | None
    #: A ZFS pool lies on several.
    raid_groups: tuple[int, ...]

    @property
    def ids(self) -> set[int]:
        return {each for each in (*self[:-1], *self.raid_groups) if each}


def current_links(*relations: str) -> QuerySet[Link]:
    links = Link.objects.filter(until=None)
    return links.filter(relation__in=relations) if relations else links


def named(references: Iterable[str]) -> QuerySet[Component]:
    """Components by name, or by id. A reference that is some component's name is never taken for an id."""
    references = set(references)
    names = set(Component.objects.filter(name__in=references).values_list("name", flat=True))
    ids = [int(each) for each in references - names if each.isascii() and each.isdigit() and len(each) < 10]
    return Component.objects.filter(Q(name__in=names) | Q(id__in=ids))


def filesystem_named(name: str) -> Component:
    """Raises Component.DoesNotExist, which says what there is."""
    known = {each.name: each for each in Component.objects.filter(kind="filesystem", retired_at=None).order_by("name")}
    if name not in known:
        others = f"expected one of {', '.join(known)}" if known else "none has been seen yet"
        raise Component.DoesNotExist(f"there is no file system named {name[:80]!r}; {others}")
    return known[name]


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


def target_paths(ids: Iterable[int], time: datetime) -> dict[int, TargetPath]:
    """As they were at `time`. For a time before a target was discovered, as they were first seen."""
    ids = list(ids)
    above = _parents_at(ids, time)
    volumes = {above[each, STORED_ON] for each in ids if (each, STORED_ON) in above}
    above |= _parents_at(volumes, time)
    holders = {above[each, PART_OF] for each in volumes if (each, PART_OF) in above}
    pools = {each: list[int]() for each in Component.objects.filter(kind="array").values_list("id", flat=True)}
    above |= _parents_at(holders - pools.keys(), time)
    datasets = Component.objects.filter(id__in=[x for x in volumes if above.get((x, PART_OF)) in pools])
    zpools = [above[each.id, PART_OF] for each in datasets if "pool" in each.attributes]
    in_pools = current_links(PART_OF).filter(parent_id__in=zpools, child__kind="raid_group")
    for group, pool in in_pools.values_list("child_id", "parent_id"):
        pools[pool].append(group)
    paths = {}
    for target in ids:
        volume = above.get((target, STORED_ON), 0)
        holder = above.get((volume, PART_OF), 0)
        paths[target] = TargetPath(
            above.get((target, PART_OF)),
            above.get((target, SERVED_BY)),
            above.get((volume, OWNED_BY)),
            holder if holder in pools else above.get((holder, PART_OF)),
            volume or None,
            tuple(pools.get(holder, [holder] if holder else [])),
        )
    return paths


def _parents_at(ids: Iterable[int], time: datetime) -> dict[tuple[int, str], int]:
    rows = execute(
        "SELECT DISTINCT ON (child_id, relation) child_id, relation, parent_id FROM inventory_link "
        "WHERE child_id = ANY(%(ids)s::int[]) "
        "ORDER BY child_id, relation, CASE WHEN since <= %(time)s THEN since END DESC NULLS LAST, since, id DESC",
        {"ids": list(ids), "time": time},
    )
    return {(child, relation): parent for child, relation, parent in rows}
