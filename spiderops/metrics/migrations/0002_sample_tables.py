from django.db import migrations

from spiderops.metrics.operations import create_family
from spiderops.metrics.partitions import enable_timescale


class Migration(migrations.Migration):
    dependencies = [("metrics", "0001_initial")]

    operations = [
        migrations.RunPython(lambda *_: enable_timescale()),
        create_family(
            "ost",
            counters=[
                "read_bytes",
                "write_bytes",
                "read_ops",
                "write_ops",
                "read_seconds",
                "write_seconds",
                "other_ops",
            ],
        ),
        create_family(
            "mdt",
            counters=[
                "ops",
                "open_ops",
                "close_ops",
                "mknod_ops",
                "link_ops",
                "unlink_ops",
                "mkdir_ops",
                "rmdir_ops",
                "rename_ops",
                "getattr_ops",
                "setattr_ops",
                "getxattr_ops",
                "setxattr_ops",
                "statfs_ops",
                "sync_ops",
            ],
        ),
        create_family(
            "target",
            gauges=["total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes", "exports"],
        ),
        create_family(
            "service",
            counters=["requests", "wait_seconds", "queue_depth_sum", "active_sum"],
            gauges=["threads_started", "threads_max"],
        ),
        create_family(
            "port",
            counters=[
                "transmit_bytes",
                "receive_bytes",
                "transmit_packets",
                "receive_packets",
                "transmit_wait",
                "symbol_errors",
                "link_recoveries",
                "link_downs",
                "receive_errors",
                "remote_physical_errors",
                "relay_errors",
                "transmit_discards",
                "transmit_constraint_errors",
                "receive_constraint_errors",
                "link_integrity_errors",
                "buffer_overruns",
                "vl15_dropped",
            ],
        ),
        create_family(
            "block_device",
            counters=[
                "read_bytes",
                "write_bytes",
                "read_ops",
                "write_ops",
                "read_seconds",
                "write_seconds",
                "busy_seconds",
                "queued_seconds",
            ],
            gauges=["in_flight"],
        ),
        create_family(
            "disk",
            counters=[
                "read_bytes",
                "write_bytes",
                "read_ops",
                "write_ops",
                "read_seconds",
                "write_seconds",
                "recovered_errors",
                "unrecovered_errors",
                "retries",
                "timeouts",
            ],
        ),
        create_family("sensor", gauges=["temperature_celsius"]),
        create_family(
            "volume",
            counters=["read_bytes", "write_bytes", "read_ops", "write_ops", "read_seconds", "write_seconds"],
        ),
        create_family("controller", counters=["read_bytes", "write_bytes", "read_ops", "write_ops"]),
    ]
