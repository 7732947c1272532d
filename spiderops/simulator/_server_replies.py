"""What a simulated server prints for each command, in the formats of Lustre 2.15 and Linux 5."""

from collections.abc import Iterator

from spiderops.simulator._layout import FILESYSTEMS, device_alias, guid, nid, volume_wwn
from spiderops.simulator._world import RECOVERY_SECONDS, World

_QUIET_PORT_COUNTERS = (
    *("link_error_recovery", "link_downed", "port_rcv_errors", "port_rcv_remote_physical_errors"),
    *("port_rcv_switch_relay_errors", "port_xmit_discards", "port_xmit_constraint_errors", "port_xmit_wait"),
    *(
        "port_rcv_constraint_errors",
        "local_link_integrity_errors",
        "excessive_buffer_overrun_errors",
        "VL15_dropped",
    ),
)


def lctl_get_param(world: World, host: int) -> Iterator[str]:
    layout, targets = world.layout, world.targets_on(host)
    sick = [layout.targets[each] for each in targets if layout.targets[each] in world.subjects("target-read-only")]
    yield "version=2.15.5"
    yield f"health_check={'NOT HEALTHY' if sick else 'healthy'}"
    if sick:
        yield "health_check="
        yield from (f"device {name} reported unhealthy" for name in sick)
    yield "nis=\nnid                      status alive refs peer  rtr   max    tx   min"
    yield "0@lo                         up     0    2    0    0     0     0     0"
    yield f"{nid(host):<28} up    -1    9    8    0   256   256   190"
    for target in targets:
        yield from _capacity(world, target)
        yield from _target(world, target)
    for position, service in enumerate(layout.services(host)):
        name = f"{'ost.OSS' if host < len(layout.oss) else 'mds.MDS'}.{service}"
        counters = world.counters("service", host * 2 + position)
        yield from _header(f"{name}.stats", world.now, world.started)
        yield from _counter("req_waittime", counters["requests"], "usec", counters["wait_seconds"] * 1e6)
        yield from _counter("req_qdepth", counters["requests"], "reqs", counters["queue_depth_sum"])
        yield from _counter("req_active", counters["requests"], "reqs", counters["active_sum"])
        yield f"{name}.threads_started=192\n{name}.threads_max=512"


def _capacity(world: World, target: int) -> Iterator[str]:
    name = world.layout.targets[target]
    size = {column: int(values[target]) for column, values in world.capacity.items()}
    values = {
        "kbytestotal": size["total_bytes"] // 1024,
        "kbytesfree": (size["total_bytes"] - size["used_bytes"]) // 1024,
        "kbytesavail": size["available_bytes"] // 1024,
        "filestotal": size["total_inodes"],
        "filesfree": size["total_inodes"] - size["used_inodes"],
        "fstype": "ldiskfs",
        "mntdev": f"/dev/mapper/{device_alias(name)}",
    }
    return (f"osd-ldiskfs.{name}.{leaf}={value}" for leaf, value in values.items())


def _target(world: World, target: int) -> Iterator[str]:
    layout, mount, counters = world.layout, world.mounts[target], world.target_counters(target)
    is_ost, clients = target < layout.ost_count, layout.client_count + len(FILESYSTEMS)
    name = f"{'obdfilter' if is_ost else 'mdt'}.{layout.targets[target]}"
    yield from _header(f"{name}.{'stats' if is_ost else 'md_stats'}", world.now, mount.since)
    if is_ost:
        for way in ("read", "write"):
            yield from _counter(f"{way}_bytes", counters[f"{way}_ops"], "bytes", counters[f"{way}_bytes"])
            yield from _counter(way, counters[f"{way}_ops"], "usecs", counters[f"{way}_seconds"] * 1e6)
        yield from _counter("punch", counters["other_ops"], "usecs", counters["other_ops"] * 90)
        yield f"{name}.degraded=0"
    else:
        for column, count in counters.items():
            if column != "ops":
                yield from _counter(column.removesuffix("_ops"), count, "usecs", count * 45)
    yield f"{name}.num_exports={clients}\n{name}.recovery_status="
    if world.is_recovering(target):
        back = int(clients * (world.now - mount.since) / RECOVERY_SECONDS)
        yield f"status: RECOVERING\nrecovery_start: {mount.since:.0f}"
        yield f"time_remaining: {300 - (world.now - mount.since):.0f}\nconnected_clients: {back}/{clients}"
        yield f"completed_clients: {back}\nevicted_clients: 0"
    elif mount.recovers_until:
        yield f"status: COMPLETE\nrecovery_start: {mount.since:.0f}\nrecovery_duration: {RECOVERY_SECONDS}"
        yield f"completed_clients: {clients}/{clients}\nreplayed_requests: 0\nVBR: DISABLED\nIR: ENABLED"
    else:
        yield "status: INACTIVE"


def _header(name: str, now: float, start: float) -> Iterator[str]:
    yield f"{name}="
    for label, seconds in (("snapshot_time", now), ("start_time", start), ("elapsed_time", now - start)):
        yield f"{label:<25} {seconds:.9f} secs.nsecs"


def _counter(name: str, count: float, unit: str, total: float) -> Iterator[str]:
    """Lustre prints no line for a counter at zero."""
    if count >= 1:
        mean = int(total / count)
        squares = int(total) * mean % 2**64
        yield f"{name:<25} {int(count)} samples [{unit}] {mean // 4} {mean * 4} {int(total)} {squares}"


def infiniband_listing(world: World, host: int) -> Iterator[str]:
    counters = world.counters("port", host)
    device = {
        "node_guid": guid(host),
        "fw_ver": "20.39.1002",
        "hca_type": "MT4123",
        "board_id": "MT_0000000223",
    }
    yield from (f"mlx5_0/{name}:{value}" for name, value in device.items())
    port = {
        "state": "4: ACTIVE",
        "phys_state": "5: LinkUp",
        "rate": "200 Gb/sec (4X HDR)",
        "link_layer": "InfiniBand",
    }
    yield from (f"mlx5_0/ports/1/{name}:{value}" for name, value in (port | {"lid": hex(host + 2)}).items())
    counts = {
        "port_xmit_data": counters["transmit_bytes"] / 4,
        "port_rcv_data": counters["receive_bytes"] / 4,
        "port_xmit_packets": counters["transmit_packets"],
        "port_rcv_packets": counters["receive_packets"],
        "symbol_error": min(counters["symbol_errors"], 65535),
        **dict.fromkeys(_QUIET_PORT_COUNTERS, 0),
    }
    yield from (f"mlx5_0/ports/1/counters/{name}:{int(count)}" for name, count in counts.items())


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
