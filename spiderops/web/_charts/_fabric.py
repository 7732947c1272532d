"""Charts of the fabric."""

from spiderops.web._charts._chart import Chart

_ERRORS = ("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "transmit_discards")
_RETRIES = {
    "port_transport.local_ack_timeout_err": "timeouts",
    "port_transport.packet_seq_err": "sequence errors",
    "port_transport.rnr_nak_retry_err": "receiver not ready",
    "port_transport.out_of_buffer": "out of buffers",
    "port_transport.req_cqe_error": "failed requests",
}


def _traffic(family: str) -> dict[str, str]:
    return {f"{family}.receive_bytes": "received", f"{family}.transmit_bytes": "sent"}


def _errors(prefix: str) -> dict[str, str]:
    return {f"{prefix}{name}": name.replace("_", " ") for name in _ERRORS}


SUMMARY = (Chart("InfiniBand traffic", "port", _traffic("port"), "aggregate=sum"),)
WHOLE_FABRIC = (
    *SUMMARY,
    Chart("Most congested switch ports, ticks waiting", "switch_port", {"switch_port.transmit_wait": ""}, "top=5"),
)
OWN = (
    Chart("Traffic", "port", _traffic("port")),
    Chart("Errors", "port", _errors("port.")),
    Chart("Transport retries", "port", _RETRIES),
    Chart("Traffic", "switch_port", _traffic("switch_port")),
    Chart("Ticks spent waiting to send", "switch_port", {"switch_port.transmit_wait": "waiting"}),
    Chart("Errors at this port", "switch_port", _errors("switch_port.")),
    Chart("Errors at the adapter on its cable", "switch_port", _errors("switch_port.peer_")),
)
#: For the page of a component of each kind: charts of what lies beneath it.
BENEATH: dict[str, tuple[Chart, ...]] = {
    "switch": (
        Chart("Busiest ports, sent", "switch_port", {"switch_port.transmit_bytes": ""}, "top=6"),
        Chart("Most congested ports, ticks waiting", "switch_port", {"switch_port.transmit_wait": ""}, "top=6"),
        Chart("Errors at switch ports", "switch_port", _errors("switch_port."), "aggregate=sum"),
    )
}
