"""What a RAID controller's driver has to provide."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from collectors.records import Report


class Web(Protocol):
    """Each deadline is on the monotonic clock."""

    def get(self, path: str, deadline: float) -> str: ...

    def post(self, body: str, headers: Mapping[str, str], deadline: float) -> str: ...


class Console(Protocol):
    def ask(self, command: str, deadline: float) -> tuple[str, str]:
        """The address of the controller that answered, and its reply."""


@dataclass(frozen=True)
class ControllerSource:
    """Something read from a RAID controller."""

    name: str
    #: Takes the connection that the scheme of the driver's URLs stands for (a Web or a Console), the deadline,
    #: and the array's id if the site file gives one.
    collect: Callable[[Any, float, str | None], Report]
    #: Which interval of the site file it is polled at.
    pace: Literal["traffic", "histograms", "health", "disk_latency"]
    #: It is given at least this long, whatever the site's timeout.
    least_timeout: float = 0
    #: Its figures cover only the time since the last poll, and `RunningTotals` makes counters of them.
    in_windows: bool = False
