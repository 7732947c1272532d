"""Charts of arrays."""

from spiderops.web._charts._chart import Chart, both_ways, io_charts

_OF_GROUP = Chart("Read latency of its disks, up to the 12 slowest", "disk", {"disk.read_latency": ""}, "top=12")
_TEMPERATURE = {"sensor.temperature_celsius": "temperature"}
_EDGE_UNITS = {"kib": " KiB", "mib": " MiB", "ms": " ms", "s": " s"}


def _shares(title: str, kind: str, family: str, edges: str) -> list[tuple[str, Chart]]:
    labels = {
        edge: "over " + (number := edge.rstrip("bikms")) + _EDGE_UNITS[edge[len(number) :]] for edge in edges.split()
    }
    return [
        (
            f"{way}_over_{edges.split()[-1]}",
            Chart(
                title.format(way),
                kind,
                {f"{family}.share_of_{way}_over_{edge}": label for edge, label in labels.items()},
            ),
        )
        for way in ("reads", "writes")
    ]


SUMMARY = (Chart("Array bandwidth", "volume", both_ways("volume", "bytes"), "aggregate=sum"),)
OWN = (
    *io_charts("disk"),
    *io_charts("volume"),
    *io_charts("controller")[:2],
    Chart("Temperature", "disk", _TEMPERATURE),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {"raid_group": (_OF_GROUP,), "enclosure": (_OF_GROUP,)}

#: What only some makes tell: a value, and the chart for a component that has it.
WHERE_TOLD = (
    *_shares("Share of {} by latency", "volume", "volume_latency", "4ms 8ms 16ms 64ms 256ms 1s"),
    *_shares("Share of {} by size", "volume", "volume_size", "4kib 64kib 512kib 1mib"),
    *_shares("Share of {} by latency", "array", "array_latency", "100ms 200ms 500ms 1s"),
    (
        "forwarded_bytes",
        Chart("Forwarded to the other controller", "volume", {"forwarding.forwarded_bytes": "forwarded"}),
    ),
    *(
        ("progress_percent", Chart("Progress (%)", kind, {"rebuild.progress_percent": "done"}))
        for kind in ("raid_group", "volume")
    ),
    *(
        ("temperature_celsius", Chart("Temperature", kind, _TEMPERATURE))
        for kind in ("thermal_sensor", "controller", "battery")
    ),
    *(
        (f"read_{quantity}_per_second", Chart(title, kind, both_ways("array_rate", f"{quantity}_per_second")))
        for kind in ("array", "host_port")
        for quantity, title in (("bytes", "Bytes a second"), ("ops", "Operations a second"))
    ),
)
