"""Which LNet routers each server is reached through."""

import logging
from collections import defaultdict
from contextlib import suppress

from spiderops.events.configuration import topology_of
from spiderops.inventory.identity import ADDRESS_OF
from spiderops.inventory.models import Reading
from spiderops.inventory.topology import current_links
from spiderops.site import Site, SiteError

_log = logging.getLogger(__name__)
# A nodes file lists every client, and takes too long to read for each caller.
_given: list[tuple[Site, float | None, dict[str, frozenset[str]]]] = []


def routers_of(site: Site) -> dict[str, frozenset[str]]:
    """By the name of the node. What the site file says of a node replaces its routing table."""
    tables = Reading.objects.filter(component__kind="lnet", values__has_key="routers_up", missing_since=None)
    routes = dict(tables.order_by("seen_at").values_list("component__key", "values__routers_up"))
    links = current_links(ADDRESS_OF).filter(child__kind="nid", child__key__in=set().union(*routes.values()))
    hosts = dict(links.values_list("child__key", "parent__name"))
    return {node: frozenset(hosts.get(nid, nid) for nid in nids) for node, nids in routes.items()} | _listed(site)


def _listed(site: Site) -> dict[str, frozenset[str]]:
    changed = None
    with suppress(OSError):
        changed = site.topology.nodes_file.stat().st_mtime if site.topology.nodes_file else None
    for its_site, its_time, listed in _given:
        if its_site is site and its_time == changed:
            return listed
    try:
        groups = topology_of(site, lambda notice: _log.warning("%s", notice)).groups
    except SiteError as error:
        _log.error("placing without the nodes file: %s", error)
        groups = site.topology.groups
    routers: dict[str, set[str]] = defaultdict(set)
    for router, nodes in groups.get("router", {}).items():
        for node in nodes:
            routers[node].add(router)
    listed = {node: frozenset(its) for node, its in routers.items()}
    _given[:] = [(site, changed, listed)]
    return listed
