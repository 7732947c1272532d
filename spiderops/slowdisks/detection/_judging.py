"""From a member's excess over its peers, step by step, to its bin.

A healthy member has a small excess of its own, and wanders around that from day to day. Both spreads are
measured on the site itself, and a member is slow only if neither can explain it.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from spiderops.slowdisks.detection._arrays import Floats, centre_and_spread, in_blocks, known, mean, median
from spiderops.slowdisks.detection._types import Limits

#: With this much evidence the production limit holds as it stands. With less, it widens in proportion.
FULL_EVIDENCE_HOURS = 72
MIN_HOURS = 6
_MIN_STEPS = 5
_HOURS_TO_BE_OK = 24
_BLOCK_HOURS = 12
# A member may have turned slow this many hours ago.
_ONSETS = (24, 48, 72, 84, 96, 120)
# The chance, for each way of looking, that a site of only healthy members has one beyond the margin.
_FALSE_ALARM = 0.002
# One dreadful hour must not outweigh a week.
_MOST_EXCESS = np.log(4)
_LEAST_SPREAD = 0.002
# Near the edge of a doubling bucket, a small difference between healthy members looks about this much larger.
_COARSE_WIDENING = 4


@dataclass
class Judgement:
    """An entry for each member. Excesses and margins are logarithms."""

    bins: NDArray[np.str_]
    excess: Floats
    margin: Floats
    first_step: NDArray[np.intp]
    pattern: NDArray[np.str_]
    hours: Floats


@dataclass
class _Look:
    """One way of looking at the trace: over its last blocks, at the typical step or at the mean."""

    pattern: str
    blocks: int
    excess: Floats
    margin: Floats
    lasts: NDArray[np.bool_]

    @property
    def strength(self) -> Floats:
        return np.nan_to_num(np.where(self.lasts, self.excess / self.margin, 0), nan=0)


def judge(excess: Floats, step_seconds: float, limits: Limits, *, coarse: bool = False) -> Judgement:
    """`coarse` says that each latency was only the bucket that it fell in."""
    evidence = _Evidence(excess, step_seconds / 3600, limits.production * (_COARSE_WIDENING if coarse else 1))
    looks = evidence.looks(coarse)
    strengths = np.round([look.strength for look in looks], 5)
    # Of the looks that convict, a later onset is chosen only if it shows clearly more.
    shown = np.nan_to_num([look.excess * (look.blocks**0.35) for look in looks], nan=-1)
    convicts = strengths > 1
    chosen = np.where(convicts.any(axis=0), np.where(convicts, shown, -np.inf).argmax(axis=0), 0)
    # One that is well on its way in some look, though not over the whole trace, is worth watching.
    nearly = (strengths.max(axis=0) > 0.8) & ~convicts.any(axis=0) & ~(looks[0].excess > np.log1p(limits.acceptance))
    chosen = np.where(nearly, strengths.argmax(axis=0), chosen)
    members = np.arange(len(excess))
    found, margin = (
        np.array([getattr(look, name) for look in looks])[chosen, members] for name in ("excess", "margin")
    )

    hours = evidence.hours(evidence.block_count)
    above = np.round(np.expm1(found), 5) > limits.acceptance
    bins = np.select(
        [
            (hours < MIN_HOURS) | (known(excess) < _MIN_STEPS),
            convicts.any(axis=0),
            (hours < _HOURS_TO_BE_OK) | (above & (hours < FULL_EVIDENCE_HOURS)),
            above,
        ],
        ["undecided", "slow", "undecided", "watch"],
        "ok",
    )
    first_steps = np.array([max(excess.shape[1] - look.blocks * evidence.block_steps, 0) for look in looks])
    patterns = np.array([look.pattern for look in looks])[chosen]
    # A mean far above the typical step means that it stalls.
    patterns = np.where(mean(evidence.means) - median(excess) > 0.4 * found, "intermittent", patterns)
    return Judgement(bins, found, margin, first_steps[chosen], patterns, known(excess) * step_seconds / 3600)


def _mean_time(excess: Floats) -> Floats:
    """The mean of the times and not of their logarithms, which would make light of stalls."""
    return np.asarray(np.log(mean(np.exp(excess))))


class _Evidence:
    def __init__(self, excess: Floats, step_hours: float, limit: float) -> None:
        self._step_hours, self._limit = step_hours, limit
        self.block_steps = max(round(_BLOCK_HOURS / step_hours), 1)
        self._block_hours = self.block_steps * step_hours
        excess = np.clip(excess, -_MOST_EXCESS, _MOST_EXCESS)
        self._excess, blocks = excess, in_blocks(excess, self.block_steps)
        self.block_count, self._steps = blocks.shape[1], known(blocks)
        self._weights = self._steps / self.block_steps
        # The median passes over stragglers, and the mean sees stalls. Stragglers raise everyone's mean alike.
        self.medians, self.means = (
            each - centre_and_spread(mean(each))[0] for each in (median(blocks), _mean_time(blocks))
        )
        self._sigmas = max(-NormalDist().inv_cdf(_FALSE_ALARM / max(len(excess), 1)), 4)
        noise = np.nan_to_num(1.05 * median(np.abs(np.diff(excess))))
        # An almost idle member is noisier than the site's spreads allow for.
        self._extra_variance = np.maximum(noise**2 - (1.3 * centre_and_spread(noise)[0]) ** 2, 0)

    def hours(self, blocks: int) -> Floats:
        """A few hours on each of many days tell more than as many in a row, though not as much as whole days."""
        steps = self._steps[:, -blocks:]
        occupied = steps > 0
        return np.asarray(
            np.minimum(
                steps.sum(axis=1) * self._step_hours * np.clip(occupied.sum(axis=1) - 1, 1, 3),
                occupied.sum(axis=1) * self._block_hours,
            )
        )

    def looks(self, coarse: bool) -> list[_Look]:
        onsets = {round(hours / self._block_hours) for hours in _ONSETS}
        spans = [self.block_count, *sorted((each for each in onsets if 2 <= each < self.block_count - 1), reverse=True)]
        looks = [self._look(self.means, span) for span in spans]
        if coarse:
            # The median of buckets is a bucket. Only their mean tells anything finer.
            return looks
        return [*(self._look(self.medians, span) for span in spans), *looks, self._look_for_stalls()]

    def _look(self, values: Floats, blocks: int) -> _Look:
        """Estimate a rise over the last blocks by least squares, with the member's own healthy level unknown."""
        weights, filled = self._weights, np.nan_to_num(values)
        inside, whole = weights[:, -blocks:].sum(axis=1), weights.sum(axis=1)
        sum_inside, sum_whole = (weights * filled)[:, -blocks:].sum(axis=1), (weights * filled).sum(axis=1)
        wander, own = self._variances(values)
        shrink = own / (wander + whole * own)
        information = np.where(inside > 0, inside - shrink * inside**2, np.nan)
        rise = (sum_inside - shrink * inside * sum_whole) / information
        error = np.sqrt(wander / information)
        # The model gives the weights. The scale comes from the site, which covers what the model leaves out.
        centre, spread = centre_and_spread(rise / error)
        own_noise = self._extra_variance / np.maximum(self._steps[:, -blocks:].sum(axis=1), 1)
        # Over a day or two, chance has a longer tail. Such a case can wait for tomorrow's evidence.
        sigmas = self._sigmas * (1.2 if blocks * self._block_hours < FULL_EVIDENCE_HOURS else 1)
        needed = centre * error + sigmas * np.sqrt((max(spread, 1) * error) ** 2 + own_noise)
        excess = sum_inside / np.where(inside > 0, inside, np.nan)
        margin = np.maximum(needed + excess - rise, self._floor(blocks))
        pattern = "steady" if blocks == self.block_count else "recent"
        return _Look(pattern, blocks, excess, margin, self._lasts(values, blocks))

    def _look_for_stalls(self) -> _Look:
        """The mean above the member's own median, which its healthy level does not enter into."""
        skew = _mean_time(self._excess) - median(self._excess)
        centre, spread = centre_and_spread(skew)
        steps = np.maximum(known(self._excess), 1)
        spread = np.sqrt(max(spread, _LEAST_SPREAD) ** 2 * np.median(steps) / steps + self._extra_variance / steps)
        excess = _mean_time(self._excess)
        excess -= centre_and_spread(excess)[0]
        # Skew has a longer tail than a level has.
        margin = np.maximum(centre + 1.5 * self._sigmas * spread + excess - skew, self._floor(self.block_count))
        return _Look("intermittent", self.block_count, excess, margin, self._lasts(self.means, self.block_count))

    def _variances(self, values: Floats) -> tuple[float, float]:
        """Of a block about the member's own level, and of that level among healthy members."""
        lag = min(3, self.block_count - 1)
        changes = (values[:, lag:] - values[:, :-lag]).ravel() if lag else np.zeros(0)
        wander = max(centre_and_spread(changes)[1] / np.sqrt(2), _LEAST_SPREAD) ** 2
        return wander, max(centre_and_spread(mean(values))[1] ** 2 - wander / self.block_count, 0)

    def _floor(self, blocks: int) -> Floats:
        return np.log1p(self._limit * np.maximum(FULL_EVIDENCE_HOURS / np.maximum(self.hours(blocks), 1), 1))

    def _lasts(self, values: Floats, blocks: int) -> NDArray[np.bool_]:
        """It shows on most days, and has not passed. One bad day, however bad, is no slow disk."""
        days = mean(in_blocks(values[:, -blocks:], max(round(24 / self._block_hours), 1)))
        shows = days > np.log1p(self._limit) / 2
        # Of its last three days with data, since a disk may have been idle lately.
        latest = np.cumsum(~np.isnan(days[:, ::-1]), axis=1)[:, ::-1] <= 3
        return np.asarray((shows.sum(axis=1) * 2 > known(days)) & (shows & latest).any(axis=1))
