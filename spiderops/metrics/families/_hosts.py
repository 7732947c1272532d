"""Samples of servers and their devices."""

from spiderops.metrics.families._types import LATENCIES, TRAFFIC, Family

_BLOCK_TIMES = ("read_seconds", "write_seconds", "busy_seconds", "queued_seconds")

FAMILIES = (
    Family(
        "block_device",
        ("block_device",),
        (*TRAFFIC, *_BLOCK_TIMES),
        ("in_flight",),
        LATENCIES,
        # The kernel prints these as 32-bit milliseconds, on 64-bit machines too.
        wraps=dict.fromkeys(_BLOCK_TIMES, 2**32 / 1000),
    ),
)
