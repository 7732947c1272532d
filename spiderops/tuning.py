"""Settings for a process with a thread for each of a thousand connections."""

import gc
import resource
import sys


def allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


def tune_for_many_threads() -> None:
    # A thread that waits for the interpreter wakes once a switch interval. At the default of 5 ms, a short
    # backlog feeds itself until the waking takes all of the machine.
    sys.setswitchinterval(0.1)
    # Each poll makes thousands of objects that live for a second. Collecting among them is wasted work.
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)
