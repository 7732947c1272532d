"""`spiderops signature`."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from collectors.records import CollectionError, Notice
from collectors.tables import open_lines
from spiderops.cli._console import AddCommand, UsageError, printable, warn

if TYPE_CHECKING:
    from spiderops.signatures._types import SignatureAnswer

_T = TypeVar("_T")
_MAX_WARNINGS = 20


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    text = "find the bursts of I/O that the runs of an application share"
    command = add("signature", "_signature:signature", text, state="site")
    runs = command.add_mutually_exclusive_group(required=True)
    runs.add_argument("--name", help="the runs are the jobs of this name")
    runs.add_argument("--run", action="append", metavar="START/END", help="a run; give it once for each")
    runs.add_argument("--runs", type=Path, metavar="FILE", help="a CSV with the start and end of each run")
    command.add_argument("--user", default="", help="with --name: only this user's jobs")
    command.add_argument("--since", default="", metavar="T", help="with --name (default: --since=-7d)")
    source = command.add_mutually_exclusive_group()
    source.add_argument("--filesystem", default="", metavar="NAME", help="use its stored throughput")
    source.add_argument("--throughput", type=Path, metavar="FILE", help="a CSV of throughput; needs no database")
    command.add_argument("--json", action="store_true", help="print JSON instead of text")


def signature(arguments: Namespace) -> int:
    from spiderops.signatures._types import CannotExtract

    if arguments.name is None and (arguments.user or arguments.since):
        raise UsageError("--user and --since go with --name")
    if arguments.name is not None and arguments.throughput:
        raise UsageError("with --throughput, give the runs by --run or --runs")
    try:
        found = _find(arguments, datetime.now(UTC))
    except CannotExtract as error:
        raise UsageError(str(error)) from error
    print(json.dumps(asdict(found)) if arguments.json else "\n".join(map(printable, _lines(found))))
    return 0


def _find(arguments: Namespace, now: datetime) -> "SignatureAnswer":
    from spiderops.signatures import _answer, _files

    given = ",".join(arguments.run or ())
    spans = _read(arguments.runs, _files.read_runs) if arguments.runs else _answer.parse_runs(given, now)
    if arguments.throughput:
        reasons = _answer.comparable(spans)
        reader = partial(_files.read_throughput, runs=[span for span, reason in reasons.items() if not reason])
        return _answer.answer(_read(arguments.throughput, reader), reasons, spans)
    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        from spiderops.signatures import _stored

        if arguments.name is None:
            return _stored.of_runs(arguments.filesystem, spans)
        return _stored.of_application(arguments.filesystem, arguments.name, arguments.user, arguments.since, now)


def _read(path: Path, reader: Callable[[Iterable[str], str], tuple[_T, list[Notice]]]) -> _T:
    try:
        content, notices = reader(open_lines(path), str(path))
    except CollectionError as error:
        raise UsageError(f"{path}: {error}") from error
    for notice in notices[:_MAX_WARNINGS]:
        warn(str(notice))
    if len(notices) > _MAX_WARNINGS:
        warn(f"and {len(notices) - _MAX_WARNINGS} more")
    return content


def _lines(found: "SignatureAnswer") -> Iterator[str]:
    from spiderops.signatures._answer import amount

    used = sum(not run.left_out for run in found.runs)
    yield f"{used} runs of about {found.run_seconds:.0f} s"
    yield from (f"Left out {run.label or run.start}: {run.left_out}" for run in found.runs if run.left_out)
    for traffic in found.traffic:
        yield ""
        if not traffic.signature:
            yield f"{traffic.direction.capitalize()}: {traffic.summary}"
            continue
        yield f"{traffic.direction.capitalize()}: {traffic.summary} ({traffic.signature.confidence} confidence)"
        yield f"{'START':>9} {'LASTS':>7} {'VOLUME':>9} {'PEAK':>11}  SEEN"
        for burst in traffic.signature.bursts:
            times = f"{burst.offset_seconds:7.0f} s {burst.seconds:5.0f} s"
            seen = sum(start is not None for start in burst.seen_at)
            yield f"{times} {amount(burst.bytes):>9} {amount(burst.peak_bytes_per_second):>9}/s  {seen} of {used}"
