"""Where and when timings were lastingly worse than their baseline."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FACTOR = 1.5
# For a timing that swings widely: it must also be this far over the baseline's upper quartile.
_OVER_QUARTILE = 1.2
# A spell counts once (factor - 1) x its seconds reach this. A straggler's minute at twice the time makes 60.
_LEAST_LOSS = 400
_SHORTEST_SECONDS = 45
# Stragglers are independent. When most of so many are slow at once, it need not last.
_FEWEST_FOR_MAJORITY = 8


@dataclass(frozen=True)
class Timings:
    """A row for each component, and a column for each step. NaN where there is no sample."""

    #: Summed over the requests.
    busy: Floats
    requests: Floats
    #: How much of the step the samples cover.
    seconds: Floats

    def means(self, fewest_requests: float) -> Floats:
        return self.busy / np.where(self.requests >= fewest_requests, self.requests, np.nan)


def baselines(earlier: Floats) -> tuple[Floats, Floats]:
    """Each row's usual value, and the value from which it is slow."""
    ordered, counts = np.sort(earlier, axis=1), np.isfinite(earlier).sum(axis=1)
    rows = np.arange(len(earlier))
    # Sorting puts NaN last. Of two middle values the lower is taken, since the higher may be the slowdown's start.
    usual, high = (ordered[rows, (np.maximum(counts - 1, 0) * share).astype(int)] for share in (0.5, 0.75))
    return usual, np.maximum(_FACTOR * usual, _OVER_QUARTILE * high)


def slow_factors(means: Floats, seconds: Floats, usual: Floats, bar: Floats, least_excess: float) -> Floats:
    """How many times the usual each cell took. 1 where it was not lastingly slow, and NaN where that is unknown."""
    factors = means / np.maximum(usual, 1e-6)[:, None]
    is_known = np.isfinite(factors)
    is_over = is_known & (means >= bar[:, None]) & (means - usual[:, None] >= least_excess)
    # A step without samples neither ends a spell nor adds to it.
    spells = np.cumsum(is_known & ~is_over, axis=1) + np.arange(len(means))[:, None] * (means.shape[1] + 1)
    length, loss = (
        np.bincount(spells.ravel(), np.where(is_over, each, 0).ravel())[spells]
        for each in (seconds, (factors - 1) * seconds)
    )
    is_general = is_over.sum(axis=0) >= np.maximum(is_known.sum(axis=0) / 2, _FEWEST_FOR_MAJORITY)
    is_slow = is_over & (length >= _SHORTEST_SECONDS) & ((loss >= _LEAST_LOSS) | is_general)
    return np.where(is_slow, factors, np.where(is_known, 1, np.nan))
