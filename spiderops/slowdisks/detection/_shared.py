"""Slowness that many disks share: that of an enclosure, a controller, a path, a model or a firmware."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from spiderops.slowdisks.detection._arrays import Floats, centre_and_spread, known, mean, median, quantile, rows_by
from spiderops.slowdisks.detection._judging import FULL_EVIDENCE_HOURS, MIN_HOURS
from spiderops.slowdisks.detection._peers import MIN_PEERS, Peers, without_load
from spiderops.slowdisks.detection._types import Limits, Member, Rows, SharedCause, Trace

_SIGMAS = 4.5
_RECENT_HOURS = (96, 48)
# Less than a limit, but enough to push a healthy disk over one.
_WORTH_ALLOWING_FOR = 0.02
_MIN_CLASS = 8

# The wider parts come first, so that a slow enclosure is not told as two slow paths.
_KEYS: dict[str, Callable[[Member], tuple[str, str] | None]] = {
    "controller": lambda disk: (disk.ssu, disk.controller) if disk.controller else None,
    "enclosure": lambda disk: (disk.ssu, disk.enclosure) if disk.enclosure else None,
    "path": lambda disk: (
        (disk.ssu, f"{disk.controller} to {disk.enclosure}") if disk.controller and disk.enclosure else None
    ),
    "firmware": lambda disk: ("", f"{disk.model} {disk.firmware}") if disk.firmware else None,
}


@dataclass(frozen=True)
class Part:
    kind: str
    ssu: str
    name: str
    rows: Rows

    def cause(self, excess: float) -> SharedCause:
        slower_by = float(np.expm1(excess))
        return SharedCause(kind=self.kind, name=self.name, ssu=self.ssu, slower_by=slower_by, disks=len(self.rows))


class Parts:
    def __init__(self, trace: Trace, limits: Limits) -> None:
        self._members, self._limit = trace.members, limits.production
        self._step_hours, steps = trace.step_seconds / 3600, trace.latency.shape[1]
        recent = (round(hours / self._step_hours) for hours in _RECENT_HOURS)
        self._spans = [steps, *(span for span in recent if 2 <= span < steps)]
        self._parts = [
            Part(kind, *key, rows)
            for kind, key_of in _KEYS.items()
            for key, rows in rows_by(map(key_of, trace.members)).items()
            if len(rows) >= (_MIN_CLASS if kind == "firmware" else MIN_PEERS)
        ]

    def take_out(self, excess: Floats, coarse: bool) -> list[tuple[Part, float, bool]]:
        """Find the parts whose disks are slower than the rest of their groups, and subtract that from them.

        Gives each part, its excess, and whether that is enough to blame it.
        """
        middle = mean if coarse else median
        typical = [middle(excess[:, -span:]) for span in self._spans]
        spreads = [centre_and_spread(each)[1] for each in typical]
        found = []
        for part in self._parts:
            # Two slow disks of one group say nothing about what else they share.
            if len({self._members[row].group for row in part.rows}) < 2:
                continue
            rises = [_common_rise(each[part.rows], spread) for each, spread in zip(typical, spreads, strict=True)]
            if max(rises) > _WORTH_ALLOWING_FOR:
                hours = [self._hours(excess[part.rows, -span:]) for span in self._spans]
                found.append((part, max(rises), any(map(self._is_past_limit, rises, hours))))
                excess[part.rows] -= middle(excess[part.rows], 0)
                for each, span in zip(typical, self._spans, strict=True):
                    each[part.rows] = middle(excess[part.rows, -span:])
        return found

    def behind_whole_groups(self, peers: Peers, references: Floats) -> Iterator[SharedCause]:
        """A part that holds whole groups slows all their members alike, so it shows only against other groups."""
        levels = self._group_levels(peers, references, peers.models)
        group_of = peers.of_members(np.arange(len(peers.groups), dtype=float)).astype(int)
        sizes, blamed = np.array([len(rows) for rows in peers.groups]), np.zeros(len(peers.groups), bool)
        for part in self._parts:
            inside = np.bincount(group_of[part.rows], minlength=len(sizes)) >= 0.8 * sizes
            # Without the load, only many groups at once can be told from a busy one.
            if part.kind == "firmware" or (inside & ~blamed).sum() < (1 if peers.loads else 3):
                continue
            for level, span in zip(levels, self._spans, strict=True):
                rise = _rise_over_others(level[inside & ~blamed], level[~inside & ~blamed])
                if self._is_past_limit(rise, self._hours(references[inside, -span:])):
                    blamed |= inside
                    yield part.cause(rise)
                    break

    def slow_classes(self, peers: Peers, references: Floats, own_levels: Floats) -> Iterator[SharedCause]:
        """Models against the other models of their medium, and firmware against the rest of its model."""
        members = self._members
        media = [members[rows[0]].media for rows in peers.groups]
        of_group = peers.of_members(self._group_levels(peers, references, media)[0])
        level = of_group + median(own_levels - peers.of_members(references))
        hours = float(median(known(own_levels).astype(float))) * self._step_hours
        for kind, family in (("model", "media"), ("firmware", "model")):
            families = rows_by(getattr(each, family) for each in members)
            for key, rows in rows_by((getattr(each, family), getattr(each, kind)) for each in members).items():
                rise = _rise_over_others(level[rows], level[np.setdiff1d(families[key[0]], rows)])
                if key[1] and len(rows) >= _MIN_CLASS and self._is_past_limit(rise, hours):
                    yield Part(kind, "", key[1] if kind == "model" else " ".join(key), rows).cause(rise)

    def _group_levels(self, peers: Peers, references: Floats, strata: list[str]) -> list[Floats]:
        """In each span, each group's level against the groups of its stratum at the same load."""
        levels = np.full_like(references, np.nan)
        for rows in rows_by(strata).values():
            rest = without_load(references[rows], [load[rows] for load in peers.loads])
            levels[rows] = rest - median(rest, 0)
        # Without the load, a group's quietest hours are the best guess at what it does unloaded.
        return [quantile(levels[:, -span:], 0.5 if peers.loads else 0.15) for span in self._spans]

    def _hours(self, rows: Floats) -> float:
        return float(known(mean(rows, 0))) * self._step_hours

    def _is_past_limit(self, excess: float, hours: float) -> bool:
        # Many disks agree on it, so it needs less time than one disk does.
        return bool(hours >= MIN_HOURS and np.expm1(excess) > self._limit * max(FULL_EVIDENCE_HOURS / 3 / hours, 1))


def _common_rise(levels: Floats, spread: float, others: int | None = None) -> float:
    """The median of the levels, if nearly all share it and chance does not explain it. Otherwise zero."""
    count, middle = int(known(levels)), float(median(levels))
    if count < (1 if others else MIN_PEERS):
        return 0
    error = 1.25 * spread * np.sqrt(1 / count + (1 / others if others else 0))
    return middle if middle > _SIGMAS * error and quantile(levels, 0.2) > middle / 2 - spread else 0


def _rise_over_others(inside: Floats, outside: Floats) -> float:
    if known(outside) < MIN_PEERS:
        return 0
    centre, spread = centre_and_spread(outside)
    return _common_rise(inside - centre, spread, int(known(outside)))
