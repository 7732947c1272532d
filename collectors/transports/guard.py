"""At most one command outstanding for each host and source.

A read stuck in the kernel cannot be killed, and it outlives the connection and the poller that began it.
So the guard is on the server: the command holds an advisory lock on a file in /proc, opened read-only.
Nothing is written there, and the kernel drops the lock when the last stuck process ends.
"""

from collectors.records import CollectionError
from collectors.transports import CommandResult, Shell

_BUSY = 75
_NO_FLOCK = 76


class StillRunning(CollectionError):
    pass


def run_exclusively(shell: Shell, command: str, lock_path: str, timeout: float) -> CommandResult:
    # The short wait lets two installations watch one host without taking each other for stuck.
    script = (
        "PATH=$PATH:/usr/sbin:/sbin; LC_ALL=C; export PATH LC_ALL; "
        f"command -v flock >/dev/null || exit {_NO_FLOCK}; "
        f"exec 9<{lock_path}; flock -w {min(2, timeout / 2):g} 9 || exit {_BUSY}; {command}"
    )
    result = shell.run(script, timeout)
    if result.status == _BUSY:
        raise StillRunning("an earlier command is stuck on the server; no other is started until it ends")
    if result.status == _NO_FLOCK:
        raise CollectionError("the server has no `flock` (from util-linux), which guards against pile-ups")
    return result
