"""Charts of Lustre."""

from spiderops.web._charts._chart import Chart, both_ways, io_charts

_FULLNESS = {"target.fullness": "space", "target.inode_fullness": "inodes"}
_LNET_TRAFFIC = {f"lnet.{way}_bytes": way for way in ("sent", "received", "routed")}

MDS_WAIT = Chart("MDS RPC wait", "mdt", {"service.wait": ""}, "match=*/mdt&top=6")
SUMMARY = (
    Chart("Lustre bandwidth", "ost", both_ways("ost", "bytes"), "aggregate=sum"),
    Chart("Metadata operations", "mdt", {"mdt.ops": ""}, "aggregate=sum&group_by=filesystem"),
    MDS_WAIT,
    Chart("Directory listing", "probe", {"probe.listing_seconds": ""}, "top=6"),
    Chart("Space used", "ost", {"target.fullness": ""}, "match=*-OST*&aggregate=mean&group_by=filesystem"),
)
OWN = (
    *io_charts("ost"),
    Chart(
        "Operations",
        "mdt",
        {f"mdt.{name}_ops": name for name in ("open", "close", "getattr", "setattr", "mknod", "unlink")},
    ),
    *(Chart("Fullness", kind, _FULLNESS) for kind in ("ost", "mdt", "mgt")),
    Chart("Requests", "service", {"service.requests": "requests"}),
    Chart("Wait for a thread", "service", {"service.wait": "wait"}),
    Chart("Queue", "service", {"service.queue_depth": "queued", "service.active": "being served"}),
    Chart("Threads", "service", {"service.threads_started": "started", "service.threads_max": "most allowed"}),
    Chart(
        "Disk I/Os that were small or slow",
        "ost",
        {
            "backend.small_read_share": "reads under 1 MiB",
            "backend.small_write_share": "writes under 1 MiB",
            "backend.slow_read_share": "reads over 1 s",
            "backend.slow_write_share": "writes over 1 s",
        },
    ),
    *(Chart("Locks", kind, {"locks.lock_count": "granted"}) for kind in ("ost", "mdt")),
    Chart(
        "Backlog",
        "mdt",
        {"backlog.changelog_backlog": "changelog records", "backlog.sync_changes": "changes to send to OSTs"},
    ),
    *io_charts("client"),
    Chart("RPC round trip", "client", {"client_rpc.latency": "round trip"}),
    Chart("Directory listing", "probe", {"probe.listing_seconds": "names only"}),
    Chart("Sample of stat", "probe", {"probe.stat_seconds": "all files of the sample"}),
    Chart("Traffic", "lnet", _LNET_TRAFFIC),
    Chart("Drops and errors", "lnet", {"lnet.dropped_messages": "dropped", "lnet.errors": "errors"}),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {
    "host": (
        Chart("LNet traffic", "lnet", _LNET_TRAFFIC),
        Chart("Wait for a thread", "service", {"service.wait": ""}, "top=4"),
    )
}
_SMALL_RPCS = {f"client_io.small_{way}_share": f"{way}s" for way in ("read", "write")}
_IN_FLIGHT = both_ways("client_io", "in_flight") | {"client_io.modify_in_flight": "metadata changes"}
_SEEN_FULLNESS = {"client_space.fullness": "space", "client_space.inode_fullness": "inodes"}
_TROUBLED_PEERS = {
    "peers.peers_down": "down",
    "peers.peers_congested": "out of credits",
    "peers.peers_unhealthy": "below full health",
}
_PEER_FAILURES = {f"peers.peer_{name}": name for name in ("timeouts", "errors", "drops")}
_ROUTER_BUFFERS = {f"router.free_buffers_{size}": size for size in ("tiny", "small", "large")}
#: What only a router or an opt-in source tells: a value, and the chart for a component that has it.
WHERE_TOLD = (
    ("free_buffers_large", Chart("Free router buffers", "lnet", _ROUTER_BUFFERS)),
    ("small_write_rpcs", Chart("RPCs of under 256 pages", "client", _SMALL_RPCS)),
    ("write_rpcs", Chart("RPCs in flight to a target", "client", _IN_FLIGHT)),
    ("total_bytes", Chart("Fullness, as this client sees it", "client", _SEEN_FULLNESS)),
    ("total_bytes", Chart("Targets that answer lfs df", "client", {"client_space.answering_targets": "targets"})),
    ("peers", Chart("Peers in trouble", "lnet", _TROUBLED_PEERS)),
    ("peer_timeouts", Chart("Failures towards peers", "lnet", _PEER_FAILURES)),
)
