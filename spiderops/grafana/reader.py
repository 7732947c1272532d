"""The role that Grafana connects as. Any viewer can send it any SQL, so it may read the views and nothing else."""

from django.db import DatabaseError, connection, transaction

from spiderops.grafana.models import Console
from spiderops.sql import execute

__all__ = ["ReaderError", "set_up_reader"]

# A slow or forgotten query holds locks that retention and migrations wait for.
_SETTINGS = {
    "statement_timeout": "30s",
    "idle_in_transaction_session_timeout": "30s",
    "default_transaction_read_only": "on",
    "jit": "off",
}
_CONNECTIONS = 20


class ReaderError(Exception):
    pass


@transaction.atomic
def set_up_reader(password: str, console_url: str | None) -> str:
    """Make the role, or bring it up to date. Returns its name."""
    owner, database = execute("SELECT current_user, current_database()")[0]
    # Roles belong to the server, which several installations may share.
    name = f"{database[:55]}_grafana"
    role, quoted_database = map(connection.ops.quote_name, (name, database))
    if not execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [name]):
        try:
            execute(f"CREATE ROLE {role}")
        except DatabaseError as error:
            raise ReaderError(_advice(owner, error)) from error
    if excess := _excess_rights(name):
        raise ReaderError(f"the role {name} {excess}; revoke that or drop the role, and run this again")
    # Hashed here, so that the password reaches no server log.
    hashed = connection.connection.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256")
    try:
        execute(f"ALTER ROLE {role} LOGIN CONNECTION LIMIT {_CONNECTIONS} PASSWORD '{hashed.decode()}'")
        for setting, value in _SETTINGS.items():
            execute(f"ALTER ROLE {role} SET {setting} = '{value}'")
    except DatabaseError as error:
        raise ReaderError(_advice(owner, error)) from error
    execute(f"GRANT CONNECT ON DATABASE {quoted_database} TO {role}")
    execute(f"GRANT USAGE ON SCHEMA grafana TO {role}")
    if console_url:
        Console.objects.update_or_create(id=1, defaults={"url": console_url.rstrip("/")})
    else:
        Console.objects.get_or_create(id=1, defaults={"url": "http://localhost:8000"})
    return name


def _advice(owner: str, error: DatabaseError) -> str:
    return (
        f"cannot set up Grafana's role: {str(error).splitlines()[0]}; have the database's administrator run "
        f"`ALTER ROLE {owner} CREATEROLE`, and run this again. That right may then be taken back"
    )


def _excess_rights(name: str) -> str | None:
    powers = "rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication OR oid IN (SELECT member FROM pg_auth_members)"
    if execute(f"SELECT 1 FROM pg_roles WHERE rolname = %s AND ({powers})", [name]):
        return "has special rights, or is a member of another role"
    tables = execute(
        "SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p') "
        "AND has_any_column_privilege(%s, oid, 'SELECT, INSERT, UPDATE') ORDER BY 1",
        [name],
    )
    return f"has rights on the table {tables[0][0]}" if tables else None
