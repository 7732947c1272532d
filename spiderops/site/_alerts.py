"""The site file's `[alerts]`: changes to rules, rules of its own, and routes."""

import re
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from spiderops.site._fields import Duration, Section, expand_nodes
from spiderops.times import parse_duration

_Urgency = Literal["page", "ticket"]
_Severity = Literal["critical", "warning"]
_Number = Annotated[float, Field(allow_inf_nan=False)]


def name_patterns(value: Any) -> tuple[str, ...]:
    """Each is a name in which `*` stands for anything, or else a node set. Raises ValueError."""
    patterns = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(each, str) and each.strip() for each in patterns):
        raise ValueError(f'expected names such as "oss[1-4]" or "atlas1-OST*", not {value!r}')
    for pattern in patterns:
        _matcher(pattern)
    return tuple(patterns)


def matches(patterns: tuple[str, ...], *names: str) -> bool:
    """No patterns match everything."""
    for pattern in patterns:
        matcher = _matcher(pattern)
        if any(name in matcher if isinstance(matcher, frozenset) else _fits(matcher, name) for name in names):
            return True
    return not patterns


@cache
def _matcher(pattern: str) -> frozenset[str] | tuple[str, ...]:
    if "*" in pattern:
        return tuple(pattern.split("*"))
    return frozenset(expand_nodes(pattern) if re.search(r"[\[,]", pattern) else [pattern])


def _fits(pieces: tuple[str, ...], name: str) -> bool:
    """Without a regular expression, whose time many stars would blow up."""
    if not name.startswith(pieces[0]):
        return False
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (position := name.find(piece, position)) < 0:
            return False
        position += len(piece)
    return name[position:].endswith(pieces[-1])


def _seconds(value: Any) -> float:
    return 0 if value in (0, "0", "0s") else parse_duration(str(value))


_Names = Annotated[tuple[str, ...], BeforeValidator(name_patterns)]
_Seconds = Annotated[float, BeforeValidator(_seconds)]


class Override(Section):
    rule: str
    components: _Names = ()
    limits: dict[str, _Number] = Field(default_factory=dict)
    hold: _Seconds | None = None
    urgency: _Urgency | None = None
    enabled: bool | None = None


class MetricRule(Section):
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,63}$")]
    metric: str
    components: _Names = ()
    above: _Number | None = None
    below: _Number | None = None
    over: Annotated[Duration, Field(ge=10, le=86400)] = 300
    hold: _Seconds = 0
    urgency: _Urgency = "ticket"
    severity: _Severity = "warning"
    meaning: str = ""
    advice: str = ""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("expected above or below")
        return self


class Route(Section):
    receivers: tuple[str, ...]
    urgency: _Urgency | None = None
    severity: _Severity | None = None
    rules: _Names = ()
    subjects: _Names = ()
    repeat: Annotated[Duration, Field(ge=60)] | None = None
    escalate_after: Duration | None = None
    escalate_to: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _escalation_is_whole(self) -> Self:
        if (self.escalate_after is None) != (not self.escalate_to):
            raise ValueError("expected escalate_after and escalate_to together")
        return self


class Alerts(Section):
    overrides: tuple[Override, ...] = ()
    rules: tuple[MetricRule, ...] = ()
    routes: tuple[Route, ...] = ()
