"""Symptoms under their causes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spiderops.alerts.engine._causes import LOOKS_LIKE, SEEN_BY_POLLING, depth, explained, explanations
from spiderops.alerts.engine._types import INCIDENT, Condition, Fault, Place
from spiderops.inventory.identity import TARGET_KINDS

# Symptoms can show before their cause does, and slow sources show them late.
_SECONDS_APART = 15 * 60
# This many of one rule at once have a common cause, even if nothing names it.
_CROWD = 4
_CROWD_SECONDS = 120


def _depth(condition: Condition) -> int:
    if condition.rule == INCIDENT:
        is_telling = condition.layer != "unknown" and condition.status == "critical"
        return depth(INCIDENT, "cause" if is_telling else "")
    return depth(condition.rule, condition.place.kind)


def fold(conditions: Sequence[Condition]) -> list[Fault]:
    ordered = sorted(conditions, key=lambda each: (_depth(each), each.since, each.place.name, each.key))
    positions = {condition: position for position, condition in enumerate(ordered)}
    leaders = list(range(len(ordered)))

    def leader(condition: Condition) -> int:
        position = positions[condition]
        while leaders[position] != position:
            leaders[position] = position = leaders[leaders[position]]
        return position

    def unite(pairs: Iterable[tuple[Condition, Condition]]) -> None:
        for pair in pairs:
            first, second = sorted(map(leader, pair))
            leaders[second] = first

    unite(_causes_and_symptoms(ordered))
    unite(_incidents_and_their_faults(ordered))
    unite(_crowds([each for position, each in enumerate(ordered) if leaders[position] == position]))
    faults: dict[int, Fault] = {}
    for condition in ordered:
        if (position := leader(condition)) in faults:
            faults[position].symptoms.append(condition)
        else:
            faults[position] = Fault(condition, [])
    return list(faults.values())


def _are_together(first: Condition, second: Condition) -> bool:
    return abs(first.since - second.since) <= _SECONDS_APART or first.alert == second.alert != ""


def _causes_and_symptoms(ordered: list[Condition]) -> Iterator[tuple[Condition, Condition]]:
    """Each symptom has one cause, so that two faults never become one through a symptom that they share."""
    causes: dict[tuple[str, str], list[Condition]] = defaultdict(list)
    for condition in ordered:
        candidates = [each for where in explanations(condition.rule, condition.place) for each in causes.get(where, ())]
        fitting = (each for each in candidates if _may_explain(each, condition))
        if condition.rule != INCIDENT and (
            cause := max(fitting, key=lambda each: each.alert == condition.alert, default=None)
        ):
            yield cause, condition
        for where in explained(condition.rule, condition.place):
            causes[where].append(condition)


def _may_explain(cause: Condition, symptom: Condition) -> bool:
    """An old fault must not swallow a new page, nor a new fault an old ticket."""
    if cause.in_maintenance and not symptom.in_maintenance:
        # The window has already taken all that its work explains.
        return False
    if cause.rule == "cannot-see":
        return symptom.since >= cause.since - _SECONDS_APART
    return _are_together(cause, symptom) or (symptom.urgency == "ticket" and symptom.since > cause.since)


def _incidents_and_their_faults(ordered: list[Condition]) -> Iterator[tuple[Condition, Condition]]:
    by_key = {each.key: each for each in ordered}
    polled: dict[str, list[Condition]] = defaultdict(list)
    for each in ordered:
        if each.rule != INCIDENT:
            shares = each.place.hosts if each.place.kind in ("array", "controller", "raid_group", "switch") else []
            own = [each.place.name] if each.place.kind in ("ost", "mdt") else []
            for name in {each.place.node, *own, *shares} - {""}:
                polled[name].append(each)
    for incident in (each for each in ordered if each.rule == INCIDENT):
        yield from ((incident, by_key[key]) for key in incident.replaces if key in by_key)
        rules, place = (*SEEN_BY_POLLING[""], *SEEN_BY_POLLING.get(incident.layer, ())), incident.place
        # A client's incident names the targets that it cannot reach, which is no word against them.
        names = (place.node, *place.hosts, *(place.targets if place.kind else ()))
        for other in {each for name in names for each in polled.get(name, ())}:
            if (
                other.rule in rules
                and _are_together(incident, other)
                and other.in_maintenance == incident.in_maintenance
            ):
                yield incident, other


def _crowds(roots: list[Condition]) -> Iterator[tuple[Condition, Condition]]:
    by_rule = defaultdict(list)
    for each in sorted(roots, key=lambda each: each.since):
        by_rule[each.rule, each.urgency, bool(each.muted)].append(each)
    for (rule, _, _), alike in by_rule.items():
        # Once a crowd, they stay together down to the last.
        firsts: dict[str, Condition] = {}
        yield from ((firsts.setdefault(each.alert, each), each) for each in alike if each.alert)
        start = 0
        while start < len(alike) and rule != INCIDENT:
            crowd = [each for each in alike[start:] if each.since <= alike[start].since + _CROWD_SECONDS]
            if len(crowd) >= _CROWD:
                yield from ((crowd[0], each) for each in crowd)
            start += len(crowd)


def covers(window: Place, rule: str, place: Place, *, is_critical: bool) -> bool:
    """Whether taking `window` out of service would cause this problem."""
    if rule == INCIDENT:
        if place.node and place.node in (window.node, *window.hosts) and window.kind not in TARGET_KINDS:
            return window.kind in ("host", "array", "switch", "port") or (
                window.kind == "controller" and not is_critical
            )
        # The suspect of a failover may be a bare NID. A host that is known, and not in the window, is news.
        stops_targets = window.kind in ("filesystem", *TARGET_KINDS) or (window.kind == "host" and not place.kind)
        return stops_targets and bool(place.targets) and set(place.targets) <= set(window.targets)
    # Work on one controller of a pair loses paths. It is not meant to lose service.
    if window.kind == "controller" and rule not in (
        "paths-lost",
        "device-missing",
        "write-through",
        "enclosure-path-lost",
    ):
        return False
    caused = set(explained(LOOKS_LIKE.get(window.kind, ""), window)) - {("routes-lost", "")}
    return not caused.isdisjoint(explanations(rule, place))
