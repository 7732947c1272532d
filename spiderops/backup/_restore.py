"""Loading a backup. One transaction makes the tables as its release had them and fills them; an upgrade follows."""

from collections.abc import Callable, Iterable
from pathlib import Path

from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from spiderops.backup import _catalogue
from spiderops.backup._archive import BackupError, BadArchive, Heading, Reader
from spiderops.backup._catalogue import Columns, quoted
from spiderops.backup._state_files import stage_file, staging
from spiderops.metrics import partitions
from spiderops.sql import execute, lock
from spiderops.times import from_epoch

_FILLED_BY_MIGRATIONS = {
    "auth_group",
    "auth_permission",
    "django_content_type",
    "django_migrations",
    "grafana_view",
    "metrics_timetable",
}


def load(
    archive: Reader, state: Path, *, replace: bool, on_table: Callable[[str, int], None], warn: Callable[[str], None]
) -> None:
    """If it fails, the database and the state folder are as they were."""
    migrations = _known_migrations(archive.manifest)
    with staging(state) as staged, transaction.atomic():
        _catalogue.allow_hours()
        _refuse_if_in_use()
        lock("migrations")
        _clear(replace)
        MigrationExecutor(connection).migrate(migrations)
        # A table cannot be emptied or altered while checks of the rows that migrations made are pending.
        execute("SET CONSTRAINTS ALL IMMEDIATE")
        # Without them tables load in any order, and no trigger adds rows that the backup does not have.
        suspended = _catalogue.keys_and_triggers()
        for drop, _ in suspended:
            execute(drop)
        awaited = _catalogue.tables()
        for heading, blocks in archive.sections():
            if "file" in heading:
                stage_file(staged, heading["file"], blocks)
            elif "sequences" in heading:
                _set_sequences(heading["sequences"])
            elif columns := awaited.pop(heading["table"], None):
                on_table(heading["table"], _load_table(heading, columns, blocks))
            else:
                warn(f"the table {heading['table']} is left out, because SpiderOps did not make it")
        if awaited:
            raise BadArchive(f"lacks the table {min(awaited)}")
        for _, make_again in suspended:
            execute(make_again)


def upgrade() -> None:
    """Bring what `load` left up to this release."""
    call_command("migrate", verbosity=0)
    # Nothing else gathers statistics of a partitioned table as a whole.
    for table in _catalogue.tables():
        execute(f"ANALYZE {quoted(table)}")


def _known_migrations(manifest: Heading) -> list[tuple[str, str]]:
    """The last of each app."""
    graph = MigrationExecutor(None).loader.graph
    applied = {(app, name) for app, name in manifest["migrations"]}
    if unknown := applied - graph.nodes.keys():
        raise BadArchive(f"is from a newer release, which has the migration {'.'.join(min(unknown))}; upgrade first")
    # Naming a migration that another one has already brought would mean going back to it.
    return sorted(each for each in applied if not any(child.key in applied for child in graph.node_map[each].children))


def _refuse_if_in_use() -> None:
    others = execute(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user "
        "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )[0][0]
    if others:
        raise BackupError(f"the database has other connections ({others}); stop every part of SpiderOps first")


def _clear(replace: bool) -> None:
    tables = _catalogue.tables()
    if tables and not _catalogue.is_installation(tables):
        raise BackupError(f"the database is not SpiderOps' own: it has the table {min(tables)}; give it an empty one")
    for table in () if replace else sorted(tables.keys() - _FILLED_BY_MIGRATIONS):
        if execute(f"SELECT 1 FROM {quoted(table)} LIMIT 1"):
            raise BackupError(f"the database has data, in {table} for one; add --replace to lose it")
    execute("DROP SCHEMA IF EXISTS grafana CASCADE")
    # One by one, as TimescaleDB demands.
    for table in tables:
        execute(f"DROP TABLE {quoted(table)} CASCADE")
    for function in _catalogue.functions() if tables else ():
        execute(f"DROP ROUTINE IF EXISTS {function} CASCADE")
    for sequence in _catalogue.sequences():
        execute(f"DROP SEQUENCE {quoted(sequence)}")


def _load_table(heading: Heading, columns: Columns, blocks: Iterable[bytes]) -> int:
    table = heading["table"]
    if differing := set(map(tuple, columns)) ^ set(map(tuple, heading["columns"])):
        raise BadArchive(f"is of a database that was altered by hand: see {table}.{min(differing)[0]}")
    execute(f"DELETE FROM {quoted(table)}")
    if heading["partitions"]:
        partitions.prepare(table, map(from_epoch, heading["partitions"]))
    names = quoted(*(column for column, _ in heading["columns"]))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        with cursor.copy(f"COPY {quoted(table)} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
            for block in blocks:
                copy.write(block)
        return int(cursor.rowcount)


def _set_sequences(values: dict[str, int | None]) -> None:
    for name in _catalogue.sequences():
        if (value := values.get(name)) is not None:
            execute("SELECT setval(%s, %s)", [quoted(name), value])
