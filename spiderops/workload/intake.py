"""What a commit of polls gives to this app. It all happens in the commit's transaction."""

import logging
from collections.abc import Sequence

from collectors.records import Record
from spiderops.metrics.tallies import Growth
from spiderops.site import current_site
from spiderops.times import from_epoch
from spiderops.workload._listing import store_runs
from spiderops.workload._store import write_growths

_log = logging.getLogger(__name__)


def take(polls: Sequence[tuple[float, Sequence[Record]]], growths: Sequence[Growth]) -> None:
    """`polls` has the time and the records of each batch."""
    write_growths(growths)
    for time, records in polls:
        # A job list has no other kind of record.
        if records and records[0].source == "slurm":
            for warning in store_runs(records, from_epoch(time), current_site().timezone).warnings[:5]:
                _log.debug("%s", warning)
