"""Leaving a struggling controller alone."""

import time
from collections.abc import Callable

from collectors.records import CollectionError, Report
from collectors.transports._pair import is_struggling

_LONGEST_REST_SECONDS = 300


class Backoff:
    """Wraps one source's polls. A controller that is simply away is tried at every poll: that costs it nothing."""

    def __init__(self, collect: Callable[[], Report], interval: float, timeout: float) -> None:
        self._collect, self._interval, self._timeout = collect, interval, timeout
        self._struggles = 0
        self._complaint = ""
        self._rest_until = self._breathe_until = 0.0

    def __call__(self) -> Report:
        if time.monotonic() < self._rest_until:
            raise CollectionError(f"{self._complaint}; it is struggling, so it is asked less often")
        time.sleep(max(self._breathe_until - time.monotonic(), 0))
        started = time.monotonic()
        try:
            report = self._collect()
        except CollectionError as error:
            self._struggles = self._struggles + 1 if is_struggling(error) else 0
            # One slow reply is no reason to go blind.
            if self._struggles > 1:
                rest = min(self._interval * 2 ** min(self._struggles - 1, 10), _LONGEST_REST_SECONDS)
                self._complaint, self._rest_until = str(error), time.monotonic() + rest
            raise
        took, self._struggles = time.monotonic() - started, 0
        if took > self._interval / 2:
            # As long again, but never so long that the data would go stale.
            self._breathe_until = time.monotonic() + min(took, self._timeout - took)
        return report
