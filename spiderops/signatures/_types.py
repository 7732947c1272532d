"""What goes into an extraction, and what comes out. Times that go in are epoch seconds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class CannotExtract(Exception):
    """The question cannot be answered as it was asked, in words for whoever asked."""


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    label: str = ""

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Trace:
    """Bytes a second in each of equal steps. Unknown is NaN."""

    start: float
    step: float
    rates: Floats

    def during(self, span: Span) -> Floats:
        steps = round((span.start - self.start) / self.step) + np.arange(max(round(span.seconds / self.step), 1))
        rates, is_held = np.full(len(steps), np.nan), (steps >= 0) & (steps < len(self.rates))
        rates[is_held] = self.rates[steps[is_held]]
        return rates

    def in_steps(self, span: Span) -> tuple[float, float]:
        return (span.start - self.start) / self.step, (span.end - self.start) / self.step

    def within(self, spans: Iterable[Span], margin_steps: float) -> Flags:
        flags = np.zeros(len(self.rates), bool)
        for start, end in map(self.in_steps, spans):
            flags[max(round(start - margin_steps), 0) : max(round(end + margin_steps), 0)] = True
        return flags

    def coarser(self, factor: int) -> "Trace":
        padded = np.append(self.rates, np.full(-len(self.rates) % factor, np.nan)).reshape(-1, factor)
        with np.errstate(invalid="ignore"):
            return Trace(self.start, self.step * factor, np.nansum(padded, 1) / np.isfinite(padded).sum(1))


@dataclass(frozen=True)
class SharedBurst:
    #: From the start of a run of the usual length.
    offset_seconds: float
    seconds: float
    bytes: float
    peak_bytes_per_second: float
    #: Its offset in each run. None where other traffic hid it.
    seen_at: list[float | None]


@dataclass(frozen=True)
class Signature:
    #: Of the commonest kind of burst. None if those are fewer than three, or irregular.
    period_seconds: float | None
    burst_seconds: float
    burst_bytes: float
    peak_bytes_per_second: float
    #: Of all the bursts of one run.
    total_bytes: float
    confidence: Literal["high", "moderate"]
    bursts: list[SharedBurst]


@dataclass(frozen=True)
class SignatureRun:
    label: str
    #: ISO 8601.
    start: str
    end: str
    #: Why it was not used. Empty if it was.
    left_out: str


@dataclass(frozen=True)
class Traffic:
    #: `write` or `read`, or `total` from a file that does not tell them apart.
    direction: str
    summary: str
    #: None if the runs share no bursts.
    signature: Signature | None
    step_seconds: float
    #: Of the whole file system, during each run that was used.
    bytes_per_second: list[list[float | None]]


@dataclass(frozen=True)
class SignatureAnswer:
    runs: list[SignatureRun]
    #: The usual length of a run.
    run_seconds: float
    traffic: list[Traffic]
