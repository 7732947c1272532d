"""Whether a wait or a probe has degraded against what is usual for it. Times are epoch seconds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Signal = Literal["mds-wait", "oss-wait", "listing", "stat"]

# A checkpoint's burst is over sooner.
_LEAST_SPELL_SECONDS = 120
# At the edge of saturation a wait comes and goes. That too is reported within 3 minutes.
_FLICKER_SPAN_SECONDS, _LEAST_FLICKER_SECONDS = 170, 100
_LEAST_BASELINE_SECONDS = 600
# One good poll does not end a spell.
_LULL_SECONDS = 45


class Sample(NamedTuple):
    start: float
    end: float
    value: float


@dataclass(frozen=True)
class Standard:
    """Degraded is both `factor` times the baseline and `margin` seconds over it. Below that nobody feels it."""

    factor: float
    margin: float
    #: A probe sees only a moment, so one slow run may have met a burst.
    least_samples: int = 1

    def limit(self, baseline: float) -> float:
        return max(baseline * self.factor, baseline + self.margin)


STANDARDS: dict[Signal, Standard] = {
    "mds-wait": Standard(5, 0.01),
    # Bulk requests queue whenever an OSS is put to full use.
    "oss-wait": Standard(5, 0.25),
    "listing": Standard(3, 0.25, least_samples=2),
    "stat": Standard(3, 0.05, least_samples=2),
}


@dataclass(frozen=True)
class Spell:
    start: float
    end: float
    #: The median of its samples.
    value: float


def baseline(samples: Sequence[Sample]) -> float | None:
    """The median over time, which neither bursts nor an earlier slowdown move. None if too little is known."""
    left = sum(each.end - each.start for each in samples)
    if left < _LEAST_BASELINE_SECONDS:
        return None
    half = left / 2
    for each in sorted(samples, key=lambda each: each.value):
        left -= each.end - each.start
        if left <= half:
            break
    return each.value


def spells(samples: Sequence[Sample], usual: float, standard: Standard) -> list[Spell]:
    """The lasting degradations among samples that are in order of time."""
    runs: list[list[Sample]] = []
    for each in samples:
        if each.value >= standard.limit(usual):
            if not runs or each.start - runs[-1][-1].end > _LULL_SECONDS:
                runs.append([])
            runs[-1].append(each)
    return [
        Spell(run[0].start, run[-1].end, statistics.median(each.value for each in run))
        for run in runs
        if len(run) >= standard.least_samples and _has_lasted(run)
    ]


def _has_lasted(run: list[Sample]) -> bool:
    degraded, span = round(sum(each.end - each.start for each in run)), round(run[-1].end - run[0].start)
    return degraded >= (_LEAST_FLICKER_SECONDS if span >= _FLICKER_SPAN_SECONDS else _LEAST_SPELL_SECONDS)


def joined(found: Sequence[Spell]) -> list[tuple[float, float]]:
    """The spans in which any of several signals was degraded."""
    spans: list[tuple[float, float]] = []
    for each in sorted(found, key=lambda each: each.start):
        if spans and each.start <= spans[-1][1] + _LULL_SECONDS:
            spans[-1] = (spans[-1][0], max(spans[-1][1], each.end))
        else:
            spans.append((each.start, each.end))
    return spans


def going_on(spell: Spell, latest: Sample) -> bool:
    return latest.end - spell.end <= _LULL_SECONDS
