"""Checks on LNet, and on whether clients reach their targets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db.models import Q

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._lustre_shared import echoed_staleness
from spiderops.alerts.checks._readings import expected
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory import topology
from spiderops.inventory.identity import ADDRESS_OF
from spiderops.inventory.models import Reading

ROUTER_DOWN = Rule(
    name="router-down",
    urgency="ticket",
    meaning="The nodes that route through an LNet router see it as down.",
    advice="Check the router, and its links on both networks. The other routers carry its share.",
    hold=120,
)
ROUTES_LOST = Rule(
    name="routes-lost",
    urgency="page",
    meaning="Nodes have no live router left to a network, so the clients there cannot reach them.",
    advice="If it is one node, check its own link. If many, check the routers and the switches between.",
    hold=120,
)
INTERFACE_DOWN = Rule(
    name="lnet-interface-down",
    urgency="ticket",
    meaning="One of a node's LNet interfaces is down, or has lost much of its health to failed sends.",
    advice="Check its port and cable. `lnetctl net show -v 4` counts the failures.",
    hold=300,
    limits={"health": 500},
)
CLIENT_DISCONNECTED = Rule(
    name="client-disconnected",
    urgency="ticket",
    meaning="A watched client is not connected to some of its targets.",
    advice="If those targets are serving, check the client's network and its kernel log.",
    hold=900,
)

_FULL_HEALTH = 1000


def check_network(context: Context) -> Result:
    readings = expected("lnet").filter(missing_since=None)
    views = _fresh(readings.filter(values__has_key="routers_down").order_by("component__name"), context)
    problems = [*_routers_down(views), *_routes_lost(views), *_interfaces_down(context), *_disconnected(context)]
    count = readings.values("component_id").distinct().count()
    return Result("LNet nodes", count, problems + echoed_staleness(readings, context))


def _fresh(readings: Iterable[Reading], context: Context) -> list[Reading]:
    """What a silent node last saw of others would outlast their repair."""
    return [each for each in readings if each.source.mode != "polled" or not each.is_stale(context.now)]


def _routers_down(views: list[Reading]) -> Iterator[Problem]:
    seen_by: dict[str, set[str]] = defaultdict(set)
    for view in views:
        down = view.values["routers_down"]
        # A node that sees all of several routers down is more likely cut off itself.
        for nid in down if len(down) == 1 or len(down) < view.values["routers"] else ():
            seen_by[nid].add(view.source.node)
    links = topology.current_links(ADDRESS_OF).filter(child__key__in=seen_by).select_related("child", "parent")
    hosts = {link.child.key: link.parent for link in links}
    routers: dict[str, list[str]] = defaultdict(list)
    for nid in sorted(seen_by):
        routers[hosts[nid].name if nid in hosts else nid].append(nid)
    for name, nids in routers.items():
        host = hosts.get(nids[0])
        witnesses = _some_nodes(node for nid in nids for node in seen_by[nid])
        text = f"router {f'{name} ({some_of(nids)})' if host else name} is down, as seen from {witnesses}"
        yield ROUTER_DOWN.problem("warning", text, host.id if host else None, part="" if host else name)


def _routes_lost(views: list[Reading]) -> Iterator[Problem]:
    cut_off: dict[str, list[str]] = defaultdict(list)
    for view in views:
        for network in view.values.get("unreachable_networks", ()):
            cut_off[network].append(view.source.node)
    for network, nodes in sorted(cut_off.items()):
        yield ROUTES_LOST.problem("critical", f"every route to {network} is down on {_some_nodes(nodes)}", part=network)


def _interfaces_down(context: Context) -> Iterator[Problem]:
    doubtful = Q(values__status="down") | Q(values__fatal_error=1) | Q(values__health_value__lt=_FULL_HEALTH)
    found = {}
    for reading in _fresh(expected("nid").filter(doubtful, missing_since=None).order_by("aspect"), context):
        nid, values = reading.component, reading.values
        name = f"LNet interface {nid} of {reading.source.node}"
        if values.get("status") == "down" or values.get("fatal_error"):
            found[nid.id] = f"{name} is down"
        elif context.below(INTERFACE_DOWN, "health", nid, values["health_value"]):
            found.setdefault(nid.id, f"{name} has a health of {values['health_value']} of {_FULL_HEALTH}")
    return (INTERFACE_DOWN.problem("warning", text, number) for number, text in found.items())


def _disconnected(context: Context) -> Iterator[Problem]:
    clients = expected("client").filter(missing_since=None, values__has_key="disconnected_targets")
    for reading in _fresh(clients.order_by("component__name"), context):
        text = f"client {reading.source.node} is not connected to {some_of(reading.values['disconnected_targets'])}"
        yield CLIENT_DISCONNECTED.problem("warning", text, reading.component_id)


def _some_nodes(nodes: Iterable[str]) -> str:
    return some_of(sorted(set(nodes)))


CHECKS = (Check("lnet", check_network, (ROUTER_DOWN, ROUTES_LOST, INTERFACE_DOWN, CLIENT_DISCONNECTED)),)
