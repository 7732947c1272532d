from django.db import migrations

from spiderops.metrics.operations import create_family

_LINK_ERRORS = (
    *("symbol_errors", "link_recoveries", "link_downs", "receive_errors", "transmit_discards"),
    *("link_integrity_errors", "buffer_overruns"),
)


class Migration(migrations.Migration):
    dependencies = [("metrics", "0005_lustre")]

    operations = [
        create_family(
            "port_transport",
            counters=[
                *("out_of_buffer", "out_of_sequence", "packet_seq_err", "duplicate_request", "implied_nak_seq_err"),
                *("local_ack_timeout_err", "rnr_nak_retry_err", "req_cqe_error", "resp_cqe_error"),
            ],
        ),
        create_family(
            "switch_port",
            counters=[
                *("transmit_bytes", "receive_bytes", "transmit_wait", "remote_physical_errors", "relay_errors"),
                *_LINK_ERRORS,
                *(f"peer_{name}" for name in _LINK_ERRORS),
            ],
        ),
    ]
