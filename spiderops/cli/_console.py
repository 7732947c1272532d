"""Messages for the person at the terminal. They go to standard error; standard output is for results."""

import argparse
import contextlib
import getpass
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Protocol


class AddCommand(Protocol):
    def __call__(self, name: str, handler: str, text: str, *, state: str | None = None) -> argparse.ArgumentParser:
        """Declare a subcommand. `handler` is `module:function`, and `state` gives it a --state-dir."""


class CommandError(Exception):
    status = 1


class UsageError(CommandError):
    """Bad usage or unreadable input."""

    status = 2


def printable(text: str) -> str:
    """Names from devices and files are untrusted, and must not steer the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def aligned(rows: Iterable[Sequence[str]], text_columns: int = sys.maxsize) -> list[str]:
    """The printable lines of a table. The columns after the first `text_columns` are figures, set to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = (
        [cell.ljust(widths[at]) if at < text_columns else cell.rjust(widths[at]) for at, cell in enumerate(row)]
        for row in cells
    )
    return ["  ".join(row).rstrip() for row in padded]


def say(message: str) -> None:
    # A terminal that has gone away must not take the product with it.
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {printable(message)}")


def complain(message: str) -> None:
    say("spiderops: " + "\n".join(map(printable, message.split("\n"))))


def person() -> str:
    """The state folder belongs to a service account, so people get here through sudo."""
    try:
        return printable(os.environ.get("SUDO_USER") or getpass.getuser())
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
