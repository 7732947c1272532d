"""Charts of arrays."""

from spiderops.web._charts._chart import Chart, both_ways, io_charts

_OF_GROUP = Chart("Read latency of each disk", "disk", {"disk.read_latency": ""}, "top=12")

SUMMARY = (Chart("Array bandwidth", "volume", both_ways("volume", "bytes"), "aggregate=sum"),)
OWN = (
    *io_charts("disk"),
    *io_charts("volume"),
    *io_charts("controller")[:2],
    Chart("Temperature", "disk", {"sensor.temperature_celsius": "temperature"}),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {"raid_group": (_OF_GROUP,), "enclosure": (_OF_GROUP,)}
