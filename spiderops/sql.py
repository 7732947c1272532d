"""Plain SQL on Django's connection, for what the ORM does badly."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from django.db import connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver
from psycopg.abc import Buffer
from psycopg.types.datetime import TimestamptzLoader


class _QuickTimes(TimestamptzLoader):
    """Django's loader parses each time in Python, which is most of the cost of reading a row."""

    #: Django puts its own back unless this is the connection's zone.
    timezone = UTC

    def load(self, data: Buffer) -> datetime:
        try:
            return datetime.fromisoformat(str(data, "ascii")).astimezone(UTC)
        except ValueError:
            return super().load(data)


@receiver(connection_created)
def _load_times_quickly(connection: Any, **_: object) -> None:
    connection.connection.adapters.register_loader("timestamptz", _QuickTimes)


def execute(query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchall() if cursor.description else []


def copy_rows(table: str, column_types: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
    statement = f"COPY {table} ({', '.join(column_types)}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.set_types(list(column_types.values()))
        for row in rows:
            copy.write_row(row)


def lock(name: str, *, wait: bool = True, shared: bool = False) -> bool:
    """Take a named lock, to the end of the transaction. False if another holds it and `wait` is false."""
    function = ("pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock") + ("_shared" if shared else "")
    return execute(f"SELECT {function}(hashtextextended(%s, 0))", [name])[0][0] is not False
