from django.db import migrations

from spiderops.grafana.operations import define_view

_WATCHED = "JOIN inventory_component fs ON fs.id = filesystem_id AND fs.retired_at IS NULL"

_VIEWS = {
    "capacity_levels": f"""
        SELECT hour AS time, fs.name AS filesystem, used_bytes, used_bytes / usable_bytes AS fullness,
            used_inodes, used_inodes / usable_inodes AS inode_fullness
        FROM capacity_level {_WATCHED}
    """,
    "capacity_marks": f"""
        SELECT filesystem_id, fs.name AS filesystem, resource, (content->resource->>'fullness')::float8 AS fullness,
            marks.fullness AS mark, is_reached, earliest, expected, latest, without_purges,
            (content->'imbalance'->>'spread')::float8 AS ost_spread, (content->>'read_at')::timestamptz AS read_at
        FROM capacity_outlook {_WATCHED}
        CROSS JOIN (VALUES ('space'), ('inodes')) AS resources (resource)
        CROSS JOIN jsonb_to_recordset(content->resource->'marks')
            AS marks (fullness float8, is_reached bool, earliest date, expected date, latest date, without_purges date)
    """,
    "owner_usage": f"""
        SELECT fs.name AS filesystem, type, owner, used_bytes, used_inodes, nearest_limit, limit_share,
            (growth->>'week_bytes')::float8 AS week_growth_bytes, read_at
        FROM capacity_ownerusage {_WATCHED}
    """,
    "purge_plans": """
        SELECT filesystem, (plan->>'bytes')::float8 AS bytes, (plan->>'files')::bigint AS files, taken_at AS listed_at
        FROM capacity_listing WHERE plan IS NOT NULL
    """,
}


class Migration(migrations.Migration):
    dependencies = [("grafana", "0001_initial"), ("capacity", "0001_initial")]
    operations = [define_view(name, query) for name, query in _VIEWS.items()]
