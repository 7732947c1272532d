"""Samples of the InfiniBand fabric."""

from spiderops.metrics.families._types import Family

FAMILIES = (
    Family(
        "port",
        ("port",),
        (
            *("transmit_bytes", "receive_bytes", "transmit_packets", "receive_packets", "transmit_wait"),
            *("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "remote_physical_errors"),
            *("relay_errors", "transmit_discards", "transmit_constraint_errors", "receive_constraint_errors"),
            *("link_integrity_errors", "buffer_overruns", "vl15_dropped"),
        ),
        resets_together=False,
    ),
)
