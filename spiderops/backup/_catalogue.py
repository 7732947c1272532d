"""What the database holds, as PostgreSQL itself lists it. So a new table needs no word here."""

from psycopg.sql import Identifier

from spiderops.sql import execute

#: The name and type of each column.
Columns = list[list[str]]


def quoted(*names: str) -> str:
    return ", ".join(Identifier(name).as_string() for name in names)


def tables() -> dict[str, Columns]:
    """Without partitions, which are reached through their tables, and without those of extensions."""
    query = """
        SELECT relname, array_agg(ARRAY[attname::text, format_type(atttypid, NULL)] ORDER BY attnum)
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
            AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
            AND pg_class.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
        GROUP BY relname ORDER BY relname
    """
    return dict(execute(query))


def sequences() -> dict[str, int | None]:
    """The last value of each, or None if it was never used."""
    return dict(execute("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()"))


def foreign_keys() -> list[tuple[str, ...]]:
    """The table, name and definition of each."""
    return execute(
        "SELECT relname, conname, pg_get_constraintdef(pg_constraint.oid) "
        "FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid "
        "WHERE contype = 'f' AND conparentid = 0 AND relnamespace = current_schema()::regnamespace"
    )


def is_installation(names: dict[str, Columns]) -> bool:
    return {"django_migrations", "metrics_timetable"} <= names.keys()


def allow_hours() -> None:
    """For the rest of the transaction, whatever limits the server's administrator has set."""
    execute(
        "SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN "
        "('statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"
    )
