"""What the database holds, as PostgreSQL itself lists it. So a new table needs no word here."""

from psycopg.sql import Identifier

from spiderops.sql import execute

#: The name and type of each column.
Columns = list[list[str]]

_OF_EXTENSIONS = "SELECT objid FROM pg_depend WHERE deptype = 'e'"


def quoted(*names: str) -> str:
    return ", ".join(Identifier(name).as_string() for name in names)


def tables() -> dict[str, Columns]:
    """Without partitions, which are reached through their tables, and without those of extensions."""
    query = f"""
        SELECT relname, array_agg(ARRAY[attname::text, format_type(atttypid, NULL)] ORDER BY attnum)
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
            AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
            AND pg_class.oid NOT IN ({_OF_EXTENSIONS})
        GROUP BY relname ORDER BY relname
    """
    return dict(execute(query))


def sequences() -> dict[str, int | None]:
    """The last value of each, or None if it was never used."""
    return dict(execute("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()"))


def keys_and_triggers() -> list[tuple[str, ...]]:
    """For each foreign key and trigger, the statement that drops it and the one that makes it again."""
    query = f"""
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND connamespace = current_schema()::regnamespace
        UNION ALL
        SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass), pg_get_triggerdef(pg_trigger.oid)
        FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
        WHERE NOT tgisinternal AND tgparentid = 0 AND relnamespace = current_schema()::regnamespace
            AND tgfoid NOT IN ({_OF_EXTENSIONS})
    """
    return execute(query)


def functions() -> list[str]:
    """Those of this role, each with its arguments and ready for SQL."""
    query = f"""
        SELECT oid::regprocedure::text FROM pg_proc
        WHERE pronamespace = current_schema()::regnamespace AND pg_get_userbyid(proowner) = current_user
            AND oid NOT IN ({_OF_EXTENSIONS})
    """
    return [name for (name,) in execute(query)]


def is_installation(names: dict[str, Columns]) -> bool:
    return {"django_migrations", "metrics_timetable"} <= names.keys()


def allow_hours() -> None:
    """For the rest of the transaction, whatever limits the server's administrator has set."""
    execute(
        "SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN "
        "('statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"
    )
