"""The places at which all runs have a burst of one shape, although each run drifts in its own way.

A phase is a place in a run, from 0 at its start to 1 at its end, so a run that took longer is stretched to fit.
Support is the logarithm of a likelihood ratio: the sum over the runs of how well each fits near a phase.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spiderops.signatures._types import Flags, Floats

#: How far a burst may have wandered by the middle of a run, in a steady application and in a loose one.
DRIFTS = (0.006, 0.02)
#: Where each run starts and ends, in steps of the trace.
Bounds = Sequence[tuple[float, float]]

_MOST_PLACES = 400
# A run may skip a burst.
_SKIPPED = 0.05
#: The support that a place needs before it counts for anything.
_DOUBT = 4.0
_SEEN = 4.0


class Consensus:
    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._steps = float(np.median([end - start for start, end in bounds]))
        self._count = min(round(self._steps), _MOST_PLACES)
        self._phases = (np.arange(self._count) + 0.5) / self._count
        self._blurs = [self._blur(drift) for drift in DRIFTS]

    def strengths(self, fits: Floats, width: int) -> Floats:
        """For each row of fits and each of the drifts, the support of all its places together."""
        pooled = np.stack(
            [self._pooled(fits, np.linspace(*each, self._count + 1) - width / 2) for each in self._bounds]
        )
        supports = np.stack([_support(pooled @ blur) for blur in self._blurs], 1)
        return np.asarray(np.where(peaks(supports, self._apart(width)), np.maximum(supports - _DOUBT, 0), 0).sum(-1))

    def locate(self, fits: Floats, width: int, drift: int) -> tuple[NDArray[np.intp], Flags]:
        """A row for each shared burst: the step at which it rises in each run, and whether it was seen there.

        The bursts that are found tell how far each run lags, and that brings out those that were less clear.
        """
        edges = np.linspace(0, 1, self._count + 1)
        warps = [np.linspace(*each, self._count + 1) - width / 2 for each in self._bounds]
        rises, seen = np.zeros((0, len(warps)), np.intp), np.zeros((0, len(warps)), bool)
        for blur, doubt in ((drift, _DOUBT), (0, _DOUBT), (0, _DOUBT / 2), (0, 0)):
            pooled = np.stack([self._pooled(fits[None], warp)[0] for warp in warps])
            support = _support(pooled @ self._blurs[blur])
            places = self._phases[peaks(support, self._apart(width)) & (support > doubt)]
            if not len(places):
                break
            spreads = self._spread(places, DRIFTS[blur]) * self._steps
            rises = np.stack([_best_near(fits, np.interp(places, edges, warp), spreads) for warp in warps], 1)
            seen = fits[rises] > _SEEN
            for run, warp in enumerate(warps):
                own = seen[:, run]
                lags = rises[own, run] + 0.5 - np.interp(places[own], edges, warp)
                warps[run] = np.maximum.accumulate(warp + np.interp(edges, [0, *places[own], 1], [0, *lags, 0]))
        kept = seen.sum(1) >= 2
        return rises[kept], seen[kept]

    def _spread(self, phases: Floats, drift: float) -> Floats:
        """Both ends of a run are known, so a burst is least certain in the middle."""
        return np.asarray(np.sqrt(self._count**-2.0 + drift**2 * 4 * phases * (1 - phases)))

    def _blur(self, drift: float) -> Floats:
        distances = (self._phases[:, None] - self._phases) / self._spread(self._phases, drift)
        weights = np.exp(-0.5 * np.minimum(distances**2, 100))
        return np.asarray(weights / weights.sum(0))

    def _apart(self, width: int) -> int:
        return round((width + 2) / self._steps * self._count) + 1

    @staticmethod
    def _pooled(fits: Floats, edges: Floats) -> Floats:
        """The mean fit between each two edges, which need not be whole steps."""
        edges = np.clip(edges, 0, fits.shape[1] - 1e-6)
        whole = edges.astype(int)
        part = fits[:, whole[0] : whole[-1] + 1]
        sums = np.cumsum(part, 1)[:, whole - whole[0]] - fits[:, whole] * (whole + 1 - edges)
        return np.asarray(np.maximum(np.diff(sums), 0) / np.maximum(np.diff(edges), 1e-6))


def peaks(values: Floats, reach: int) -> Flags:
    """Where a value is the highest within `reach` along the last axis. Of equals, the first."""
    values = values - 1e-9 * np.arange(values.shape[-1])
    highest, covered = values.copy(), 0
    while covered < reach:
        jump, earlier = min(covered + 1, reach - covered), highest.copy()
        np.maximum(highest[..., jump:], earlier[..., :-jump], out=highest[..., jump:])
        np.maximum(highest[..., :-jump], earlier[..., jump:], out=highest[..., :-jump])
        covered += jump
    return np.asarray(values >= highest)


def _support(near: Floats) -> Floats:
    return np.asarray(np.log(_SKIPPED + (1 - _SKIPPED) * near).sum(0))


def _best_near(fits: Floats, expected: Floats, spreads: Floats) -> NDArray[np.intp]:
    reach = int(3 * spreads.max()) + 1
    tried = np.clip(expected.astype(int)[:, None] + np.arange(-reach, reach + 1), 0, len(fits) - 1)
    nearness = np.exp(-0.5 * ((tried + 0.5 - expected[:, None]) / spreads[:, None]) ** 2)
    return np.asarray(tried[np.arange(len(tried)), np.argmax((fits[tried] + _SKIPPED) * nearness, 1)])
