"""What a source of measurements has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from collectors.records import Report
from collectors.transports import CommandResult, Shell
from collectors.transports.guard import run_exclusively


@dataclass(frozen=True)
class ServerSource:
    """Something read from a server with one shell command."""

    name: str
    #: The POSIX shell command, given the prefix for privileged programs (`sudo -n `, or nothing).
    command: Callable[[str], str]
    #: A file that every Linux host has, locked while the command runs. Each source needs its own.
    lock_path: str
    parse: Callable[[CommandResult], Report]

    def collect(self, shell: Shell, *, timeout: float, sudo: bool = False) -> Report:
        command = self.command("sudo -n " if sudo else "")
        return self.parse(run_exclusively(shell, command, self.lock_path, timeout))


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
