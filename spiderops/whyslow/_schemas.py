"""The answer, as REST and `--json` give it."""

from typing import Literal

from ninja import Field, Schema

from spiderops.rest import Time
from spiderops.whyslow._types import Kind, SlowEvidence

Jobs = Literal["responsible", "possible", "none", "unknown"]
State = Literal["slower", "normal", "unknown"]


class SlowTiming(Schema):
    name: str
    state: State
    seconds: float = Field(description="The mean: while it was slow if it was, and otherwise over the span.")
    baseline_seconds: float | None
    where: str = Field(description="What was slow. Empty if nothing was.")
    url: str


class SlowFilesystem(Schema):
    id: int
    name: str
    state: State
    summary: str
    jobs: Jobs
    jobs_summary: str
    timings: list[SlowTiming]


class SlowReason(Schema):
    kind: Kind
    likelihood: Literal["likely", "possible", "unlikely"]
    score: float = Field(description="From 0 to 1. It orders the reasons, and is no probability.")
    summary: str
    why: str = Field(description="How it fits what was measured.")
    advice: str
    time_fit: float | None
    place_fit: float | None
    size_fit: float | None
    since: Time | None = Field(description="Null if it is not known.")
    until: Time | None
    filesystems: list[str]
    targets: list[str] = Field(description="The first 50.")
    target_count: int
    evidence: list[SlowEvidence]


class WhySlow(Schema):
    start: Time
    end: Time
    state: State
    summary: str
    filesystems: list[SlowFilesystem]
    reasons: list[SlowReason] = Field(description="The likeliest first.")
    notes: list[str]
