from django.db import migrations

from spiderops.metrics.operations import create_family


class Migration(migrations.Migration):
    dependencies = [("metrics", "0004_arrays"), ("inventory", "0001_initial")]

    operations = [
        create_family(
            "backend",
            counters=[
                *("read_ios", "write_ios", "small_read_ios", "small_write_ios"),
                *("fragmented_read_ios", "fragmented_write_ios", "slow_read_ios", "slow_write_ios"),
                *("cache_hit_pages", "cache_access_pages"),
            ],
        ),
        create_family("locks", counters=["lock_timeouts", "evictions"], gauges=["lock_count"]),
        create_family("backlog", gauges=["changelog_backlog", "sync_changes", "destroys_in_flight"]),
        create_family(
            "client",
            counters=[
                *("read_bytes", "write_bytes", "read_ops", "write_ops"),
                *("read_seconds", "write_seconds", "other_ops"),
            ],
        ),
        create_family("client_rpc", counters=["rpcs", "rpc_seconds", "rpc_timeouts"]),
        create_family(
            "lnet",
            counters=[
                *("sent_bytes", "received_bytes", "routed_bytes", "dropped_bytes"),
                *("sent_messages", "received_messages", "routed_messages", "dropped_messages", "errors"),
            ],
        ),
        create_family("router", gauges=["free_buffers_tiny", "free_buffers_small", "free_buffers_large"]),
        migrations.RunSQL(
            """
            CREATE TABLE metrics_tally (
                component_id integer NOT NULL REFERENCES inventory_component,
                name text NOT NULL,
                source_id integer NOT NULL,
                read_at timestamptz NOT NULL,
                epoch text,
                whole boolean NOT NULL,
                columns jsonb NOT NULL,
                rows jsonb NOT NULL,
                summary jsonb,
                PRIMARY KEY (component_id, name)
            )
            """
        ),
    ]
