"""What a RAID controller's driver has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from collectors.records import Report


class Web(Protocol):
    def get(self, path: str, deadline: float) -> str:
        """The body at `path`, by `deadline` on the monotonic clock."""


@dataclass(frozen=True)
class ControllerSource:
    """Something read from a RAID controller's web API."""

    name: str
    #: Takes the connection, the deadline, and the array's id if the site file gives one.
    collect: Callable[[Web, float, str | None], Report]
    #: True for sources that list every disk. They are larger, and polled at the disk interval.
    per_disk: bool = False
