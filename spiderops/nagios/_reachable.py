"""The state of each Nagios host, from what SpiderOps has heard. Nothing is pinged for it."""

from spiderops.alerts.results import Problem, Result
from spiderops.inventory.models import Heartbeat
from spiderops.nagios._facts import Facts, Sources
from spiderops.nagios._layout import Node

#: When more than this share of the nodes is silent, the fault is not theirs.
_BLIND_SHARE = 0.9


def in_maintenance(facts: Facts, name: str, check: str = "sources") -> bool:
    ids = facts.layout.find(name)
    return any(each.component_id in ids for each in facts.result(check).in_maintenance)


def reachable(facts: Facts, node: Node) -> Result:
    fault = _switch_fault(facts, node) if node.kind == "switch" else _polled_fault(facts, node)
    if fault and in_maintenance(facts, node.label, "infiniband" if node.kind == "switch" else "sources"):
        return Result("outage", None, [], [fault])
    return Result("outage", None, [fault] if fault else [])


def can_see(facts: Facts) -> Result:
    """Every other Nagios host hangs from this, so that being blind is told once."""
    nodes = facts.sources.polled_by_node.keys() - facts.sources.pauses.keys()
    silent = [node for node in nodes if _is_silent(facts.sources, node)]
    problems = []
    if silent and "poller" in Heartbeat.parts_not_ready():
        problems.append(Problem("critical", "SpiderOps cannot see: its poller is not running"))
    elif len(silent) > max(1, len(nodes) * _BLIND_SHARE) and not all(in_maintenance(facts, each) for each in silent):
        text = f"SpiderOps cannot see: {len(silent)} of {len(nodes)} servers and arrays do not answer"
        problems.append(Problem("critical", text, "Check the management network."))
    return Result("outage of monitoring", None, problems)


def _is_silent(sources: Sources, node: str) -> bool:
    """A source that is polled once an hour stays fresh long after its server has died."""
    own = sources.polled_by_node[node]
    return min(sources.ages([node]).values()) > min(each.stale_after_seconds for each in own)


def _polled_fault(facts: Facts, node: Node) -> Problem | None:
    sources = facts.sources
    if node.kind == "filesystem" or node.key not in sources.polled_by_node:
        return None
    if pause := sources.pauses.get(node.key):
        return Problem("warning", f"{node.label} is {pause}")
    if not _is_silent(sources, node.key):
        return None
    told = (each for each in facts.result("sources").problems if each.component_id == node.id)
    own = next(told, Problem("critical", f"{node.label} does not answer"))
    return Problem("critical", own.text, own.advice)


def _switch_fault(facts: Facts, node: Node) -> Problem | None:
    ports = facts.data("infiniband").checked
    is_listed = any(ports.get(each) for each in node.members)
    return None if is_listed else Problem("critical", f"switch {node.label} is not in the fabric", "Check its power.")
