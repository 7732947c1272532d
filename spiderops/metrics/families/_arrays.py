"""Samples of RAID arrays and their parts."""

from spiderops.metrics.families._types import IO, LATENCIES, TRAFFIC, Family

FAMILIES = (
    Family(
        "disk",
        ("disk",),
        (*IO, "recovered_errors", "unrecovered_errors", "retries", "timeouts"),
        ratios=LATENCIES,
    ),
    Family("sensor", ("disk",), gauges=("temperature_celsius",)),
    # 1 while a RAID group is not optimal, or a volume is being rebuilt, verified or the like.
    Family("redundancy", ("raid_group", "volume"), gauges=("impaired",)),
    Family("volume", ("volume",), IO, ratios=LATENCIES),
    Family("controller", ("controller",), TRAFFIC),
)
