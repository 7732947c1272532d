"""At most one command outstanding for each host and source.

A read stuck in the kernel cannot be killed, and it outlives the connection and the poller that began it.
So the guard is on the server: the command holds an advisory lock on a file in /proc, opened read-only.
Nothing is written there, and the kernel drops the lock when the last stuck process ends.
"""

import hashlib

from collectors.records import CollectionError
from collectors.transports import CommandResult, Shell

ENVIRONMENT = "PATH=$PATH:/usr/sbin:/sbin; LC_ALL=C; export PATH LC_ALL"
#: The status and message of a forced command that was asked for something else.
REFUSED = 77
REFUSAL = "the forced command does not know this request"
_BUSY = 75
_NO_FLOCK = 76


class StillRunning(CollectionError):
    pass


def run_exclusively(shell: Shell, command: str, lock_path: str, timeout: float) -> CommandResult:
    return admitted(shell.run(f"{label(command)} {guarded(command, lock_path, timeout)}", timeout))


def label(command: str) -> str:
    """It does nothing in a shell. A forced command picks its own copy of `command` by it."""
    return f": spiderops {hashlib.sha256(command.encode()).hexdigest()[:16]};"


def guarded(command: str, lock_path: str, timeout: float) -> str:
    # The short wait lets two installations watch one host without taking each other for stuck.
    return (
        f"{ENVIRONMENT}; command -v flock >/dev/null || exit {_NO_FLOCK}; "
        f"exec 9<{lock_path}; flock -w {min(2, timeout / 2):g} 9 || exit {_BUSY}; {command}"
    )


def admitted(result: CommandResult) -> CommandResult:
    """Raises CollectionError if the command was never started."""
    if result.status == _BUSY:
        raise StillRunning("an earlier command is stuck on the server; no other is started until it ends")
    if result.status == _NO_FLOCK:
        raise CollectionError("the server has no `flock` (from util-linux), which guards against pile-ups")
    if result.status == REFUSED and REFUSAL in result.stderr:
        raise CollectionError(f"{REFUSAL}; install a new one from `spiderops doctor --forced-command`")
    return result
