"""Comparing each of a set of peers with the others, hour by hour."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# With fewer, one slow member moves the median that it is compared with.
_MIN_PEERS = 4
# On one day's data a margin of 7.5% flags many healthy disks; over three days hardly any.
MIN_HOURS = 72


@dataclass(frozen=True)
class Comparison:
    bin: str
    slower_by: float | None
    hours: int


def bin_for(slower_by: float, acceptance_limit: float, production_limit: float) -> str:
    # Exactly on a limit passes, whatever the last binary digit says.
    slower_by = round(slower_by, 9)
    if slower_by <= acceptance_limit:
        return "ok"
    return "watch" if slower_by <= production_limit else "slow"


def compare_peers(costs: NDArray[np.float64], acceptance_limit: float, production_limit: float) -> list[Comparison]:
    """`costs` has a row for each peer and a column for each hour: its latency, or NaN if it was idle.

    Dividing by the hour's median takes out the load that peers share. The median over the hours then
    ignores the brief spells in which healthy members straggle.
    """
    usable = costs[:, np.count_nonzero(costs > 0, axis=0) >= _MIN_PEERS]
    usable = np.where(usable > 0, usable, np.nan)
    ratios = usable / np.nanmedian(usable, axis=0) if usable.size else usable
    comparisons = []
    for row in ratios:
        known = row[~np.isnan(row)]
        slower_by = float(np.median(known)) - 1 if known.size else None
        if slower_by is None or known.size < MIN_HOURS:
            comparisons.append(Comparison("undecided", slower_by, known.size))
        else:
            comparisons.append(
                Comparison(bin_for(slower_by, acceptance_limit, production_limit), slower_by, known.size)
            )
    return comparisons
