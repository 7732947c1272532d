"""What polling knows that helps correlation: how things are connected, and what is broken now."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath

from django.db.models import Q

from collectors.logs import Catalogue
from collectors.reachability import REACHABILITY
from spiderops.events.configuration import catalogue_of, spellings, topology_of
from spiderops.events.correlation import Fact, Topology
from spiderops.inventory.identity import ADDRESS_OF, CABLED_TO, PART_OF, SERVED_BY, STORED_ON, TARGET_KINDS
from spiderops.inventory.models import Component, Reading, Source
from spiderops.inventory.topology import current_links
from spiderops.site import Site, SiteError

_FRESH_SECONDS = 60
_log = logging.getLogger(__name__)
_latest: list[tuple[Site, int, float, Catalogue, Topology]] = []


def surroundings(site: Site) -> tuple[Catalogue, Topology]:
    """Kept for a minute, or until a link changes."""
    newest_link = current_links().order_by("-id").values_list("id", flat=True).first() or 0
    for its_site, link, made, catalogue, topology in _latest:
        if its_site is site and link == newest_link and time.monotonic() < made + _FRESH_SECONDS:
            return catalogue, topology
    _latest[:] = [(site, newest_link, time.monotonic(), catalogue_of(site), _topology(site))]
    return _latest[0][3:]


def _topology(site: Site) -> Topology:
    try:
        given = topology_of(site, lambda notice: _log.warning("%s", notice))
    except SiteError as error:
        _log.error("correlating without the nodes file: %s", error)
        given = Topology()
    active = Component.objects.filter(retired_at=None)
    hosts = spellings(set(active.filter(kind="host").values_list("name", flat=True)))
    hosts |= dict(current_links(ADDRESS_OF).values_list("child__name", "parent__name"))
    servers = dict(current_links(SERVED_BY).values_list("child__name", "parent__name"))
    arrays: dict[str, set[str]] = defaultdict(set)
    for target, array in current_links(STORED_ON).values_list("child__name", "parent__attributes__array"):
        if target in servers and array:
            arrays[array].add(servers[target])
    switches: dict[str, set[str]] = defaultdict(set)
    switch_of = dict(current_links(PART_OF).filter(parent__kind="switch").values_list("child_id", "parent__name"))
    for host, port in current_links(CABLED_TO).values_list("child__attributes__host", "parent_id"):
        if host and port in switch_of:
            switches[switch_of[port]].add(host)
    found = {family: dict(groups) for family, groups in (("array", arrays), ("switch", switches)) if groups}
    return replace(
        given,
        hosts=dict(given.hosts) | hosts,
        servers=dict(given.servers) | servers,
        devices=dict(_devices(servers)),
        groups=found | dict(given.groups),
    )


def _devices(servers: dict[str, str]) -> Iterator[tuple[tuple[str, str], str]]:
    """Every name that the kernel may use for the device under a target."""
    active = Component.objects.filter(retired_at=None)
    mounted = {
        (servers.get(target), PurePath(device).name): target
        for target, device in active.filter(kind__in=TARGET_KINDS).values_list("name", "attributes__device")
        if isinstance(device, str)
    }
    for names in active.filter(kind="block_device").values_list("attributes", flat=True):
        host, own = names.get("host"), [names.get("alias"), names.get("device")]
        if target := next((mounted[host, name] for name in own if (host, name) in mounted), None):
            paths = (name for key in ("path_devices", "path_numbers", "path_addresses") for name in names.get(key, ()))
            yield from (((host, name), target) for name in (*own, *paths) if name)


def polled_facts(topology: Topology, now: datetime) -> list[Fact]:
    return [*_silent_nodes(topology), *_faults(topology, now)]


def _silent_nodes(topology: Topology) -> Iterator[Fact]:
    polled = Source.objects.filter(mode="polled").exclude(collector=REACHABILITY)
    nodes = set(polled.values_list("node", flat=True))
    silent = nodes - set(polled.filter(error="").values_list("node", flat=True))
    # If most are silent, it is SpiderOps that is cut off.
    for node in sorted(silent) if 2 * len(silent) <= len(nodes) else ():
        if hosts := topology.groups.get("array", {}).get(node):
            advice = "Check the array's power and both of its controllers."
            yield Fact(
                subject=node, hosts=hosts, meaning="the array has stopped answering", layer="hardware", advice=advice
            )
        else:
            yield Fact(subject=node, hosts=[node], meaning="it does not answer polls either")


def _faults(topology: Topology, now: datetime) -> Iterator[Fact]:
    broken = (
        Q(component__kind="host", values__health__isnull=False) & ~Q(values__health="healthy")
        | Q(component__kind="port", component__attributes__seen_active=True, values__state="DOWN")
        | Q(component__kind__in=("controller", "raid_group"), values__status__in=("failed", "offline"))
    )
    readings = Reading.objects.filter(broken, component__retired_at=None, missing_since=None, source__mode="polled")
    for reading in readings.select_related("component", "source"):
        part, names = reading.component, reading.component.attributes
        if reading.is_stale(now):
            continue
        if part.kind == "host":
            yield Fact(subject=part.name, hosts=[part.name], meaning=f"Lustre there reports {reading.values['health']}")
        elif part.kind == "port" and "host" in names:
            advice = "Check its cable and its switch port."
            yield Fact(
                subject=part.name, hosts=[names["host"]], meaning="the port is down", layer="network", advice=advice
            )
        elif part.kind != "port":
            yield Fact(
                subject=part.name,
                hosts=topology.groups.get("array", {}).get(names.get("array"), ()),
                meaning=f"the {part.kind.replace('raid_', 'RAID ')} has failed",
                layer="hardware",
                advice="See the array's own recovery advice.",
                stops_service=part.kind == "raid_group",
            )
