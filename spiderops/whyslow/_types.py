"""What was measured, and what might explain it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from spiderops.whyslow._slowness import Floats

Kind = Literal[
    "job", "rebuild", "verify", "failover", "outage", "full", "slow", "path", "cache", "link", "change", "incident"
]


@dataclass(frozen=True)
class SlowEvidence:
    text: str
    #: A page of the console.
    url: str = ""


@dataclass(frozen=True)
class Spell:
    """Targets that were slow for a while."""

    targets: frozenset[int]
    since: datetime
    until: datetime | None
    #: Times the usual. Infinite if they served nobody.
    factor: float = math.inf
    is_vague: bool = False


@dataclass(frozen=True)
class Signal:
    """One timing. Each row is a component that measures it, and each column a step."""

    label: str
    ids: Sequence[int]
    #: The targets that each row stands for.
    targets: Sequence[frozenset[int]]
    means: Floats
    requests: Floats
    usual: Floats
    #: As `slow_factors` gives them.
    factors: Floats
    #: It is of a whole file system, and cannot tell which part was slow.
    is_vague: bool = False


@dataclass(kw_only=True, eq=False)
class Candidate:
    kind: Kind
    summary: str
    advice: str
    #: From 0 to 1: how surely such a thing slows what it touches.
    strength: float
    since: datetime
    #: None while it lasts.
    until: datetime | None
    #: The targets that it touches, and those that only share a controller with them.
    targets: frozenset[int]
    neighbours: frozenset[int] = frozenset()
    evidence: list[SlowEvidence] = field(default_factory=list)
    stops: list[Spell] = field(default_factory=list)
    #: It can hurt clients while the servers' own timings stay normal.
    is_unseen: bool = False
    #: False if it is only known to have been there in the span.
    is_dated: bool = True
    #: Where it was learnt. One origin never tells of the same thing twice.
    origin: str = ""
