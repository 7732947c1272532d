"""What earlier releases stored, as tests/releases/record.py recorded it."""

import contextlib
import json
import lzma
import uuid
from pathlib import Path

import psycopg
from psycopg.sql import SQL, Identifier

RELEASES = sorted(file.parent for file in Path(__file__).parents[1].glob("releases/*/surface.json"))


@contextlib.contextmanager
def empty_database(postgres):
    name, server_url = f"test_{uuid.uuid4().hex}", postgres.removesuffix("spiderops")
    with psycopg.connect(server_url + "postgres", autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE template0")
        try:
            yield server_url + name
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def load_database(release, url):
    with psycopg.connect(url) as server:
        server.execute(lzma.decompress((release / "database.sql.xz").read_bytes()))


def expected(release):
    return json.loads(lzma.decompress((release / "expected.json.xz").read_bytes()))


def contents(url):
    """Each table's rows, as dictionaries in a fixed order."""
    with psycopg.connect(url, options="-c timezone=UTC") as server:
        names = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p')"
        rows = SQL("SELECT to_jsonb(t) FROM {} t ORDER BY 1")
        return {
            table: [row for (row,) in server.execute(rows.format(Identifier(table)))]
            for (table,) in server.execute(f"{names} AND NOT relispartition").fetchall()
        }


def lost(before, after):
    """The tables of which a row or a value is gone or changed. New rows and columns are welcome."""

    def texts(rows, columns):
        return {json.dumps([row.get(column) for column in columns]) for row in rows}

    # A view's definition is code that migrations replace.
    filled = {table: rows for table, rows in before.items() if rows and table != "grafana_view"}
    return [table for table, rows in filled.items() if texts(rows, rows[0]) - texts(after.get(table, []), rows[0])]
