"""Keeping each caller to a burst and then a rate."""

import math
import threading
from dataclasses import dataclass

_MAX_CALLERS = 50_000


@dataclass(frozen=True)
class Rate:
    name: str
    per_second: float
    burst: int


class Allowances:
    """Kept in the process, so that counting costs no query and goes on while the database is away."""

    def __init__(self) -> None:
        #: When each caller will have its whole burst again.
        self._full_at: dict[tuple[Rate, str], float] = {}
        self._lock = threading.Lock()

    def take(self, rate: Rate, caller: str, now: float, factor: float = 1, *, count: int = 1) -> int:
        """The seconds to wait, or 0 if the request may go ahead. One that is refused is not counted."""
        with self._lock:
            if len(self._full_at) >= _MAX_CALLERS:
                self._full_at.clear()
            owed = max(self._full_at.get((rate, caller), now) - now, 0)
            step = 1 / (rate.per_second * factor)
            # A burst of less than one request would admit nobody.
            wait = owed - max(rate.burst * factor - 1, 0) * step
            if wait > 0:
                return math.ceil(wait)
            self._full_at[rate, caller] = now + owed + count * step
            return 0
