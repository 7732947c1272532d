"""The bursts that the runs of one application share, from the throughput of the whole file system."""

from collections.abc import Sequence

import numpy as np

from spiderops.signatures._kinds import MARGIN, Kind, View
from spiderops.signatures._measuring import measured, summed_up
from spiderops.signatures._types import SharedBurst, Signature, Span, Trace

FEWEST_STEPS = 20

# A burst that is low, or rises slowly, stands out only in longer steps.
_COARSENINGS = (1, 3, 9)
_MOST_KINDS = 3
_SHAPES_TRIED = 12
# These were set on simulated applications that have no bursts.
_LEAST_STRENGTH, _MOST_CHANCE = 8, 0.02
_HIGH_STRENGTH, _HIGH_CHANCE = 25, 0.001


def extract(trace: Trace, runs: Sequence[Span], also_running: Sequence[Span] = ()) -> Signature | None:
    """None if the runs share no bursts. During `also_running` the application ran too, so that time shows nothing."""
    trace, runs, also_running = _closed_up(trace, runs, also_running)
    steps = np.median([run.seconds for run in runs]) / trace.step
    views = [View(trace.coarser(each), runs, also_running) for each in _COARSENINGS if steps / each >= FEWEST_STEPS]
    bursts: list[SharedBurst] = []
    is_sure = False
    for _ in range(_MOST_KINDS):
        if not (best := _best_kind(views)):
            break
        is_sure = is_sure or (best.shape.strength >= _HIGH_STRENGTH and best.chance <= _HIGH_CHANCE)
        for extents, seen in best.extents():
            bursts += filter(None, [measured(trace, runs, extents, seen)])
            for view in views:
                view.set_aside(extents)
    return summed_up(bursts, "high" if is_sure else "moderate") if bursts else None


def _best_kind(views: Sequence[View]) -> Kind | None:
    shapes = sorted((shape for view in views for shape in view.shapes(_LEAST_STRENGTH)), key=lambda x: -x.strength)
    kinds = [kind for shape in shapes[:_SHAPES_TRIED] if (kind := Kind(shape)).chance <= _MOST_CHANCE]
    # Several shapes pick out the same bursts about equally well. The one that fits them best measures them best.
    equals = [kind for kind in kinds if kind.shape.strength >= 0.85 * kinds[0].shape.strength]
    return max(equals, key=lambda kind: (-kind.shape.view.trace.step, kind.closeness), default=None)


def _closed_up(trace: Trace, runs: Sequence[Span], others: Sequence[Span]) -> tuple[Trace, list[Span], list[Span]]:
    """Without the time that is far from every run, which may be weeks. A few unknown steps mark each cut."""
    margin = MARGIN * np.median([run.seconds for run in runs]) / trace.step
    kept = np.flatnonzero(trace.within(runs, margin + max(_COARSENINGS)))
    rates = np.where(trace.within(runs, margin), trace.rates, np.nan)[kept]

    def moved(span: Span) -> Span:
        steps = np.array(trace.in_steps(span))
        cut = np.clip(np.floor(steps), 0, len(trace.rates)) - np.searchsorted(kept, np.floor(steps))
        return Span(*((steps - cut) * trace.step).tolist())

    return Trace(0, trace.step, rates), list(map(moved, runs)), list(map(moved, others))
