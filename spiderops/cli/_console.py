"""Messages for the person at the terminal. They go to standard error; standard output is for results."""

import contextlib
import sys


class CommandError(Exception):
    status = 1


class UsageError(CommandError):
    """Bad usage or unreadable input."""

    status = 2


def printable(text: str) -> str:
    """Names from devices and files are untrusted, and must not steer the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def say(message: str) -> None:
    # A terminal that has gone away must not take the product with it.
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {printable(message)}")


def complain(message: str) -> None:
    say("spiderops: " + "\n".join(map(printable, message.split("\n"))))
