"""A part of an array that is not as it should be, as plain data, and the words for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from collectors.raid.model import REBUILD_ACTIONS
from spiderops.alerts.results import Problem, Status, Urgency
from spiderops.alerts.rules import Rule

_BROKEN = ("failed", "removed", "missing", "unresponsive", "offline")
_WORDS = {
    "failed": "has failed",
    "noinput": "has no input power",
    "warning": "needs attention",
    "needsAttn": "needs attention",
    **{word: f"is {word}" for word in ("degraded", "removed", "unresponsive", "offline", "inactive", "critical")},
}


@dataclass(frozen=True, eq=False)
class Part:
    id: int
    kind: str
    #: With its place, where it has one.
    name: str
    values: Mapping[str, Any]
    level: str | None = None
    group: int | None = None
    #: Its id and name.
    enclosure: tuple[int, str] | None = None
    went_missing: str = ""
    as_of: str = ""
    #: For how long its rebuild has not moved, if that is past the limit.
    stalled_seconds: float | None = None
    #: How many of a group's members are hot spares that stand in for others.
    spares_in_use: int = 0
    lacks_spares: bool = False

    def __str__(self) -> str:
        return f"{'RAID group' if self.kind == 'raid_group' else self.kind.replace('_', ' ')} {self.name}"

    @property
    def status(self) -> str:
        return "missing" if self.went_missing else str(self.values.get("status", "optimal"))

    @property
    def is_broken(self) -> bool:
        return self.status in _BROKEN

    @property
    def is_rebuilding(self) -> bool:
        return self.values.get("action") in REBUILD_ACTIONS and not self.went_missing

    @property
    def state(self) -> str:
        if self.went_missing:
            return f"went missing {self.went_missing}"
        # Arrays have states that no list knows. Show them as they are.
        words = _WORDS.get(self.status, f"is in state {self.status}")
        return f"{words}: {self.values['reason']}" if "reason" in self.values else words

    def problem(self, rule: Rule, status: Status, words: str | None = None, urgency: Urgency | None = None) -> Problem:
        return rule.problem(status, f"{self} {words or self.state}{self.as_of}", self.id, urgency=urgency)
