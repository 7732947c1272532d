"""`spiderops backup` and `restore`."""

import contextlib
import os
import socket
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from spiderops.cli._console import AddCommand, CommandError, UsageError, person, printable, say, warn

_ROWS_WORTH_A_LINE = 1_000_000


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    text = "save the database and the state folder's secrets in one file, running or not"
    command = add("backup", "_backup:backup", text, state="site")
    command.add_argument("file", metavar="FILE", help="a new file, or - for standard output")
    command.add_argument("--replace", action="store_true", help="replace FILE, once the new backup is whole")

    command = add("restore", "_backup:restore", "load a backup, while SpiderOps is stopped", state="site")
    command.add_argument("file", metavar="FILE", help="or - for standard input")
    choice = command.add_mutually_exclusive_group()
    choice.add_argument("--replace", action="store_true", help="lose what the database holds")
    choice.add_argument("--check", action="store_true", help="only verify the file; needs no database")


class _Progress:
    tables = rows = 0

    def __call__(self, table: str, rows: int) -> None:
        self.tables, self.rows = self.tables + 1, self.rows + rows
        if rows >= _ROWS_WORTH_A_LINE:
            say(f"{printable(table)}: {rows:,} rows")

    def __str__(self) -> str:
        return f"{self.rows:,} rows of {self.tables} tables"


def backup(arguments: Namespace) -> int:
    from spiderops.backup._save import save
    from spiderops.cli._database import database_as_it_is, state_folder

    state, progress = state_folder(arguments.state_dir), _Progress()
    with _explained(arguments.file), _output(arguments.file, arguments.replace) as stream, database_as_it_is(state):
        if not state.read("secret-key"):
            warn(f"{state.path} has no secret key, so the backup holds only the database; see --state-dir")
        save(stream, state.path, progress)
    say(f"Backed up {progress}. The backup holds secrets. The site file and its keys are not in it.")
    return 0


def restore(arguments: Namespace) -> int:
    from spiderops.backup._archive import Reader

    with _explained(arguments.file), _input(arguments.file) as stream:
        archive = Reader(stream)
        made_at = printable(str(archive.manifest["made_at"]))
        if arguments.check:
            tables = sum("table" in heading for heading, _ in archive.sections())
            print(f"The backup of {made_at} is whole, with {tables} tables.")
            return 0
        from spiderops.backup._restore import load, upgrade
        from spiderops.cli._database import database_alone, state_folder

        state, progress = state_folder(arguments.state_dir), _Progress()
        with database_alone(state):
            from spiderops.web.access.audit import record

            load(archive, state.path, replace=arguments.replace, on_table=progress, warn=warn)
            say(f"loaded {progress}; bringing them up to date")
            upgrade()
            record(person(), "command", "spiderops restore", "done", {"made_at": made_at}, address=socket.gethostname())
    print(f"Restored the backup of {made_at}. If you use Grafana, run `spiderops grafana` again.")
    return 0


@contextlib.contextmanager
def _explained(file: str) -> Iterator[None]:
    from django.db import Error

    from spiderops.backup._archive import BackupError, BadArchive

    try:
        yield
    except BadArchive as error:
        raise UsageError(f"{'standard input' if file == '-' else file} {error}") from error
    except BackupError as error:
        raise CommandError(str(error)) from error
    except Error as error:
        raise CommandError(f"the database failed: {error}") from error
    except OSError as error:
        # A closed pipe too, which other commands take for success.
        raise CommandError(f"{error.filename or file}: {error.strerror or error}") from error


@contextlib.contextmanager
def _output(file: str, replace: bool) -> Iterator[BinaryIO]:
    """The file has its name only once it is whole and on the disk."""
    if file == "-":
        if sys.stdout.isatty():
            raise UsageError("standard output is a terminal; name a file, or pipe the backup somewhere")
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
        return
    path = Path(file)
    if path.exists() and not (replace and path.is_file()):
        raise UsageError(f"{file} exists; name a new file" + (", or add --replace" if path.is_file() else ""))
    try:
        descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from error
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            os.fsync(descriptor)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def _input(file: str) -> contextlib.AbstractContextManager[BinaryIO]:
    try:
        return contextlib.nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb")
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
