from django.db import migrations, models

from spiderops.grafana.operations import define_sample_view, define_view

_TRAFFIC = ("read_bytes", "write_bytes", "read_ops", "write_ops")
_IO = (*_TRAFFIC, "read_seconds", "write_seconds")
_METADATA = "open close mknod link unlink mkdir rmdir rename getattr setattr getxattr setxattr statfs sync"
_LINK = (
    *("transmit_bytes", "receive_bytes", "transmit_wait", "symbol_errors", "link_recoveries", "link_downs"),
    *("receive_errors", "transmit_discards"),
)

_VIEWS = {
    "console": "SELECT url FROM grafana_console",
    "tiers": """
        SELECT substring(raw.name FROM 9) AS family, tier, least_step_seconds, longest_range,
            CASE WHEN tier <> '1h' AND own.kept_from IS NOT NULL THEN own.kept_from ELSE '-infinity' END AS kept_from
        FROM (
            VALUES ('raw', '', 60, interval '2 hours'), ('5m', '_5m', 300, '3 days'), ('1h', '_1h', 3600, '9999 years')
        ) AS tiers (tier, suffix, least_step_seconds, longest_range)
        CROSS JOIN metrics_timetable raw
        JOIN metrics_timetable hourly ON hourly.name = raw.name || '_1h'
        JOIN metrics_timetable own ON own.name = raw.name || suffix
    """,
    "components": """
        SELECT id, kind, name, attributes->>'host' AS host, attributes->>'service' AS service,
            coalesce(attributes->>'array_name', attributes->>'array') AS array_name, retired_at
        FROM inventory_component
    """,
    "links": """
        SELECT child_id, relation, parent_id, parent.name AS parent
        FROM inventory_link JOIN inventory_component parent ON parent.id = parent_id WHERE until IS NULL
    """,
    "targets": """
        SELECT id, kind, name, attributes->>'filesystem' AS filesystem, parent AS server, retired_at
        FROM inventory_component LEFT JOIN grafana.links ON child_id = id AND relation = 'served_by'
        WHERE kind IN ('ost', 'mdt')
    """,
    "disks": """
        SELECT id, name, coalesce(attributes->>'array_name', attributes->>'array') AS array_name,
            slot.parent AS slot, member.parent AS raid_group, attributes->>'model' AS model,
            attributes->>'firmware' AS firmware, retired_at
        FROM inventory_component
        LEFT JOIN grafana.links slot ON slot.child_id = id AND slot.relation = 'in_slot'
        LEFT JOIN grafana.links member ON member.child_id = id AND member.relation = 'member_of'
        WHERE kind = 'disk'
    """,
    "states": """
        SELECT DISTINCT ON (component_id) component_id, seen_at,
            CASE WHEN missing_since IS NOT NULL THEN 'missing'
                WHEN seen_at < now() - stale_after_seconds * interval '1 second' THEN 'stale'
                ELSE coalesce("values"->>'status', "values"->>'state') END AS state
        FROM inventory_reading JOIN inventory_source source ON source.id = source_id
        WHERE coalesce("values"->>'status', "values"->>'state') IS NOT NULL
        ORDER BY component_id, missing_since IS NOT NULL, seen_at DESC
    """,
    "sources": """
        SELECT node, collector, last_success, error,
            coalesce(last_success < now() - stale_after_seconds * interval '1 second', true) AS is_stale
        FROM inventory_source WHERE mode = 'polled'
    """,
    "incidents": """
        SELECT id, start AS started_at, CASE WHEN status = 'open' THEN now() ELSE "end" END AS ended_at,
            status, severity, layer, suspect, node, summary, advice, client_count, event_count
        FROM events_incident WHERE status <> 'merged'
    """,
    "verdicts": "SELECT component_id, bin, slower_by, hours, judged_at FROM slowdisks_verdict",
    "daily_bins": """
        SELECT day::timestamp AT TIME ZONE 'UTC' AS time, kind, key AS bin, value::integer AS components
        FROM slowdisks_dailycount, jsonb_each_text(counts)
    """,
    "slow_parts": "SELECT kind, name, slower_by, disks FROM slowdisks_slowpart",
    "replacements": """
        SELECT replacement.id, disk_id, slot.name AS slot, reason, status, released, before, after, changed_at
        FROM slowdisks_replacement replacement LEFT JOIN inventory_component slot ON slot.id = slot_id
    """,
}


def _id() -> tuple[str, "models.BigAutoField[int, int]"]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    initial = True
    dependencies = [
        ("events", "0001_initial"),
        ("inventory", "0001_initial"),
        ("metrics", "0007_hosts"),
        ("slowdisks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel("View", [_id(), ("name", models.TextField(unique=True)), ("query", models.TextField())]),
        migrations.CreateModel("Console", [_id(), ("url", models.TextField())]),
        migrations.RunSQL("CREATE SCHEMA grafana"),
        *(define_view(name, query) for name, query in _VIEWS.items()),
        define_sample_view("ost", _IO),
        define_sample_view("mdt", ["ops", *(f"{name}_ops" for name in _METADATA.split())]),
        define_sample_view(
            "target", gauges=["total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes", "exports"]
        ),
        define_sample_view("service", ["requests", "wait_seconds", "queue_depth_sum", "active_sum"]),
        define_sample_view("controller", _TRAFFIC),
        define_sample_view("volume", _IO),
        define_sample_view("disk", [*_IO, "recovered_errors", "unrecovered_errors", "retries", "timeouts"]),
        define_sample_view("sensor", gauges=["temperature_celsius"]),
        define_sample_view("port", _LINK),
        define_sample_view("switch_port", [*_LINK, "peer_symbol_errors"]),
    ]
