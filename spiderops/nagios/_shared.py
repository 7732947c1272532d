"""Work that many requests share for a short while."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from django import db

T = TypeVar("T")

_log = logging.getLogger(__name__)


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    version: Hashable = None
    made_at: float = float("-inf")
    is_renewing: bool = False


class Shared:
    """A failure is never kept, and never answered with an earlier value."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._renewer = ThreadPoolExecutor(1)

    def get(
        self, key: str, make: Callable[[], T], seconds: float, version: Hashable = None, *, aside: bool = True
    ) -> T:
        """A value that is asked for in the last third of its life is renewed `aside`, so that nobody waits for it."""
        entry = self._entries.setdefault(key, _Entry())
        # Those who ask meanwhile wait for this result instead of repeating the work.
        with entry.lock:
            began = time.monotonic()
            if began - entry.made_at >= seconds or version != entry.version:
                entry.value, entry.version, entry.made_at = make(), version, began
            elif aside and began - entry.made_at > seconds * 2 / 3 and not entry.is_renewing:
                entry.is_renewing = True
                self._renewer.submit(_renew, entry, make, version)
            return cast(T, entry.value)


def _renew(entry: _Entry, make: Callable[[], Any], version: Hashable) -> None:
    value, made_at = None, time.monotonic()
    try:
        value = make()
    except Exception as error:
        _log.warning("cannot renew what Nagios checks share: %s", error)
        db.connection.close()
        made_at = float("-inf")
    with entry.lock:
        entry.is_renewing = False
        if entry.version == version:
            entry.value, entry.made_at = value, made_at
