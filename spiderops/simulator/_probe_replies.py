"""What the probe finds. The last MDS runs it, as a client of both file systems."""

import random
from collections.abc import Iterator

from collectors.probe import PROBE
from spiderops.simulator._layout import Layout
from spiderops.simulator._lustre_replies import OVERLOADED
from spiderops.simulator._world import World

_ENTRIES, _STATS = 100_000, 20
_LISTING_SECONDS, _STAT_SECONDS = 0.21, 0.024
# Each waits its turn on the MDS.
_LISTING_RPCS = 12


def probe(world: World, host: int) -> Iterator[str]:
    layout, now = world.layout, world.now
    for target in range(layout.ost_count, len(layout.targets)):
        name, server = layout.targets[target], world.mounts[target].host
        if server is None or world.is_recovering(target) or name in world.subjects("mount-hang"):
            yield f"{name} listing 137 "
            continue
        wait = world.waits[2 * server] + OVERLOADED["wait_seconds"] * (name in world.subjects("mds-overloaded"))
        listing = _LISTING_SECONDS * random.lognormvariate(0, 0.08) + _LISTING_RPCS * wait
        stat = _STAT_SECONDS * random.lognormvariate(0, 0.15) + _STATS * wait
        yield f"{name} listing 0 {now:.9f} {now + listing:.9f} {_ENTRIES + 2} 0 3"
        yield f"{name} stat 0 {now:.9f} {now + stat:.9f} {_STATS}"
        yield f"{name} index 0 0"


REPLIES = {PROBE: probe}


def sources(layout: Layout, host: int) -> list[str]:
    return [PROBE] if host == len(layout.servers) - 1 else []


def settings(layout: Layout) -> list[str]:
    """For the site file."""
    mdts = layout.targets[layout.ost_count :]
    return [f'probe.directories.{name} = "/lustre/{name.partition("-")[0]}/.probe"' for name in mdts]
