"""What Lustre 2.15 prints on a simulated server or router."""

from collections import Counter
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from spiderops.simulator import _lustre_details, _lustre_tallies
from spiderops.simulator._layout import FILESYSTEMS, Layout, device_alias
from spiderops.simulator._lustre_text import counter, has_mgs, header, interfaces, target_prefix
from spiderops.simulator._world import RECOVERY_SECONDS, World

OVERLOADED = {"wait_seconds": 0.9, "queue_depth_sum": 1400, "active_sum": 500}
# A recovery is found stuck, as if it had begun this long before the fault was injected.
_STUCK_FOR_SECONDS = 1500
#: What overload has added to each service's counters. It must stay after the fault, or they would fall.
_overload: WeakKeyDictionary[World, Counter[tuple[int, str]]] = WeakKeyDictionary()


def lctl_get_param(world: World, host: int) -> Iterator[str]:
    yield from interfaces(world.layout, host)
    yield _lnet_stats(world, host)
    if host >= len(world.layout.servers):
        # Routers load only LNet.
        return
    targets = world.targets_on(host)
    sick = [world.layout.targets[each] for each in targets if _has_lost_storage(world, each)]
    yield "version=2.15.5"
    yield f"health_check={'NOT HEALTHY' if sick else 'healthy'}"
    if sick:
        yield "health_check="
        yield from (f"device {name} reported unhealthy" for name in sick)
    for target in targets:
        yield from _capacity(world, target)
        yield from _target(world, target)
        yield from _recovery(world, target)
    if has_mgs(world, host):
        yield from _mgs(world)
    yield from _services(world, host)
    yield from _lustre_details.client_stats(world, host)


def _has_lost_storage(world: World, target: int) -> bool:
    layout = world.layout
    is_cut_off = target < layout.ost_count and world.is_array_down(target // layout.groups_per_array)
    return is_cut_off or layout.targets[target] in world.subjects("target-read-only")


def _lnet_stats(world: World, host: int) -> str:
    port = world.counters("port", host)
    sent, received = int(port["transmit_bytes"]), int(port["receive_bytes"])
    amounts = [sent, received, 0, 0] if host < len(world.layout.servers) else [0, 0, received, 0]
    return f"stats={' '.join(map(str, [2, 310, 0, *(each // 2**19 % 2**32 for each in amounts), *amounts]))}"


def _services(world: World, host: int) -> Iterator[str]:
    layout, added = world.layout, _overload.setdefault(world, Counter())
    is_overloaded = any(layout.targets[each] in world.subjects("mds-overloaded") for each in world.targets_on(host))
    for position, service in enumerate(layout.services(host)):
        name, member = f"{'ost.OSS' if host < len(layout.oss) else 'mds.MDS'}.{service}", host * 2 + position
        counters = world.counters("service", member)
        requests = int(counters["requests"])
        for column, each in OVERLOADED.items():
            added[member, column] += int((requests - added[member, "requests"]) * each * is_overloaded)
            counters[column] += added[member, column]
        added[member, "requests"] = requests
        yield from header(f"{name}.stats", world.now, world.started)
        yield from counter("req_waittime", requests, "usec", counters["wait_seconds"] * 1e6)
        yield from counter("req_qdepth", requests, "reqs", counters["queue_depth_sum"])
        yield from counter("req_active", requests, "reqs", counters["active_sum"])
        yield f"{name}.threads_started={512 if is_overloaded else 192}\n{name}.threads_max=512"


def _capacity(world: World, target: int) -> Iterator[str]:
    name = world.layout.targets[target]
    size = {column: int(values[target]) for column, values in world.capacity.items()}
    if name in world.subjects("ost-full"):
        size |= {"used_bytes": size["used_bytes"] + size["available_bytes"] - 2**30, "available_bytes": 2**30}
    if name in world.subjects("inodes-exhausted"):
        size["used_inodes"] = size["total_inodes"] - 1200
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


def _mgs(world: World) -> Iterator[str]:
    sizes = {"kbytestotal": 2_000_000, "kbytesfree": 1_970_000, "kbytesavail": 1_860_000}
    values = sizes | {"filestotal": 131_072, "filesfree": 130_800, "fstype": "ldiskfs", "mntdev": "/dev/mapper/mgt"}
    yield from (f"osd-ldiskfs.MGS.{leaf}={value}" for leaf, value in values.items())
    yield f"mgs.MGS.num_exports={world.layout.client_count + len(world.layout.servers)}"
    yield from ("mgs.MGS.filesystems=", *FILESYSTEMS)


def _target(world: World, target: int) -> Iterator[str]:
    layout, counters, name = world.layout, world.target_counters(target), target_prefix(world.layout, target)
    is_ost = target < layout.ost_count
    yield from header(f"{name}.{'stats' if is_ost else 'md_stats'}", world.now, world.mounts[target].since)
    if is_ost:
        for way in ("read", "write"):
            yield from counter(f"{way}_bytes", counters[f"{way}_ops"], "bytes", counters[f"{way}_bytes"])
            yield from counter(way, counters[f"{way}_ops"], "usecs", counters[f"{way}_seconds"] * 1e6)
        yield from counter("punch", counters["other_ops"], "usecs", counters["other_ops"] * 90)
        yield f"{name}.degraded=0"
    else:
        for column, count in counters.items():
            if column != "ops":
                yield from counter(column.removesuffix("_ops"), count, "usecs", count * 45)


def _recovery(world: World, target: int) -> Iterator[str]:
    layout, mount, name = world.layout, world.mounts[target], target_prefix(world.layout, target)
    clients = layout.client_count + len(FILESYSTEMS)
    stuck = [each for each in world.faults if (each.kind, each.subject) == ("recovery-stuck", layout.targets[target])]
    yield f"{name}.num_exports={clients}\n{name}.recovery_status="
    if stuck or world.is_recovering(target):
        start = stuck[0].start - _STUCK_FOR_SECONDS if stuck else mount.since
        back = min(int(clients * (world.now - start) / RECOVERY_SECONDS), clients - 3)
        yield f"status: RECOVERING\nrecovery_start: {start:.0f}"
        yield f"time_remaining: {max(300 - (world.now - start), 0):.0f}\nconnected_clients: {back}/{clients}"
        yield f"completed_clients: {back}\nevicted_clients: 0"
    elif mount.recovers_until:
        yield f"status: COMPLETE\nrecovery_start: {mount.since:.0f}\nrecovery_duration: {RECOVERY_SECONDS}"
        yield f"completed_clients: {clients}/{clients}\nreplayed_requests: 0\nVBR: DISABLED\nIR: ENABLED"
    else:
        yield "status: INACTIVE"


REPLIES = {"lustre": lctl_get_param, **_lustre_details.REPLIES, **_lustre_tallies.REPLIES}


def sources(layout: Layout, host: int) -> list[str]:
    """What the site file asks of this host."""
    is_server = host < len(layout.servers)
    if layout.name != "small":
        return ["lustre", "lustre-detail", "lustre-jobs"] if is_server else ["lustre"]
    if not is_server:
        return ["lustre", "lustre-detail", *_lustre_details.ROUTER_REPLIES]
    client = list(_lustre_details.CLIENT_REPLIES) if host >= len(layout.oss) else []
    return ["lustre", "lustre-detail", *client, *_lustre_tallies.REPLIES]
