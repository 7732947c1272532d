"""Binning units by how far they fall short of their peers. No Django: `spiderops survey` uses this too."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, pstdev

from collectors.benchmarks import Result

__all__ = ["Failure", "Spread", "Unit", "bin_units", "failures", "passes", "spread"]

# In floating point, 950 is a hair more than 5% below 1000.
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    ssu: str | None
    test: str
    #: The median of its repeats.
    mib_s: float
    below_fastest: float
    below_mean: float
    bin: str
    repeats: int
    #: How many other units had this test. With none, `ok` says nothing.
    peers: int
    #: Its bandwidth over that of the fastest unit, in any SSU.
    leb: float

    @property
    def shortfall(self) -> float:
        return max(self.below_fastest, self.below_mean)


@dataclass(frozen=True, slots=True)
class Failure:
    name: str
    ssu: str | None
    test: str
    reason: str
    file: str
    line: int | None


@dataclass(frozen=True, slots=True)
class Spread:
    """The units of one test in one round."""

    test: str
    units: int
    ok: int
    watch: int
    slow: int
    slowest_mib_s: float
    median_mib_s: float
    mean_mib_s: float
    fastest_mib_s: float
    worst_shortfall: float
    #: The standard deviation over the mean. None for a single unit, as is the next.
    cv: float | None
    #: The slowest unit's time over the fastest's, for the same number of bytes.
    imbalance: float | None


def passes(shortfall: float, limit: float) -> bool:
    return shortfall <= limit + _ROUNDING


def bin_units(results: Iterable[Result], acceptance_limit: float, production_limit: float) -> list[Unit]:
    """Each unit in each test, the worst of a test first. Failed runs count for nothing here."""
    tests: dict[str, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.mib_s:
            tests[result.test][result.ssu, result.name].append(result.mib_s)
    units = []
    for test, repeats in tests.items():
        rates = {key: median(values) for key, values in repeats.items()}
        mean, best = fmean(rates.values()), max(rates.values())
        fastest: dict[str, float] = {}
        for (ssu, _), rate in rates.items():
            fastest[ssu] = max(rate, fastest.get(ssu, 0))
        binned = []
        for (ssu, name), rate in rates.items():
            shortfalls = _shortfall(rate, fastest[ssu]), _shortfall(rate, mean)
            worse, count = max(shortfalls), len(repeats[ssu, name])
            verdict = (
                "ok" if passes(worse, acceptance_limit) else "watch" if passes(worse, production_limit) else "slow"
            )
            binned.append(Unit(name, ssu or None, test, rate, *shortfalls, verdict, count, len(rates) - 1, rate / best))
        units += sorted(binned, key=lambda unit: (-unit.shortfall, unit.name))
    return units


def _shortfall(rate: float, standard: float) -> float:
    return max(0.0, round(1 - rate / standard, 12))


def failures(results: Iterable[Result]) -> list[Failure]:
    return [
        Failure(each.name, each.ssu or None, each.test, each.error, each.file, each.line)
        for each in results
        if not each.mib_s
    ]


def spread(units: Sequence[Unit]) -> list[Spread]:
    """One for each test."""
    tests = defaultdict(list)
    for unit in units:
        tests[unit.test].append(unit)
    spreads = []
    for test, members in tests.items():
        rates, bins = [each.mib_s for each in members], Counter(each.bin for each in members)
        spreads.append(
            Spread(
                test,
                units=len(rates),
                ok=bins["ok"],
                watch=bins["watch"],
                slow=bins["slow"],
                slowest_mib_s=min(rates),
                median_mib_s=median(rates),
                mean_mib_s=fmean(rates),
                fastest_mib_s=max(rates),
                worst_shortfall=max(each.shortfall for each in members),
                cv=pstdev(rates) / fmean(rates) if len(rates) > 1 else None,
                imbalance=max(rates) / min(rates) if len(rates) > 1 else None,
            )
        )
    return spreads
