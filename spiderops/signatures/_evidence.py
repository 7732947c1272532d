"""Whether one kind of burst belongs to the application, or to jobs that merely ran at the same time."""

import math
from collections.abc import Sequence

import numpy as np

from spiderops.signatures._consensus import DRIFTS
from spiderops.signatures._types import Floats

_GRID = np.arange(512) / 512
# So many bursts would have shown outside the runs, had they come as often there.
_ENOUGH_TO_TELL = 4


def chance(phases: Sequence[Floats], outside: int, outside_runs: float, step: float) -> float:
    """How likely others' bursts would fit this well. `outside` were seen in `outside_runs` run lengths of other time.

    `step` is the trace's, as a share of a run.
    """
    # Not the mean, so that one run's neighbour counts for nothing.
    usual = sorted(map(len, phases))[(len(phases) - 1) // 3]
    expected = np.mean([len(each) for each in phases]) * outside_runs
    # Such bursts go on without the application. Even if they line up: cron may start both.
    if not usual or (expected >= _ENOUGH_TO_TELL and outside > 0.65 * expected):
        return 1
    inside = usual * len(phases)
    rare_outside = _binomial_tail(inside, inside + outside, len(phases) / (len(phases) + outside_runs))
    lined_up = len(DRIFTS) * min(_lined_up(phases, drift, step) for drift in DRIFTS)
    return _combined([rare_outside, min(lined_up, 1)])


def _lined_up(phases: Sequence[Floats], drift: float, step: float) -> float:
    """Each run in turn is slid round against those before it. Others' bursts would fit as well at any shift.

    Sliding keeps the spacing of the bursts, so being periodic is no evidence by itself.
    """
    earlier, ranks = np.zeros(len(_GRID)), []
    for run in filter(len, phases):
        if earlier.any():
            marks = np.bincount((run * len(_GRID)).astype(int), minlength=len(_GRID))
            worth = np.log1p(earlier / earlier.mean())
            fits = np.fft.irfft(np.fft.rfft(worth) * np.fft.rfft(marks).conj())
            ranks.append(float(np.mean(fits >= fits[0] - 1e-9)))
        # Both ends of a run are known, so a burst is least certain in the middle.
        spread = np.sqrt(max(step, 1 / len(_GRID)) ** 2 + drift**2 * 4 * run * (1 - run))[:, None]
        earlier += (np.exp(-0.5 * ((_GRID - run[:, None]) / spread) ** 2) / spread).sum(0)
    return _combined(ranks)


def _combined(chances: Sequence[float]) -> float:
    """Fisher's method for independent tests."""
    if not chances:
        return 1
    surprise = -sum(math.log(max(each, 1e-100)) for each in chances)
    return math.exp(-surprise) * sum(surprise**power / math.factorial(power) for power in range(len(chances)))


def _binomial_tail(least: int, trials: int, share: float) -> float:
    if share >= 1:
        return 1
    counts = np.arange(trials + 1)
    log_factorials = np.append(0, np.cumsum(np.log(counts[1:])))
    logs = log_factorials[-1] - log_factorials - log_factorials[::-1]
    return float(np.exp(logs + counts * math.log(share) + counts[::-1] * math.log1p(-share))[least:].sum())
