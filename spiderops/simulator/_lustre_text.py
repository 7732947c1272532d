"""Pieces of Lustre's output that several simulated replies have."""

from collections.abc import Iterator

from spiderops.simulator._layout import Layout, nid
from spiderops.simulator._world import World

CLIENT_NETWORK = "o2ib1"


def target_prefix(layout: Layout, target: int) -> str:
    return f"{'obdfilter' if target < layout.ost_count else 'mdt'}.{layout.targets[target]}"


def has_mgs(world: World, host: int) -> bool:
    """It fails over together with the first MDT."""
    return world.mounts[world.layout.ost_count].host == host


def nids(layout: Layout, host: int) -> list[str]:
    """A router is on the clients' network too."""
    own = nid(host)
    return [own] if host < len(layout.servers) else [own, f"{own.replace('10.36.', '10.38.')}1"]


def interfaces(layout: Layout, host: int) -> Iterator[str]:
    yield "nis=\nnid                      status alive refs peer  rtr   max    tx   min"
    yield "0@lo                         up     0    2    0    0     0     0     0"
    yield from (f"{each:<28} up    -1    9    8    0   256   256   190" for each in nids(layout, host))


def header(name: str, now: float, start: float) -> Iterator[str]:
    yield f"{name}="
    for label, seconds in (("snapshot_time", now), ("start_time", start), ("elapsed_time", now - start)):
        yield f"{label:<25} {seconds:.9f} secs.nsecs"


def counter(name: str, count: float, unit: str, total: float) -> Iterator[str]:
    """Lustre prints no line for a counter at zero."""
    if count >= 1:
        mean = int(total / count)
        squares = int(total) * mean % 2**64
        yield f"{name:<25} {int(count)} samples [{unit}] {mean // 4} {mean * 4} {int(total)} {squares}"
