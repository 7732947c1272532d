"""The kinds of burst that the runs may share: each shape that fits them, and where its bursts are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spiderops.signatures._consensus import Consensus, peaks
from spiderops.signatures._evidence import chance
from spiderops.signatures._shapes import all_shapes, skirt, width_at
from spiderops.signatures._types import Flags, Floats, Span, Trace

#: How much of the time before and after a run is looked at, in run lengths.
MARGIN = 0.5

_LONGEST_BURST = 0.25


@dataclass(frozen=True)
class Shape:
    view: "View"
    width: int
    height: float
    #: Divided by `usual_fit`, since a shape that is common anyway says little.
    fits: Floats
    usual_fit: float
    drift: int
    strength: float


class View:
    """The trace in steps of one length."""

    def __init__(self, trace: Trace, runs: Sequence[Span], also_running: Sequence[Span]) -> None:
        self.trace, self.bounds = trace, [trace.in_steps(run) for run in runs]
        self.length = float(np.median([end - start for start, end in self.bounds]))
        self.consensus = Consensus(self.bounds)
        # The last burst may still be on its way to the servers when the job has ended.
        around = trace.within(runs, MARGIN * self.length) & ~trace.within([*runs, *also_running], 1)
        self.outside = around & np.isfinite(trace.rates)
        # The runs themselves stand in where little is known outside them.
        weights = self.outside + 0.15 * trace.within(runs, 0) / len(runs)
        self._weights = weights / weights.sum()
        self._explained = np.zeros(len(trace.rates), bool)
        self._shapes = all_shapes(trace, _LONGEST_BURST * self.length)

    def shapes(self, least_strength: float) -> Iterator[Shape]:
        """Those that the runs share strongly enough, apart from the bursts that were set aside."""
        explained, steps = np.append(0, np.cumsum(self._explained)), np.arange(len(self._explained))
        for each in self._shapes:
            usual = np.maximum(each.fits @ np.roll(self._weights, -(each.width // 2)), 1)
            is_free = explained.take(steps + each.width + 1, mode="clip") == explained[:-1]
            fits = each.fits * is_free / usual[:, None]
            for row, strengths in enumerate(self.consensus.strengths(fits, each.width)):
                if (strength := strengths.max()) >= least_strength:
                    drift = int(strengths.argmax())
                    yield Shape(self, each.width, each.heights[row], fits[row], usual[row], drift, strength)

    def set_aside(self, extents: Floats) -> None:
        self._explained |= self.trace.within([Span(*each) for each in extents], 0.5)


class Kind:
    """The shared bursts of one shape."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._rises, self._seen = shape.view.consensus.locate(shape.fits, shape.width, shape.drift)
        fits = shape.fits[self._rises[self._seen]]
        #: How well the shape fits them, however common it is.
        self.closeness = float(np.log(fits * shape.usual_fit).mean()) if len(fits) else 0
        self.chance = self._chance(float(np.median(fits))) if len(fits) else 1

    def extents(self) -> Iterator[tuple[Floats, Flags]]:
        """For each burst: a time just before it and just after it in each run, and where it was seen."""
        trace, width, height = self.shape.view.trace, self.shape.width, self.shape.height
        for rises, seen in zip(self._rises, self._seen, strict=True):
            before, after = rises - 1, rises + [width_at(trace, rise, width, height) for rise in rises] + 1
            before -= skirt(trace, before[seen], -1, width, height)
            after += skirt(trace, after[seen], 1, width, height)
            yield trace.start + (np.stack([before, after], 1) + 0.5) * trace.step, seen

    def _chance(self, typical_fit: float) -> float:
        """Judged by all bursts, in the runs and outside, that fit about as well as the shared ones."""
        view, fits, width = self.shape.view, self.shape.fits, self.shape.width
        middles = np.flatnonzero(peaks(fits, width + 1) & (fits > 0.4 * typical_fit)) + 0.5 + width / 2
        phases = [(middles[(start <= middles) & (middles < end)] - start) / (end - start) for start, end in view.bounds]
        outside = int(view.outside.take(middles.astype(int), mode="clip").sum())
        return chance(phases, outside, view.outside.sum() / view.length, 1 / view.length)
