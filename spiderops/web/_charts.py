"""Which charts a page shows. The browser gets their data from the REST API."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlencode

from spiderops.inventory.models import Component

RANGES = ("15m", "1h", "6h", "24h", "7d")
DEFAULT_RANGE = "1h"


@dataclass(frozen=True)
class Chart:
    title: str
    #: The kind of component that it needs.
    kind: str
    #: Each metric, with the label of its line. Without a label, each series has its component's name.
    metrics: dict[str, str]
    query: str = ""

    @property
    def lines(self) -> str:
        return json.dumps(
            [{"url": f"/api/v1/metrics/{name}?{self.query}", "label": label} for name, label in self.metrics.items()]
        )

    def of(self, **selection: object) -> "Chart":
        return Chart(self.title, self.kind, self.metrics, f"{self.query}&{urlencode(selection)}".lstrip("&"))


def _both_ways(family: str, quantity: str) -> dict[str, str]:
    return {f"{family}.{way}_{quantity}": way for way in ("read", "write")}


def _io(kind: str) -> list[Chart]:
    titles = {"bytes": "Bandwidth", "ops": "Operations", "latency": "Latency"}
    return [Chart(title, kind, _both_ways(kind, quantity)) for quantity, title in titles.items()]


_PORT_TRAFFIC = {"port.receive_bytes": "received", "port.transmit_bytes": "sent"}
_PORT_ERRORS = ("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "transmit_discards")
_FULLNESS = {"target.fullness": "space", "target.inode_fullness": "inodes"}

_SUMMARY = (
    Chart("Lustre bandwidth", "ost", _both_ways("ost", "bytes"), "aggregate=sum"),
    Chart("Metadata operations", "mdt", {"mdt.ops": ""}, "aggregate=sum&group_by=filesystem"),
    Chart("MDS RPC wait", "mdt", {"service.wait": ""}, "match=*/mdt&top=6"),
    Chart("Space used", "ost", {"target.fullness": ""}, "match=*-OST*&aggregate=mean&group_by=filesystem"),
    Chart("Array bandwidth", "volume", _both_ways("volume", "bytes"), "aggregate=sum"),
    Chart("InfiniBand traffic", "port", _PORT_TRAFFIC, "aggregate=sum"),
)
_HOST_DISKS = tuple(
    Chart(title, "block_device", {f"block_device.{name}": ""}, "top=6")
    for name, title in (
        ("write_bytes", "Disk writes"),
        ("read_bytes", "Disk reads"),
        ("write_latency", "Disk write latency"),
        ("busy_seconds", "Disk busy time"),
    )
)
_OWN = (
    *(chart for kind in ("ost", "disk", "volume", "block_device") for chart in _io(kind)),
    *_io("controller")[:2],
    Chart(
        "Operations",
        "mdt",
        {f"mdt.{name}_ops": name for name in ("open", "close", "getattr", "setattr", "mknod", "unlink")},
    ),
    *(Chart("Fullness", kind, _FULLNESS) for kind in ("ost", "mdt", "mgt")),
    Chart("Temperature", "disk", {"sensor.temperature_celsius": "temperature"}),
    Chart("Requests", "service", {"service.requests": "requests"}),
    Chart("Wait for a thread", "service", {"service.wait": "wait"}),
    Chart("Queue", "service", {"service.queue_depth": "queued", "service.active": "being served"}),
    Chart("Traffic", "port", _PORT_TRAFFIC),
    Chart("Errors", "port", {f"port.{name}": name.replace("_", " ") for name in _PORT_ERRORS}),
)
_OF_GROUP = Chart("Read latency of each disk", "disk", {"disk.read_latency": ""}, "top=12")


def overview_charts(kinds: Collection[str]) -> list[Chart]:
    """A Lustre site's disks show in its OSTs. Without Lustre, they are the news."""
    return [chart for chart in (*_SUMMARY, *(() if "ost" in kinds else _HOST_DISKS)) if chart.kind in kinds]


def component_charts(component: Component, kinds_beneath: Collection[str]) -> list[Chart]:
    if own := [chart.of(component=component.id) for chart in _OWN if chart.kind == component.kind]:
        return own
    extra = {"host": _HOST_DISKS, "raid_group": (_OF_GROUP,), "enclosure": (_OF_GROUP,)}.get(component.kind, ())
    return [chart.of(under=component.id) for chart in (*extra, *_SUMMARY) if chart.kind in kinds_beneath]
