"""Samples of Lustre's targets and services."""

from spiderops.metrics.families._types import IO, LATENCIES, Family, Ratio

_METADATA_OPERATIONS = (
    *("open", "close", "mknod", "link", "unlink", "mkdir", "rmdir", "rename"),
    *("getattr", "setattr", "getxattr", "setxattr", "statfs", "sync"),
)

FAMILIES = (
    Family("ost", ("ost",), (*IO, "other_ops"), ratios=LATENCIES),
    Family("mdt", ("mdt",), ("ops", *(f"{name}_ops" for name in _METADATA_OPERATIONS))),
    Family(
        "target",
        ("ost", "mdt", "mgt"),
        gauges=("total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes", "exports"),
        ratios={
            # As `lfs df` has it: the reserve counts as neither used nor available.
            "fullness": Ratio("used_bytes", ("used_bytes", "available_bytes"), "fraction"),
            "inode_fullness": Ratio("used_inodes", ("total_inodes",), "fraction"),
        },
    ),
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
)
