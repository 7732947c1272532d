"""Committing batches in a process of its own.

A commit talks to the database a hundred times, and after each would wait for the interpreter behind thousands of polls.
"""

import contextlib
import pickle
import signal
import subprocess
import sys

import django
from django import db

from spiderops.spool import Item
from spiderops.tuning import collect_garbage_seldom

_TRIES = 3


class _Ended(db.OperationalError):
    pass


class WriterProcess:
    """It starts at the first commit, and again if it dies. It ends when its pipe closes."""

    def __init__(self, poller: str) -> None:
        self._poller = poller
        self._process: subprocess.Popen[bytes] | None = None

    def commit(self, items: list[Item]) -> None:
        """Raises what the commit raised. Batches that were stored before a death are known by their ids."""
        for _ in range(_TRIES):
            if self._process is None:
                # A writer that cannot even start is no fault of the batches. They wait, as for a lost connection.
                self._hand_over([])
            with contextlib.suppress(_Ended):
                return self._hand_over(items)
        raise RuntimeError(f"these batches ended the writer process {_TRIES} times")

    def _hand_over(self, items: list[Item]) -> None:
        try:
            if self._process is None:
                command = [sys.executable, "-P", "-m", __name__]
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                self._send((db.connection.settings_dict, self._poller))
            self._send(items)
            assert self._process.stdout
            error = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as failure:
            self.close()
            raise _Ended(f"the writer process ended: {failure}") from failure
        if error:
            raise error

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with contextlib.suppress(OSError), process:
                pass

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(pickle.dumps(message))
        self._process.stdin.flush()


def _serve() -> None:
    # The poller still has batches to hand over when the signal comes.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    django.setup()
    from spiderops.polling._clock_steps import commit_polls

    collect_garbage_seldom()
    with contextlib.suppress(EOFError, BrokenPipeError):
        database, poller = pickle.load(sys.stdin.buffer)
        db.connection.settings_dict.update(database)
        while True:
            items, reply = pickle.load(sys.stdin.buffer), None
            try:
                commit_polls(items, poller)
            except Exception as error:
                db.connection.close()
                reply = error
            sys.stdout.buffer.write(pickle.dumps(reply))
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
