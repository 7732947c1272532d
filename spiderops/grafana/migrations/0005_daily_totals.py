from django.db import migrations

from spiderops.grafana.operations import define_totals_view, define_view

_IO = ("read_bytes", "write_bytes", "read_ops", "write_ops", "read_seconds", "write_seconds")
_LINK = (
    *("transmit_bytes", "receive_bytes", "transmit_wait", "symbol_errors", "link_recoveries", "link_downs"),
    *("receive_errors", "transmit_discards"),
)
_SPANS = """
    SELECT family, coalesce(greatest(since, kept_from), '-infinity') AS totalled_from, until AS totalled_until
    FROM metrics_dailyspan JOIN metrics_timetable ON name = 'samples_' || family || '_1h'
"""


class Migration(migrations.Migration):
    dependencies = [("grafana", "0004_jobs_and_alerts"), ("metrics", "0012_daily_totals")]

    operations = [
        define_view("daily_spans", _SPANS),
        define_totals_view("ost", _IO),
        define_totals_view(
            "target", gauges=["total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes", "exports"]
        ),
        define_totals_view("service", ["requests", "wait_seconds", "queue_depth_sum", "active_sum"]),
        define_totals_view("volume", _IO),
        define_totals_view("disk", [*_IO, "recovered_errors", "unrecovered_errors", "retries", "timeouts"]),
        define_totals_view("port", _LINK),
        define_totals_view("switch_port", [*_LINK, "peer_symbol_errors"]),
    ]
