from django.db import migrations

from spiderops.grafana.operations import define_view

_VIEWS = {
    "tiers": """
        SELECT substring(raw.name FROM 9) AS family, tier, least_step_seconds, longest_range,
            CASE WHEN tier <> '1h' AND own.kept_from IS NOT NULL THEN own.kept_from ELSE '-infinity' END AS kept_from
        FROM (
            VALUES ('raw', '', 60, interval '2 hours'), ('5m', '_5m', 300, '3 days'), ('1h', '_1h', 3600, '9999 years')
        ) AS tiers (tier, suffix, least_step_seconds, longest_range)
        CROSS JOIN metrics_timetable raw
        JOIN metrics_timetable hourly ON hourly.name = raw.name || '_1h'
        JOIN metrics_timetable own ON own.name = raw.name || suffix
        WHERE starts_with(raw.name, 'samples_')
    """,
    "cohorts": """
        SELECT id, min(id) OVER (PARTITION BY kind, attributes->>'filesystem') AS cohort
        FROM inventory_component WHERE kind IN ('ost', 'mdt', 'mgt', 'volume', 'port')
    """,
    "sums": "SELECT metric, step AS step_seconds, time, cohort, level, top AS total, components FROM metrics_cohortsum",
    "summed_spans": """
        SELECT family, step AS step_seconds, coalesce(since, '-infinity') AS summed_from FROM metrics_summedspan
    """,
}


class Migration(migrations.Migration):
    dependencies = [("grafana", "0002_capacity"), ("metrics", "0011_sums")]

    operations = [define_view(name, query) for name, query in _VIEWS.items()]
