"""What a source of measurements has to provide."""

from collections.abc import Callable
from dataclasses import dataclass

from collectors.records import Record, Report
from collectors.text import check_lines
from collectors.transports import CommandResult, Shell
from collectors.transports.guard import run_exclusively

#: The status of a command on a server that has nothing for it to read.
ABSENT = 127
#: The share of the time that a heavy source may keep a server busy.
MAX_DUTY_CYCLE = 0.05
#: The values of `recovery_status` during which heavy sources wait.
IN_RECOVERY = ("RECOVERING", "WAITING", "WAITING_FOR_CLIENTS")


@dataclass(frozen=True)
class ServerSource:
    """Something read from a server with one shell command."""

    name: str
    #: The POSIX shell command, given the prefix for privileged programs (`sudo -n `, or nothing).
    command: Callable[[str], str]
    #: A file that every Linux host has, locked while the command runs. Each source needs its own.
    lock_path: str
    parse: Callable[[CommandResult], Report]
    #: Every command that follows that prefix, word for word as the program gets it. The sudoers lines come from here.
    #: A word may hold `{each}`, which stands for each line that `each` prints.
    privileged: tuple[tuple[str, ...], ...] = ()
    #: An unprivileged shell command that lists devices, pools or the like, one a line.
    each: str | None = None
    #: The programs without which it finds nothing, each with the package that usually has it.
    programs: tuple[tuple[str, str], ...] = ()
    #: False for a source that a site has to ask for.
    by_default: bool = True
    #: It is polled no more often than this, unless the site file names it with an interval of its own.
    least_interval: float = 0
    #: Its deadline, if `polling.timeout` is shorter.
    least_timeout: float = 0
    #: A heavy source backs off above a 5% duty cycle, and pauses while a target on its server recovers.
    heavy: bool = False
    #: Further records to store, made from a report. They stay out of it, since its readers expect one kind.
    sums: Callable[[Report], list[Record]] | None = None

    def command_line(self, *, sudo: bool) -> str:
        return self.command("sudo -n " if sudo else "")

    def collect(self, shell: Shell, *, timeout: float, sudo: bool = False) -> Report:
        result = run_exclusively(shell, self.command_line(sudo=sudo), self.lock_path, timeout)
        check_lines(result.stdout)
        return self.parse(result)


def backed_off(interval: float, duration: float | None) -> float:
    """The interval of a heavy source whose last poll took `duration`."""
    return max(interval, (duration or 0) / MAX_DUTY_CYCLE)
