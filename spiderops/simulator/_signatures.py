"""Runs of one application among other jobs, as a file system's throughput, with the truth about its bursts."""

from dataclasses import dataclass

import numpy as np

from spiderops.simulator._workload import Floats

STEP_SECONDS = 10
_START = 1_767_225_600
_PEAK = 20e9


@dataclass(frozen=True)
class Conditions:
    runs: int = 5
    #: How many other jobs checkpoint at any time, each with a period of its own.
    neighbours: int = 6
    #: The usual peak of their bursts, where the application's is 1.
    loudness: float = 0.5
    #: The deviation of a run's pace, and of each of its compute phases.
    stretch: float = 0.06
    drift: float = 0.04
    #: Between runs, in run lengths.
    gap: float = 0.6
    #: One more job, twice as loud and of nearly the same period, runs throughout.
    has_rival: bool = False
    #: What the file system can carry, in the application's peaks. Beyond it, bursts take longer.
    ceiling: float = np.inf
    is_periodic: bool = True
    #: A burst takes this share of its length to reach its peak, and as long to fade.
    ramp: float = 0
    #: False for an application that does no I/O to speak of.
    has_bursts: bool = True


@dataclass(frozen=True)
class Scene:
    start: float
    #: Bytes a second in each step.
    rates: Floats
    runs: list[tuple[float, float]]
    #: The truth, for a run of the median length. Offsets are of the middles of the bursts.
    period: float
    burst_bytes: float
    peak: float
    offsets: Floats


def simulate_runs(seed: int, conditions: Conditions) -> Scene:
    random = np.random.default_rng([31, seed])
    period, count = random.uniform(150, 600), int(random.integers(5, 16))
    burst = max(period * random.uniform(0.06, 0.25), 20)
    pauses = np.full(count + 1, period - burst) * (1 if conditions.is_periodic else random.uniform(0.3, 1.7, count + 1))
    pauses[[0, -1]] *= random.uniform(0.2, 1, 2)
    length = pauses.sum() + count * burst
    runs, starts, clock = [], [], length / 2
    for _ in range(conditions.runs):
        taken = pauses * random.lognormal(0, conditions.stretch) * random.lognormal(0, conditions.drift, count + 1)
        taken[0] += random.exponential(10)
        starts.append(clock + np.cumsum(taken[:-1]) + burst * np.arange(count))
        runs.append((clock, clock + taken.sum() + count * burst))
        clock = runs[-1][1] + conditions.gap * length * random.uniform(0.5, 1.5)
    steps = int((runs[-1][1] + length / 2) // STEP_SECONDS)
    demand = _other_traffic(random, conditions, steps, period)
    if conditions.has_bursts:
        # The same bytes each time, but not equally fast.
        paces = random.lognormal(0, 0.08, conditions.runs * count)
        delays = np.linspace(-0.5, 0.5, 9) * conditions.ramp * burst
        demand += np.mean([_bursts(np.concatenate(starts) + each, burst / paces, paces, steps) for each in delays], 0)
    rates = _PEAK * _carried(demand, conditions.ceiling) * random.lognormal(0, 0.03, steps)
    usual = float(np.median([end - start for start, end in runs]))
    phases = [(own + burst / 2 - start) / (end - start) for own, (start, end) in zip(starts, runs, strict=True)]
    offsets = np.mean(phases, 0) * usual
    spans = [(_START + start, _START + end) for start, end in runs]
    return Scene(_START, rates, spans, float(np.diff(offsets).mean()), _PEAK * burst, _PEAK, offsets)


def _other_traffic(random: np.random.Generator, conditions: Conditions, steps: int, period: float) -> Floats:
    seconds = steps * STEP_SECONDS

    def checkpoints(start: float, end: float, every: float, peak: float) -> Floats:
        gaps = every * random.lognormal(0, random.choice([0, 0.03]), int((end - start) / every) + 1)
        return _bursts(
            start - every * random.random() + np.cumsum(gaps), every * random.uniform(0.05, 0.3), peak, steps
        )

    def peaks(count: int) -> Floats:
        return conditions.loudness * random.lognormal(0, 0.7, count)

    # Many small jobs: a level that wanders.
    wander = np.convolve(random.normal(0, 0.02, steps + 99), 0.95 ** np.arange(100), "valid")
    traffic = conditions.loudness * np.exp(2 * wander)
    for _ in range(conditions.neighbours):
        start = -random.uniform(0, 3600)
        while start < seconds:
            end = start + random.uniform(0.3, 5) * 3600
            traffic += checkpoints(start, end, random.uniform(120, 1200), peaks(1)[0])
            start = end
    lone = seconds * conditions.neighbours // 3600
    traffic += _bursts(random.uniform(0, seconds, lone), random.lognormal(4, 0.8, lone), peaks(lone), steps)
    if conditions.has_rival:
        traffic += checkpoints(0, seconds, period * random.uniform(0.9, 1.1), 2)
    return np.asarray(traffic)


def _bursts(starts: Floats, seconds: Floats | float, peaks: Floats | float, steps: int) -> Floats:
    edges = np.arange(steps + 1)[:, None] * STEP_SECONDS
    return np.asarray(np.diff((np.clip(edges - starts, 0, seconds) * peaks).sum(1)) / STEP_SECONDS)


def _carried(demand: Floats, ceiling: float) -> Floats:
    if demand.max() <= ceiling:
        return demand
    excess = np.cumsum(demand - ceiling)
    waiting = excess - np.minimum(np.minimum.accumulate(excess), 0)
    return demand - np.diff(waiting, prepend=0)
