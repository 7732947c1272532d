"""I/O signatures against the simulator's truth, beside a plain average of the runs.

python -m tests.benchmarks.signatures [FIRST_SEED [SEEDS]]. The method was tuned on seeds below 1,000.
"""

import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np

from spiderops.signatures._extraction import extract
from spiderops.signatures._measuring import period_of
from spiderops.signatures._types import Span, Trace
from spiderops.simulator._signatures import STEP_SECONDS, Conditions, simulate_runs

CASES = {
    "Quiet: 2 other jobs, no drift": Conditions(neighbours=2, loudness=0.2, stretch=0, drift=0),
    "Usual": Conditions(),
    "3 runs": Conditions(runs=3),
    "10 runs": Conditions(runs=10),
    "Runs back to back": Conditions(gap=0.02),
    "Twice the drift and stretch": Conditions(stretch=0.12, drift=0.08),
    "Irregular bursts": Conditions(is_periodic=False),
    "Bursts that rise and fade slowly": Conditions(ramp=0.5),
    "A rival of like period, twice as loud": Conditions(has_rival=True),
    "File system at its limit": Conditions(ceiling=2.5),
    "Other jobs as loud as the application": Conditions(loudness=1),
    "20 other jobs": Conditions(neighbours=20),
}


def by_extraction(trace, runs):
    """Period, volume, peak, the middle of each burst, and the confidence. None for no shared bursts."""
    if found := extract(trace, runs):
        middles = [each.offset_seconds + each.seconds / 2 for each in found.bursts]
        return found.period_seconds, found.burst_bytes, found.peak_bytes_per_second, np.array(middles), found.confidence
    return None


def by_average(trace, runs):
    """The runs are stretched to one length and averaged. Bursts are what rises over halfway to the top."""
    steps = round(np.median([run.seconds for run in runs]) / trace.step)
    each = [trace.during(run) for run in runs]
    mean = np.mean([np.interp(np.linspace(0, len(x) - 1, steps), np.arange(len(x)), x) for x in each], 0)
    excess = mean - np.median(mean)
    bounds = np.flatnonzero(np.diff(excess > excess.max() / 4, prepend=False, append=False)).reshape(-1, 2)
    parts = [(first, excess[first:last]) for first, last in bounds if excess[first:last].max() > excess.max() / 2]
    middles = np.array([(first + len(part) / 2) * trace.step for first, part in parts])
    volume, peak = np.median([(part.sum() * trace.step, part.max()) for _, part in parts], 0)
    return period_of(middles), volume, peak, middles, None


def is_right(found, scene, conditions):
    """Period within 5%, volume and peak within 20%, and four fifths of the bursts found, with few made up."""
    if not found:
        return False
    period, volume, peak, middles, _ = found
    close = np.abs(middles[:, None] - scene.offsets) < 0.15 * scene.period
    return bool(
        (not conditions.is_periodic or (period and abs(period / scene.period - 1) <= 0.05))
        and max(abs(volume / scene.burst_bytes - 1), abs(peak / scene.peak - 1)) <= 0.2
        and min(close.any(0).mean(), close.any(1).mean()) >= 0.8
    )


def inputs(scene):
    return Trace(scene.start, STEP_SECONDS, scene.rates), [Span(*run) for run in scene.runs]


def volume_error(results, scenes):
    errors = [abs(found[1] / scene.burst_bytes - 1) for found, scene in zip(results, scenes, strict=True) if found]
    return f"{np.median(errors):.0%}" if errors else "-"


def main():
    first, count = [*map(int, sys.argv[1:]), *(1000, 50)[len(sys.argv) - 1 :]]
    seeds, spent, outcomes = range(first, first + count), 0, Counter()
    print("| Case | Right | Wrong | None found | Made up | Volume error | Average: right | Average: volume error |")
    print("|---" * 8 + "|")
    for name, conditions in CASES.items():
        scenes = [simulate_runs(seed, conditions) for seed in seeds]
        started = time.process_time()
        ours = [by_extraction(*inputs(scene)) for scene in scenes]
        spent += time.process_time() - started
        plain = [by_average(*inputs(scene)) for scene in scenes]
        right, plain_right = (sum(map(is_right, each, scenes, [conditions] * count)) for each in (ours, plain))
        none = sum(each is None for each in ours)
        idle = (simulate_runs(seed, replace(conditions, has_bursts=False)) for seed in seeds)
        made_up = list(filter(None, (by_extraction(*inputs(scene)) for scene in idle)))
        outcomes.update((each[-1], "made up") for each in made_up)
        given = [(each, scene) for each, scene in zip(ours, scenes, strict=True) if each]
        outcomes.update((each[-1], "right" if is_right(each, scene, conditions) else "wrong") for each, scene in given)
        cells = [right, count - right - none, none, len(made_up), volume_error(ours, scenes)]
        print("|", " | ".join(map(str, [name, *cells, plain_right, volume_error(plain, scenes)])), "|", flush=True)
    print("\nBy confidence:", ", ".join(f"{sure} {how} {n}" for (sure, how), n in sorted(outcomes.items())))
    print(f"Of {count} seeds each. One extraction takes {1000 * spent / count / len(CASES):.0f} ms of CPU.")


if __name__ == "__main__":
    main()
