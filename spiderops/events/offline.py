"""Correlating saved logs. It needs no database."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from collectors.logs import Entry
from spiderops.events.correlation import Correlator, EventSorter, condense

__all__ = ["feed_saved_logs"]


def feed_saved_logs(correlator: Correlator, chunks: Iterable[list[Entry]]) -> float:
    """The files may overlap, and be in any order. Returns the time of the latest line."""
    sorter, latest = EventSorter(), 0.0
    with _without_collection():
        for entries in chunks:
            latest = max(latest, max([entry.time or 0 for entry in entries], default=0))
            sorter.add(condense(entries))
        correlator.add(sorter)
    return latest


@contextmanager
def _without_collection() -> Iterator[None]:
    """Nothing here makes cycles, and looking for them among millions of events takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
