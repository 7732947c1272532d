"""`python -m tests.benchmarks.arrays`: what reading an SFA of the large site costs, and how true its buckets are."""

import time

from collectors.raid.sfa import parse_sfa
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._model import Model
from spiderops.simulator._sfa_replies import sfa_reply
from spiderops.simulator._world import World


def main():
    layout = LAYOUTS["spider2"]
    world = World(Model(layout), 1.7e9)
    world.advance(world.now + 3600, [])
    for name in ("VirtualDiskStatistics", "DiskDrive", "DiskDriveStatistics"):
        reply = sfa_reply(world, layout.array_count - 1, "EnumerateInstances", f"DDN_SFA{name}")
        began = time.process_time()
        for _ in range(10):
            records = parse_sfa(reply).records
        print(f"{name}: {len(reply) / 1000:,.0f} kB, parsed in {(time.process_time() - began) * 100:.0f} ms")
    errors = [
        each.values["read_seconds"] / true - 1
        for each, true in zip(records, world.totals["disk"]["read_seconds"][-len(records) :], strict=True)
    ]
    print(f"a disk's time from its buckets is off by {min(errors):+.1%} to {max(errors):+.1%}")


if __name__ == "__main__":
    main()
