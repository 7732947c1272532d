"""Drift: a server whose versions or tunables differ from those of the others in its role."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._readings import expected, staleness
from spiderops.alerts.results import Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.identity import PART_OF, SERVED_BY
from spiderops.inventory.models import Component, Link, Source
from spiderops.inventory.topology import current_links
from spiderops.sql import execute

DRIFT = Rule(
    name="drift",
    urgency="ticket",
    meaning="A server's Lustre, kernel or firmware version, or a tunable, differs from that of most of its peers.",
    advice="Bring it into line, unless it is being tried out. `lctl set_param` without -P does not outlast a mount.",
    hold=3600,
)
#: Each attribute of a host, its name in a problem, and whether only servers of one model can be compared.
_VERSIONS = {
    "lustre_version": ("Lustre", False),
    "kernel_version": ("kernel", False),
    "bios_version": ("BIOS", True),
}
_FIRMWARE = {"port": "InfiniBand firmware", "controller": "controller firmware", "bmc": "BMC firmware"}
_ROLES = {(): "hosts without targets", ("ost",): "OSSs", ("mdt",): "MDSs", ("mdt", "ost"): "combined MDSs and OSSs"}
# A target's tunables count for the server that has it. Only the distinct values leave the database.
_SETTINGS = """
    SELECT node, kind, substr(setting, 9), "values"->>setting
    FROM inventory_reading JOIN inventory_component AS component ON component.id = component_id
        JOIN inventory_source AS source ON source.id = source_id, jsonb_object_keys("values") AS setting
    WHERE kind IN ('host', 'ost', 'mdt', 'mgt') AND retired_at IS NULL AND missing_since IS NULL
        AND starts_with(setting, 'setting_')
    GROUP BY 1, 2, 3, 4
"""


@dataclass(frozen=True, order=True)
class _Comparison:
    role: str
    name: str
    #: What else has to be alike: the hardware's model, or the kind of component that has the tunable.
    like: str
    #: Saved captures are compared only with each other.
    is_polled: bool


def check_drift(context: Context) -> Result:
    nodes = Component.objects.filter(kind__in=("host", "array"), retired_at=None).in_bulk()
    roles, polled = _roles(), set(Source.objects.filter(mode="polled").values_list("node", flat=True))
    found: dict[_Comparison, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for number, name, like, value in _facts(nodes):
        role = "arrays" if nodes[number].kind == "array" else _ROLES[roles.get(number, ())]
        found[_Comparison(role, name, like, nodes[number].key in polled)][number].add(value)

    differences: dict[int, list[str]] = defaultdict(list)
    splits: dict[str, list[str]] = defaultdict(list)
    for comparison in sorted(found):
        camps: dict[str, list[int]] = defaultdict(list)
        for number, values in found[comparison].items():
            camps[" and ".join(sorted(values))].append(number)
        ranked = sorted(camps.items(), key=lambda camp: (-len(camp[1]), camp[0]))
        (usual, most), *others = ranked
        if others and len(others[0][1]) == len(most):
            # Nothing says which side is right, so no server is blamed.
            sides = [f"{value} on {some_of(sorted(nodes[each].name for each in camp))}" for value, camp in ranked]
            splits[comparison.role].append(f"{comparison.name} ({some_of(sides, '; ')})")
            continue
        for value, camp in others:
            for number in camp:
                peers = f"{len(most)} other {comparison.role}"
                differences[number].append(f"{comparison.name} is {value}, but {usual} on {peers}")

    problems = [
        DRIFT.problem("warning", f"{nodes[number]} differs from its peers: {some_of(texts, '; ')}", number)
        for number, texts in sorted(differences.items(), key=lambda pair: nodes[pair[0]].name)
    ]
    problems += [
        DRIFT.problem("warning", f"the {role} are evenly split on {some_of(texts)}", part=role)
        for role, texts in splits.items()
    ]
    compared = {number for values in found.values() for number in values}
    stale = staleness(expected("host").filter(aspect="host"), context.now, ["host"])
    return Result("servers and arrays", len(compared), problems + [replace(each, is_echo=True) for each in stale])


def _roles() -> dict[int, tuple[str, ...]]:
    """By what a server has ever had, so that a failover leaves it among its peers."""
    served = Link.objects.filter(relation=SERVED_BY, child__kind__in=("ost", "mdt"), child__retired_at=None)
    roles: dict[int, tuple[str, ...]] = {}
    for host, kind in served.order_by("child__kind").values_list("parent_id", "child__kind").distinct():
        roles[host] = (*roles.get(host, ()), kind)
    return roles


def _facts(nodes: dict[int, Component]) -> Iterator[tuple[int, str, str, str]]:
    """A node, the name of something to compare, what else has to be alike, and its value."""
    hosts = {node.key: node for node in nodes.values() if node.kind == "host"}
    for host in hosts.values():
        for attribute, (name, by_model) in _VERSIONS.items():
            if attribute in host.attributes:
                yield (
                    host.id,
                    name,
                    str(host.attributes.get("model")) if by_model else "",
                    str(host.attributes[attribute]),
                )
    parts = current_links(PART_OF).filter(
        child__kind__in=_FIRMWARE, child__attributes__has_key="firmware", child__readings__missing_since=None
    )
    for parent, kind, names in parts.filter(parent__in=nodes).values_list("parent", "child__kind", "child__attributes"):
        model = names.get("board") or names.get("model") or nodes[parent].attributes.get("model")
        yield parent, _FIRMWARE[kind], str(model), str(names["firmware"])
    for node, kind, name, value in execute(_SETTINGS):
        if node in hosts:
            yield hosts[node].id, name, kind, value


CHECKS = (Check("drift", check_drift, (DRIFT,)),)
