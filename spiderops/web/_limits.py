"""How much and how often one caller may ask. docs/limits.md states the figures."""

import math
import threading
from dataclasses import dataclass

MAX_BODY_BYTES = 16 * 2**20
#: For the routes that need no login. Django would write a stranger's files to disk before it looked at the form.
MAX_OPEN_BODY_BYTES = 2**16
_MAX_CALLERS = 50_000


@dataclass(frozen=True)
class Rate:
    name: str
    per_second: float
    burst: int


READS = Rate("pages and queries", 100, 2000)
CHANGES = Rate("changes", 20, 1000)
CHECKS = Rate("Nagios checks", 500, 20_000)
PUSHES = Rate("pushed captures", 500, 20_000)
SCRAPES = Rate("scrapes of /metrics", 1, 60)
HEALTH = Rate("health checks", 50, 1000)
STRANGERS = Rate("requests without a login", 20, 1000)


class Allowances:
    """Kept in the process, so that counting costs no query and goes on while the database is away."""

    def __init__(self) -> None:
        #: When each caller will have its whole burst again.
        self._full_at: dict[tuple[Rate, str], float] = {}
        self._lock = threading.Lock()

    def take(self, rate: Rate, caller: str, now: float, factor: float) -> int:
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
            self._full_at[rate, caller] = now + owed + step
            return 0
