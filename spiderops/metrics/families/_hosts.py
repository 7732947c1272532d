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
    Family(
        "system",
        ("host",),
        gauges=("load_1m", "memory_total_bytes", "memory_available_bytes", "swap_used_bytes", "uptime_seconds"),
    ),
    Family("ipmi", ("bmc",), gauges=("power_watts", "inlet_celsius", "hottest_celsius", "slowest_fan_rpm")),
    Family(
        "voltage",
        ("bmc",),
        gauges=("rail_12v_volts", "rail_5v_volts", "rail_3v3_volts", "battery_volts", "input_volts"),
    ),
    # Of the server, since a row for each map would be thousands that hardly ever change.
    Family("multipath", ("host",), gauges=("all_paths", "all_working_paths", "fewest_working_paths")),
    Family("reachability", ("host",), gauges=("ping_seconds", "ssh_seconds")),
    # A `smart_disk` record is about a `disk`. Gauges, since a disk's two servers take turns to report its totals.
    Family("smart", ("smart_disk", "disk"), gauges=("reallocated_sectors", "pending_sectors", "life_used")),
)
