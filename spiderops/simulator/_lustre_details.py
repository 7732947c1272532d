"""What a simulated Lustre node prints for the slower polls: its settings, locks, routes and connections."""

from collections.abc import Iterator

from spiderops.simulator._layout import FILESYSTEMS, Layout, nid
from spiderops.simulator._lustre_text import (
    CLIENT_NETWORK,
    counter,
    has_mgs,
    header,
    interfaces,
    nids,
    target_prefix,
)
from spiderops.simulator._world import World

_ROUTERS_PER_SERVER = 12
_WAYS = ("read", "write")
_MOUNT = "ffff9c0e41a2b800"
# Each bucket's share of the I/Os.
_HISTOGRAMS = {
    "disk fragmented I/Os": {"1": 0.98, "2": 0.02},
    "I/O time (1/1000s)": {"4": 0.2, "8": 0.65, "16": 0.14, "64": 0.01},
    "disk I/O size": {"4K": 0.03, "256K": 0.04, "1M": 0.93},
}
_RPC_HISTOGRAMS = (
    ("osc.{}-OST0000-osc", "pages per rpc", {1: 0.05, 16: 0.1, 256: 0.15, 1024: 0.7}),
    ("osc.{}-OST0000-osc", "rpcs in flight", {1: 0.3, 2: 0.3, 4: 0.3, 8: 0.1}),
    ("mdc.{}-MDT0000-mdc", "rpcs in flight", {1: 0.9, 2: 0.1}),
)


def details(world: World, host: int) -> Iterator[str]:
    layout = world.layout
    yield from interfaces(layout, host)
    if host >= len(layout.servers):
        yield "routes=\nRouting enabled\nnet      hops priority   state router\nbuffers=\npages count credits     min"
        for pages, count in ((0, 2048), (1, 16384), (256, 1024)):
            yield f"{pages:5} {count:5} {count - int(world.now + host) % 40:7} {count * 3 // 4:7}"
        return
    yield "jobid_var=SLURM_JOB_ID\njobid_name=%e.%u\ntimeout=100\nat_min=0\nat_max=600"
    yield "routes=\nRouting disabled\nnet      hops priority   state router"
    for position in range(min(_ROUTERS_PER_SERVER, layout.router_count)):
        router = len(layout.servers) + (host * _ROUTERS_PER_SERVER + position) % layout.router_count
        yield f"{CLIENT_NETWORK:<8}   -1        0 {'down' if world.is_down(router) else 'up':>7} {nid(router)}"
    for target in world.targets_on(host):
        name, prefix = layout.targets[target], target_prefix(layout, target)
        locks = f"ldlm.namespaces.{'filter' if target < layout.ost_count else 'mdt'}-{name}_UUID"
        held = int(sum(world.target_counters(target).values())) % 97 + 40 * layout.client_count
        yield f"{locks}.lock_count={held}\n{locks}.lock_timeouts=0\n{prefix}.job_cleanup_interval=600"
        yield from _ost(world, host, target) if target < layout.ost_count else _mdt(world, target)
    if has_mgs(world, host):
        yield from ("mgs.MGS.filesystems=", *FILESYSTEMS)
        for filesystem in FILESYSTEMS:
            yield f"mgs.MGS.live.{filesystem}=\nfsname: {filesystem}\nflags: 0x20     gen: 191"
            yield from _targets_of(layout, filesystem).values()
            yield "\nSecure RPC Config Rules:\n\nimperative_recovery_state:\n    state: full"


def _targets_of(layout: Layout, filesystem: str) -> dict[int, str]:
    return {target: name for target, name in enumerate(layout.targets) if name.startswith(f"{filesystem}-")}


def _ost(world: World, host: int, target: int) -> Iterator[str]:
    name, counters = world.layout.targets[target], world.target_counters(target)
    yield f"obdfilter.{name}.sync_journal={int(world.layout.hosts[host] in world.subjects('drift'))}"
    yield f"obdfilter.{name}.brw_size=4\nosd-ldiskfs.{name}.read_cache_enable=1"
    yield f"osd-ldiskfs.{name}.brw_stats=\nsnapshot_time:            {world.now:.9f} secs.nsecs"
    for title, shares in _HISTOGRAMS.items():
        yield f"\n{'':27}read      |     write\n{title:<22} ios   % cum % |  ios         % cum %"
        below = 0.0
        for bucket, share in shares.items():
            below += share
            cells = (f"{int(counters[f'{way}_ops'] * share):10} {share * 100:3.0f} {below * 100:3.0f}" for way in _WAYS)
            yield f"{bucket}:\t\t{'   | '.join(cells)}"


def _mdt(world: World, target: int) -> Iterator[str]:
    name, made = world.layout.targets[target], int(world.target_counters(target)["mknod_ops"])
    index, filesystem = 80_000_000 + made, name.partition("-")[0]
    read, idle = (74_000_000, 86_400) if name in world.subjects("changelog-backlog") else (index - made % 900, 1)
    yield f"mdd.{name}.changelog_users=\ncurrent_index: {index}\nID                            index (idle) mask"
    yield f"cl1 {read:31} ({idle})\nmdt.{name}.commit_on_sharing=0"
    for ost in _targets_of(world.layout, filesystem).values():
        if ost != name:
            errno = -28 if ost in world.subjects("ost-full") else 0
            values = {"active": 1, "max_create_count": 20000, "prealloc_status": errno, "sync_changes": made % 7}
            yield from (f"osp.{ost}-osc-MDT0000.{leaf}={value}" for leaf, value in values.items())


def _mounted(layout: Layout, host: int) -> str | None:
    """Each MDS mounts its file system, as one that runs a policy engine does."""
    return FILESYSTEMS[host - len(layout.oss)] if len(layout.oss) <= host < len(layout.servers) else None


def client_stats(world: World, host: int) -> Iterator[str]:
    if filesystem := _mounted(world.layout, host):
        requests = world.counters("block_device", 2 * world.layout.ost_count + host)["write_ops"]
        yield from header(f"llite.{filesystem}-{_MOUNT}.stats", world.now, world.started)
        yield from counter("read_bytes", requests, "bytes", requests * 65536)
        yield from counter("read", requests, "usecs", requests * 2100)
        yield from counter("getattr", requests * 40, "usecs", requests * 9000)


def imports(world: World, host: int) -> Iterator[str]:
    filesystem, requests = _mounted(world.layout, host), world.now - world.started
    for target, name in _targets_of(world.layout, filesystem or "").items():
        layer, server = "osc" if target < world.layout.ost_count else "mdc", world.mounts[target].host
        device = f"{name}-{layer}-{_MOUNT}"
        yield f"{layer}.{device}.import=\nimport:\n    name: {device}\n    target: {name}_UUID"
        yield f"    state: {'CONNECTING' if server is None else 'FULL'}\n    connection:"
        yield f"       current_connection: {nid(world.layout.homes[target] if server is None else server)}"
        yield "    rpcs:\n       inflight: 0\n       timeouts: 0"
        yield from header(f"{layer}.{device}.stats", world.now, world.started)
        yield from counter("req_waittime", requests, "usec", requests * 850)


def lnetctl(world: World, host: int) -> Iterator[str]:
    yield "statistics:\n    msgs_alloc: 2\n    resend_count: 0\n    response_timeout_count: 0\nnet:"
    for position, each in enumerate(nids(world.layout, host)):
        yield f"    - net type: {each.partition('@')[2]}\n      local NI(s):\n        - nid: {each}"
        yield f"          status: up\n          interfaces:\n              0: ib{position}"
        yield "          health stats:\n              fatal_error: 0\n              health value: 1000"


def rpc_sums(world: World, host: int) -> Iterator[str]:
    """As the poll's filter leaves them."""
    filesystem, rpcs = _mounted(world.layout, host), (world.now - world.started) * 40
    for device, title, shares in _RPC_HISTOGRAMS:
        if title != "rpcs in flight" or "mdc" in device:
            yield f"{device.format(filesystem)}-{_MOUNT}.rpc_stats="
        ways = (0.4, 1) if "osc" in device else (3,)
        yield f"{title} {' | '.join('rpcs % cum %' for _ in ways)}"
        for bucket, share in shares.items():
            yield f"{bucket}: {' | '.join(f'{int(rpcs * way * share)} 0 0' for way in ways)}"


def lfs_df(world: World, host: int) -> Iterator[str]:
    filesystem = _mounted(world.layout, host)
    targets = _targets_of(world.layout, filesystem or "")
    for heading, unit, scale in (
        ("1K-blocks Used Available Use%", "bytes", 1024),
        ("Inodes IUsed IFree IUse%", "inodes", 1),
    ):
        yield f"UUID {heading} Mounted on"
        total, used = world.capacity[f"total_{unit}"], world.capacity[f"used_{unit}"]
        free = world.capacity["available_bytes"] if unit == "bytes" else total - used
        sums = [0, 0, 0]
        for target, name in targets.items():
            if world.mounts[target].host is None:
                yield f"{name}_UUID : Cannot send after transport endpoint shutdown"
                continue
            amounts = [int(each[target]) // scale for each in (total, used, free)]
            yield _df_row(f"{name}_UUID", amounts, f"/{filesystem}[{name[-7:-4]}:{int(name[-4:], 16)}]")
            if (target < world.layout.ost_count) == (unit == "bytes"):
                sums = [a + b for a, b in zip(sums, amounts, strict=True)]
        yield f"\n{_df_row('filesystem_summary:', sums, f'/{filesystem}')}\n"


def _df_row(name: str, amounts: list[int], mount: str) -> str:
    return f"{name} {' '.join(map(str, amounts))} {100 * amounts[1] // (sum(amounts[1:]) or 1)}% {mount}"


def peer_sums(world: World, host: int) -> Iterator[str]:
    """As the poll's filter leaves them. A router's peers are the servers and the clients."""
    layout = world.layout
    down = [nid(server) for server in range(len(layout.servers)) if world.is_down(server)]
    yield "peers_summed="
    yield from (f"{trouble} {each}" for each in down for trouble in ("down", "unhealthy"))
    timeouts = int(world.now - world.started) // 600
    yield f"sums {len(layout.servers) + layout.client_count} {len(down)} 0 {len(down)} {timeouts} 0 0"


CLIENT_REPLIES = {"lustre-client": imports, "lustre-rpcs": rpc_sums, "lustre-df": lfs_df}
ROUTER_REPLIES = {"lnet": lnetctl, "lnet-peers": peer_sums}
REPLIES = {"lustre-detail": details, **CLIENT_REPLIES, **ROUTER_REPLIES}
