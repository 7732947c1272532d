"""What a check finds."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["ok", "unknown", "warning", "critical"]
#: A page wakes someone. A ticket waits for the morning.
Urgency = Literal["page", "ticket"]

#: A known fault outranks missing data, so that stale data never hides one.
RANKS: dict[Status, int] = {"ok": 0, "unknown": 1, "warning": 2, "critical": 3}


@dataclass(frozen=True)
class Problem:
    status: Status
    #: One line that names the part and what is wrong with it.
    text: str
    advice: str = ""
    component_id: int | None = None
    incident_id: int | None = None
    #: Another check tells of the cause, so a list of all problems can leave this one out.
    is_echo: bool = False
    #: The rule that found it. Without one, it shows in its check but raises no alert.
    rule: str = ""
    #: Tells apart several problems of one rule on one component, or on none. It must not change while one lasts.
    part: str = ""
    #: Where this one differs from its rule.
    urgency: Urgency | None = None
    #: It may be the cause of others, but is too fresh to raise an alert itself.
    is_provisional: bool = False
    #: The server or array that it is about, where there is no component.
    node: str = ""

    # Only in the list of open problems, where symptoms are folded under their cause.
    alert_id: int | None = None
    impact: str = ""
    symptoms: tuple["Problem", ...] = ()
    #: Why nobody is told: a maintenance window or a silence.
    muted: str = ""


@dataclass
class Result:
    #: What the check looks at, in the plural.
    subject: str
    #: How many of them. None where that has no meaning.
    checked: int | None
    problems: list[Problem] = field(default_factory=list)
    #: Problems that a maintenance window covers. They do not count towards the status.
    in_maintenance: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.problems.sort(key=lambda problem: -RANKS[problem.status])

    @property
    def status(self) -> Status:
        if self.problems:
            return self.problems[0].status
        return "unknown" if self.checked == 0 else "ok"

    @property
    def summary(self) -> str:
        if self.problems:
            more = len(self.problems) - 1
            return self.problems[0].text + (f" (and {more} more)" if more else "")
        if self.checked is None:
            return f"no open {self.subject}"
        return f"{self.subject}: {self.checked} checked, no problems" if self.checked else f"no {self.subject} to check"
