"""What a server has, found out without privileges and without running any source."""

import re
import shlex
import time
from dataclasses import dataclass, field

from collectors.records import CollectionError
from collectors.registry import SERVER_SOURCES
from collectors.sources import ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult, Shell
from collectors.transports.guard import ENVIRONMENT, admitted, label, run_exclusively

#: Not a source's own lock, so that a listing never makes a poll wait.
LISTING_LOCK = "/proc/sys/kernel/pid_max"
TIMED = ": spiderops timed;"
TIMES_MARK = "spiderops-times"
_EVERYWHERE = ("awk", "cat", "find", "grep", "sed", "tail")
_TIMES = re.compile(r"([0-9]{1,9})m ?([0-9]{1,2}(?:[.,][0-9]+)?)s")


@dataclass
class Survey:
    user: str = ""
    is_root: bool = False
    #: How far its clock is ahead of this machine's, at the least.
    clock_skew: float | None = None
    has_debugfs: bool = False
    #: The path of each program that it has.
    programs: dict[str, str] = field(default_factory=dict)
    #: Programs that the account could replace with its own.
    writable: set[str] = field(default_factory=set)
    #: By source: what its `each` printed.
    listings: dict[str, list[str]] = field(default_factory=dict)
    #: By source: why its `each` gave nothing.
    failed_listings: dict[str, str] = field(default_factory=dict)

    def has_programs_of(self, source: ServerSource) -> bool:
        """Some sources name several programs, of which any one will do."""
        telling = telling_programs(source)
        return not telling or any(name in self.programs for name in telling)


def telling_programs(source: ServerSource) -> list[str]:
    """Those of its programs whose presence says something about a server."""
    names = [*(name for name, _ in source.programs), *(words[0] for words in source.privileged)]
    return [name for name in dict.fromkeys(names) if name not in _EVERYWHERE]


def survey_command() -> str:
    names = {"sudo"} | {name for source in SERVER_SOURCES.values() for name, _ in source.programs}
    names |= {words[0] for source in SERVER_SOURCES.values() for words in source.privileged}
    return (
        f'{ENVIRONMENT}; echo "time $(date +%s)"; echo "uid $(id -u)"; echo "user $(id -un)"; '
        "grep -qs ' debugfs ' /proc/mounts && echo debugfs; "
        f'for name in {shlex.join(sorted(names))}; do path=$(command -v "$name") || continue; '
        'echo "program $name $path"; [ -w "$path" ] || [ -w "${path%/*}" ] && echo "writable $name"; done; exit 0'
    )


def survey(shell: Shell, timeout: float) -> Survey:
    """Raises CollectionError if the server cannot be reached."""
    command, before = survey_command(), time.time()
    result = admitted(shell.run(f"{label(command)} {command}", timeout))
    after, found = time.time(), Survey()
    for line in result.stdout.split("\n"):
        word, _, rest = line.partition(" ")
        if word == "time" and (seconds := count(rest)) is not None:
            # It read its clock at some moment of the call, and left out the fraction.
            found.clock_skew = max(seconds - after, 0) + min(seconds + 1 - before, 0)
        elif word == "program":
            name, _, path = rest.partition(" ")
            found.programs[name] = path
        elif word == "writable":
            found.writable.add(rest)
        elif word == "user":
            found.user = rest
        found.is_root |= line == "uid 0"
        found.has_debugfs |= line == "debugfs"
    if found.clock_skew is None:
        said = excerpt(result.stderr or result.stdout)
        raise CollectionError(f"the account runs no shell commands: status {result.status}, and it said {said}")
    for source in SERVER_SOURCES.values():
        if source.each and found.has_programs_of(source):
            try:
                lines = run_exclusively(shell, source.each, LISTING_LOCK, timeout).stdout.split("\n")
                found.listings[source.name] = [line for line in lines if line.strip()]
            except CollectionError as error:
                found.failed_listings[source.name] = str(error)
    return found


class Meter:
    """A shell that notes what the commands run through it cost the server."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.cpu_seconds: float | None = None
        self.reply_bytes: int | None = None
        self.stderr = ""

    def run(self, script: str, timeout: float) -> CommandResult:
        timed = f"{TIMED} sh -c {shlex.quote(script)}; status=$?; echo {TIMES_MARK} >&2; times >&2; exit $status"
        result = self._shell.run(timed, timeout)
        self.stderr, mark, times = result.stderr.partition(f"{TIMES_MARK}\n")
        # `times` gives user and system time: first the shell's own, then that of all that it waited for.
        parts = [60 * int(minutes) + float(seconds.replace(",", ".")) for minutes, seconds in _TIMES.findall(times)]
        self.cpu_seconds = sum(parts) if mark and parts else None
        self.reply_bytes = len(result.stdout.encode())
        return CommandResult(result.stdout, self.stderr, result.status)

    def close(self) -> None:
        self._shell.close()
