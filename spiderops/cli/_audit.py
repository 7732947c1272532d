"""Putting commands into the audit trail."""

import contextlib
import re
import shlex
import socket
import sys
from collections.abc import Callable, Iterator
from typing import Any

from django.db import DatabaseError, connection

from spiderops.cli._console import person, warn

_WRITE = re.compile(r"\b(INSERT\s+INTO|UPDATE\s+\S+(\s+AS)?(\s+\w+)?\s+SET|DELETE\s+FROM|TRUNCATE)\b", re.IGNORECASE)


class _WriteWatcher:
    has_seen_write = False

    def __call__(self, execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
        self.has_seen_write = self.has_seen_write or bool(_WRITE.search(str(sql)))
        return execute(sql, *rest)


@contextlib.contextmanager
def audited() -> Iterator[None]:
    """Records this command if it writes to the database within the block, so no list of commands has to be kept."""
    watcher, outcome = _WriteWatcher(), "failed"
    try:
        with connection.execute_wrapper(watcher):
            yield
        outcome = "done"
    finally:
        if watcher.has_seen_write:
            _record(outcome)


def _record(outcome: str) -> None:
    from spiderops.web.access.audit import record

    name, *arguments = sys.argv[1:] or [""]
    # The code that is given to `shell` may hold anything. No other command takes a secret as an argument.
    details = {"arguments": shlex.join(arguments)} if arguments and name != "shell" else {}
    try:
        record(person(), "command", f"spiderops {name}", outcome, details, address=socket.gethostname())
    except DatabaseError as error:
        warn(f"this command is not in the audit trail: {error}")
