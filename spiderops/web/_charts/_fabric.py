"""Charts of the fabric."""

from spiderops.web._charts._chart import Chart

PORT_TRAFFIC = {"port.receive_bytes": "received", "port.transmit_bytes": "sent"}
_PORT_ERRORS = ("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "transmit_discards")

SUMMARY = (Chart("InfiniBand traffic", "port", PORT_TRAFFIC, "aggregate=sum"),)
OWN = (
    Chart("Traffic", "port", PORT_TRAFFIC),
    Chart("Errors", "port", {f"port.{name}": name.replace("_", " ") for name in _PORT_ERRORS}),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {}
