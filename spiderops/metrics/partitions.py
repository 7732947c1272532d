"""Tables partitioned by time. This is the only module that knows whether TimescaleDB is there.

Each table has a column `time`. Table and column names come from the code, never from input.
"""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import DatabaseError, connection, transaction

from spiderops.sql import execute, lock
from spiderops.times import floor_time, from_epoch

_log = logging.getLogger(__name__)


def enable_timescale() -> None:
    """Use TimescaleDB if the server has it loaded and this role may turn it on."""
    # Creating the extension without its loader ends the connection, so look for the loader's setting.
    if execute("SELECT current_setting('timescaledb.disable_load', true)")[0][0] != "off":
        return
    try:
        with transaction.atomic():
            execute("CREATE EXTENSION IF NOT EXISTS timescaledb")
    except DatabaseError as error:
        _log.warning("using plain partitions, because TimescaleDB cannot be turned on: %s", error)


def has_timescale() -> bool:
    return bool(execute("SELECT 1 FROM pg_extension WHERE extname = 'timescaledb'"))


def is_hypertable(table: str) -> bool:
    """Asked of each table, since the extension may have been added after the table was made."""
    return bool(execute("SELECT relkind <> 'p' FROM pg_class WHERE oid = %s::regclass", [table])[0][0])


def create_table(table: str, columns: str, partition_seconds: int) -> None:
    if has_timescale():
        execute(f"CREATE TABLE {table} ({columns})")
        execute(
            "SELECT create_hypertable(%s, 'time', chunk_time_interval => %s, create_default_indexes => false)",
            [table, timedelta(seconds=partition_seconds)],
        )
    else:
        execute(f"CREATE TABLE {table} ({columns}) PARTITION BY RANGE (time)")
    execute("INSERT INTO metrics_timetable (name, partition_seconds) VALUES (%s, %s)", [table, partition_seconds])


def prepare(table: str, times: Iterable[datetime]) -> None:
    """Make sure that rows of these times have somewhere to go. Call it in the transaction that writes."""
    layout = execute(
        "SELECT partition_seconds, relkind FROM metrics_timetable, pg_class WHERE name = %s AND oid = %s::regclass",
        [table, table],
    )
    width, kind = layout[0]
    if kind != "p":
        return
    existing = _partitions(table)
    for start in sorted({floor_time(time, width) for time in times}):
        partition = f"{table}_p{start.timestamp():.0f}"
        if partition in existing:
            continue
        lock(f"partitions of {table}")
        if partition not in _partitions(table):
            # Unlike CREATE TABLE ... PARTITION OF, attaching does not wait for the table's readers.
            execute(f"CREATE TABLE {partition} (LIKE {table})")
            bounds = [start.isoformat(), (start + timedelta(seconds=width)).isoformat()]
            execute(f"ALTER TABLE {table} ATTACH PARTITION {partition} FOR VALUES FROM (%s) TO (%s)", bounds)


def drop_before(table: str, boundary: datetime) -> None:
    """Drop the partitions before `boundary`, which lies between two of them."""
    if is_hypertable(table):
        execute("SELECT drop_chunks(%s, older_than => %s::timestamptz)", [table, boundary])
        return
    for partition in _partitions(table):
        if from_epoch(int(partition.rpartition("_p")[2])) < boundary:
            execute(f"DROP TABLE {connection.ops.quote_name(partition)}")


def compress_before(table: str, time: datetime) -> None:
    """Compress a table of samples where the licence allows it. Apache builds do not."""
    if not is_hypertable(table) or execute("SHOW timescaledb.license")[0][0] != "timescale":
        return
    hypertables = "timescaledb_information.hypertables"
    if not execute(f"SELECT 1 FROM {hypertables} WHERE hypertable_name = %s AND compression_enabled", [table]):
        execute(f"ALTER TABLE {table} SET (timescaledb.compress, timescaledb.compress_segmentby = 'component_id')")
    execute(
        "SELECT compress_chunk(format('%%I.%%I', chunk_schema, chunk_name)::regclass) "
        "FROM timescaledb_information.chunks WHERE hypertable_name = %s AND range_end <= %s AND NOT is_compressed",
        [table, time],
    )


def _partitions(table: str) -> list[str]:
    query = "SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = %s::regclass"
    return [name for (name,) in execute(query, [table])]
