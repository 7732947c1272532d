from django.db import migrations

from spiderops.sql import execute


def _index_raw_tables(*_: object) -> None:
    """An index on component and time takes 50 bytes a row, and one on the component alone a fifth of that.

    The index on time is made again so that it keeps up with new rows without waiting for a vacuum.
    """
    raw = "SELECT name FROM metrics_timetable WHERE name LIKE 'samples%' AND name !~ '_(5m|1h)$' ORDER BY 1"
    for (table,) in execute(raw):
        for (index,) in execute(
            "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = %s::regclass", [table]
        ):
            if index in (f"{table}_component_id_time_idx", f"{table}_time_idx"):
                execute(f"DROP INDEX {index}")
        execute(f"CREATE INDEX ON {table} (component_id)")
        execute(f"CREATE INDEX ON {table} USING brin (time) WITH (pages_per_range = 32, autosummarize = on)")


class Migration(migrations.Migration):
    dependencies = [("metrics", "0009_probe")]

    operations = [migrations.RunPython(_index_raw_tables)]
