"""How well each moment of a trace fits a burst of a given height and width: a rise, and later a fall of that size.

Edges are used and not levels, because other jobs move the level all the time but seldom at the same moment.
A fit is a likelihood ratio. It is large at such a burst, near 1 where other jobs' edges hide whether there is one,
and near 0 where the trace is too flat to hold one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spiderops.signatures._types import Floats, Trace

_HEIGHT_RATIO, _WIDTH_RATIO = 1.35, 1.25
_MOST_HEIGHTS = 14
#: How much one burst's height and width differ from the next one's.
_HEIGHT_PLAY, _WIDTH_PLAY = 0.1, 0.1
#: No one edge proves more than this.
_BEST_EDGE = 100
_FADING = 0.08


@dataclass(frozen=True)
class Shapes:
    """The bursts of one width, in steps. `fits` has a row for each height, and a column for each step of the rise."""

    width: int
    heights: Floats
    fits: Floats


def all_shapes(trace: Trace, widest: float) -> list[Shapes]:
    rates = trace.rates
    # Over two steps, since an edge seldom falls just between two.
    changes = _ahead(rates, 1) - _ahead(rates, -1)
    sizes = np.abs(changes[np.isfinite(changes)])
    if not sizes.any():
        return []
    # The second term is for a trace that is flat between its bursts.
    noise = max(float(np.median(sizes)), 0.002 * sizes.max())
    count = int(np.clip(np.log(sizes.max() / noise / 2) / np.log(_HEIGHT_RATIO) + 2, 1, _MOST_HEIGHTS))
    heights = np.geomspace(2 * noise, max(sizes.max(), 2 * noise), count)
    rises, falls = _fit(changes, heights, noise), _fit(-changes, heights, noise)
    # A burst of under a step may straddle two, so it is known by their sum.
    pair = rates + _ahead(rates, 1)
    brief = _fit(pair - 2 * _ahead(rates, -1), heights, 2 * noise) * _fit(
        pair - 2 * _ahead(rates, 2), heights, 2 * noise
    )
    shapes = [Shapes(1, heights, brief)]
    powers = np.arange(np.log(max(widest, 2) / 2) / np.log(_WIDTH_RATIO) + 0.01)
    for width in np.unique(np.round(2 * _WIDTH_RATIO**powers).astype(int)).tolist():
        widths, weights = widths_like(width)
        later = sum(weight * _ahead(falls, each, 1) for each, weight in zip(widths, weights, strict=True))
        shapes.append(Shapes(width, heights, rises * later))
    return shapes


def widths_like(width: int) -> tuple[list[int], Floats]:
    """The widths that a burst of about this width may have, and how likely each is."""
    spread = max(_WIDTH_PLAY * width, 0.7)
    reach = round(1.5 * spread) if width > 1 else 0
    widths = np.arange(max(width - reach, min(width, 2)), width + reach + 1)
    weights = np.exp(-0.5 * ((widths - width) / spread) ** 2)
    return widths.tolist(), weights / weights.sum()


def width_at(trace: Trace, rise: int, width: int, height: float) -> int:
    """The width of the one burst that rises at this step."""
    widths, weights = widths_like(width)
    before, after = (trace.rates.take(rise + np.array(widths) + side, mode="clip") for side in (-1, 1))
    misfits = np.nan_to_num((before - after) / height - 1, nan=1)
    return widths[int(np.argmax(weights / (0.04 + misfits**2)))]


def skirt(trace: Trace, ends: NDArray[np.intp], outwards: int, width: int, height: float) -> int:
    """How many steps more a burst takes to fade, beyond one of its ends in each run."""
    beyond = trace.rates.take(ends[:, None] + outwards * np.arange(width + 1), mode="clip")
    is_fading = np.median(np.nan_to_num(-np.diff(beyond)), 0) > _FADING * height
    return int(np.cumprod(is_fading).sum())


def _fit(changes: Floats, heights: Floats, noise: float) -> Floats:
    """Other jobs' changes are mostly small and now and then huge, like Cauchy's distribution."""
    own, sizes = heights[:, None] / noise, changes / noise
    spread = np.hypot(1, _HEIGHT_PLAY * own)
    fits = (1 + sizes**2) * spread / (spread**2 + (sizes - own) ** 2)
    return np.asarray(np.where(np.isnan(fits), 1, fits / (1 + fits / _BEST_EDGE)))


def _ahead(values: Floats, steps: int, beyond: float = np.nan) -> Floats:
    shifted, count = np.full_like(values, beyond), max(values.shape[-1] - abs(steps), 0)
    shifted[..., max(-steps, 0) :][..., :count] = values[..., max(steps, 0) :][..., :count]
    return shifted
