"""Work that many requests share for a short while."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

T = TypeVar("T")


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None
    version: Hashable = None
    expires: float = float("-inf")


class Shared:
    """A failure is never kept, and never answered with an earlier value."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def get(self, key: str, make: Callable[[], T], seconds: float, version: Hashable = None) -> T:
        entry = self._entries.setdefault(key, _Entry())
        # Those who ask meanwhile wait for this result instead of repeating the work.
        with entry.lock:
            began = time.monotonic()
            if began >= entry.expires or version != entry.version:
                entry.value, entry.version, entry.expires = make(), version, began + seconds
            return cast(T, entry.value)
