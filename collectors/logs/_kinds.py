"""What a kind of log message is. docs/logs.md describes each field for those who add one."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

Layer = Literal["hardware", "network", "lustre", "unknown"]
Severity = Literal["info", "warning", "error", "critical"]
Role = Literal["cause", "symptom", "aftermath", "context", "clears", "routine", "repeats", "trace"]
About = Literal["reporter", "server", "client", "peer", "target", "named"]

_SUBSYSTEMS = {"hardware": "storage", "network": "network", "lustre": "lustre", "unknown": "host"}


@dataclass(frozen=True, kw_only=True, eq=False)
class MessageKind:
    name: str
    pattern: str
    layer: Layer
    severity: Severity
    role: Role
    meaning: str
    sample: str
    advice: str = ""
    #: Where the trouble is: on the host that logs it, or with the server, client, peer or node that it names.
    about: About = "reporter"
    #: Which of `target`, `peer` and `device` its sample names.
    names: tuple[str, ...] = ()
    #: Trouble in different subsystems of a host is different faults, unless one can cause the other.
    subsystem: str = ""
    #: How many lines make an incident when nothing else supports them. 0 leaves it to the severity.
    threshold: int = 0
    #: The fault is logged once and stays, so silence says little.
    lasting: bool = False
    usual_at_boot: bool = False
    #: The kinds whose trouble this one ends.
    clears: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        re.compile(self.pattern)
        if not self.subsystem:
            object.__setattr__(self, "subsystem", _SUBSYSTEMS[self.layer])


def built_in_kinds() -> Iterator[MessageKind]:
    for file in sorted(files("collectors.logs").joinpath("catalogue").iterdir(), key=lambda file: file.name):
        for name, fields in tomllib.loads(file.read_text()).items():
            lists = {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
            yield MessageKind(name=name, **(fields | lists))
