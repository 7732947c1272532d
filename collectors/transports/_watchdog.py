"""Deadlines for calls that have none of their own."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator

_CHECK_SECONDS = 0.2
_deadlines: dict[object, tuple[float, Callable[[], None]]] = {}


@contextlib.contextmanager
def watchdog(deadline: float, action: Callable[[], None]) -> Iterator[None]:
    """Call `action` if the block is still running at `deadline`.

    paramiko ignores timeouts in places. Closing the transport is what wakes a call that is stuck there.
    """
    _start()
    key = object()
    _deadlines[key] = (deadline, action)
    try:
        yield
    finally:
        _deadlines.pop(key, None)


@functools.cache
def _start() -> None:
    threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(_CHECK_SECONDS)
        for key, (deadline, action) in _deadlines.copy().items():
            if time.monotonic() >= deadline and _deadlines.pop(key, None) is not None:
                # The action may block too, and must not hold up the other deadlines.
                threading.Thread(target=action, daemon=True).start()
