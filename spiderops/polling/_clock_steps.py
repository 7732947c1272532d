"""Keeping intervals exact when the poller's clock is set back.

The poller notices the step, and says so in each source's next batch. What is stored of that source is then moved back
by as much, so that the batch follows it. A step forward is left alone: after a pause of a virtual machine, the time
has really passed.
"""

import time

from django.db import transaction

from spiderops.polling.batch import Batch
from spiderops.polling.commit import commit
from spiderops.spool import Item
from spiderops.sql import execute

#: The key in a spooled batch, in seconds.
SET_BACK = "clock_set_back"
# NTP bends both clocks alike, so they differ only by steps, and by a thread's wait between reading the two.
_LEAST_STEP_SECONDS = 1

_MOVE_BACK = """
    WITH moved AS (
        UPDATE inventory_source SET last_attempt = last_attempt - %(step)s * interval '1 s',
            last_success = last_success - %(step)s * interval '1 s'
        WHERE node = %(node)s AND collector = %(collector)s AND poller = %(poller)s
            AND last_attempt < to_timestamp(%(time)s + %(step)s)
            AND NOT EXISTS (SELECT FROM polling_receipt WHERE id = %(id)s::uuid)
        RETURNING id
    ), tallies AS (
        UPDATE metrics_tally SET read_at = read_at - %(step)s * interval '1 s' WHERE source_id IN (SELECT id FROM moved)
    )
    UPDATE inventory_reading SET seen_at = seen_at - %(step)s * interval '1 s',
        counted_at = counted_at - %(step)s * interval '1 s'
    WHERE source_id IN (SELECT id FROM moved)
"""


class StepWatch:
    """For one source."""

    def __init__(self) -> None:
        self._offset = _offset()

    def set_back(self) -> float:
        """By how many seconds, since the last call."""
        before, self._offset = self._offset, _offset()
        return round(before - self._offset, 3) if before - self._offset >= _LEAST_STEP_SECONDS else 0


def _offset() -> float:
    while True:
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        if after - before < 0.01:
            return wall - after


def commit_polls(items: list[Item], poller: str) -> None:
    run: list[Batch] = []
    for item in items:
        batch = Batch.from_json({name: value for name, value in item.items() if name != SET_BACK})
        if step := item.get(SET_BACK):
            if run:
                commit(run, poller=poller)
            run = []
            with transaction.atomic():
                names = {name: item[name] for name in ("id", "node", "collector", "time")}
                execute(_MOVE_BACK, names | {"step": step, "poller": poller})
                commit([batch], poller=poller)
        else:
            run.append(batch)
    if run:
        commit(run, poller=poller)
