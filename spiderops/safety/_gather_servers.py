"""From the database to the plain facts about a server and its partners."""

from spiderops.inventory import topology
from spiderops.inventory.identity import PART_OF, STORED_ON
from spiderops.inventory.models import Component
from spiderops.safety._facts import Failover, Server, Target
from spiderops.safety._gather_arrays import gather_array
from spiderops.safety._latest import Latest, state
from spiderops.safety._partners import Partners, target_facts


def gather_failover(name: str, latest: Latest) -> Failover:
    partners = Partners()
    own = target_facts([target for target, host in partners.hosts.items() if host == name], latest, partners)
    takers = {target: sorted(partners.takers(target)) for target in own}
    covered = {host for target, host in partners.hosts.items() if name in partners.takers(target)}
    covered |= partners.given(name)
    others = {each: _server(each, own, partners, latest) for each in covered.union(*takers.values())}
    stored = topology.current_links(STORED_ON).filter(child_id__in=list(own))
    arrays = sorted(set(stored.values_list("parent__attributes__array", flat=True)))
    return Failover(
        _server(name, {}, partners, latest),
        {own[target].name: tuple(others[each] for each in names) for target, names in takers.items()},
        tuple(others[each] for each in sorted(covered)),
        tuple(gather_array(array, latest) for array in arrays),
    )


def _server(name: str, arriving: dict[int, Target], partners: Partners, latest: Latest) -> Server:
    host = Component.objects.filter(kind="host", key=name, retired_at=None).first()
    if host is None:
        return Server(name, health=None, doubt=latest.doubt(None))
    reading = latest.of([host.id], "lustre").get(host.id)
    # Ports that were never cabled stay down for ever.
    cabled = topology.current_links(PART_OF).filter(parent=host, child__attributes__seen_active=True)
    ports = dict(cabled.order_by("child__name").values_list("child_id", "child__name"))
    states = {
        port: state(each, "state") for port, each in latest.of(ports, "infiniband").items() if not latest.doubt(each)
    }
    targets = target_facts([target for target, its in partners.hosts.items() if its == name], latest, partners)
    return Server(
        name,
        state(reading, "health"),
        {port_name: states.get(port) for port, port_name in ports.items()},
        uses_infiniband=any("@o2ib" in nid for nid in host.attributes.get("nids", ())),
        targets=tuple(targets.values()),
        sees=_sees(name, arriving, partners, latest),
        doubt=latest.doubt(reading),
    )


def _sees(host: str, targets: dict[int, Target], partners: Partners, latest: Latest) -> dict[str, bool | None]:
    sees: dict[str, bool | None] = {}
    for number, target in targets.items():
        seen_by = partners.devices.get(partners.wwns.get(number, ""), {})
        if host in seen_by:
            current = [each for each in latest.of(seen_by[host], "diskstats").values() if not latest.doubt(each)]
            sees[target.name] = any(not each.missing_since for each in current) if current else None
        elif seen_by and host in partners.multipathed:
            sees[target.name] = None
    return sees
