"""Plain SQL on Django's connection, for what the ORM does badly."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection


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


def lock(name: str) -> None:
    """Wait for a named lock, and hold it to the end of the transaction."""
    execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


def try_lock(name: str) -> bool:
    return bool(execute("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [name])[0][0])
