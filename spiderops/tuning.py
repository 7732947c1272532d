"""Settings for long-running processes, some with a thread for each of a thousand connections."""

import contextlib
import ctypes
import gc
import os
import resource
import sys
from collections.abc import Iterator

_PR_FUTEX_HASH, _SET_SLOTS, _FUTEX_SLOTS = 78, 1, 2**14
_M_ARENA_MAX = -8


def allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


def share_one_heap() -> None:
    """Before any thread starts. glibc gives threads eight heaps for each core, and each grows to its own peak."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def tune_for_many_threads() -> None:
    # A thread that waits for the interpreter wakes once a switch interval. At the default of 5 ms, a short
    # backlog feeds itself until the waking takes all of the machine.
    sys.setswitchinterval(0.1)
    # Since Linux 6.17 a process's waiting threads share a table that is sized by the cores: 16 slots for two. Each
    # wake-up then searches hundreds of waiters. Older kernels have one large table, and refuse this.
    ctypes.CDLL(None).prctl(_PR_FUTEX_HASH, *map(ctypes.c_ulong, (_SET_SLOTS, _FUTEX_SLOTS, 0, 0)))
    collect_garbage_seldom()


def collect_garbage_seldom() -> None:
    """After the imports. Polls, pages and batches make many short-lived objects and few cycles."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)


@contextlib.contextmanager
def new_threads_on_one_core() -> Iterator[None]:
    """Threads started in the block, and those that they start, stay on the core that the kernel has chosen for now.

    Only one of them runs at a time anyway, and handing the interpreter to another core means waking that core first.
    """
    allowed = os.sched_getaffinity(0)
    # A sandbox may refuse.
    with contextlib.suppress(OSError):
        os.sched_setaffinity(0, allowed & {ctypes.CDLL(None).sched_getcpu()})
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, allowed)
