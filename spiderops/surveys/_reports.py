"""Stored results put through the analysis. The pages and REST show the same reports."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

from django.db.models import Aggregate, Count, Func, IntegerField, Max, Min, OuterRef, Q, QuerySet, Subquery

from collectors.benchmarks import LAYERS, Result, tell_apart
from spiderops.inventory import known
from spiderops.site import current_site
from spiderops.surveys import _history, _layers
from spiderops.surveys._places import Places
from spiderops.surveys._suspects import Suspects, find_suspects
from spiderops.surveys.bins import Failure, Spread, Unit, bin_units, failures, spread
from spiderops.surveys.models import Measurement, Round, Run
from spiderops.times import floor_time

#: A history reads the latest rounds that fit in this.
MAX_HISTORY_RESULTS = 200_000
# In the order of Result's own.
_FIELDS = ("name", "test", "mib_s", "line", "error", "ssu", "layer", "operation", "targets", "time")


@dataclass(frozen=True)
class UnitRow:
    unit: Unit
    component_id: int | None
    peb: float
    change: float | None
    #: None for a unit that is ok, or whose RAID group is unknown.
    suspects: Suspects | None


@dataclass(frozen=True)
class RoundRow:
    round: Round
    #: None if every run failed.
    spread: Spread | None
    failed: int
    against_baseline: _history.Change | None
    units: list[Unit]


@dataclass(frozen=True)
class History:
    test: str
    baseline: Round | None
    best_mib_s: float | None
    rounds: list[RoundRow]
    omitted_rounds: int
    targets: list[_history.Target]
    low_spells: list[_history.LowSpells]


@dataclass(frozen=True)
class LayerRow:
    operation: str
    lower: str
    upper: str
    lower_round: Round
    upper_round: Round
    loss: _layers.Loss


def rounds() -> QuerySet[Round]:
    """By subqueries, so that only the rounds of one page are counted. Each may have a result for every disk."""
    results = Measurement.objects.filter(run__round=OuterRef("id"))
    counted = {
        "files": Run.objects.filter(round=OuterRef("id")),
        "results": results,
        "failed": results.filter(mib_s=None),
    }
    count = Func("id", function="count", output_field=IntegerField())
    counts = {name: Subquery(rows.values(count=count)) for name, rows in counted.items()}
    return Round.objects.annotate(**counts).order_by("-time", "-id")


def tests() -> "QuerySet[Any]":
    return _by_test(Measurement.objects.all(), rounds=Count("run__round", distinct=True), first=Min("time"))


def names_of_tests(round_: Round | None) -> list[str]:
    rows = Measurement.objects.filter(run__round=round_) if round_ else Measurement.objects.all()
    return [row["test"] for row in _by_test(rows)]


def _by_test(rows: QuerySet[Measurement], **more: Aggregate) -> "QuerySet[Any]":
    """The test with the most to compare comes first."""
    counted = rows.values("test").annotate(results=Count("mib_s"), last=Max("time"), **more)
    return counted.order_by("-results", "-last", "-test")


def _results(rows: QuerySet[Measurement], places: Places) -> dict[int, list[Result]]:
    """By round, each unit under its final name and in its SSU."""
    fetched = list(rows.order_by("id").values_list(*_FIELDS, "is_local", "run__file", "run__round"))
    arrays = {name: place.ssu for name, place in places.find(row[0] for row in fetched).items() if place.ssu}
    stored = defaultdict(list)
    for name, test, mib_s, line, error, ssu, layer, operation, targets, time, is_local, file, round_id in fetched:
        # A local name may yet be changed, and is placed afterwards.
        array = ssu if is_local else arrays.get(name, ssu)
        stored[round_id].append(
            Result(name, test, mib_s, line, error, array, layer, operation, targets, time, is_local=is_local, file=file)
        )
    return {
        round_id: [
            replace(each, ssu=arrays[each.name]) if each.is_local and each.name in arrays else each
            for each in tell_apart(results)[0]
        ]
        for round_id, results in stored.items()
    }


def _bin(results: Sequence[Result]) -> list[Unit]:
    limits = current_site().slow_disks
    return bin_units(results, limits.acceptance_limit, limits.production_limit)


def _baseline(test: str) -> Round | None:
    """The latest marked round that has the test, or else the first."""
    having = Round.objects.filter(id__in=Measurement.objects.filter(test=test, mib_s__gt=0).values("run__round"))
    return having.filter(is_baseline=True).order_by("time", "id").last() or having.order_by("time", "id").first()


def _best(test: str, places: Places) -> float:
    """The highest figure of any unit in any round, with its repeats combined."""
    rows, best = Measurement.objects.filter(test=test, mib_s__gt=0), 0.0
    # No median passes its round's highest run, so most rounds need not be read.
    for round_id, highest in rows.values_list("run__round").annotate(top=Max("mib_s")).order_by("-top"):
        if highest <= best:
            break
        units = _bin(_results(rows.filter(run__round=round_id), places).get(round_id, []))
        best = max([best, *(each.mib_s for each in units)])
    return best


class RoundReport:
    def __init__(self, round_: Round, test: str | None = None) -> None:
        self._places = Places()
        rows = Measurement.objects.filter(run__round=round_)
        self._results = _results(rows if test is None else rows.filter(test=test), self._places).get(round_.id, [])
        self.units: list[Unit] = _bin(self._results)
        self.failed: list[Failure] = failures(self._results)
        self.tests: list[Spread] = spread(self.units)

    def rows(self, units: Sequence[Unit]) -> list[UnitRow]:
        """With what takes further queries, so ask only for the units that will be shown."""
        places, best, changes = self._places.find(each.name for each in units), {}, {}
        for test in {each.test for each in units}:
            best[test], baseline = _best(test, self._places), _baseline(test)
            before = _results(Measurement.objects.filter(test=test, run__round=baseline), self._places)
            changes[test] = _history.unit_changes(
                (each for each in units if each.test == test), _bin(before.get(baseline.id, []) if baseline else [])
            )
        runs = {(each.test, each.ssu, each.name): each for each in self._results if each.mib_s}
        # Units that ran at about the same time share their queries.
        wanted: dict[tuple[datetime, str], dict[Unit, int]] = defaultdict(dict)
        for unit in units:
            run, place = runs[unit.test, unit.ssu or "", unit.name], places.get(unit.name)
            if unit.bin != "ok" and place and place.raid_group_id and run.time:
                wanted[floor_time(run.time, 600), run.operation][unit] = place.raid_group_id
        suspects: dict[Unit, Suspects] = {}
        for (time, operation), groups in wanted.items():
            found = find_suspects(set(groups.values()), time, operation)
            suspects |= {unit: found[group] for unit, group in groups.items()}
        return [
            UnitRow(
                unit,
                places[unit.name].component_id if unit.name in places else None,
                unit.mib_s / max(best[unit.test], unit.mib_s),
                changes[unit.test].get(_history.key(unit)),
                suspects.get(unit),
            )
            for unit in units
        ]


def history(
    test: str, baseline: Round | None = None, start: datetime | None = None, end: datetime | None = None
) -> History:
    places, limit = Places(), current_site().slow_disks.production_limit
    of_test, baseline = Measurement.objects.filter(test=test), baseline or _baseline(test)
    span = {name: time for name, time in (("run__round__time__gte", start), ("run__round__time__lte", end)) if time}
    sizes = of_test.filter(**span).values_list("run__round").annotate(size=Count("id"))
    chosen: list[int] = []
    total = 0
    for round_id, size in (counted := list(sizes.order_by("-run__round__time", "-run__round_id"))):
        if (total := total + size) <= MAX_HISTORY_RESULTS or not chosen:
            chosen.append(round_id)
    results = _results(of_test.filter(run__round__in=[*chosen, *([baseline.id] if baseline else [])]), places)
    binned = {round_id: _bin(each) for round_id, each in results.items()}
    before = binned.get(baseline.id, []) if baseline else []
    shown = [each for each in Round.objects.filter(id__in=chosen).order_by("time", "id") if each.id in results]
    rows = [
        RoundRow(
            each,
            next(iter(spread(binned[each.id])), None),
            len(failures(results[each.id])),
            None if each == baseline else _history.against_baseline(binned[each.id], before, limit),
            binned[each.id],
        )
        for each in shown
    ]
    best = _best(test, places)
    targets = _history.targets({each.id: binned[each.id] for each in shown}, before, best, limit) if best else []
    spells = _history.low_spells(result for each in shown for result in results[each.id])
    return History(test, baseline, best or None, rows, len(counted) - len(chosen), targets, spells)


def layer_losses(until: Round | None = None) -> list[LayerRow]:
    """From the latest round of each layer: block tests destroy data, so theirs may be years older than the rest."""
    places, losses = Places(), []
    usable = Measurement.objects.filter(mib_s__gt=0)
    if until:
        earlier = Q(run__round__time__lt=until.time) | Q(run__round__time=until.time, run__round_id__lte=until.id)
        usable = usable.filter(earlier)
    for operation in ("write", "read"):
        measured = []
        for layer in LAYERS:
            rows = usable.filter(operation=operation, layer=layer)
            # A run over an unknown number of targets is the last resort.
            for some in (rows.exclude(targets=None), rows):
                if latest := Round.objects.filter(id__in=some.values("run__round")).order_by("time", "id").last():
                    results = _results(some.filter(run__round=latest), places)[latest.id]
                    placed = places.find(each.name for each in results)
                    hardware = {name: str(each.raid_group_id or each.component_id) for name, each in placed.items()}
                    measured.append((layer, latest, _layers.peaks(results, hardware)))
                    break
        pairs = [*pairwise(measured), *([(measured[0], measured[-1])] if len(measured) > 2 else [])]
        losses += [LayerRow(operation, a[0], b[0], a[1], b[1], _layers.loss(a[2], b[2])) for a, b in pairs]
    return losses


def overview(test: str) -> tuple[History, list[LayerRow]]:
    """It takes a second for 2,000 OSTs, and results come seldom, so it is kept until what it rests on changes."""
    held = Round.objects.annotate(Count("runs"), Max("runs__loaded_at")).order_by("id").values_list()
    return _overview(test, tuple(held), known.version(), current_site().slow_disks.model_dump_json())


@lru_cache(2)
def _overview(test: str, *_state: Hashable) -> tuple[History, list[LayerRow]]:
    return history(test), layer_losses()
