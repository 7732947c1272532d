"""Samples of the InfiniBand fabric."""

from spiderops.metrics.families._types import Family

_LINK_ERRORS = (
    *("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "transmit_discards"),
    *("link_integrity_errors", "buffer_overruns"),
)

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
    Family(
        "port_transport",
        ("port",),
        (
            *("out_of_buffer", "out_of_sequence", "packet_seq_err", "duplicate_request", "implied_nak_seq_err"),
            *("local_ack_timeout_err", "rnr_nak_retry_err", "req_cqe_error", "resp_cqe_error"),
        ),
        resets_together=False,
    ),
    # Apart from `port`, so that a sum over adapters counts each byte once. `peer_*` are the adapter's on its cable.
    Family(
        "switch_port",
        ("switch_port",),
        (
            *("transmit_bytes", "receive_bytes", "transmit_wait", "remote_physical_errors", "relay_errors"),
            *_LINK_ERRORS,
            *(f"peer_{name}" for name in _LINK_ERRORS),
        ),
        resets_together=False,
    ),
)
