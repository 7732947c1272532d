"""What is lost from the block device to obdfilter, and from there to the client. Without Django."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import median

from collectors.benchmarks import Result


@dataclass(frozen=True)
class Peaks:
    """The best that one layer did in one direction, whichever settings gave it."""

    #: For each piece of hardware that was measured alone.
    single: dict[str, float]
    #: None where no run says how many targets it used.
    per_target: float | None
    total: float


@dataclass(frozen=True)
class Loss:
    lower_mib_s: float
    upper_mib_s: float
    #: A share of the lower layer's bandwidth. Negative where the upper layer is faster, as with a cache.
    loss: float
    #: `same targets`, `per target` or `total`.
    basis: str
    targets: int | None


def peaks(results: Iterable[Result], hardware: Mapping[str, str]) -> Peaks:
    """`hardware` gives one name to an OST and its RAID group. At least one result has a bandwidth."""
    repeats = defaultdict(list)
    for each in results:
        if each.mib_s:
            unit = hardware.get(each.name) or f"{each.ssu}/{each.name}"
            repeats[each.targets, unit, each.test].append(each.mib_s)
    best: dict[int | None, dict[str, float]] = defaultdict(dict)
    for (targets, unit, _), rates in repeats.items():
        best[targets][unit] = max(median(rates), best[targets].get(unit, 0))
    single = best.get(1, {})
    shares = list(single.values()) or [rate / size for size, units in best.items() if size for rate in units.values()]
    # Runs of different widths cover the same targets, and runs of unknown width may each cover all.
    total = max(sum(units.values()) if size else max(units.values()) for size, units in best.items())
    return Peaks(single, median(shares) if shares else None, total)


def loss(lower: Peaks, upper: Peaks) -> Loss:
    if shared := lower.single.keys() & upper.single.keys():
        below, above = (median(each.single[name] for name in shared) for each in (lower, upper))
        return Loss(below, above, 1 - above / below, "same targets", len(shared))
    if lower.per_target and upper.per_target:
        return Loss(lower.per_target, upper.per_target, 1 - upper.per_target / lower.per_target, "per target", None)
    return Loss(lower.total, upper.total, 1 - upper.total / lower.total, "total", None)
