"""What a simulated server prints about itself, in the formats of Linux 5."""

from collections.abc import Iterator

from spiderops.simulator._layout import Layout, device_alias, volume_wwn
from spiderops.simulator._world import World


def maps_on(world: World, host: int) -> list[tuple[int, int]]:
    """An OSS sees the volumes of both servers of its pair: each OST, and its member of `block_device`."""
    osts = world.layout.ost_count
    pair = [(ost, home) for ost, home in enumerate(world.layout.homes[:osts]) if home in (host, host ^ 1)]
    return [(ost, ost if home == host else osts + ost) for ost, home in pair]


def diskstats(world: World, host: int) -> Iterator[str]:
    maps = maps_on(world, host)
    yield _diskstats_row(8, 0, "sda", world.counters("block_device", 2 * world.layout.ost_count + host))
    for minor, (_, member) in enumerate(maps):
        yield _diskstats_row(253, minor, f"dm-{minor}", world.counters("block_device", member))
    yield f"/proc/sys/kernel/random/boot_id:{int(world.started):08x}-0000-4000-8000-{host:012x}"
    for minor, (ost, _) in enumerate(maps):
        yield f"/sys/block/dm-{minor}/dm/name:{device_alias(world.layout.targets[ost])}"
        yield f"/sys/block/dm-{minor}/dm/uuid:mpath-3{volume_wwn(ost).lower()}"


def _diskstats_row(major: int, minor: int, name: str, counters: dict[str, float]) -> str:
    def milliseconds(column: str) -> int:
        return int(counters[f"{column}_seconds"] * 1000) % 2**32

    fields = []
    for way in ("read", "write"):
        fields += [int(counters[f"{way}_ops"]), 0, int(counters[f"{way}_bytes"] / 512), milliseconds(way)]
    fields += [0, milliseconds("busy"), milliseconds("queued"), 0, 0, 0, 0, 0, 0]
    return f"{major:4} {minor:7} {name} {' '.join(map(str, fields))}"


REPLIES = {"diskstats": diskstats}


def sources(layout: Layout, host: int) -> list[str]:
    """What the site file asks of this host."""
    return ["diskstats"] if host < len(layout.servers) else []
