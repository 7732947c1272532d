"""Cutting results into rounds by their times, for when nobody has named the round."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from collectors.benchmarks import Result, tell_apart

#: Sooner than this, a unit's second run of a test is a repeat.
_REPEAT = timedelta(hours=1)
_PAUSE = timedelta(days=2)


def round_starts(results: Sequence[Result], times: Sequence[datetime]) -> list[datetime]:
    """For each result, when its round began."""
    named, _ = tell_apart(results)
    starts = list(times)
    first_runs: dict[tuple[str, str, str], datetime] = {}
    start = latest = min(times, default=None)
    for index in sorted(range(len(times)), key=times.__getitem__):
        assert start and latest
        result, time = named[index], times[index]
        key = result.ssu, result.name, result.test
        # Local names are told apart within a round, so a pause must not separate them.
        if time - first_runs.get(key, time) >= _REPEAT or (time - latest > _PAUSE and not result.is_local):
            start, first_runs = time, {}
        first_runs.setdefault(key, time)
        starts[index], latest = start, time
    return starts
