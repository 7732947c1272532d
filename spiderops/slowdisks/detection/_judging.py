"""From a member's excess over its peers, step by step, to its bin.

A healthy member has a small excess of its own, and wanders around that from day to day. Both spreads are
measured on the site itself, and a member is slow only if neither can explain it.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from spiderops.slowdisks.detection._arrays import Floats, centre_and_spread, in_blocks, known, mean, median, quantile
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
# Where many are surely slow, a close case is more likely slow too. This share of the list may be wrong.
_FALSE_SHARE = 0.0004
# One dreadful hour must not outweigh a week.
_MOST_EXCESS = np.log(4)
_LEAST_SPREAD = 0.002
_LEAST_STALL = 0.1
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
    """One way of looking at the trace: over its last blocks, at its calm steps or at its mean."""

    pattern: str
    blocks: int
    excess: Floats
    margin: Floats
    lasts: NDArray[np.bool_]

    @property
    def strength(self) -> Floats:
        return np.nan_to_num(np.where(self.lasts, self.excess / self.margin, 0), nan=0)


def judge(
    excess: Floats, step_seconds: float, limits: Limits, *, coarse: bool = False, known_slow: int = 0
) -> Judgement:
    """`coarse` says that each latency was only the bucket that it fell in. `known_slow` is from an earlier pass."""
    evidence = _Evidence(
        excess, step_seconds / 3600, limits.production * (_COARSE_WIDENING if coarse else 1), known_slow
    )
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
    # A mean far above the calm level means that it stalls.
    patterns = np.where(mean(evidence.means) - mean(evidence.calm) > 0.4 * found, "intermittent", patterns)
    return Judgement(bins, found, margin, first_steps[chosen], patterns, known(excess) * step_seconds / 3600)


def _calm_level(excess: Floats, band: float) -> Floats:
    """The mean of the steps that lie near the low end. A median would give way whenever half of them straggled."""
    low = np.expand_dims(quantile(excess, 0.3), -1)
    near = mean(np.where(np.abs(excess - low) <= band, excess, np.nan))
    return np.where(np.isnan(near), low[..., 0], near)


def _mean_time(excess: Floats) -> Floats:
    """The mean of the times and not of their logarithms, which would make light of stalls."""
    return np.asarray(np.log(mean(np.exp(excess))))


class _Evidence:
    def __init__(self, excess: Floats, step_hours: float, limit: float, known_slow: int) -> None:
        self._step_hours, self._limit = step_hours, limit
        self.block_steps = max(round(_BLOCK_HOURS / step_hours), 1)
        self._block_hours = self.block_steps * step_hours
        self._blocks_per_day = max(round(24 / self._block_hours), 1)
        excess = np.clip(excess, -_MOST_EXCESS, _MOST_EXCESS)
        self._excess, blocks = excess, in_blocks(excess, self.block_steps)
        self.block_count, self._steps = blocks.shape[1], known(blocks)
        self._weights = self._steps / self.block_steps
        # The lower side shows the noise, since only the upper has stragglers.
        self._calm_band = max(3.5 * centre_and_spread(median(excess) - quantile(excess, 0.2))[0] / 0.84, _LEAST_STALL)
        # The calm steps pass over stragglers, and the mean sees stalls. Stragglers raise everyone's mean alike.
        levels = (_calm_level(blocks, self._calm_band), _mean_time(blocks))
        self.calm, self.means = (each - centre_and_spread(mean(each))[0] for each in levels)
        false_alarms = _FALSE_ALARM + _FALSE_SHARE * known_slow
        self._sigmas = max(-NormalDist().inv_cdf(false_alarms / max(len(excess), 1)), 4)
        noise = np.nan_to_num(2.2 * quantile(np.abs(np.diff(excess)), 0.25))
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
            # Only the mean of buckets tells anything finer than a bucket.
            return looks
        return [*(self._look(self.calm, span) for span in spans), *looks, self._look_for_stalls()]

    def _look(self, values: Floats, blocks: int) -> _Look:
        """Estimate a rise over the last blocks by least squares, with the member's own healthy level unknown."""
        weights, filled = self._weights, np.nan_to_num(self._without_worst_day(values, blocks))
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
        needed = centre * error + sigmas * np.sqrt((max(spread, 0.7) * error) ** 2 + own_noise)
        excess = np.nansum((weights * values)[:, -blocks:], axis=1) / np.where(inside > 0, inside, np.nan)
        margin = np.maximum(needed + excess - rise, self._floor(blocks))
        pattern = "steady" if blocks == self.block_count else "recent"
        return _Look(pattern, blocks, excess, margin, self._lasts(values, blocks))

    def _look_for_stalls(self) -> _Look:
        """How often it is far above its own calm level, which no healthy level enters into."""
        steps = np.maximum(known(self._excess), 1)
        stalls = self._excess > _calm_level(self._excess, self._calm_band)[:, None] + self._calm_band
        # On this scale a share has the same spread whatever its size.
        share = np.where(known(self._excess) > 0, np.arcsin(np.sqrt(stalls.sum(axis=1) / steps)), np.nan)
        centre, spread = centre_and_spread(share)
        needed = self._sigmas * np.maximum(spread, 0.5 / np.sqrt(steps))
        excess = _mean_time(self._excess)
        excess -= centre_and_spread(excess)[0]
        margin = np.maximum(excess * needed / np.maximum(share - centre, 1e-3), self._floor(self.block_count))
        # An almost idle member is far from its own level all the time.
        lasts = self._lasts(self.means, self.block_count) & (self._extra_variance < (self._calm_band / 2) ** 2)
        return _Look("intermittent", self.block_count, excess, margin, lasts)

    def _without_worst_day(self, values: Floats, blocks: int) -> Floats:
        """With the worst day of the last blocks brought down to the second worst, so that no one day convicts."""
        days = self._days(values, blocks)
        if days.shape[1] < 2:
            return values
        second = -np.sort(-days, axis=1)[:, 1:2]
        cuts = np.repeat(np.nan_to_num(np.maximum(days - second, 0)), self._blocks_per_day, axis=1)
        return np.asarray(values - np.pad(cuts[:, -blocks:], ((0, 0), (self.block_count - blocks, 0))))

    def _days(self, values: Floats, blocks: int) -> Floats:
        return mean(in_blocks(values[:, -blocks:], self._blocks_per_day))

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
        days = self._days(values, blocks)
        shows = days > np.log1p(self._limit) / 2
        # Of its last three days with data, since a disk may have been idle lately.
        latest = np.cumsum(~np.isnan(days[:, ::-1]), axis=1)[:, ::-1] <= 3
        return np.asarray((shows.sum(axis=1) * 2 > known(days)) & (shows & latest).any(axis=1))
