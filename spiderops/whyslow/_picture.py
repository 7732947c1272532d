"""Putting all timings and outages onto one grid of targets and steps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from spiderops.whyslow._slowness import Floats
from spiderops.whyslow._types import Signal, Spell

# Any slower is no worse to its users than serving nobody.
_WORST_FACTOR = 32


@dataclass(frozen=True)
class Picture:
    """A row for each target, and a column for each step."""

    rows: dict[int, int]
    steps: Sequence[tuple[datetime, datetime]]
    #: 0 where it was not slow, 1 more for each doubling, and NaN where that is unknown.
    severity: Floats
    #: How much each row matters. Everyone waits for an MDT, but only some for any one OST.
    weights: Floats

    def rows_of(self, targets: Iterable[int]) -> NDArray[np.int64]:
        return np.array([self.rows[each] for each in targets if each in self.rows], int)

    def during(self, since: datetime, until: datetime | None) -> NDArray[np.bool_]:
        return np.array([since <= end and (until is None or until > start) for start, end in self.steps], bool)

    def slow(self, targets: Iterable[int]) -> frozenset[int]:
        is_slow = np.asarray((self.severity > 0).any(axis=1))
        return frozenset(each for each in targets if each in self.rows and is_slow[self.rows[each]])

    def slow_span(self, targets: Iterable[int]) -> tuple[datetime, datetime] | None:
        steps = np.flatnonzero((self.severity[self.rows_of(targets)] > 0).any(axis=0))
        return (self.steps[steps[0]][0], self.steps[steps[-1]][1]) if len(steps) else None


def paint(
    peers: Mapping[int, object],
    steps: Sequence[tuple[datetime, datetime]],
    signals: Sequence[Signal],
    spells: Sequence[Spell],
) -> Picture:
    """`peers` has every target, and what it has in common with those that share its work."""
    sizes = Counter(peers.values())
    picture = Picture(
        {target: row for row, target in enumerate(peers)},
        steps,
        np.full((len(peers), len(steps)), np.nan),
        np.array([sizes[each] ** -0.5 for each in peers.values()]),
    )
    for signal in (each for each in signals if not each.is_vague):
        cells = [(picture.rows[x], row) for row, its in enumerate(signal.targets) for x in its if x in picture.rows]
        rows, sources = np.array(cells, int).reshape(-1, 2).T
        np.fmax.at(picture.severity, rows, _severity(signal.factors[sources]))
    vague = [(its, factors) for x in signals if x.is_vague for its, factors in zip(x.targets, x.factors, strict=True)]
    for spell in spells:
        factors = np.where(picture.during(spell.since, spell.until), spell.factor, np.nan)
        if spell.is_vague:
            vague.append((spell.targets, factors))
        else:
            rows = picture.rows_of(spell.targets)
            picture.severity[rows] = np.fmax(picture.severity[rows], _severity(factors))
    # What a client feels does not say where the trouble is, and would blur what the servers do say.
    for targets, factors in vague:
        rows = picture.rows_of(targets)
        is_news = (factors > 1) & ~(picture.severity[rows] > 0).any(axis=0)
        picture.severity[np.ix_(rows, is_news)] = _severity(factors[is_news])
    return picture


def _severity(factors: Floats) -> Floats:
    return np.log2(np.clip(factors, 1, _WORST_FACTOR))
