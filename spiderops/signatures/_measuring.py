"""The sizes of the bursts that were found, and their period."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from spiderops.signatures._types import Flags, Floats, SharedBurst, Signature, Span, Trace

_REGULAR = 0.2
_FEW_STEPS = 6


def measured(trace: Trace, runs: Sequence[Span], extents: Floats, seen: Flags) -> SharedBurst | None:
    """`extents` has a time just before the burst and one just after it, for each run."""
    excesses = [_excess(trace, *extent) for extent in extents[seen]]
    volume, peak = float(np.median([each.sum() for each in excesses])) * trace.step, _peak(excesses)
    if not (volume > 0 and peak > 0):
        return None
    seconds, lengths = volume / peak, np.array([run.seconds for run in runs])
    middles = extents.mean(1) - [run.start for run in runs]
    middles[seen] += [_off_centre(each) * trace.step for each in excesses]
    offset = float(np.mean(middles / lengths) * np.median(lengths)) - seconds / 2
    starts = np.maximum(middles - seconds / 2, 0).tolist()
    seen_at = [start if is_seen else None for start, is_seen in zip(starts, seen, strict=True)]
    return SharedBurst(max(offset, 0), seconds, volume, peak, seen_at)


def summed_up(bursts: Sequence[SharedBurst], confidence: Literal["high", "moderate"]) -> Signature:
    kin = [[other for other in bursts if abs(math.log(other.bytes / one.bytes)) < 0.5] for one in bursts]
    commonest = max(kin, key=lambda group: (len(group), sum(each.bytes for each in group)))
    return Signature(
        period_seconds=period_of(np.array([each.offset_seconds + each.seconds / 2 for each in commonest])),
        burst_seconds=float(np.median([each.seconds for each in commonest])),
        burst_bytes=float(np.median([each.bytes for each in commonest])),
        peak_bytes_per_second=float(np.median([each.peak_bytes_per_second for each in commonest])),
        total_bytes=sum(each.bytes for each in bursts),
        confidence=confidence,
        bursts=sorted(bursts, key=lambda burst: burst.offset_seconds),
    )


def period_of(times: Floats) -> float | None:
    """None unless most gaps are one period. A gap may be several, where a burst is missing."""
    gaps = np.diff(np.sort(times))
    if len(gaps) < 2 or (usual := np.sort(gaps)[(len(gaps) - 1) // 2]) <= 0:
        return None
    beats = np.maximum(np.round(gaps / usual), 1)
    fits = np.abs(gaps / usual - beats) < _REGULAR
    if gaps[fits].sum() < 0.7 * gaps.sum() or (fits & (beats == 1)).sum() < 2:
        return None
    return float(gaps[fits].sum() / beats[fits].sum())


def _excess(trace: Trace, before: float, after: float) -> Floats:
    """The rates above the line from one time to the other."""
    first, last = (max(int((time - trace.start) // trace.step), 0) for time in (before, after))
    rates = trace.rates[first : last + 1]
    known = np.flatnonzero(np.isfinite(rates))
    if len(known) < 3:
        return np.zeros(3)
    rates = np.interp(np.arange(len(rates)), known, rates[known])
    return np.asarray(rates - np.linspace(rates[0], rates[-1], len(rates)))


def _off_centre(excess: Floats) -> float:
    """How many steps after the middle its bytes come, on average."""
    weights = np.maximum(excess, 0) + 1
    return float(np.average(np.arange(len(excess)), weights=weights) - (len(excess) - 1) / 2)


def _peak(excesses: Sequence[Floats]) -> float:
    """Of the runs' median, since the highest step of any one run is that with another job's burst on top."""
    places = np.linspace(0, 1, max(map(len, excesses)))
    usual = np.median([np.interp(places, np.linspace(0, 1, len(each)), each) for each in excesses], 0)
    # In a burst of a few steps, the runs' steps do not fall alike, and that would flatten it.
    if len(places) <= _FEW_STEPS:
        return float(np.median([each.max() for each in excesses]))
    top = np.quantile(usual[1:-1], 0.75)
    return float(np.median(usual[usual >= top - 0.25 * abs(top)]))
