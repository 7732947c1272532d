"""When a level will be reached, by a history that purges may have cut into a sawtooth.

A mark is first reached at the top of a tooth. So the trend is that of the peaks, and a straight line through
everything, which runs half a tooth too low, is not used. Times are in days, and levels are fractions of capacity.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

HISTORY_DAYS = 120
HORIZON_DAYS = 365
LEAST_DAYS = 7
# A purge takes at least this much of what is used, and this many standard deviations of a day's change.
_LEAST_PURGE = 0.01
_PURGE_DEVIATIONS = 4
_CHANGE_DEVIATIONS = 2
_TREND_DAYS = 90
_RECENT_DAYS = 28
_LEAST_PEAKS = 4
# The range is meant to hold four outcomes in five.
_DEVIATIONS = 1.28
_AHEAD = np.arange(0, HORIZON_DAYS + 0.1, 0.25)


@dataclass(frozen=True)
class Crossing:
    """Days from now. None is not within the horizon."""

    earliest: float | None
    expected: float | None
    latest: float | None
    without_purges: float | None


@dataclass(frozen=True)
class Forecast:
    #: Days from now, and the level on each.
    days: Floats
    low: Floats
    expected: Floats
    high: Floats
    without_purges: Floats
    #: Of the peaks, for each day.
    trend: float
    #: None where purges are not regular, or have stopped.
    purge_period: float | None

    def crossing(self, level: float) -> Crossing:
        paths = (self.high, self.expected, self.low, self.without_purges)
        return Crossing(
            *(float(self.days[np.argmax(path >= level)]) if path.max() >= level else None for path in paths)
        )


def forecast(times: Floats, levels: Floats) -> Forecast | None:
    """From samples in order of time, of which the last is now. None with too short a history."""
    if not len(times):
        return None
    kept = times > times[-1] - HISTORY_DAYS
    now = float(levels[-1])
    days, peaks = _daily_peaks(times[kept] - times[-1], levels[kept])
    if len(days) < LEAST_DAYS:
        return None
    falls = _falls(peaks, now)
    # A purge may take days. Its tooth's top is where the fall began.
    tops = np.flatnonzero(falls & ~np.append(False, falls[:-1]))
    rate = _rate_between_purges(days, peaks, falls)
    unpurged = now + max(rate, 0) * _AHEAD
    gaps = np.diff(days[tops])
    if len(gaps) and -days[tops[-1]] <= 1.5 * gaps.max() + 1:
        return _sawtooth(days[tops], peaks[tops], unpurged, max(rate, 0))
    # With no rhythm to count on, past purges are taken out, and none is expected.
    steps = np.where(falls[:-1], rate * np.diff(days), np.diff(peaks))
    path = np.append(0, np.cumsum(steps))
    trend, spread = _trend(days, path)
    # Small daily purges and quiet weekends leave a ripple, whose crest comes again within a week.
    ripple = (path - trend * days)[-LEAST_DAYS:]
    crest = ripple.max() - ripple[-1] if steps[-LEAST_DAYS:].min() < 0 < trend else 0
    expected = unpurged = now + trend * _AHEAD + crest * np.minimum(_AHEAD / LEAST_DAYS, 1)
    if len(tops) == 1 and -days[0] < _RECENT_DAYS and now < peaks[tops[0]]:
        # Too short a history to tell a rhythm from a single purge. Until the old peak is passed, expect another.
        expected = np.minimum(unpurged, peaks[tops[0]])
    return Forecast(_AHEAD, expected - spread, expected, unpurged + spread, unpurged, trend, None)


def _daily_peaks(days: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """The highest sample of each 24 hours, counted back from now."""
    starts = np.flatnonzero(np.diff(np.ceil(days), prepend=-np.inf))
    tops = [start + int(np.argmax(each)) for start, each in zip(starts, np.split(levels, starts[1:]), strict=True)]
    return days[tops], levels[tops]


def _falls(peaks: Floats, now: float) -> NDArray[np.bool_]:
    """Whether a purge followed each day's peak."""
    changes = np.diff(peaks, append=now)
    usual = np.median(changes)
    deviation = 1.48 * np.median(np.abs(changes - usual))
    return np.asarray((changes < -_LEAST_PURGE * peaks) & (changes < usual - _PURGE_DEVIATIONS * deviation))


def _rate_between_purges(days: Floats, peaks: Floats, falls: NDArray[np.bool_]) -> float:
    calm = np.flatnonzero(~falls[:-1])[-_RECENT_DAYS:]
    return float(np.diff(peaks)[calm].sum() / np.diff(days)[calm].sum()) if len(calm) else 0


def _slope(days: Floats, levels: Floats, span: float) -> float:
    """Theil and Sen's, over the last `span` days: one odd peak does not tilt it."""
    count = max(int((days >= days[-1] - span).sum()), _LEAST_PEAKS)
    days, levels = days[-count:], levels[-count:]
    first, second = np.triu_indices(len(days), 1)
    return float(np.median((levels[second] - levels[first]) / (days[second] - days[first])))


def _trend(days: Floats, levels: Floats) -> tuple[float, Floats]:
    """The slope, and how far from its line the level may be on each day ahead."""
    slope = long = _slope(days, levels, _TREND_DAYS)
    wander = float(np.sum((np.diff(levels) - long * np.diff(days)) ** 2) / (days[-1] - days[0]))
    # A shorter stretch takes over only where chance cannot explain it, as when a user runs away.
    for span in (_RECENT_DAYS, LEAST_DAYS):
        if abs((later := _slope(days, levels, span)) - slope) > _CHANGE_DEVIATIONS * np.sqrt(wander / span):
            slope = later
    # The level wanders, the slope is measured on a wandering level, and it may be changing.
    change = max(abs(long - slope), abs(long - _slope(days, levels, _RECENT_DAYS)))
    slope_variance = wander / min(days[-1] - days[0], _TREND_DAYS) + change**2
    ahead = _AHEAD - days[-1]
    return slope, _DEVIATIONS * np.sqrt(wander * ahead + slope_variance * ahead**2)


def _sawtooth(days: Floats, peaks: Floats, unpurged: Floats, rate: float) -> Forecast:
    trend, spread = _trend(days, peaks)
    period = float(np.median(np.diff(days)))
    # Teeth differ, and it is a taller one that first reaches a mark.
    envelope = np.quantile((peaks - trend * days)[-6:], 0.75) + trend * _AHEAD
    first_purge = max(days[-1] + period, 0)
    until_purge = (first_purge - _AHEAD) % period
    teeth = envelope - max(rate - trend, 0) * until_purge
    expected = np.where(first_purge >= _AHEAD, unpurged, np.minimum(teeth, unpurged))
    # A purge may come on any day, so the high path keeps to the peaks.
    high = np.maximum(np.minimum(envelope + spread, unpurged + spread), expected)
    if len(days) < _LEAST_PEAKS:
        high = np.maximum(high, unpurged)
    return Forecast(_AHEAD, expected - spread, expected, high, unpurged, trend, period)
