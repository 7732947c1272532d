"""What processes use, from /proc."""

import contextlib
import os
import re
import time
from pathlib import Path

from tests.support.processes import descendants


def cpu_seconds(*pids):
    """With that of their children that have ended."""
    ticks = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def memory_bytes(*pids):
    """Pages that processes share are counted once."""
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError, TypeError):
            total += int(re.search(r"^Pss: +([0-9]+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1]) * 1024
    return total


def tree(pid):
    return [pid, *descendants(pid)]


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


class Stopwatch:
    """Adds up the wall time of its blocks, and the CPU time of this thread and of other processes."""

    def __init__(self, *pids):
        self._pids, self.wall, self.cpu = pids, 0, 0

    def __enter__(self):
        self.cpu -= time.thread_time() + cpu_seconds(*self._pids)
        self.wall -= time.perf_counter()
        return self

    def __exit__(self, *_):
        self.wall += time.perf_counter()
        self.cpu += time.thread_time() + cpu_seconds(*self._pids)

    def __str__(self):
        return f"{self.wall:.2f} s, {self.cpu:.2f} s of CPU"
