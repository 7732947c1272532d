"""Storing benchmark results, for uploads, `ingest` and the demo alike."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone

from collectors.benchmarks import Benchmark, Result, storable, tell_apart
from spiderops.site import current_site
from spiderops.sql import copy_rows, lock
from spiderops.surveys._rounds import round_starts
from spiderops.surveys.models import Measurement, Round, Run

__all__ = ["Stored", "StoredFile", "store_benchmarks"]

_MAX_WARNINGS = 50
_COLUMNS = {
    "name": "text",
    "test": "text",
    "mib_s": "float8",
    "line": "int4",
    "error": "text",
    "ssu": "text",
    "layer": "text",
    "operation": "text",
    "targets": "int8",
    "is_local": "bool",
}


@dataclass
class StoredFile:
    file: str
    tool: str
    results: int
    failed: int
    already_loaded: bool
    rounds: list[Round] = field(default_factory=list)


@dataclass
class Stored:
    files: list[StoredFile]
    warnings: list[str]


@transaction.atomic
def store_benchmarks(
    benchmarks: Sequence[Benchmark],
    *,
    loaded_by: str,
    round_name: str = "",
    time: datetime | None = None,
    host: str | None = None,
) -> Stored:
    """Add to the named round, or else start new ones. `time` overrules the files', and `host` owns their devices."""
    lock("surveys")
    round_name, now, zone = storable(round_name).strip(), timezone.now(), ZoneInfo(current_site().timezone)
    digests = [_digest(each, time, host) for each in benchmarks]
    earlier = Run.objects.filter(digest__in=digests).select_related("round")
    known = defaultdict(list)
    for run in earlier.filter(round__name=round_name) if round_name else earlier:
        known[run.digest].append(run.round)
    files, owners, results, times = [], [], [], []
    for number, (benchmark, digest) in enumerate(zip(benchmarks, digests, strict=True)):
        failed = sum(not each.mib_s for each in benchmark.results)
        rounds = list(dict.fromkeys(known[digest]))
        files.append(StoredFile(storable(benchmark.file), benchmark.tool, len(benchmark.results), failed, bool(rounds)))
        files[-1].rounds = rounds
        for result in [] if rounds else benchmark.results:
            taken = time or result.time or now
            owners.append(number)
            times.append((taken if taken.tzinfo else taken.replace(tzinfo=zone)).astimezone(UTC))
            if host and result.is_local:
                result = replace(result, name=f"{host}:{result.name}", is_local=False)
            results.append(replace(result, round=round_name) if round_name else result)

    rows, warnings = [], []
    for round_, indexes in _into_rounds(results, times):
        runs = {}
        for number in dict.fromkeys(owners[index] for index in indexes):
            file = files[number]
            notices = [storable(str(each)) for each in benchmarks[number].notices[:_MAX_WARNINGS]]
            runs[number] = Run(
                round=round_,
                file=file.file,
                tool=file.tool,
                digest=digests[number],
                warnings=notices,
                loaded_by=loaded_by,
            )
            file.rounds.append(round_)
        Run.objects.bulk_create(runs.values())
        rows += [(runs[owners[n]].id, times[n], *(getattr(results[n], name) for name in _COLUMNS)) for n in indexes]
        warnings += tell_apart([results[index] for index in indexes])[1]
    copy_rows(Measurement._meta.db_table, {"run_id": "int4", "time": "timestamptz"} | _COLUMNS, rows)
    return Stored(files, list(dict.fromkeys(warnings)))


def _digest(benchmark: Benchmark, time: datetime | None, host: str | None) -> str:
    # Without the file and line, so that a copy elsewhere, or one saved with a title row, is the same.
    rows = [(each.name, each.ssu, each.test, each.mib_s, each.time, each.round) for each in benchmark.results]
    return hashlib.sha256(ascii((rows, time and time.timestamp(), host)).encode()).hexdigest()


def _into_rounds(results: list[Result], times: list[datetime]) -> list[tuple[Round, list[int]]]:
    """Each round, with the positions of its results."""
    named, dated = defaultdict(list), defaultdict(list)
    for index, result in enumerate(results):
        named[result.round].append(index)
    loose = named.pop("", [])
    for index, start in zip(loose, round_starts([results[n] for n in loose], [times[n] for n in loose]), strict=True):
        dated[start].append(index)
    rounds = []
    for name, indexes in named.items():
        start = min(times[index] for index in indexes)
        round_, _ = Round.objects.get_or_create(name=name, defaults={"time": start})
        if start < round_.time:
            round_.time = start
            round_.save(update_fields=["time"])
        rounds.append((round_, indexes))
    taken = set(Round.objects.values_list("name", flat=True))
    for start, indexes in sorted(dated.items()):
        # Never an existing round: a second survey on the day of a disk swap is no repeat of the first.
        names = (f"{start:%Y-%m-%d %H:%M}" + f" ({number})" * (number > 1) for number in count(1))
        taken.add(name := next(each for each in names if each not in taken))
        rounds.append((Round.objects.create(name=name, time=start), indexes))
    return rounds
