"""Writing a backup: the state folder's files, and then one snapshot of every table."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

from django.db import connection, transaction
from django.utils import timezone

from spiderops.backup import _catalogue
from spiderops.backup._archive import BackupError, Writer
from spiderops.backup._catalogue import Columns, quoted
from spiderops.backup._state_files import save_files
from spiderops.sql import execute
from spiderops.times import iso


def save(stream: BinaryIO, state: Path, on_table: Callable[[str, int], None]) -> None:
    """`on_table` hears of each table that is done, with its number of rows."""
    with _holding("backup", "migrations"):
        tables = _catalogue.tables()
        if not _catalogue.is_installation(tables):
            raise BackupError("the database holds no SpiderOps tables, so there is nothing to back up")
        writer = Writer(stream)
        migrations = execute("SELECT app, name FROM django_migrations ORDER BY id")
        writer.add({"made_at": iso(timezone.now()), "migrations": migrations})
        save_files(writer, state)
        with transaction.atomic():
            _begin_snapshot(tables)
            _release("migrations")
            widths = dict(execute("SELECT name, partition_seconds FROM metrics_timetable"))
            # Partitioned tables last, since making their partitions takes the rows of metrics_timetable.
            for name in sorted(tables, key=lambda each: each in widths):
                on_table(name, _save_table(writer, name, tables[name], widths.get(name)))
            writer.add({"sequences": _catalogue.sequences()})
        writer.finish()


@contextlib.contextmanager
def _holding(*locks: str) -> Iterator[None]:
    """Retention skips its turn while `backup` is held. Else it would wait for the tables, and writers behind it."""
    try:
        for name in locks:
            execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [name])
        yield
    finally:
        connection.close()


def _release(lock: str) -> None:
    execute("SELECT pg_advisory_unlock(hashtextextended(%s, 0))", [lock])


def _begin_snapshot(tables: dict[str, Columns]) -> None:
    execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    # No snapshot protects from DROP or TRUNCATE. The first query takes the snapshot, so the locks come before it.
    execute(f"LOCK TABLE {', '.join(f'ONLY {quoted(name)}' for name in tables)} IN ACCESS SHARE MODE")
    _catalogue.allow_hours()


@transaction.atomic
def _save_table(writer: Writer, name: str, columns: Columns, partition_seconds: int | None) -> int:
    starts = []
    if partition_seconds:
        query = f"SELECT DISTINCT date_bin(%s, time, 'epoch') FROM {quoted(name)}"
        starts = sorted(start.timestamp() for (start,) in execute(query, [timedelta(seconds=partition_seconds)]))
    names = quoted(*(column for column, _ in columns))
    statement = f"COPY (SELECT {names} FROM {quoted(name)}) TO STDOUT (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        with cursor.copy(statement) as rows:
            writer.add({"table": name, "columns": columns, "partitions": starts}, rows)
        count = int(cursor.rowcount)
    # Going back to the savepoint gives up the locks on this table's partitions. All of them might not fit the server.
    transaction.set_rollback(True)
    return count
