"""What a commit of polls gives to this app. It all happens in the commit's transaction."""

from collections.abc import Sequence

from collectors.records import Record
from spiderops.metrics.tallies import Growth
from spiderops.workload._store import write_growths


def take(polls: Sequence[tuple[float, Sequence[Record]]], growths: Sequence[Growth]) -> None:
    """`polls` has the time and the records of each batch."""
    write_growths(growths)
