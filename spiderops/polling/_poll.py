"""One thing to poll."""

from collections.abc import Callable
from dataclasses import dataclass

from collectors.records import Report


@dataclass(frozen=True)
class Poll:
    node: str
    #: `host` or `array`.
    node_kind: str
    collector: str
    interval: float
    timeout: float
    collect: Callable[[], Report]

    @property
    def stale_after_seconds(self) -> float:
        """Two polls may fail, and the third be slow, before the data counts as stale."""
        return 3 * self.interval + self.timeout
