"""Batches on their way into the database, which wait on disk while it is away."""

import contextlib
import errno
import gzip
import json
import logging
import os
import queue
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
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
# These say nothing about the file.
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_FORMAT = 1
_RETRY_SECONDS = 2
# A database that is frozen gives no error. After this long, what comes in goes to disk all the same.
_STALL_SECONDS = 5
_HANG_SECONDS = 30
# Compressed, of what a full disk would not take.
_MAX_MEMORY_BYTES = 128 * 2**20
_DELIVERIES_PER_FLUSH = 10
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Group:
    """Its batches are in `items` while they are fresh, and then in `file`, or in `packed` if the disk is full."""

    file: Path
    items: list[Item] | None = None
    packed: bytes | None = None
    size: int = 0


class Outbox:
    """Takes batches from any thread, and delivers them in order and in groups from the thread in `run`."""

    def __init__(
        self,
        folder: Path,
        deliver: Callable[[list[Item]], object],
        *,
        group_size: int,
        max_bytes: int = MAX_SPOOL_BYTES,
        release: Callable[[list[Item]], object] = lambda _: None,
    ) -> None:
        """`release` is told, perhaps twice, of batches of which nobody needs to keep a copy any more."""
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._folder = folder
        self._deliver, self._release = deliver, release
        self._group_size = group_size
        self._max_bytes = max_bytes
        self._queue: queue.Queue[Item] = queue.Queue(group_size * 10)
        #: Never held while the database is asked.
        self._lock = threading.Lock()
        self._waiting = deque(_Group(file, size=file.stat().st_size) for file in sorted(folder.glob("*.json.gz")))
        self._next_number = int(self._waiting[-1].file.name.partition(".")[0]) + 1 if self._waiting else 0
        self._bytes = sum(group.size for group in self._waiting)
        self._bytes_in_memory = 0
        self._retry_at = 0.0
        self._flushing_since: float | None = None
        self._delivering_since: float | None = None
        self._refusal = ""
        #: Batches given up because the spool was full, or the database would never take them.
        self.dropped = 0

    def put(self, item: Item) -> None:
        """Blocks while the queue is full, which slows the producers instead of growing memory."""
        self._queue.put(item)

    @property
    def is_idle(self) -> bool:
        return not self._queue.unfinished_tasks and not self._waiting

    @property
    def has_backlog(self) -> bool:
        """Whether batches had to be put aside, and are not yet stored."""
        return self._bytes > 0

    @property
    def trouble(self) -> str:
        """Why nothing is being stored. Empty if the last delivery worked."""
        since = self._delivering_since
        return "a write does not end" if since and time.monotonic() - since > _HANG_SECONDS else self._refusal

    def run(self, stop: threading.Event, rest_seconds: float = 0.5) -> None:
        ended = threading.Event()
        threading.Thread(target=self._spool_when_stalled, args=(stop, ended), daemon=True).start()
        try:
            while not stop.is_set():
                if not self.flush():
                    stop.wait(rest_seconds)
            while not self._queue.empty():
                self.flush()
        finally:
            ended.set()

    def flush(self) -> bool:
        """Deliver what waits and one new group, and spool what is left. True if there is more to do at once."""
        self._flushing_since = time.monotonic()
        with self._lock:
            was_full = self._take_group() == self._group_size
        # Counters only make sense in order, so nothing overtakes what is on disk.
        for _ in range(_DELIVERIES_PER_FLUSH):
            if not self._waiting or time.monotonic() < self._retry_at or not self._deliver_oldest():
                break
        if self._waiting:
            self._spool_all()
        self._flushing_since = None
        return was_full or (bool(self._waiting) and time.monotonic() >= self._retry_at)

    def _spool_when_stalled(self, stop: threading.Event, ended: threading.Event) -> None:
        while not ended.wait(0.5):
            since = self._flushing_since
            # Whoever asked for the stop will not wait long.
            if since and time.monotonic() - since > (1 if stop.is_set() else _STALL_SECONDS):
                self._spool_all()

    def _take_group(self) -> int:
        items: list[Item] = []
        with contextlib.suppress(queue.Empty):
            while len(items) < self._group_size:
                items.append(self._queue.get_nowait())
        if items:
            self._waiting.append(_Group(self._folder / f"{self._next_number:012}.json.gz", items))
            self._next_number += 1
        for _ in items:
            self._queue.task_done()
        return len(items)

    def _deliver_oldest(self) -> bool:
        """Small groups go together, since a transaction for each would take as long as the outage did."""
        groups: list[_Group] = []
        items: list[Item] = []
        with self._lock:
            for group in self._waiting:
                groups.append(group)
                try:
                    items += group.items or self._unpack(group)
                except OSError as error:
                    _log.warning("cannot read %s for now: %s", group.file, error)
                    self._refusal = f"the spool cannot be read: {error.strerror}"
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
                    return False
                if len(items) >= self._group_size:
                    break
        self._delivering_since = time.monotonic()
        is_done = not items or self._try(items)
        self._delivering_since = None
        if not is_done:
            return False
        self._refusal = ""
        self._release(items)
        with self._lock:
            while self._waiting and self._waiting[0] in groups:
                self._remove_oldest()
        return True

    def _unpack(self, group: _Group) -> list[Item]:
        try:
            return list(json.loads(gzip.decompress(group.packed or group.file.read_bytes()))["items"])
        except (OSError, EOFError, ValueError, KeyError, TypeError, zlib.error) as error:
            if isinstance(error, OSError) and error.errno in _SHORTAGES:
                raise
            _log.error("cannot read %s, so it is set aside: %s", group.file, error)
            with contextlib.suppress(OSError):
                group.file.rename(group.file.with_suffix(".unreadable"))
            return []

    def _try(self, items: list[Item]) -> bool:
        try:
            self._deliver(items)
        except Exception as error:
            # A server that is down, full or read-only, or lacks a grant, will take the same batch later.
            if isinstance(error, db.Error | psycopg.Error) and not isinstance(error, _FAULTS_OF_THE_BATCH):
                if not self.has_backlog:
                    _log.warning("cannot write to the database, so data waits in %s: %s", self._folder, error)
                self._refusal = str(error).strip().partition("\n")[0] or type(error).__name__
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

    def _spool_all(self) -> None:
        with self._lock:
            while self._take_group() == self._group_size:
                pass
            fresh = []
            for group in reversed(self._waiting):
                if group.items is None:
                    break
                fresh.append(group)
            for group in reversed(fresh):
                self._spool(group)
            # The newest data is what the operator needs when the database returns.
            while len(self._waiting) > 1 and self._bytes > self._max_bytes:
                self._remove_oldest()
                self._note_loss("the spool is full")
            while self._bytes_in_memory > _MAX_MEMORY_BYTES:
                oldest = next(group for group in self._waiting if group.packed)
                self._waiting.remove(oldest)
                self._forget(oldest)
                self._note_loss(f"{self._folder} cannot be written, and no more is kept in memory")

    def _spool(self, group: _Group) -> None:
        items, group.items = group.items or [], None
        data = gzip.compress(json.dumps({"format": _FORMAT, "items": items}).encode(), compresslevel=1)
        group.size = len(data)
        self._bytes += group.size
        partial = self._folder / "partial"
        try:
            with partial.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            partial.rename(group.file)
        except OSError as error:
            if not self._bytes_in_memory:
                _log.error("cannot write to %s, so data waits in memory: %s", self._folder, error)
            group.packed = data
            self._bytes_in_memory += group.size
        else:
            self._release(items)

    def _remove_oldest(self) -> None:
        self._forget(self._waiting.popleft())

    def _forget(self, group: _Group) -> None:
        self._bytes -= group.size
        if group.packed:
            self._bytes_in_memory -= group.size
        elif group.size:
            with contextlib.suppress(OSError):
                group.file.unlink()

    def _note_loss(self, reason: str) -> None:
        self.dropped += 1
        _log.error("data was dropped: %s", reason)
