"""Choosing OSTs: evenly over what they share, and within that the least busy and least full."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

# On an idle file system, differences of a few MB/s must not outweigh fullness.
_LEAST_BUSY_RATE = 100e6
_BUSY_PERCENTILE = 90
# Ten points of fullness weigh as much as a fifth of a busy OST's traffic.
_FULLNESS_WEIGHT = 2


@dataclass(frozen=True)
class Ost:
    server: str | None
    controller: str | None = None
    routers: frozenset[str] = frozenset()
    #: Bytes a second. None where it is not known.
    load: float | None = None
    fullness: float | None = None
    #: How many recent callers were sent to it, whose traffic the polls cannot show yet.
    advised: float = 0


def choose(osts: Sequence[Ost], fit: Sequence[int], count: int, last_resort: Sequence[int] = ()) -> list[int]:
    """Positions in `osts`, in stripe order. Those that cannot be chosen still load their servers."""
    loads = _filled([each.load for each in osts])
    loads = loads / max(np.percentile(loads, _BUSY_PERCENTILE), _LEAST_BUSY_RATE) + [each.advised for each in osts]
    layers = [
        _Layer([frozenset(filter(None, [each.server])) for each in osts]),
        _Layer([frozenset(filter(None, [each.controller])) for each in osts]),
        _Layer([each.routers for each in osts]),
    ]
    costs = loads + _FULLNESS_WEIGHT * _filled([each.fullness for each in osts])
    costs += sum(layer.loads(loads) for layer in layers)
    chosen: list[int] = []
    for offered in (fit, last_resort):
        left = np.array(sorted(offered), int)
        while len(chosen) < count and len(left):
            best = left
            for layer in layers:
                crowding = layer.crowding(best)
                best = best[crowding == crowding.min()]
            chosen.append(int(best[costs[best].argmin()]))
            left = left[left != chosen[-1]]
            for layer in layers:
                layer.take(chosen[-1])
    return chosen


def faded(advised: float, age: float, window: float) -> float:
    """A job needs a while to start writing, and the polls then need their `window` of seconds to show it."""
    return float(advised * 0.5 ** max(age / (2 * window), 0))


def _filled(values: Sequence[float | None]) -> _Floats:
    """Unknown is not idle or empty: it counts as the mean of the others."""
    known = [each for each in values if each is not None]
    mean = float(np.mean(known)) if known else 0.0
    return np.array([mean if each is None else each for each in values], float)


class _Layer:
    """Servers, controllers or routers. An OST's traffic is split equally over the parts that it uses."""

    def __init__(self, used: Sequence[frozenset[str]]) -> None:
        sets: dict[frozenset[str], int] = {}
        self._set_of = np.array([sets.setdefault(each, len(sets)) for each in used], int)
        parts: dict[str, int] = {}
        cells = [(row, parts.setdefault(part, len(parts))) for each, row in sets.items() for part in sorted(each)]
        self._uses = np.zeros((len(sets), len(parts)))
        for cell in cells:
            self._uses[cell] = 1
        self._is_known = self._uses.any(axis=1)
        self._shares = self._uses / np.maximum(self._uses.sum(axis=1, keepdims=True), 1)
        self._taken = np.zeros(len(sets))

    def loads(self, own: _Floats) -> _Floats:
        """For each OST, the load of its parts, on the scale of one OST. A server that took over has twice as much."""
        if not self._is_known.any():
            return np.zeros(len(own))
        usual_osts = np.median(np.bincount(self._set_of) @ self._shares)
        by_set = self._shares @ (np.bincount(self._set_of, own) @ self._shares) / usual_osts
        return np.asarray(np.where(self._is_known, by_set, by_set[self._is_known].mean())[self._set_of])

    def crowding(self, osts: NDArray[np.int64]) -> _Floats:
        """How many whole stripes of this advice each OST's parts carry already."""
        return np.asarray(np.floor(self._taken[self._set_of[osts]] + 1e-9))

    def take(self, ost: int) -> None:
        shares = self._shares[self._set_of[ost]]
        used = shares.nonzero()[0]
        self._taken += self._uses[:, used] @ shares[used]
        # OSTs whose parts are unknown would otherwise look uncrowded for ever, and take every stripe.
        if self._is_known.any():
            self._taken[~self._is_known] = self._taken[self._is_known].min()
