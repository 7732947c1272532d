"""What a commit of polls gives to this app. It all happens in the commit's transaction."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from collectors.records import Record
from spiderops.metrics.tallies import Growth
from spiderops.site import current_site
from spiderops.times import from_epoch
from spiderops.workload._by_client import attribute
from spiderops.workload._ids import parts_of
from spiderops.workload._listing import store_runs
from spiderops.workload._sharing import renamed
from spiderops.workload._store import write_growths
from spiderops.workload.jobs import describe

_log = logging.getLogger(__name__)


def take(polls: Sequence[tuple[float, Sequence[Record]]], growths: Sequence[Growth]) -> None:
    """`polls` has the time and the records of each batch."""
    growths = _by_listed_job(growths)
    write_growths(growths)
    attribution = attribute(growths)
    write_growths(attribution.growths)
    # The list's lock comes last, so that its holder never waits for another poller's new partition.
    attribution.mark_runs()
    for time, records in polls:
        # A job list has no other kind of record.
        if records and records[0].source == "slurm":
            for warning in store_runs(records, from_epoch(time), current_site().timezone).warnings[:1]:
                _log.warning("%s", warning)


def _by_listed_job(growths: Sequence[Growth]) -> Sequence[Growth]:
    """With an id for each of its nodes, as in `812:1000:cn17`, the heaviest job could be lost in the remainder."""
    of_jobs = [each for each in growths if each.table == "jobs"]
    names = {name for each in of_jobs for name in each.rows if not name.isdigit()}
    numbered = [name for name in names if parts_of(name).job != name or name[:1].isdigit()]
    if not numbered:
        return growths
    found = describe(numbered, from_epoch(max(each.end for each in of_jobs)))
    jobs = {name: job.id for name, job in found.items()}
    return [replace(each, rows=renamed(each.rows, jobs)) if each.table == "jobs" else each for each in growths]
