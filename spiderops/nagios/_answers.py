"""A check's result for one scope."""

from collections.abc import Callable, Collection
from datetime import datetime

from spiderops.alerts.checks import CHECKS
from spiderops.alerts.results import Problem, Result
from spiderops.inventory.models import Heartbeat, Source
from spiderops.nagios._coverage import COVERAGE, UNLISTED
from spiderops.nagios._facts import REACHABLE, Facts
from spiderops.nagios._layout import SITE, Node
from spiderops.times import describe_age

#: Starts the scope of a generated service. Such scopes share out the problems, so that each is shown once.
OBJECT = "nagios:"
_CANARY = "objects-"
_REGENERATE = "Run `spiderops nagios-config` again, and reload."


def is_check(name: str) -> bool:
    return name in CHECKS or name == REACHABLE or name.startswith(_CANARY)


def answer(facts: Facts, check: str, scope: str | None) -> Result:
    if check.startswith(_CANARY):
        outdated = Problem("warning", "the site has changed since these objects were generated", _REGENERATE)
        return Result("generated objects", 1, [] if check == facts.services.canary else [outdated])
    if scope is None or scope == OBJECT + SITE:
        if check == REACHABLE:
            return _can_see(facts)
        return facts.result(check) if scope is None else _left_over(facts, check)
    if scope.startswith(OBJECT):
        if not (node := facts.layout.nodes.get(scope.removeprefix(OBJECT))):
            return _unknown(f"there is no {scope.removeprefix(OBJECT)} any more", _REGENERATE)
        return _reachable(facts, node) if check == REACHABLE else _of_node(facts, check, node)
    if not (ids := facts.layout.find(scope)):
        return _unknown(f"there is no component {scope}, or it was retired")
    if check != REACHABLE:
        return _of_components(facts, check, scope, ids)
    nodes = [each for each in facts.layout.nodes.values() if each.id in ids]
    return _reachable(facts, nodes[0]) if nodes else _unknown(f"{scope} is no host, array, file system or switch")


def _unknown(text: str, advice: str = "") -> Result:
    return Result("components", None, [Problem("unknown", text, advice)])


def _narrowed(result: Result, checked: int | None, is_own: Callable[[Problem], bool]) -> Result:
    return Result(result.subject, checked, [*filter(is_own, result.problems)], [*filter(is_own, result.in_maintenance)])


def _is_about_all(facts: Facts, check: str, problem: Problem) -> bool:
    """Whether a problem without a place may concern any scope. For a listed check, staleness is judged by scope."""
    if facts.places(problem):
        return False
    return check not in COVERAGE or (COVERAGE[check].readings is None and problem.is_echo)


def _of_components(facts: Facts, check: str, scope: str, ids: list[int]) -> Result:
    members = facts.layout.members(ids)
    near = members | facts.layout.surroundings(ids, members)

    def is_own(problem: Problem) -> bool:
        return not near.isdisjoint(facts.places(problem)) or _is_about_all(facts, check, problem)

    return _vouched(facts, check, scope, members, is_own)


def _of_node(facts: Facts, check: str, node: Node) -> Result:
    def is_own(problem: Problem) -> bool:
        return facts.home(check, problem) == node.name or _is_about_all(facts, check, problem)

    return _vouched(facts, check, node.label, node.members, is_own)


def _left_over(facts: Facts, check: str) -> Result:
    """The problems that no other generated service shows. A silent source is its own node's news."""
    has_readings = check in COVERAGE and COVERAGE[check].readings is not None

    def is_own(problem: Problem) -> bool:
        is_staleness = has_readings and problem.is_echo and problem.status == "unknown"
        return not is_staleness and facts.home(check, problem) == SITE

    whole = facts.result(check)
    result = _narrowed(whole, whole.checked, is_own)
    if check in COVERAGE and whole.checked:
        result.subject, result.checked = "problems besides those of each host", None
    return result


def _vouched(
    facts: Facts, check: str, scope: str, members: Collection[int], is_own: Callable[[Problem], bool]
) -> Result:
    """The scope's own problems, and one more wherever its data is stale or absent."""
    whole, sources = facts.result(check), facts.sources
    result = _narrowed(whole, None, is_own)
    oldest: dict[int, datetime] = {}
    if COVERAGE.get(check, UNLISTED).readings is None:
        nodes = [each for each in facts.layout.nodes.values() if each.id in members]
        polled = sum(len(sources.polled_by_node.get(each.key, ())) for each in nodes)
        result.checked = None if whole.checked is None else polled
        has_data = result.checked != 0
    else:
        data = facts.data(check)
        for each in members:
            for number, seen_at in (*data.checked.get(each, ()), *data.witnesses.get(each, ())):
                oldest[number] = min(seen_at, oldest.get(number, seen_at))
        if check in COVERAGE:
            result.checked = sum(each in data.checked for each in members) or None
        result.subject = whole.subject if result.checked else "problems"
        has_data = bool(oldest) and whole.checked != 0
    told = {each.text for each in (*result.problems, *result.in_maintenance)}
    for number, seen_at in sorted(oldest.items()):
        source, age = sources.by_id.get(number), (data.time - seen_at).total_seconds()
        if source and age > source.stale_after_seconds and not any(each.startswith(f"{source} ") for each in told):
            stale = Problem("unknown", f"{source} has data from {describe_age(age)} ago", "See the Sources page.")
            (result.in_maintenance if _in_maintenance(facts, source.node) else result.problems).append(stale)
    if not has_data and not result.in_maintenance:
        result.problems.append(Problem("unknown", f"there is no data on {whole.subject} for {scope}"))
    return result


def _in_maintenance(facts: Facts, node: str) -> bool:
    ids = facts.layout.find(node)
    return any(each.component_id in ids for each in facts.result("sources").in_maintenance)


def _is_silent(sources: list[Source], now: datetime) -> bool:
    """A source that is polled once an hour stays fresh long after its server has died."""
    latest = max((each.last_success for each in sources if each.last_success), default=None)
    return not latest or (now - latest).total_seconds() > min(each.stale_after_seconds for each in sources)


def _reachable(facts: Facts, node: Node) -> Result:
    sources, fault = facts.sources, None
    polled = sources.polled_by_node.get(node.key, []) if node.kind in ("host", "array") else []
    if polled and _is_silent(polled, sources.time):
        reason = next((each.error for each in polled if each.error), "it is not polled")
        fault = Problem("critical", f"{node.label} does not answer: {reason}", component_id=node.id)
    elif node.kind == "switch":
        ports = facts.data("infiniband").checked
        if not any(ports.get(each) for each in node.members):
            fault = Problem("critical", f"switch {node.label} is not in the fabric", component_id=node.id)
    if not fault:
        return Result("hosts", 1) if polled or node.kind == "switch" else Result("outage", None)
    is_planned = _in_maintenance(facts, node.label) or (
        node.kind == "switch"
        and any(each.component_id == node.id for each in facts.result("infiniband").in_maintenance)
    )
    return Result("hosts", 1, [], [fault]) if is_planned else Result("hosts", 1, [fault])


def _can_see(facts: Facts) -> Result:
    """Every other Nagios host hangs from this, so that being blind is told once."""
    nodes, now = facts.sources.polled_by_node, facts.sources.time
    silent = [node for node, sources in nodes.items() if _is_silent(sources, now)]
    problems = []
    if silent and "poller" in Heartbeat.parts_not_ready():
        problems.append(Problem("critical", "SpiderOps cannot see: its poller is not running"))
    elif len(silent) > max(1, len(nodes) * 0.9) and not all(_in_maintenance(facts, each) for each in silent):
        text = f"SpiderOps cannot see: {len(silent)} of {len(nodes)} servers and arrays do not answer"
        problems.append(Problem("critical", text, "Check the management network."))
    return Result("outage of monitoring", None, problems)
