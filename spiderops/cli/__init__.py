"""The `spiderops` command. Each subcommand's module is imported only when it runs, so `parse` starts fast."""

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path

from spiderops.cli import (
    _alerts,
    _backup,
    _capacity,
    _correlate,
    _deploy,
    _doctor,
    _nagios,
    _notifications,
    _pause,
    _placement,
    _safety,
    _signature,
    _slowdisks,
    _survey,
    _token,
    _top,
    _why_slow,
)
from spiderops.cli._console import CommandError, complain

__all__ = ["main"]

_PARTS = ("poller", "receiver", "worker", "beat", "web")
_DJANGO_COMMANDS = (
    "changepassword",
    "check",
    "createsuperuser",
    "makemigrations",
    "migrate",
    "shell",
    "showmigrations",
)


def main(argv: list[str] | None = None) -> int:
    """Exit status: 0 done, 1 failed, 2 bad usage or unreadable input."""
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if rest and arguments.command not in ("test", *_DJANGO_COMMANDS):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.rest = rest
    # A shell starts background jobs with SIGINT ignored, so it is set here too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    module, _, function = arguments.handler.partition(":")
    try:
        status = int(getattr(importlib.import_module(f"spiderops.cli.{module}"), function)(arguments))
        sys.stdout.flush()
        return status
    except CommandError as error:
        complain(str(error))
        return error.status
    except KeyboardInterrupt:
        return 0 if arguments.command in ("demo", "up") else 1
    except BrokenPipeError:
        # The reader, `head` for one, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 65536):
        raise argparse.ArgumentTypeError(f"expected a port from 1 to 65535, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spiderops",
        description="Monitoring and alerting for large Lustre file systems.",
        epilog=f"These Django commands also work, and take --state-dir: {', '.join(_DJANGO_COMMANDS)}.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, handler: str, text: str, *, state: str | None = None) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        command.set_defaults(handler=handler)
        if state:
            command.add_argument(
                "--state-dir", type=Path, metavar="DIR", help=f"default: ~/.local/state/spiderops/{state}"
            )
        return command

    demo = add("demo", "_demo:demo", "run the whole product on a simulated site", state="demo-SITE")
    up = add("up", "_product:up", "run the whole product on a real site", state="site")
    up.add_argument("--config", type=Path, metavar="FILE", help="the site file (default: watch this machine)")

    parse = add("parse", "_parse:parse", "print the values in saved captures; needs no database")
    parse.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parse.add_argument("--json", action="store_true", help="print JSON Lines instead of a table")

    ingest = add("ingest", "_ingest:ingest", "load saved captures, logs and benchmark results", state="site")
    ingest.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    ingest.add_argument(
        "--host", metavar="NAME", help="the server or array they are from (default: from the file name)"
    )
    ingest.add_argument("--time", metavar="T", help="when they were taken: ISO 8601 or epoch seconds (default: now)")

    retire = add("retire", "_manage:retire", "stop expecting a component and its parts", state="site")
    retire.add_argument("names", nargs="+", metavar="NAME", help="a component's name or id")
    retire.add_argument("--reason", default="retired by an admin")

    fault = add("fault", "_demo:fault", "break or mend something in the demo's simulated site", state="demo-SITE")
    fault.add_argument("action", choices=("inject", "clear", "list"))
    fault.add_argument("kind", nargs="?", metavar="KIND", help="`fault list` shows the kinds")
    fault.add_argument("subject", nargs="?", metavar="SUBJECT", help="the server, target or disk")

    serve = add("serve", "_serve:serve", "run one part, on the servers in DATABASE_URL and REDIS_URL", state="site")
    serve.add_argument("part", choices=_PARTS)
    serve.add_argument("--config", type=Path, metavar="FILE", help="the site file")
    serve.add_argument("--syslog-port", type=_port, metavar="N", help="for the receiver (default: as in the site file)")

    for command in (demo, fault):
        command.add_argument("--site", choices=("small", "spider2"), default="small")
    for command in (demo, up, serve):
        command.add_argument("--port", type=_port, default=8000, metavar="N", help="of the web server (default: 8000)")
        command.add_argument("--listen", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")

    for module in (
        _doctor,
        _pause,
        _token,
        _alerts,
        _correlate,
        _survey,
        _slowdisks,
        _safety,
        _capacity,
        _top,
        _why_slow,
        _signature,
        _placement,
        _notifications,
        _nagios,
        _deploy,
        _backup,
    ):
        module.declare(add)
    add("test", "_manage:test", "run the tests; further arguments go to pytest")
    for name in _DJANGO_COMMANDS:
        django = commands.add_parser(name, add_help=False, allow_abbrev=False)
        django.add_argument("--state-dir", type=Path)
        django.set_defaults(handler="_manage:django_command")
    return parser
