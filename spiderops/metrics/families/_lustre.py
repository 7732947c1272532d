"""Samples of Lustre's targets, services and clients, and of LNet."""

from spiderops.metrics.families._types import IO, LATENCIES, Family, Ratio

_METADATA_OPERATIONS = (
    *("open", "close", "mknod", "link", "unlink", "mkdir", "rmdir", "rename"),
    *("getattr", "setattr", "getxattr", "setxattr", "statfs", "sync"),
)
_WAYS = ("read", "write")
_RPC_WAYS = (*_WAYS, "modify")
_SPACE = ("total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes")
_FULLNESS = {
    # As `lfs df` has it: the reserve counts as neither used nor available.
    "fullness": Ratio("used_bytes", ("used_bytes", "available_bytes"), "fraction"),
    "inode_fullness": Ratio("used_inodes", ("total_inodes",), "fraction"),
}
_DOUBTFUL_IOS = [(f"{kind}_{way}", way) for kind in ("small", "fragmented", "slow") for way in _WAYS]
_LNET_WAYS = ("sent", "received", "routed", "dropped")
_LNET_COUNTS = (*(f"{way}_messages" for way in _LNET_WAYS), "errors")

FAMILIES = (
    Family("ost", ("ost",), (*IO, "other_ops"), ratios=LATENCIES),
    Family("mdt", ("mdt",), ("ops", *(f"{name}_ops" for name in _METADATA_OPERATIONS))),
    Family("target", ("ost", "mdt", "mgt"), gauges=(*_SPACE, "exports"), ratios=_FULLNESS),
    Family(
        "service",
        ("service",),
        ("requests", "wait_seconds", "queue_depth_sum", "active_sum"),
        ("threads_started", "threads_max"),
        {
            "wait": Ratio("wait_seconds", ("requests",), "s"),
            "queue_depth": Ratio("queue_depth_sum", ("requests",), "count"),
            "active": Ratio("active_sum", ("requests",), "count"),
        },
    ),
    Family(
        "backend",
        ("ost", "mdt"),
        (
            *("read_ios", "write_ios", *(f"{name}_ios" for name, _ in _DOUBTFUL_IOS)),
            *("cache_hit_pages", "cache_access_pages"),
        ),
        ratios={f"{name}_share": Ratio(f"{name}_ios", (f"{way}_ios",), "fraction") for name, way in _DOUBTFUL_IOS}
        | {"cache_hit_share": Ratio("cache_hit_pages", ("cache_access_pages",), "fraction")},
    ),
    Family("locks", ("ost", "mdt"), ("lock_timeouts", "evictions"), ("lock_count",)),
    Family("backlog", ("mdt",), gauges=("changelog_backlog", "sync_changes", "destroys_in_flight")),
    Family("client", ("client",), (*IO, "other_ops"), ratios=LATENCIES),
    Family(
        "client_rpc",
        ("client",),
        ("rpcs", "rpc_seconds", "rpc_timeouts"),
        ratios={"latency": Ratio("rpc_seconds", ("rpcs",), "s")},
    ),
    Family(
        "client_io",
        ("client",),
        (
            *(f"{way}_rpcs" for way in _RPC_WAYS),
            *(f"small_{way}_rpcs" for way in _WAYS),
            *(f"{way}_in_flight_sum" for way in _RPC_WAYS),
        ),
        ratios={f"small_{way}_share": Ratio(f"small_{way}_rpcs", (f"{way}_rpcs",), "fraction") for way in _WAYS}
        | {f"{way}_in_flight": Ratio(f"{way}_in_flight_sum", (f"{way}_rpcs",), "count") for way in _RPC_WAYS},
    ),
    Family("client_space", ("client",), gauges=(*_SPACE, "answering_targets"), ratios=_FULLNESS),
    Family(
        "peers",
        ("lnet",),
        ("peer_timeouts", "peer_errors", "peer_drops"),
        ("peers", "peers_down", "peers_congested", "peers_unhealthy"),
    ),
    Family(
        "lnet",
        ("lnet",),
        (*(f"{way}_bytes" for way in _LNET_WAYS), *_LNET_COUNTS),
        wraps=dict.fromkeys(_LNET_COUNTS, 2**32),
    ),
    Family("router", ("lnet",), gauges=("free_buffers_tiny", "free_buffers_small", "free_buffers_large")),
)
