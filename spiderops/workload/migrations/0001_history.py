from django.db import migrations

from spiderops.metrics.partitions import create_table
from spiderops.sql import execute

_AMOUNTS = """
    read_bytes float8, write_bytes float8, ops float8, read_ops float8, write_ops float8, metadata_ops float8,
    open_ops float8, close_ops float8, create_ops float8, unlink_ops float8, getattr_ops float8, setattr_ops float8,
    rename_ops float8, sync_ops float8
"""


def _create(*_: object) -> None:
    # A row without a name is the remainder. An amount that is NULL is zero.
    for subject in ("jobs", "clients"):
        for suffix, own, width in (
            ("", "component_id integer NOT NULL, seconds real NOT NULL,", 6 * 3600),
            ("_5m", "", 86400),
            ("_1h", "", 30 * 86400),
        ):
            table = f"workload_{subject}{suffix}"
            columns = f'time timestamptz NOT NULL, {own} filesystem_id integer, name text COLLATE "C", {_AMOUNTS}'
            create_table(table, columns, width)
            # Indexes on one column with many repeats take a few bytes a row.
            for column in ("time", "name", "component_id") if own else ("time", "name"):
                execute(f"CREATE INDEX ON {table} ({column})")


class Migration(migrations.Migration):
    dependencies = [("metrics", "0002_sample_tables")]

    operations = [migrations.RunPython(_create)]
