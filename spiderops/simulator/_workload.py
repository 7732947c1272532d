"""Jobs and stragglers as a function of time, so that the history and the live site agree."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from spiderops.simulator._layout import FILESYSTEMS, Layout

Floats = NDArray[np.float64]

_LONGEST_JOB_HOURS = 6
_JOBS_PER_HOUR = 6
_STRAGGLING_SHARE = 0.08
_JOB = np.dtype(
    [(name, "f8") for name in ("start", "length", "period", "burst", "read", "write", "metadata")]
    + [(name, "i8") for name in ("first", "width", "filesystem", "id")]
)
#: One application runs again and again on the first file system, so that it has a signature.
_RUNS_PER_HOUR = 3
_RUN = {"length": 900, "period": 150, "burst": 30, "write": 150e6, "metadata": 900}
#: What the many small jobs do together on each OST, and on each MDT, in a second of an average day.
_STEADY_READ, _STEADY_WRITE, _STEADY_METADATA = 18e6, 12e6, 1500


class Workload:
    def __init__(self, layout: Layout, seed: int) -> None:
        self._layout, self._seed = layout, seed
        self._jobs_of = lru_cache(32)(self._draw_jobs)
        self._stragglers_of = lru_cache(4)(self._draw_stragglers)

    def demand(self, start: float, end: float) -> tuple[Floats, Floats, Floats]:
        """Bytes read and written on each OST, and operations on each MDT."""
        jobs, bursting = self.bursts(start, end)
        read, write, metadata = self.steady(start, end)
        return (
            self._spread(jobs, bursting * jobs["read"]) + read,
            self._spread(jobs, bursting * jobs["write"]) + write,
            np.bincount(jobs["filesystem"], bursting * jobs["metadata"], len(FILESYSTEMS)) + metadata,
        )

    def bursts(self, start: float, end: float) -> tuple[NDArray[np.void], Floats]:
        """The large jobs that may be running, and for how many seconds each one bursts."""
        hours = range(int(start // 3600) - _LONGEST_JOB_HOURS, int(end // 3600) + 1)
        jobs = np.concatenate([self._jobs_of(hour) for hour in hours])
        return jobs, _time_in_bursts(jobs, end) - _time_in_bursts(jobs, start)

    @staticmethod
    def steady(start: float, end: float) -> tuple[float, float, float]:
        """What the small jobs read and write on each OST, and do on each MDT."""
        seconds = (end - start) * (1 + 0.3 * np.sin(2 * np.pi * (start + end) / 2 / 86400))
        return _STEADY_READ * seconds, _STEADY_WRITE * seconds, _STEADY_METADATA * seconds

    def straggling(self, start: float, end: float) -> Floats:
        """How much slower each RAID group is for brief reasons of its own. A spell lasts a minute."""
        minutes = np.arange(start // 60, -(-end // 60))
        overlaps = np.minimum(end, (minutes + 1) * 60) - np.maximum(start, minutes * 60)
        return np.asarray(np.average([self._stragglers_of(int(minute)) for minute in minutes], 0, overlaps))

    def _draw_stragglers(self, minute: int) -> Floats:
        random, count = np.random.default_rng([self._seed, 1, minute]), self._layout.ost_count
        return np.where(random.random(count) < _STRAGGLING_SHARE, random.uniform(1.2, 2.0, count), 1.0)

    def _draw_jobs(self, hour: int) -> NDArray[np.void]:
        """Each job checkpoints: a burst on its stripe of OSTs, once in every period."""
        random, count = np.random.default_rng([self._seed, 2, hour]), _JOBS_PER_HOUR
        osts = self._layout.ost_count // len(FILESYSTEMS)
        jobs = np.zeros(count, _JOB)
        jobs["start"] = (hour + random.random(count)) * 3600
        jobs["length"] = random.uniform(0.3, _LONGEST_JOB_HOURS - 1, count) * 3600
        jobs["period"] = random.uniform(180, 1200, count)
        jobs["burst"] = jobs["period"] * random.uniform(0.08, 0.3, count)
        rate, reading = random.uniform(40e6, 260e6, count), random.random(count) < 0.35
        jobs["read"], jobs["write"] = rate * reading, rate * ~reading
        jobs["metadata"] = random.lognormal(7.3, 0.8, count)
        jobs["filesystem"] = random.integers(len(FILESYSTEMS), size=count)
        jobs["width"] = random.integers(osts // 6, osts + 1, count)
        jobs["first"] = jobs["filesystem"] * osts + random.integers(osts - jobs["width"] + 1)
        runs = np.zeros(_RUNS_PER_HOUR, _JOB)
        runs["start"] = (hour + (np.arange(len(runs)) + random.uniform(0, 0.2, len(runs))) / len(runs)) * 3600
        for name, value in (_RUN | {"width": osts // 2}).items():
            runs[name] = value
        runs["period"] *= random.uniform(0.97, 1.03, len(runs))
        both = np.concatenate([jobs, runs])
        both["id"] = 1_000_000 + (hour * 10 + np.arange(len(both))) % 1_000_000
        return both

    def _spread(self, jobs: NDArray[np.void], amounts: Floats) -> Floats:
        size = self._layout.ost_count + 1
        steps = np.bincount(jobs["first"], amounts, size) - np.bincount(jobs["first"] + jobs["width"], amounts, size)
        return np.maximum(np.cumsum(steps)[:-1], 0.0)


def is_repeated_run(job_id: int) -> bool:
    return job_id % 10 >= _JOBS_PER_HOUR


def _time_in_bursts(jobs: NDArray[np.void], until: float) -> Floats:
    periods, into_period = np.divmod(np.clip(until - jobs["start"], 0, jobs["length"]), jobs["period"])
    return np.asarray(periods * jobs["burst"] + np.minimum(into_period, jobs["burst"]))
