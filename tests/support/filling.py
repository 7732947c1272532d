"""How file systems fill: data is written with noise and bursts, and a purge removes what has grown old."""

import numpy as np

STEPS_A_DAY = 4
#: The least and most days between purges, and whether the rate of writing jumps at some time.
KINDS = {
    "No purge": (None, False),
    "Daily purge": ((1, 1), False),
    "Weekly purge": ((7, 7), False),
    "Purge every 5 to 20 days": ((5, 20), False),
    "Weekly purge, and a jump in writing": ((7, 7), True),
}


def history(kind, random, length):
    """Days, and the fullness on each."""
    gaps, jumps = KINDS[kind]
    warm_up, age = 40 * STEPS_A_DAY, 14 * STEPS_A_DAY
    days = np.arange(-warm_up, length * STEPS_A_DAY) / STEPS_A_DAY
    daily = random.lognormal(0, 0.4, length + 40) * np.where(np.arange(length + 40) % 7 < 5, 1.15, 0.6)
    written = np.repeat(daily, STEPS_A_DAY) * random.uniform(0.004, 0.008) / STEPS_A_DAY
    if jumps:
        written[days > random.uniform(50, 120)] *= 1.5
    kept = random.uniform(0.1, 0.3)
    total = np.cumsum(written)
    removable = (1 - kept) * np.append(np.zeros(age), total[:-age])
    if not gaps:
        return days[warm_up:], 0.1 + kept * total[warm_up:]
    purges = np.cumsum(random.integers(gaps[0], gaps[1] + 1, len(days))) * STEPS_A_DAY - random.integers(28)
    last_purge = np.maximum.accumulate(np.where(np.isin(np.arange(len(days)), purges), np.arange(len(days)), 0))
    return days[warm_up:], (0.1 + total - removable[last_purge])[warm_up:]
