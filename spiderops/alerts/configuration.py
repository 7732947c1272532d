"""Mistakes in `[alerts]` that only the list of rules and metrics can show."""

import difflib
from collections.abc import Collection, Iterator, Mapping

from spiderops.alerts.rules import Rule
from spiderops.metrics.families import METRICS
from spiderops.site import Site, matches

__all__ = ["mistakes"]


def mistakes(site: Site, built_in: Mapping[str, Rule]) -> Iterator[str]:
    """Each names its key, and what was expected."""
    limits = {name: list(rule.limits) for name, rule in built_in.items()}
    for number, rule in enumerate(site.alerts.rules, 1):
        if rule.name in limits:
            yield f"alerts.rules[{number}].name: there is already a rule named {rule.name}"
        if rule.metric not in METRICS:
            yield f"alerts.rules[{number}].metric: {_unknown('metric', rule.metric, METRICS)}"
        limits[rule.name] = [side for side in ("above", "below") if getattr(rule, side) is not None]
    for number, override in enumerate(site.alerts.overrides, 1):
        if override.rule not in limits:
            yield f"alerts.overrides[{number}].rule: {_unknown('rule', override.rule, limits)}"
        for name in override.limits.keys() - limits.get(override.rule, override.limits):
            has = ", ".join(limits[override.rule]) or "none"
            yield f"alerts.overrides[{number}].limits: {override.rule} has no limit {name!r}; it has {has}"
    for number, route in enumerate(site.alerts.routes, 1):
        for pattern in (each for each in route.rules if not matches((each,), *limits)):
            yield f"alerts.routes[{number}].rules: {_unknown('rule', pattern, limits)}"


def _unknown(what: str, name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, list(known), 1)
    return f"there is no {what} {name!r}" + (f"; did you mean {close[0]}?" if close else "")
