"""What a check is made of: its rules, and the limits in force for each component."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from spiderops.alerts.results import Problem, Result, Status, Urgency
from spiderops.inventory.models import Component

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


@dataclass(frozen=True)
class Context:
    """What one round of checks shares."""

    now: datetime
    #: The rule and component of each alert that is up.
    active: Collection[tuple[str, int | None]] = ()

    def limit(self, rule: Rule, name: str, component: Component) -> float:
        return rule.limits[name]

    def lowest_limit(self, rule: Rule, name: str) -> float:
        """No component is `above` with a value under this, so a query can leave those out."""
        return rule.limits[name] * (1 - _MARGIN)

    def above(self, rule: Rule, name: str, component: Component, value: float) -> bool:
        return value > self.limit(rule, name, component) * (1 - self._margin(rule, component))

    def below(self, rule: Rule, name: str, component: Component, value: float) -> bool:
        return value < self.limit(rule, name, component) * (1 + self._margin(rule, component))

    def _margin(self, rule: Rule, component: Component) -> float:
        return _MARGIN if (rule.name, component.id) in self.active else 0


@dataclass(frozen=True)
class Check:
    name: str
    find: Callable[[Context], Result]
    rules: tuple[Rule, ...]

    def __call__(self, now: datetime) -> Result:
        return self.find(Context(now))
