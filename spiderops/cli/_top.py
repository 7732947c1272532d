"""`spiderops top`."""

import json
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from spiderops.cli._console import AddCommand, UsageError, printable

if TYPE_CHECKING:
    from spiderops.workload._schemas import RankedWork, Work, WorkRanking

_GROUPS = ("jobs", "users", "accounts", "clients")
_IN_BYTES = ("bandwidth", "read", "write")
_OPERATIONS = ("ops", "open", "close", "create", "unlink", "getattr", "setattr", "rename", "sync")
_WIDEST = 31
_USUAL_LIMIT, _MOST_LIMIT = 20, 1000
# The title, the headings, the remainder and the notes.
_OTHER_LINES = 7
_ENTER, _LEAVE, _HOME, _CLEAR_LINE, _CLEAR_REST = "\x1b[?1049h", "\x1b[?1049l", "\x1b[H", "\x1b[K", "\x1b[J"


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    command = add("top", "_top:top", "show the heaviest jobs, users or clients, now or over a span", state="site")
    command.add_argument("group", nargs="?", choices=_GROUPS, default="jobs", help="default: jobs")
    command.add_argument("--by", choices=(*_IN_BYTES, "metadata", *_OPERATIONS), default="bandwidth")
    command.add_argument(
        "--start",
        default="",
        metavar="T",
        help="ISO 8601, epoch seconds, or a time ago: 6h (default: the latest polls)",
    )
    command.add_argument("--end", default="", metavar="T", help="default: now")
    command.add_argument("--where", "--filesystem", default="", metavar="NAME", help="a file system, server or target")
    command.add_argument("--user", default="", metavar="NAME", help="give a row only to this user's jobs")
    command.add_argument("--limit", type=int, metavar="N", help=f"rows (default: {_USUAL_LIMIT}, or a screenful)")
    command.add_argument("--interval", type=float, default=5, metavar="SECONDS", help="between refreshes (default: 5)")
    command.add_argument("--once", action="store_true", help="print once, also in a terminal")
    command.add_argument("--json", action="store_true", help="print JSON once, instead of a table")


def top(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    if arguments.limit is not None and not 1 <= arguments.limit <= _MOST_LIMIT:
        raise UsageError(f"--limit: expected 1 to {_MOST_LIMIT}")
    if not 1 <= arguments.interval <= 3600:
        raise UsageError("--interval: expected 1 to 3600 seconds")
    _span(arguments)
    with database(state_folder(arguments.state_dir)):
        from spiderops.workload._ranking import NoSuchPlace, Question, rank

        def ask(usual_limit: int = _USUAL_LIMIT) -> "WorkRanking":
            limit = arguments.limit or usual_limit
            try:
                return rank(
                    Question(arguments.group, arguments.by, _span(arguments), arguments.where, arguments.user, limit)
                )
            except NoSuchPlace as error:
                raise UsageError(f"--where: {error}") from error

        if arguments.json:
            print(json.dumps(ask().model_dump(mode="json"), indent=2))
        elif sys.stdout.isatty() and not arguments.once and arguments.end in ("", "now"):
            _follow(ask, arguments.interval)
        else:
            print("\n".join(_lines(ask())))
    return 0


def _span(arguments: Namespace) -> tuple[datetime, datetime] | None:
    from spiderops.workload.spans import span_of

    # argparse takes `-6h` for an option, so a time ago needs no sign here.
    start, end = (
        f"-{each}" if each[:1].isdigit() and each[-1] in "smhdwy" else each for each in (arguments.start, arguments.end)
    )
    try:
        return span_of(start, end) if start or end else None
    except ValueError as error:
        raise UsageError(f"--start, --end: {error}") from error


def _follow(ask: Callable[[int], "WorkRanking"], interval: float) -> None:
    from django.db import InterfaceError, OperationalError, connection

    print(_ENTER, end="")
    try:
        with suppress(KeyboardInterrupt):
            while True:
                width, height = shutil.get_terminal_size()
                try:
                    lines = list(_lines(ask(max(height - _OTHER_LINES, 1)), width))
                except (InterfaceError, OperationalError):
                    connection.close()
                    lines = ["The database is not answering. Trying again."]
                screen = f"{_CLEAR_LINE}\n".join(line[: width - 1] for line in [*lines, "Ctrl-C ends."][:height])
                print(f"{_HOME}{screen}{_CLEAR_REST}", end="", flush=True)
                time.sleep(interval)
    finally:
        print(_LEAVE, end="", flush=True)


def _lines(ranking: "WorkRanking", width: int = sys.maxsize) -> Iterator[str]:
    from spiderops.times import describe_age, iso

    title = f"{ranking.group.capitalize()} by {ranking.by}"
    if ranking.start and ranking.end:
        yield f"{title}, mean from {iso(ranking.start)} to {iso(ranking.end)}"
    else:
        age = ranking.end and describe_age((datetime.now(UTC) - ranking.end).total_seconds())
        yield f"{title}, at the latest polls" + (f" (the oldest {age} ago)" if age else "")
    if ranking.remainder:
        yield ""
        yield from _table(ranking, ranking.remainder, width)
    else:
        sources = (
            "lustre-exports" if ranking.group == "clients" else "lustre-jobs, or of lustre-exports beside a job list"
        )
        yield f"Nothing was counted. It takes two polls of {sources}."
    if ranking.stale_sources:
        yield f"Left out as stale: {ranking.stale_sources} of the servers."
    if any(item.job and item.job.by_client for item in ranking.items):
        yield "* By client: its nodes' traffic. ** An estimate, since it shared nodes."


def _table(ranking: "WorkRanking", remainder: "Work", width: int) -> Iterator[str]:
    operation = ranking.by if ranking.by in _OPERATIONS else ""
    named = {"jobs": ["JOB", "USER", "ACCOUNT", "NAME"], "clients": ["CLIENT", "NODE", "JOBS"]}
    texts = named.get(ranking.group, [ranking.group[:-1].upper()])
    rows = [[*texts, "SHARE", "READ", "WRITE", "METADATA/S", *([f"{operation.upper()}/S"] if operation else [])]]
    rows += [[*_names(item)[: len(texts)], *_figures(item, operation)] for item in ranking.items]
    rows.append(["(remainder)", *[""] * (len(texts) - 1), *_figures(remainder, operation)])
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST + 3) for column in zip(*rows, strict=True)]
    # In a narrow terminal the texts give way, the last first, so that the figures stay.
    for at in reversed(range(1, len(texts))):
        widths[at] = max(widths[at] - max(sum(widths) + 2 * len(widths) - 1 - width, 0), min(widths[at], 7))
    for row in rows:
        cells = zip(row, widths, strict=True)
        yield "  ".join(
            cell.rjust(size) if at >= len(texts) else cell.ljust(size) if len(cell) <= size else f"{cell[: size - 1]}+"
            for at, (cell, size) in enumerate(cells)
        )


def _names(item: "RankedWork") -> list[str]:
    if not (job := item.job):
        return [item.name, item.node or "-", ",".join(item.jobs) or "-"]
    mark = " **" if job.shared_nodes else " *" if job.by_client else ""
    return [(job.label or job.id or "(empty id)") + mark, job.user or "-", job.account or "-", job.name or "-"]


def _figures(work: "Work", operation: str) -> list[str]:
    rates = work.per_second
    columns = ["metadata_ops", *([operation if operation == "ops" else f"{operation}_ops"] if operation else [])]
    counts = (f"{rates[column]:,.1f}" for column in columns)
    return [f"{work.share:.1%}", _bandwidth(rates["read_bytes"]), _bandwidth(rates["write_bytes"]), *counts]


def _bandwidth(rate: float) -> str:
    rounded = float(f"{rate:.3g}") if rate >= 1 else 0
    power = max((each for each in range(6) if 1000**each <= rounded), default=0)
    return f"{rounded / 1000**power:g} {('', *'kMGTP')[power]}B/s"
