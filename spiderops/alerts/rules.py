"""What a check is made of: its rules, and the limits in force for each component."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from spiderops.alerts._covering import covered_problems
from spiderops.alerts._places import Places
from spiderops.alerts.models import Evaluation
from spiderops.alerts.results import Problem, Result, Status, Urgency
from spiderops.inventory.models import Component, Maintenance
from spiderops.site import Site, current_site, matches

# Hysteresis: an alert that is up ends only once its value is this far back inside its limit.
_MARGIN = 0.05


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    name: str
    #: Only lost service, data at risk and blind monitoring are pages.
    urgency: Urgency
    meaning: str
    advice: str
    #: For how many seconds a problem must last before anyone is told.
    hold: float = 0
    #: The defaults of what the site file can change for each component.
    limits: Mapping[str, float] = field(default_factory=dict)

    def problem(
        self,
        status: Status,
        text: str,
        component_id: int | None = None,
        *,
        part: str = "",
        advice: str | None = None,
        urgency: Urgency | None = None,
    ) -> Problem:
        return Problem(status, text, advice or self.advice, component_id, rule=self.name, part=part, urgency=urgency)


def names_of(component: Component) -> tuple[str, ...]:
    """A pattern in the site file may name the component, or its host, array or file system."""
    above = (component.attributes.get(key) for key in ("host", "array", "filesystem"))
    return (component.name, *(name for name in above if isinstance(name, str)))


def _names_for_overrides(problem: Problem, places: Places) -> tuple[str, ...]:
    component, place = places.components.get(problem.component_id), places.of(problem)
    filesystems = (target.rpartition("-")[0] for target in place.targets[:1])
    return (place.name, place.node, *filesystems, *(names_of(component) if component else ()))


@dataclass(frozen=True)
class Context:
    """What one round of checks shares."""

    now: datetime
    site: Site = field(default_factory=current_site)
    #: The rule and component of each problem that the round before found. A critical one is also `RULE critical`.
    active: Collection[tuple[str, int | None]] = ()

    @classmethod
    def current(cls, site: Site, now: datetime) -> "Context":
        active = Evaluation.objects.values_list("active", flat=True).first() or []
        return cls(now, site, {(rule, number) for rule, number in active})

    def setting(self, rule: Rule | str, key: str, *names: str) -> Any:
        """What the last override that fits says of `hold`, `urgency` or `enabled`. None if none does."""
        given = (getattr(each, key) for each in self._overrides(rule) if matches(each.components, *names))
        return next((value for value in given if value is not None), None)

    def limit(self, rule: Rule, name: str, component: Component) -> float:
        for each in self._overrides(rule):
            if name in each.limits and matches(each.components, *names_of(component)):
                return float(each.limits[name])
        return rule.limits[name]

    def limits(self, rule: Rule, name: str) -> list[float]:
        """Every value that it has for some component."""
        return [rule.limits[name], *(each.limits[name] for each in self._overrides(rule) if name in each.limits)]

    def lowest_limit(self, rule: Rule, name: str) -> float:
        """No component is `above` with a value under this, so a query can leave those out."""
        return min(self.limits(rule, name)) * (1 - _MARGIN)

    def above(self, rule: Rule, name: str, component: Component, value: float) -> bool:
        limit = self.limit(rule, name, component)
        return value > limit - abs(limit) * self._margin(rule, name, component)

    def below(self, rule: Rule, name: str, component: Component, value: float) -> bool:
        limit = self.limit(rule, name, component)
        return value < limit + abs(limit) * self._margin(rule, name, component)

    def _margin(self, rule: Rule, limit: str, component: Component) -> float:
        """A warning that is up must not bring the critical limit nearer."""
        passed = f"{rule.name} critical" if limit == "critical" else rule.name
        return _MARGIN if (passed, component.id) in self.active else 0

    def _overrides(self, rule: Rule | str) -> list[Any]:
        name = rule if isinstance(rule, str) else rule.name
        return [each for each in reversed(self.site.alerts.overrides) if each.rule == name]


def with_maintenance_apart(result: Result, now: datetime) -> Result:
    covered = covered_problems(result.problems, list(Maintenance.current(now)), now) if result.problems else {}
    return Result(result.subject, result.checked, [each for each in result.problems if each not in covered], [*covered])


@dataclass(frozen=True)
class Check:
    name: str
    find: Callable[[Context], Result]
    rules: tuple[Rule, ...]

    def __call__(self, now: datetime) -> Result:
        """What it finds now, with the problems that a maintenance window covers set apart."""
        return with_maintenance_apart(self.run(Context.current(current_site(), now)), now)

    def run(self, context: Context) -> Result:
        """Without the rules that the site has turned off."""
        result = self.find(context)
        off = {each.rule for each in context.site.alerts.overrides if each.enabled is False}
        if doubtful := [each for each in result.problems if each.rule in off]:
            places = Places(doubtful, context.now)
            for problem in doubtful:
                if context.setting(problem.rule, "enabled", *_names_for_overrides(problem, places)) is False:
                    result.problems.remove(problem)
        return result
