"""What goes into correlation, and what comes out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Settings:
    window: float = 60
    quiet: float = 900
    #: Lines of one unknown kind in a window.
    flood: int = 500


@dataclass(frozen=True, kw_only=True, eq=False)
class Topology:
    """What is known of the site. All of it is optional, and the lines add to it."""

    #: The site's name for each NID, address and spelling of a host.
    hosts: Mapping[str, str] = field(default_factory=dict)
    #: The host of each target.
    servers: Mapping[str, str] = field(default_factory=dict)
    #: By host and device name: the target on that device.
    devices: Mapping[tuple[str, str], str] = field(default_factory=dict)
    #: By family (`router`, `switch`, `cabinet`, `array`, `job`, ...) and name: the hosts that share it.
    groups: Mapping[str, Mapping[str, Collection[str]]] = field(default_factory=dict)
    coordinates: Mapping[str, Sequence[int]] = field(default_factory=dict)
    #: The size of each dimension, if the interconnect wraps around.
    torus: Sequence[int] = ()


@dataclass(frozen=True, kw_only=True)
class Fact:
    """Something that polling finds broken now. It explains and prolongs an incident, but never opens one."""

    #: The host, or a part that several hosts depend on.
    subject: str
    hosts: Collection[str]
    meaning: str
    #: Given for a fact that is a cause.
    layer: str = ""
    advice: str = ""
    #: It is enough to explain why clients complain.
    stops_service: bool = True


@dataclass(frozen=True, kw_only=True)
class Incident:
    #: Stays the same for as long as the incident lasts.
    key: str
    #: `open`, `recovered`, `quiet` when its lines merely stopped, or `merged`.
    status: str
    start: float
    end: float
    severity: str
    layer: str
    suspect: str
    #: The host, array or switch that the suspect is or is part of.
    node: str
    #: The kind of message that tells most.
    kind: str
    summary: str
    advice: str
    targets: list[str]
    clients: list[str]
    jobs: list[str]
    event_count: int
    evidence: list[dict[str, Any]]
    timeline: list[dict[str, Any]]
    merged_into: str = ""
