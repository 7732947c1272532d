"""What Lustre 2.15 prints on a simulated server."""

from collections.abc import Iterator

from spiderops.simulator._layout import FILESYSTEMS, Layout, device_alias, nid
from spiderops.simulator._world import RECOVERY_SECONDS, World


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


REPLIES = {"lustre": lctl_get_param}


def sources(layout: Layout, host: int) -> list[str]:
    """What the site file asks of this host."""
    return ["lustre"] if host < len(layout.servers) else []
