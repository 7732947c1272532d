"""Which jobs are responsible for a slowdown: those that do more than they ever did while all was well.

Size alone blames the steady giant. Growth of the total misses a saturated server, which serves no more than before
and only shares it out differently. So each job is held against its own harmless past.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spiderops.slowdowns._patterns import Side
from spiderops.workload.heavy import COLUMNS

Floats = NDArray[np.float64]

#: The end of a poll's interval, its length, a job (None for all the light ones), and its amounts by `COLUMNS`.
Row = tuple[float, float, str | None, Sequence[float | None]]

# Rough costs. On an MDT a lookup is 1, and what needs a transaction costs this much more. On an OST 1 MiB is 1.
COSTS: dict[Side, dict[str, float]] = {
    "metadata": {"ops": 1, "write_ops": 1, "close_ops": -0.4, "setattr_ops": 1}
    | {"create_ops": 3, "unlink_ops": 3, "rename_ops": 5, "sync_ops": 9},
    "data": {"read_bytes": 0.6 / 2**20, "write_bytes": 0.6 / 2**20, "read_ops": 0.35, "write_ops": 0.35}
    | {"ops": 0.05, "sync_ops": 2},
}
# The cause comes a little before its effect.
_LEAD_SECONDS = 60
# What a job has done for less time than this has not been shown to be harmless.
_PROVEN_SECONDS = 180
_LATELY_SECONDS = 600
# A culprit has risen by this much, and by this much more than the light jobs, which a saturated server holds back.
_LEAST_RISE, _LEAST_LEAD = 1.1, 1.3
# A job whose peak is this far over its steady rate bursts. Others only wander.
_BURST = 1.6
# The share of the load that one culprit has added.
_LEAST_EXCESS = 0.06
# The share that all of them have, by the total load as a multiple of the usual. A server that does less than usual
# has become slower, unless a job's requests are dearer than they look.
_LOADS, _LEAST_JOINT_EXCESSES = (0.7, 1.0, 1.15), (0.55, 0.2, _LEAST_EXCESS)
_LEAST_OF_FIRST = 0.4
_MOST_CULPRITS = 3
# Of two jobs that add alike, the one that does what all others do is more likely to have started by chance.
_ODDITY_WEIGHT = 6
_KINDS = [at for at, name in enumerate(COLUMNS) if name.endswith("_ops") and name != "metadata_ops"]
# The share of a job's requests from which a kind is telling.
_MAIN_KIND = 0.1
# Jobs also change their work of their own accord, so most of their past always counts for them.
_LEAST_EXCUSED = 0.6
#: One poll alone may have met a burst.
POLLS_TO_DECIDE = 2
#: Only so many jobs can have a share that counts. All others may be given as part of the remainder.
MOST_CANDIDATES = int(1 / _LEAST_EXCESS)


@dataclass(frozen=True)
class Culprit:
    job: str
    #: Of the load on the slow targets, with operations weighed by their cost.
    share: float
    #: The part of that load which is beyond what this job did harmlessly before.
    excess: float
    #: Its load, as a multiple of that. None if it did nothing before.
    rise: float | None
    #: A second, by column: all that it does, and what it has added.
    rates: dict[str, float]
    added: dict[str, float]
    #: The position of the target that it loads most.
    target: int


@dataclass(frozen=True)
class Verdict:
    #: The likeliest first.
    culprits: list[Culprit]
    #: The fewest polls of any one target that fell in the slowdown. With none, nothing is known.
    polls: int
    #: All jobs' load as a multiple of the usual. None if the time before is not known.
    load: float | None


@dataclass(frozen=True)
class _Weighed:
    """One target's jobs. The last is the remainder."""

    names: list[str]
    polls: int
    rates: Floats
    rates_before: Floats
    load: Floats
    #: The load, with more weight on the later polls.
    lasting: Floats
    harmless: Floats
    #: The same, but less for a job in which new kinds of requests have crowded out its old ones.
    excused: Floats
    usual_total: float | None = None
    #: How much of their usual rate the light jobs still get.
    left: float = 1


def rank(
    targets: Sequence[Iterable[Row]], side: Side, start: float, end: float, troubled: Sequence[tuple[float, float]] = ()
) -> Verdict:
    """Judge the slowdown from `start` to `end`, given each slow target's rows of then and of the time before.

    What jobs did in the `troubled` spans does not count as harmless.
    """
    costs = np.array([COSTS[side].get(name, 0) for name in COLUMNS])
    weighed = {at: each for at, rows in enumerate(targets) if (each := _weigh(rows, costs, start, end, troubled))}
    total = sum(float(each.load.sum()) for each in weighed.values())
    polls = min((each.polls for each in weighed.values()), default=0)
    usual = sum(each.usual_total or 0 for each in weighed.values())
    load = total / usual if usual and all(each.usual_total is not None for each in weighed.values()) else None
    if not total:
        return Verdict([], 0, None)
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for at, each in weighed.items():
        for job in np.flatnonzero((each.lasting > max(_LEAST_RISE, _LEAST_LEAD * each.left) * each.excused)[:-1]):
            places[each.names[job]].append((at, int(job)))
    found = [
        _culprit(name, weighed, own, total)
        for name, own in places.items()
        if sum(weighed[at].lasting[job] for at, job in own) >= _LEAST_EXCESS * total
    ]
    usual_rates = np.sum([each.rates_before.sum(0) for each in weighed.values()], 0)
    suspicion = {each.job: each.excess * (1 + _ODDITY_WEIGHT * _oddity(each, usual_rates, costs)) for each in found}
    found = sorted((x for x in found if x.excess >= _LEAST_EXCESS), key=lambda x: (-suspicion[x.job], x.job))
    found = [each for each in found if suspicion[each.job] >= _LEAST_OF_FIRST * suspicion[found[0].job]]
    found = found[:_MOST_CULPRITS]
    # Without the time before, every job looks new.
    needed = np.interp(load or 0, _LOADS, _LEAST_JOINT_EXCESSES)
    return Verdict(found if sum(each.excess for each in found) >= needed else [], polls, load)


def _oddity(culprit: Culprit, usual: Floats, costs: Floats) -> float:
    """From 0, where it adds the mix of work that the targets usually get, to 1, for one with nothing in common."""
    prices = costs[_KINDS] + costs[COLUMNS.index("ops")]
    own, others = np.array(list(culprit.added.values()))[_KINDS] * prices, usual[_KINDS] * prices
    return float(np.abs(own / own.sum() - others / others.sum()).sum() / 2) if own.any() and others.any() else 0


def _culprit(name: str, weighed: dict[int, _Weighed], places: list[tuple[int, int]], total: float) -> Culprit:
    own = [(weighed[at], job) for at, job in places]
    load, harmless = sum(x.load[job] for x, job in own), sum(x.harmless[job] for x, job in own)
    rates, before = np.sum([x.rates[job] for x, job in own], 0), np.sum([x.rates_before[job] for x, job in own], 0)
    return Culprit(
        name,
        float(load / total),
        float(sum(x.lasting[job] - x.left * x.excused[job] for x, job in own) / total),
        float(load / harmless) if harmless else None,
        dict(zip(COLUMNS, rates.tolist(), strict=True)),
        dict(zip(COLUMNS, np.maximum(rates - before, 0).tolist(), strict=True)),
        max(places, key=lambda place: weighed[place[0]].load[place[1]])[0],
    )


def _weigh(
    rows: Iterable[Row], costs: Floats, start: float, end: float, troubled: Sequence[tuple[float, float]]
) -> _Weighed | None:
    names, ends, seconds, amounts = _table(list(rows))
    starts = ends - seconds
    during = np.minimum(ends, end) - np.maximum(starts, start) >= np.minimum(seconds, end - start) / 2
    if not during.any():
        return None
    before = (ends <= start - _LEAD_SECONDS) & ~during
    for since, until in troubled:
        before &= (ends <= since - _LEAD_SECONDS) | (starts >= until)
    span = seconds[during].sum()
    rates = amounts[during].sum(0) / span
    polls, load = int(during.sum()), rates @ costs
    # A burst may set a slowdown off, but only a job that is still at it keeps it going.
    later = np.median((amounts[during] @ costs / seconds[during, None])[polls // 2 :], 0)
    lasting = np.minimum(later, (later + load) / 2)
    past, lengths = amounts[before] @ costs, seconds[before]
    if lengths.sum() < _PROVEN_SECONDS:
        return _Weighed(names, polls, rates, rates * 0, load, lasting, load * 0, load * 0)
    harmless = np.array([_harmless(each, lengths, span) for each in past.T])
    # The jobs of an hour ago are not those of just before.
    lately = np.cumsum(lengths[::-1])[::-1] - lengths < _LATELY_SECONDS
    usual = float(np.median(past[lately].sum(1) / lengths[lately]))
    rates_before = amounts[before].sum(0) / lengths.sum()
    is_light = np.append(load[:-1] < _LEAST_EXCESS * load.sum(), True)
    light = float(np.median(past[lately][:, is_light].sum(1) / lengths[lately]))
    left = min(float(load[is_light].sum()) / light, 1) if light else 1
    rates_lately = amounts[before][lately].sum(0) / lengths[lately].sum()
    # A checkpoint differs from what its job does otherwise, and is harmless all the same.
    has_shifted = (harmless <= _LEAST_LEAD * (rates_lately @ costs)) & (harmless > 0)
    kept = _kept_of_old_work(rates, rates_lately)
    has_shifted &= load > _LEAST_LEAD * kept * harmless
    excused = harmless * np.where(has_shifted, np.clip(kept / (left or 1), _LEAST_EXCUSED, 1), 1)
    return _Weighed(names, polls, rates, rates_before, load, lasting, harmless, excused, usual, left)


def _kept_of_old_work(rates: Floats, before: Floats) -> Floats:
    """A server holds back all of a job's requests alike, so its least grown kind tells by how much."""
    now, then = rates[:, _KINDS], before[:, _KINDS]
    is_main = then > _MAIN_KIND * then.sum(1, keepdims=True)
    ratios = np.divide(now, then, out=np.full(now.shape, np.inf), where=is_main)
    return np.where(is_main.any(1), ratios.min(1), 1)


def _harmless(work: Floats, seconds: Floats, span: float) -> float:
    """The load that a job has kept up steadily, or reached over a like span in a burst that then ended."""
    active = np.flatnonzero(work)
    if not len(active) or seconds[active[0] :].sum() < _PROVEN_SECONDS:
        return 0
    work, seconds = work[active[0] :], seconds[active[0] :]
    rates = work / seconds
    steady = float(np.median(rates))
    # A climb that has not come down again may be the very start of the trouble.
    over = int(np.flatnonzero(rates <= steady * _LEAST_LEAD)[-1]) + 1
    width = min(max(round(span / float(np.median(seconds))), 1), over)
    window = np.ones(width)
    peak = np.convolve(work[:over], window, "valid") / np.convolve(seconds[:over], window, "valid")
    if peak.max() > _BURST * steady:
        return float(peak.max())
    return float(np.median(rates[np.cumsum(seconds[::-1])[::-1] - seconds < _LATELY_SECONDS]))


def _table(rows: list[Row]) -> tuple[list[str], Floats, Floats, Floats]:
    """The jobs, each poll's end and length, and the amounts by poll, job and column."""
    lengths = dict(sorted({row[0]: row[1] for row in rows if row[1] > 0}.items()))
    rows = [row for row in rows if row[0] in lengths]
    polls = {time: at for at, time in enumerate(lengths)}
    names = sorted({row[2] for row in rows if row[2] is not None})
    jobs: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    amounts = np.zeros((len(polls), len(names) + 1, len(COLUMNS)))
    if rows:
        places = [polls[row[0]] for row in rows], [jobs.get(row[2], len(names)) for row in rows]
        np.add.at(amounts, places, np.nan_to_num(np.array([row[3] for row in rows], dtype=np.float64)))
    return names, np.array(list(lengths), dtype=np.float64), np.array(list(lengths.values()), dtype=np.float64), amounts
