"""One test over the years: change from a baseline, and variability. Plain functions, without Django."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean, median

import numpy as np

from collectors.benchmarks import Result
from spiderops.surveys.bins import Unit, passes

QUANTILES = (0.05, 0.1, 0.2)

#: A unit's SSU and name.
Key = tuple[str, str]


@dataclass(frozen=True)
class Change:
    """A round against the baseline."""

    #: The median, over the units in both, of the change in bandwidth. Negative is slower.
    change: float
    compared: int
    regressed: bool
    #: How many units lost more than the limit.
    regressed_units: int


@dataclass(frozen=True)
class Target:
    """A unit in the latest round that has it."""

    name: str
    ssu: str | None
    round_id: int
    mib_s: float
    leb: float
    peb: float
    change: float | None
    regressed: bool
    rounds: int
    #: Of its own bandwidth from round to round.
    cv: float | None


@dataclass(frozen=True)
class Spell:
    name: str
    ssu: str | None
    start: datetime
    runs: int
    #: Until the run that found it recovered, or else its last low run.
    seconds: float
    ongoing: bool


@dataclass(frozen=True)
class LowSpells:
    quantile: float
    threshold_mib_s: float
    spells: int
    ongoing: int
    #: The share of spells that were over by the next run.
    single_run_share: float | None
    median_runs: float | None
    median_seconds: float | None
    longest: Spell | None


def key(unit: Unit) -> Key:
    return unit.ssu or "", unit.name


def unit_changes(units: Iterable[Unit], baseline: Iterable[Unit]) -> dict[Key, float]:
    before = {key(each): each.mib_s for each in baseline}
    return {key(each): each.mib_s / before[key(each)] - 1 for each in units if key(each) in before}


def against_baseline(units: Iterable[Unit], baseline: Iterable[Unit], limit: float) -> Change | None:
    """Unit by unit, so that adding or dropping targets is no change."""
    changes = list(unit_changes(units, baseline).values())
    if not changes:
        return None
    middle = median(changes)
    return Change(middle, len(changes), not passes(-middle, limit), sum(not passes(-each, limit) for each in changes))


def targets(rounds: Mapping[int, Sequence[Unit]], baseline: Sequence[Unit], best: float, limit: float) -> list[Target]:
    """`rounds` is oldest first. The lowest PEB comes first."""
    latest, rates = {}, defaultdict(list)
    for round_id, units in rounds.items():
        for unit in units:
            latest[key(unit)] = round_id, unit
            rates[key(unit)].append(unit.mib_s)
    changes = unit_changes((unit for _, unit in latest.values()), baseline)
    found = []
    for name, (round_id, unit) in latest.items():
        change, own = changes.get(name), rates[name]
        regressed = change is not None and not passes(-change, limit)
        cv = float(np.std(own)) / fmean(own) if len(own) > 1 else None
        peb = unit.mib_s / best
        found.append(Target(unit.name, unit.ssu, round_id, unit.mib_s, unit.leb, peb, change, regressed, len(own), cv))
    return sorted(found, key=lambda each: (each.peb, each.name))


def low_spells(results: Iterable[Result]) -> list[LowSpells]:
    """A spell is one unit's unbroken series of runs below a quantile of all runs of the test."""
    repeats: dict[Key, dict[datetime, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.mib_s and result.time:
            repeats[result.ssu, result.name][result.time].append(result.mib_s)
    series = {name: sorted((time, median(each)) for time, each in runs.items()) for name, runs in repeats.items()}
    if all(len(runs) < 2 for runs in series.values()):
        return []
    thresholds = np.quantile([rate for runs in series.values() for _, rate in runs], QUANTILES).tolist()
    summaries = []
    for quantile, threshold in zip(QUANTILES, thresholds, strict=True):
        spells = [spell for name, runs in series.items() for spell in _spells(name, runs, threshold)]
        ended = [each for each in spells if not each.ongoing]
        summaries.append(
            LowSpells(
                quantile,
                threshold,
                len(spells),
                ongoing=len(spells) - len(ended),
                single_run_share=sum(each.runs == 1 for each in ended) / len(spells) if spells else None,
                median_runs=median(each.runs for each in spells) if spells else None,
                median_seconds=median(each.seconds for each in spells) if spells else None,
                longest=max(spells, key=lambda each: (each.seconds, each.runs), default=None),
            )
        )
    return summaries


def _spells(unit: Key, runs: list[tuple[datetime, float]], threshold: float) -> Iterable[Spell]:
    ssu, name = unit
    low: list[datetime] = []
    for time, rate in runs:
        if rate < threshold:
            low.append(time)
        elif low:
            yield Spell(name, ssu or None, low[0], len(low), (time - low[0]).total_seconds(), ongoing=False)
            low = []
    if low:
        yield Spell(name, ssu or None, low[0], len(low), (low[-1] - low[0]).total_seconds(), ongoing=True)
