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
    #: It backs off when it is slow, and waits while a target on its node recovers.
    heavy: bool = False
    #: The node sends it. It is expected like any other, but no poller calls `collect`.
    pushed: bool = False

    @property
    def stale_after_seconds(self) -> float:
        """Two polls may fail, and the third be slow, before the data counts as stale."""
        return 3 * self.interval + self.timeout
