"""Samples of RAID arrays and their parts."""

from spiderops.metrics.families._types import IO, LATENCIES, TRAFFIC, Family, Ratio

_WAYS = ("reads", "writes")
_LATENCY_EDGES = (*(f"{2**power}ms" for power in range(2, 10)), *(f"{2**power}s" for power in range(5)))
_SIZE_EDGES = (*(f"{2**power}kib" for power in range(2, 10)), "1mib", "2mib", "4mib")


def _histogram(name: str, kind: str, counted: str, edges: tuple[str, ...]) -> Family:
    """How many requests were over each edge. An edge that a firmware lacks is unknown, and spoils no other."""
    tails = {f"{way}_over_{edge}": f"{counted}_{way}" for way in _WAYS for edge in edges}
    shares = {f"share_of_{tail}": Ratio(tail, (whole,), "fraction") for tail, whole in tails.items()}
    return Family(name, (kind,), (*(f"{counted}_{way}" for way in _WAYS), *tails), ratios=shares)


FAMILIES = (
    Family(
        "disk",
        ("disk",),
        (*IO, "recovered_errors", "unrecovered_errors", "retries", "timeouts"),
        ratios=LATENCIES,
    ),
    Family(
        "sensor", ("disk", "smart_disk", "thermal_sensor", "controller", "battery"), gauges=("temperature_celsius",)
    ),
    # 1 while a RAID group is not optimal, or a volume is being rebuilt or the like.
    Family("redundancy", ("raid_group", "volume"), gauges=("impaired",)),
    Family("rebuild", ("raid_group", "volume"), gauges=("progress_percent",)),
    Family("volume", ("volume",), IO, ratios=LATENCIES),
    Family("forwarding", ("volume",), ("forwarded_ops", "forwarded_bytes")),
    _histogram("volume_latency", "volume", "timed", _LATENCY_EDGES),
    _histogram("volume_size", "volume", "sized", _SIZE_EDGES),
    Family("controller", ("controller",), TRAFFIC),
    # An S2A has no counters of traffic, and tells its delays only for the whole unit.
    Family("array_rate", ("array", "host_port"), gauges=tuple(f"{name}_per_second" for name in TRAFFIC)),
    _histogram("array_latency", "array", "timed", ("100ms", "200ms", "500ms", "1s", "2s")),
)
