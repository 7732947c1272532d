"""Problems as the engine sees them. They are stored as JSON, so a field may be added, with a default."""

from dataclasses import dataclass, field

from spiderops.alerts.results import Status, Urgency

INCIDENT = "log-incident"


@dataclass(kw_only=True)
class Place:
    """Where a problem is, and what depends on that."""

    name: str = ""
    kind: str = ""
    #: The host, array or switch that it is, is part of, or is served by.
    node: str = ""
    #: For a target that has moved lately: the host that had it.
    former_node: str = ""
    #: The hosts and targets that depend on it. A target depends on itself.
    hosts: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)


@dataclass(kw_only=True, eq=False)
class Condition:
    #: The rule, the component and the part: the same for as long as the problem lasts.
    key: str
    rule: str
    check: str
    status: Status
    urgency: Urgency
    hold: float
    text: str
    advice: str
    place: Place
    component_id: int | None = None
    incident_id: int | None = None
    #: It may explain others, but is too fresh to be sure of.
    is_provisional: bool = False
    #: For an incident: its layer, the time of its latest line, and the keys of those that were merged into it.
    layer: str = ""
    last_sign: float | None = None
    replaces: list[str] = field(default_factory=list)
    #: Why nobody is to be told of it: a maintenance window or a silence.
    muted: str = ""
    in_maintenance: bool = False

    since: float = 0
    seen_at: float = 0
    #: By how many seconds its symptoms showed before it did.
    head_start: float = 0
    #: It has outlasted its hold time.
    is_ripe: bool = False
    #: The key of its alert.
    alert: str = ""
    #: When the cause that it was folded under cleared.
    orphaned_at: float | None = None


@dataclass
class Fault:
    """A cause, and the symptoms that are folded under it."""

    cause: Condition
    symptoms: list[Condition]

    @property
    def members(self) -> list[Condition]:
        return [self.cause, *self.symptoms]
