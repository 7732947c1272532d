from django.db import migrations

from spiderops.grafana.operations import define_view

_AMOUNTS = """
    read_bytes write_bytes ops read_ops write_ops metadata_ops
    open_ops close_ops create_ops unlink_ops getattr_ops setattr_ops rename_ops sync_ops
"""


def _work(subject: str) -> str:
    amounts = ", ".join(f"coalesce({name}, 0) AS {name}" for name in _AMOUNTS.split())
    rows = " UNION ALL ".join(
        f"SELECT '{tier}'::text AS tier, * FROM workload_{subject}_{tier}" for tier in ("5m", "1h")
    )
    return f"""
        SELECT tier, time, fs.name AS filesystem, work.name, {amounts}
        FROM ({rows}) AS work LEFT JOIN inventory_component fs ON fs.id = filesystem_id AND fs.kind = 'filesystem'
    """


_VIEWS = {
    "job_work": _work("jobs"),
    "client_work": _work("clients"),
    "workload_tiers": """
        SELECT subject, tier, least_step_seconds, longest_range,
            CASE WHEN tier <> '1h' AND kept_from IS NOT NULL THEN kept_from ELSE '-infinity' END AS kept_from
        FROM (VALUES ('5m', 300, interval '1 day'), ('1h', 3600, '9999 years'))
            AS tiers (tier, least_step_seconds, longest_range)
        CROSS JOIN (VALUES ('jobs'), ('clients')) AS subjects (subject)
        JOIN metrics_timetable ON name = 'workload_' || subject || '_' || tier
    """,
    "jobs": """
        SELECT job COLLATE "C" AS id, label, "user" AS user_name, account, name AS job_name, nodes, node_count,
            start AS started_at, "end" AS ended_at, state, by_client
        FROM workload_run
    """,
    "alerts": """
        SELECT id, raised_at, resolved_at, urgency, severity, rule, subject, summary, advice, incident_id,
            CASE WHEN resolved_at IS NOT NULL THEN 'resolved' WHEN acknowledged_at IS NOT NULL THEN 'acknowledged'
                WHEN muted <> '' THEN 'muted' ELSE 'open' END AS status
        FROM alerts_alert WHERE merged_into_id IS NULL
    """,
    "sources": """
        SELECT node, collector, last_success, error,
            coalesce(last_success < now() - stale_after_seconds * interval '1 second', true) AS is_stale,
            node IN (SELECT node FROM inventory_pause WHERE until IS NULL OR until > now()) AS is_paused
        FROM inventory_source WHERE mode = 'polled'
    """,
    "slow_readings": """
        SELECT component_id, interval_seconds, ARRAY(SELECT jsonb_object_keys("values")) AS names
        FROM inventory_reading JOIN inventory_source ON id = source_id WHERE interval_seconds > 60
    """,
}


class Migration(migrations.Migration):
    dependencies = [
        ("grafana", "0003_sums"),
        ("workload", "0002_runs"),
        ("alerts", "0001_initial"),
        ("inventory", "0003_pacing_and_pauses"),
    ]
    operations = [define_view(name, query) for name, query in _VIEWS.items()]
