"""The long-running poller."""

import contextlib
import fcntl
import logging
import shutil
import socket
import threading
import time
import uuid
import zlib
from dataclasses import replace
from pathlib import Path

from django import db
from django.db.models import Max
from django.utils import timezone

from collectors.reachability import Pinger
from collectors.records import CollectionError, Report
from collectors.sources import backed_off
from collectors.transports import ReplyTooLarge
from spiderops.inventory.models import Heartbeat, Pause
from spiderops.polling import _leases
from spiderops.polling._clock_steps import SET_BACK, StepWatch, commit_polls
from spiderops.polling._pacing import pace
from spiderops.polling._plan import plan
from spiderops.polling._poll import Poll
from spiderops.polling._writer import WriterProcess
from spiderops.polling.batch import Batch
from spiderops.site import Site
from spiderops.spool import PASSING_ERRORS, Item, Outbox
from spiderops.tuning import new_threads_on_one_core

__all__ = ["Poller"]

# Logging in is the costly part of SSH, for both ends.
_FIRST_POLLS_PER_SECOND = 50
_TURNSTILES, _TURNSTILE_SECONDS = 3, 0.0005
_READY_AT_LATEST_SECONDS = 10
_LOOK_AGAIN_SECONDS = 5
_LONGEST_REST_SECONDS = 300
# With fewer, a second process is not worth its memory and its start.
_MANY_POLLS = 500
_log = logging.getLogger(__name__)


class Poller:
    """Each source has a thread, so that one that is slow or dead never delays another."""

    def __init__(self, site: Site, folder: Path) -> None:
        """`folder` holds the spool and this poller's name. Each poller needs its own."""
        self._folder = folder
        self._outbox = Outbox(folder, self._deliver, group_size=500)
        # The name outlives the process, so that after a restart it has its leases and may replay its spool.
        self._name_file = (folder / "name").open("a+")
        try:
            fcntl.flock(self._name_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RuntimeError(f"another poller is using {folder}") from None
        if not self._name_file.tell():
            print(uuid.uuid4(), file=self._name_file, flush=True)
        self.name = (folder / "name").read_text().strip()
        self._pinger = Pinger()
        self._planned = plan(site, self._pinger)
        # What goes stale soonest is polled first.
        self._polls = sorted((poll for poll in self._planned if not poll.pushed), key=lambda poll: poll.interval)
        self._writer = WriterProcess(self.name) if len(self._polls) > _MANY_POLLS else None
        self._with_heavy_sources = {poll.node for poll in self._polls if poll.heavy}
        #: From when to when SpiderOps was last away, or its database. Nodes that push had nobody to push to.
        self._outage: list[float] | None = None
        self._paused: set[str] = set()
        self._recovering: set[str] = set()
        self._held: set[str] = set()
        #: The node and collector of each source of which a poll is in the database.
        self._stored: set[tuple[str, str]] = set()
        self._registered = self._ready = False
        #: When its last heartbeat was stored.
        self._beaten_at: float | None = None
        self._take_over_from = 0.0
        self._turnstiles = threading.Semaphore(_TURNSTILES)

    def run(self, stop: threading.Event) -> None:
        if self._outbox.has_backlog:
            # The others may be starting with one too.
            self._wait_for_the_others()
        try:
            self._renew()
        except PASSING_ERRORS:
            # Without the database, poll everything. What belongs to another poller is fenced off later.
            db.connection.close()
            self._held = {poll.node for poll in self._polls}
        with new_threads_on_one_core() if self._writer else contextlib.nullcontext():
            for position, poll in enumerate(self._polls):
                delay = position / _FIRST_POLLS_PER_SECOND
                threading.Thread(target=self._repeat, args=(poll, delay, stop), daemon=True).start()
        threading.Thread(target=self._keep_leases, args=(stop,), daemon=True).start()
        # A commit has a fixed cost for each family, and a large site has all of them in every commit.
        self._outbox.run(stop, rest_seconds=1.2 if self._writer else 0.5)
        if self._writer:
            self._writer.close()

    def _deliver(self, items: list[Item]) -> None:
        if self._writer:
            self._writer.commit(items)
        else:
            commit_polls(items, self.name)
        self._stored.update((item["node"], item["collector"]) for item in items)

    def _renew(self) -> None:
        if not self._registered:
            _leases.register(self._planned)
            last_seen = Heartbeat.objects.filter(part="poller").aggregate(last=Max("seen_at"))["last"]
            self._outage = [last_seen.timestamp(), time.time()] if last_seen else None
            self._registered = True
        details = {"ready": self._ready, "dropped": self._outbox.dropped, "ping_trouble": self._pinger.trouble}
        details["not_storing"] = self._outbox.trouble
        with contextlib.suppress(OSError):
            details |= {"host": socket.gethostname(), "free_bytes": shutil.disk_usage(self._folder).free}
        Heartbeat.beat("poller", self.name, outage=self._outage, **details)
        before, self._beaten_at = self._beaten_at, time.time()
        if before and abs(self._beaten_at - before) > _leases.LEASE_SECONDS - _leases.RENEW_SECONDS:
            # The database was away or frozen, or the clock has jumped. So the others' heartbeats look old too.
            self._outage = [min(before, self._beaten_at), self._beaten_at]
            self._wait_for_the_others()
        now = timezone.now()
        self._paused = set(Pause.current(now).values_list("node", flat=True))
        # What waits in the spool is stored only under its lease.
        held = _leases.rebalance(
            self.name, may_take_over=time.monotonic() >= self._take_over_from, may_release=not self._outbox.has_backlog
        )
        self._recovering = pace((held & self._with_heavy_sources) - self._paused, now)
        self._held = held

    def _wait_for_the_others(self) -> None:
        self._take_over_from = time.monotonic() + _leases.RENEW_SECONDS + _leases.LEASE_SECONDS

    def _may_poll(self, poll: Poll) -> bool:
        is_deferred = poll.heavy and poll.node in self._recovering
        return poll.node in self._held and poll.node not in self._paused and not is_deferred

    def _keep_leases(self, stop: threading.Event) -> None:
        started = time.monotonic()
        while not stop.wait(_leases.RENEW_SECONDS if self._ready else 0.5):
            all_stored = all(
                (poll.node, poll.collector) in self._stored for poll in self._polls if self._may_poll(poll)
            )
            waited_enough = time.monotonic() - started > _READY_AT_LATEST_SECONDS
            self._ready = self._ready or waited_enough or all_stored
            try:
                self._renew()
            except Exception as error:
                _log.warning("cannot renew leases: %s", error, exc_info=not isinstance(error, PASSING_ERRORS))
                db.connection.close()
                # Keep polling. When the database returns every heartbeat will look old, so wait for the others.
                self._wait_for_the_others()
        db.connection.close()

    def _repeat(self, poll: Poll, delay: float, stop: threading.Event) -> None:
        # A fixed phase spreads the load, and keeps each poll clear of the edges of a chart's steps.
        phase = (0.05 + 0.8 * zlib.crc32(f"{poll.node} {poll.collector}".encode()) / 2**32) * poll.interval
        last_error, steps = "", StepWatch()
        poll = replace(poll, collect=_RestAfterFloods(poll))
        while not stop.is_set():
            # Not `stop.wait`: a thousand threads would queue for the event's one lock.
            time.sleep(delay)
            # Sources that are paused or another poller's must not take the turns of this one's.
            if self._may_poll(poll):
                self._wait_for_the_processor()
            if stop.is_set() or not self._may_poll(poll):
                steps.set_back()
                # An hourly source must not stay stale for an hour after a pause or a takeover.
                delay = _next_turn(min(poll.interval, _LOOK_AGAIN_SECONDS), phase)
                continue
            batch = _poll_once(poll)
            if batch.error != last_error:
                _log.warning("%s/%s: %s", poll.node, poll.collector, batch.error or "answers again")
            last_error = batch.error
            step = steps.set_back()
            self._outbox.put(batch.to_json() | ({SET_BACK: step} if step else {}))
            paced = backed_off(poll.interval, batch.duration_seconds) if poll.heavy else poll.interval
            delay = paced if paced > poll.interval else _next_turn(poll.interval, phase)
            # Or else each thread would hold its records until its next poll.
            del batch

    def _wait_for_the_processor(self) -> None:
        """On a starved machine polls start late, instead of all timing out together and then logging in again.

        Waking from the sleep means queueing for the interpreter behind the polls that have work to do. So the more
        there are, the fewer pass. One that waits for its server holds nobody up, as it would in a pool.
        """
        with self._turnstiles:
            time.sleep(_TURNSTILE_SECONDS)


class _RestAfterFloods:
    """Reading output without end at every turn would take the processor from the other sources."""

    def __init__(self, poll: Poll) -> None:
        self._poll = poll
        self._floods, self._complaint, self._rest_until = 0, "", 0.0

    def __call__(self) -> Report:
        if time.monotonic() < self._rest_until:
            raise CollectionError(f"{self._complaint}, so it is asked less often")
        floods, self._floods = self._floods, 0
        try:
            return self._poll.collect()
        except ReplyTooLarge as error:
            self._floods, self._complaint = floods + 1, str(error)
            # Not the first time: an honest reply may have been the largest among floods.
            rest = min(self._poll.interval * 4 ** min(floods, 10), _LONGEST_REST_SECONDS) if floods else 0
            self._rest_until = time.monotonic() + rest
            raise


def _next_turn(interval: float, phase: float) -> float:
    """Seconds until then. Turns that passed during a slow poll are skipped, not made up for."""
    delay = (phase - time.time()) % interval
    return delay + interval if delay < interval / 10 else delay


def _poll_once(poll: Poll) -> Batch:
    batch = Batch(node=poll.node, collector=poll.collector, time=0)
    started = time.monotonic()
    try:
        batch.take(poll.collect())
    except CollectionError as error:
        batch.error = str(error)
    except Exception as error:
        _log.exception("%s/%s: unexpected failure", poll.node, poll.collector)
        batch.error = f"internal error ({type(error).__name__}); see the poller's log"
    # The end of the poll is closest to the moment of reading: a slow start is spent on connecting.
    batch.time = round(time.time(), 3)
    batch.duration_seconds = time.monotonic() - started
    return batch
