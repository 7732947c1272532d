"""Batches on their way into the database, which wait on disk while it is away."""

import contextlib
import gzip
import json
import logging
import os
import queue
import threading
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg
from django import db

MAX_SPOOL_BYTES = 2 * 2**30

#: A batch as JSON. It carries a unique id, so that delivering it twice stores it once.
Item = dict[str, Any]

#: The database is down, full or busy.
PASSING_ERRORS = (db.OperationalError, db.InterfaceError, psycopg.OperationalError, psycopg.InterfaceError)

_FAULTS_OF_THE_BATCH = (db.DataError, db.IntegrityError, psycopg.DataError, psycopg.IntegrityError)
_FORMAT = 1
_RETRY_SECONDS = 2
_log = logging.getLogger(__name__)


class Outbox:
    """Takes batches from any thread, and delivers them in order and in groups from the thread in `run`."""

    def __init__(
        self,
        folder: Path,
        deliver: Callable[[list[Item]], object],
        *,
        group_size: int,
        max_bytes: int = MAX_SPOOL_BYTES,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._folder = folder
        self._deliver = deliver
        self._group_size = group_size
        self._max_bytes = max_bytes
        self._queue: queue.Queue[Item] = queue.Queue(group_size * 10)
        self._waiting = sorted(folder.glob("*.json.gz"))
        self._bytes = sum(file.stat().st_size for file in self._waiting)
        self._retry_at = 0.0
        #: Batches given up because the spool was full, or the database would never take them.
        self.dropped = 0

    def put(self, item: Item) -> None:
        """Blocks while the queue is full, which slows the producers instead of growing memory."""
        self._queue.put(item)

    @property
    def is_idle(self) -> bool:
        return not self._queue.unfinished_tasks and not self._waiting

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if not self.flush():
                stop.wait(0.5)
        while not self._queue.empty():
            self.flush()

    def flush(self) -> bool:
        """Deliver or spool one group. True if there is more to do at once."""
        items: list[Item] = []
        with contextlib.suppress(queue.Empty):
            while len(items) < self._group_size:
                items.append(self._queue.get_nowait())
        # Counters only make sense in order, so nothing overtakes what is on disk.
        drained = self._drain()
        if items and not (drained and self._try(items)):
            self._spool(items)
        for _ in items:
            self._queue.task_done()
        return len(items) == self._group_size or (bool(self._waiting) and time.monotonic() >= self._retry_at)

    def _drain(self) -> bool:
        for file in self._waiting[:10]:
            try:
                items = json.loads(gzip.decompress(file.read_bytes()))["items"]
            except (OSError, EOFError, ValueError, KeyError, zlib.error) as error:
                _log.error("cannot read %s, so it is set aside: %s", file, error)
                with contextlib.suppress(OSError):
                    file.rename(file.with_suffix(".unreadable"))
                items = []
            if items and not self._try(items):
                return False
            self._remove_oldest()
        return not self._waiting

    def _try(self, items: list[Item]) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            self._deliver(items)
        except Exception as error:
            # A server that is down, full or read-only, or lacks a grant, will take the same batch later.
            if isinstance(error, db.Error | psycopg.Error) and not isinstance(error, _FAULTS_OF_THE_BATCH):
                if not self._waiting:
                    _log.warning("cannot write to the database, so data waits in %s: %s", self._folder, error)
                db.connection.close()
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                return False
            # One bad batch must not block the rest: try each alone, and keep what still fails.
            if len(items) > 1:
                return all(self._try([item]) for item in items)
            _log.exception("a batch was refused")
            self._note_loss(f"the latest refused batch is kept in {self._folder / 'refused'}")
            with contextlib.suppress(OSError):
                (self._folder / "refused").write_text(json.dumps(items))
        return True

    def _spool(self, items: list[Item]) -> None:
        data = gzip.compress(json.dumps({"format": _FORMAT, "items": items}).encode(), compresslevel=1)
        # The newest data is what the operator needs when the database returns.
        while self._waiting and self._bytes + len(data) > self._max_bytes:
            self._remove_oldest()
            self._note_loss("the spool is full")
        number = int(self._waiting[-1].name.partition(".")[0]) + 1 if self._waiting else 0
        file, partial = self._folder / f"{number:012}.json.gz", self._folder / "partial"
        try:
            with partial.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            partial.rename(file)
        except OSError as error:
            self._note_loss(f"cannot write to {self._folder}: {error}")
        else:
            self._waiting.append(file)
            self._bytes += len(data)

    def _remove_oldest(self) -> None:
        file = self._waiting.pop(0)
        with contextlib.suppress(OSError):
            self._bytes -= file.stat().st_size
            file.unlink()

    def _note_loss(self, reason: str) -> None:
        self.dropped += 1
        _log.error("data was dropped: %s", reason)
