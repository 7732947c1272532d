"""A check's result for one scope."""

import math
from collections.abc import Callable, Collection, Iterator

from spiderops.alerts.checks import CHECKS
from spiderops.alerts.results import Problem, Result
from spiderops.nagios._coverage import COVERAGE, UNLISTED
from spiderops.nagios._facts import REACHABLE, Facts, Heard
from spiderops.nagios._layout import SITE, Node
from spiderops.nagios._reachable import can_see, in_maintenance, reachable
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
            return can_see(facts)
        return facts.result(check) if scope is None else _left_over(facts, check)
    if scope.startswith(OBJECT):
        if not (node := facts.layout.nodes.get(scope.removeprefix(OBJECT))):
            return _unknown(f"there is no {scope.removeprefix(OBJECT)} any more", _REGENERATE)
        return reachable(facts, node) if check == REACHABLE else _of_node(facts, check, node)
    if not (ids := facts.layout.find(scope)):
        return _unknown(f"there is no component {scope}, or it was retired")
    if check != REACHABLE:
        return _of_components(facts, check, scope, ids)
    nodes = [each for each in facts.layout.nodes.values() if each.id in ids]
    return reachable(facts, nodes[0]) if nodes else _unknown(f"{scope} is no host, array, file system or switch")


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
    whole = facts.result(check)
    result = _narrowed(whole, None, is_own)
    if COVERAGE.get(check, UNLISTED).readings is not None:
        data = facts.data(check)
        ages = data.ages(members, facts.overdue)
        if check in COVERAGE:
            result.checked = sum(each in data.checked for each in members) or None
        result.subject = whole.subject if result.checked else "problems"
    elif whole.checked is None:
        return result
    else:
        ages = facts.sources.ages(each.key for each in facts.layout.nodes.values() if each.id in members)
        result.checked = len(ages)
        if result.problems or result.in_maintenance:
            return result
    for source, doubt in _doubts(facts, ages):
        if not any(each.text.startswith(f"{source} ") for each in (*result.problems, *result.in_maintenance)):
            problem = Problem("unknown", f"{source} {doubt}", "See the Sources page.")
            (result.in_maintenance if in_maintenance(facts, source.node) else result.problems).append(problem)
    if not (ages and whole.checked != 0) and not result.in_maintenance:
        result.problems.append(Problem("unknown", f"there is no data on {whole.subject} for {scope}"))
    return result


def _doubts(facts: Facts, ages: dict[int, float]) -> Iterator[tuple[Heard, str]]:
    for number, age in sorted(ages.items()):
        # A source that is newer than the shared list has fresh data.
        if not (source := facts.sources.by_id.get(number)):
            continue
        if source.mode == "polled" and (pause := facts.sources.pauses.get(source.node)):
            yield source, f"is {pause}"
        elif age > source.stale_after_seconds:
            yield source, f"has data from {describe_age(age)} ago" if math.isfinite(age) else "has never answered"
