"""`python -m tests.benchmarks.slow_disks [FIRST_SEED COUNT]`: detection's accuracy, and its cost on a CSV.

The method was tuned on seeds below 100.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from spiderops.simulator._layout import DISKS_PER_GROUP, LAYOUTS
from spiderops.simulator._weeks import PATTERNS, from_histograms, simulate_week, to_bucket_edges, write_csv
from spiderops.slowdisks.detection import Limits, detect

SITE = LAYOUTS["spider2"]


def last_day(trace, _):
    for name in ("latency", "rebuilding", "operations_per_second", "bytes_per_second"):
        setattr(trace, name, getattr(trace, name)[:, -24:])


FORMS = {
    "exact latency": lambda trace, seed: None,
    "from histograms": from_histograms,
    "one bucket an hour": lambda trace, seed: to_bucket_edges(trace),
    "last day only": last_day,
}


def plain_rule(trace):
    """Mean latency more than 7.5% above the median of the group's."""
    means = trace.latency.mean(axis=1).reshape(-1, DISKS_PER_GROUP)
    above = (means > 1.075 * np.median(means, axis=1, keepdims=True)).ravel()
    return {member.name for member, flagged in zip(trace.members, above, strict=True) if flagged}


def accuracy(form, seeds):
    counts = {"SpiderOps": Counter(), "plain 7.5%": Counter()}
    parts = Counter()
    for seed in seeds:
        for healthy in (False, True):
            week = simulate_week(SITE, seed, healthy=healthy)
            FORMS[form](week.trace, seed)
            detection = detect(week.trace, Limits())
            blamed = {(each.kind, each.ssu, each.name) for each in detection.shared}
            parts.update(real=len(week.shared), found=len(blamed & week.shared), false=len(blamed - week.shared))
            slow = {each.member.name for each in detection.findings if each.bin == "slow"}
            for count, flagged in zip(counts.values(), (slow, plain_rule(week.trace)), strict=True):
                count.update(
                    {"healthy" if healthy else "flagged": len(flagged), "right": len(flagged & set(week.slow))}
                )
                count.update(pattern for disk, pattern in week.slow.items() if disk not in flagged)
                count.update(slow=len(week.slow))
    for name, count in counts.items():
        missed = ", ".join(f"{count[pattern]} {pattern}" for pattern in PATTERNS)
        print(
            f"{form}, {name}: precision {count['right'] / max(count['flagged'], 1):.3f}, "
            f"recall {count['right'] / count['slow']:.3f} of {count['slow']} (missed {missed}); "
            f"{count['healthy']} to replace in {len(seeds)} healthy weeks"
        )
    print(f"{form}: {parts['found']} of {parts['real']} slow parts named, and {parts['false']} wrongly", flush=True)


def cost(seed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "week.csv")
        # In another process: a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", __spec__.name, "write", str(seed), path], check=True)
        began = time.perf_counter()
        command = subprocess.Popen(
            [sys.executable, "-m", "spiderops", "slowdisks", "--json", path], stdout=subprocess.PIPE
        )
        result = json.load(command.stdout)
        usage = os.wait4(command.pid, 0)[2]
        print(
            f"{path.stat().st_size / 1e6:.0f} MB of CSV: {time.perf_counter() - began:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB, "
            f"{len(result['replace'])} to replace"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_csv(simulate_week(SITE, int(sys.argv[2])).trace, Path(sys.argv[3]))
    else:
        first, count = map(int, sys.argv[1:3]) if sys.argv[1:] else (1000, 5)
        cost(first)
        for form in FORMS:
            accuracy(form, range(first, first + count))
