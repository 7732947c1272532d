"""How often a simulated fault gives exactly one incident with the right suspect.

python -m tests.benchmarks.incidents [FAULTS] [SEED]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from spiderops.times import from_epoch, iso
from tests.support.storms import score


def main(count=480, seed=1):
    for with_topology in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            results, false_alarms = score(Path(folder), count, seed, with_topology=with_topology)
        right = sum(is_right for _, _, is_right in results)
        kinds, overlapping = (
            Counter(truth.kind for truth, _, _ in results),
            sum(truth.overlaps for truth, _, _ in results),
        )
        print(f"{'With' if with_topology else 'Without'} a site file: {right} of {count} right ({right / count:.1%});")
        print(f"  {len(kinds)} kinds, {overlapping} overlapping, {len(false_alarms)} incidents from noise")
        for truth, incidents, is_right in results:
            if not is_right:
                others = [
                    each.kind for each, _, _ in results if each is not truth and abs(each.start - truth.start) < 99
                ]
                print(f"  {iso(from_epoch(truth.start))} {truth.kind} {truth.suspects[0]}, beside {others}:")
                print("".join(f"      {each['start'][11:]} {each['summary'][:150]}\n" for each in incidents), end="")
        print("".join(f"  noise: {each['start']} {each['summary']}\n" for each in false_alarms), end="")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
