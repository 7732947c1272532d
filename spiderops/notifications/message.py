"""What a notification says, whichever way it goes."""

from dataclasses import dataclass
from typing import Literal

__all__ = ["Message"]


@dataclass(frozen=True, kw_only=True)
class Message:
    """It is stored as JSON, so a field may be added, with a default, but never removed. All text is untrusted."""

    #: The same for a trigger, its repeats, its acknowledgement and its resolve, and for nothing else.
    key: str
    action: Literal["trigger", "acknowledge", "resolve"]
    urgency: Literal["page", "ticket"]
    severity: Literal["critical", "warning"]
    rule: str
    #: The name of the part at fault.
    subject: str
    #: One line: the cause.
    summary: str
    impact: str = ""
    next_step: str = ""
    #: The address of the alert's page.
    link: str = ""
    #: When the fault began, in ISO 8601.
    since: str
    #: Why this one is sent: "still firing after 4 h", "acknowledged by ...", and the like.
    note: str = ""
