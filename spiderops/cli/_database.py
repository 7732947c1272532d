"""Getting a command connected to its database."""

import contextlib
import gc
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import django
import psycopg
from django.core.management import call_command
from django.db import connection

from spiderops.cli._audit import audited
from spiderops.cli._console import CommandError, UsageError, say
from spiderops.server_urls import database_options
from spiderops.site import SITE_FILE_VARIABLE, Site, SiteError, load_site
from spiderops.stack import StackError, StateFolder, Supervisor, start_postgres

_OLDEST_SERVER = 150000
_STARTING_SECONDS = 60


def state_folder(given: Path | None, default_name: str = "site") -> StateFolder:
    # The variable names a real installation, which a demo must stay out of.
    named = os.environ.get("SPIDEROPS_STATE_DIR") if default_name == "site" else None
    return StateFolder(given or Path(named or StateFolder.default(default_name)))


def checked_site(path: Path | None, *, check_secrets: bool = False) -> Site:
    """Load the site file, and make it the one that this process and its children serve."""
    try:
        site = load_site(path, check_secrets=check_secrets)
    except SiteError as error:
        raise UsageError(str(error)) from error
    os.environ[SITE_FILE_VARIABLE] = str(path.absolute()) if path else ""
    return site


def check_rules() -> None:
    """The part of the site file that can be checked only once Django is set up."""
    from spiderops.alerts.checks import RULES
    from spiderops.alerts.configuration import mistakes
    from spiderops.site import current_site

    if found := [f"{os.environ[SITE_FILE_VARIABLE]}: {each}" for each in mistakes(current_site(), RULES)]:
        raise UsageError("\n".join(found))


def set_up_django(state: StateFolder) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "spiderops.settings"
    os.environ["SPIDEROPS_STATE_DIR"] = str(state.path)
    # Imports make many objects that all stay. Looking for garbage among them takes a quarter of a start.
    gc.set_threshold(50_000)
    django.setup()


@contextlib.contextmanager
def stack_errors() -> Iterator[None]:
    try:
        yield
    except StackError as error:
        raise CommandError(str(error)) from error


def _reach_server(state: StateFolder, supervisor: Supervisor) -> None:
    if url := os.environ.get("DATABASE_URL"):
        _check_server(url)
    else:
        os.environ["DATABASE_URL"] = start_postgres(state, supervisor)


def open_database(state: StateFolder, supervisor: Supervisor) -> None:
    """Connect to DATABASE_URL, or else start the state folder's own server, and bring its tables up to date."""
    _reach_server(state, supervisor)
    state.secret("secret-key")
    set_up_django(state)
    # Two installations that share a database may start at the same moment.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtextextended('migrations', 0))")
    call_command("migrate", verbosity=0)
    connection.close()


def _check_server(url: str) -> None:
    try:
        database_options(url)
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        with psycopg.connect(url, connect_timeout=10) as server:
            version = server.info.server_version
    except psycopg.Error as error:
        raise CommandError(f"cannot connect to DATABASE_URL: {error}") from error
    if version < _OLDEST_SERVER:
        raise CommandError(f"DATABASE_URL is PostgreSQL {version // 10000}, and SpiderOps needs 15 or later")


@contextlib.contextmanager
def database(state: StateFolder) -> Iterator[None]:
    """The database of the product that runs on this state folder, or else one started for the while."""
    try:
        with _joined_or_opened(state, open_database), audited():
            yield
    except SiteError as error:
        # The file may have been edited since the product started.
        raise UsageError(str(error)) from error


@contextlib.contextmanager
def database_as_it_is(state: StateFolder) -> Iterator[None]:
    """Like `database`, for hours of reading. Nothing is made or migrated."""
    with stack_errors():
        state.refuse_lustre()
    if url := os.environ.get("DATABASE_URL"):
        # Without the folder's lock, which would keep the product from starting meanwhile.
        _check_server(url)
        set_up_django(state)
        yield
    elif state.published() or state.read("services/postgres.json"):
        with _joined_or_opened(state, _open_unmigrated):
            yield
    else:
        raise UsageError(f"{state.path} holds no database; give the right --state-dir, or DATABASE_URL")


@contextlib.contextmanager
def database_alone(state: StateFolder) -> Iterator[None]:
    """The database, not migrated, while the product is stopped and cannot start."""
    with stack_errors(), state.locked() as is_alone:
        if not is_alone:
            raise CommandError(f"SpiderOps is running on {state.path} (process {state.read('lock')}); stop it first")
        with Supervisor(state.folder("logs"), say) as supervisor:
            _open_unmigrated(state, supervisor)
            yield


def _open_unmigrated(state: StateFolder, supervisor: Supervisor) -> None:
    _reach_server(state, supervisor)
    set_up_django(state)


@contextlib.contextmanager
def _joined_or_opened(state: StateFolder, open_: Callable[[StateFolder, Supervisor], None]) -> Iterator[None]:
    deadline = time.monotonic() + _STARTING_SECONDS
    while time.monotonic() < deadline:
        with stack_errors(), state.locked() as is_alone:
            if is_alone:
                with Supervisor(state.folder("logs"), say) as supervisor:
                    open_(state, supervisor)
                    yield
                return
        if environment := state.published():
            os.environ.update(environment)
            _check_server(environment["DATABASE_URL"])
            set_up_django(state)
            yield
            return
        # The product is still starting, or another short command has the folder.
        time.sleep(0.2)
    raise CommandError(f"{state.path} is in use by process {state.read('lock')}")
