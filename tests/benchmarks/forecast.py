"""`python -m tests.benchmarks.forecast [FIRST_SEED]`: the forecast against what simulated file systems went on to do.

Each has 90 days of history. The mark is one that it first reaches within the next 60.
For false alarms, it is 2 points above anything that it reaches by then.
"""

import sys

import numpy as np

from spiderops.capacity._forecast import forecast
from tests.support.filling import KINDS, STEPS_A_DAY, history

RUNS, PAST, AHEAD, WARNING_DAYS = 300, 90, 60, 30


def trials(kind, first_seed):
    for seed in range(first_seed, first_seed + RUNS):
        random = np.random.default_rng(seed)
        days, levels = history(kind, random, PAST + 2 * AHEAD)
        now = PAST * STEPS_A_DAY
        floor, top = levels[:now].max(), levels[now : now + AHEAD * STEPS_A_DAY].max()
        ahead = forecast(days[:now], levels[:now])
        safe = max(floor, levels[now:][: AHEAD * STEPS_A_DAY].max()) + 0.02
        is_false_alarm = _or_never(ahead.crossing(safe).expected) < WARNING_DAYS
        if top > floor:
            mark = random.uniform(floor, top)
            slope, start = np.polyfit(days[:now] - days[now - 1], levels[:now], 1)
            line = max((mark - start) / slope, 0) if slope > 0 else None
            yield np.argmax(levels[now:] >= mark) / STEPS_A_DAY, ahead.crossing(mark), line, is_false_alarm


def _or_never(days):
    return 365 if days is None else min(days, 365)


if __name__ == "__main__":
    print("| History | Runs | Median error | 90th percentile | In range | Warned | False alarms | Straight line |")
    for kind in KINDS:
        truth, crossings, lines, false_alarms = zip(*trials(kind, int((sys.argv[1:] or [0])[0])), strict=True)
        truth, lines = np.array(truth), np.array(list(map(_or_never, lines)))
        early, expected, late = (
            np.array([_or_never(getattr(each, name)) for each in crossings])
            for name in ("earliest", "expected", "latest")
        )
        errors = abs(expected - truth)
        # The product gives dates, so a day either way is in range.
        covered = np.mean((early - 1 <= truth) & (truth <= late + 1))
        warned = np.mean(expected[truth < 14] < WARNING_DAYS)
        print(
            f"| {kind} | {len(truth)} | {np.median(errors):.1f} d | {np.percentile(errors, 90):.0f} d | {covered:.0%} "
            f"| {warned:.0%} | {np.mean(false_alarms):.0%} | {np.median(abs(lines - truth)):.1f} d |"
        )
