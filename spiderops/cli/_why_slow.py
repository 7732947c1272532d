"""`spiderops why-slow`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spiderops.cli._console import AddCommand, UsageError, printable

if TYPE_CHECKING:
    from spiderops.whyslow._schemas import WhySlow


def declare(add: AddCommand) -> None:
    text = "say whether a file system was slower than usual, and rank the likely reasons"
    command = add("why-slow", "_why_slow:why_slow", text, state="site")
    command.add_argument("filesystem", nargs="?", default="", metavar="FILESYSTEM", help="default: all")
    starts = command.add_mutually_exclusive_group()
    starts.add_argument(
        "--start", default="", metavar="T", help="ISO 8601 or epoch seconds (default: 15m before the end)"
    )
    starts.add_argument("--last", metavar="DURATION", help="start so long ago, such as 6h")
    command.add_argument("--end", default="now", metavar="T", help="default: now")
    command.add_argument("--json", action="store_true", help="print JSON instead of text")


def why_slow(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    start = f"-{arguments.last}" if arguments.last else arguments.start
    with database(state_folder(arguments.state_dir)):
        from spiderops.inventory.models import Component
        from spiderops.whyslow._question import BadSpan, WhySlowQuery

        try:
            answer = WhySlowQuery(filesystem=printable(arguments.filesystem), start=start, end=arguments.end).answer()
        except (BadSpan, Component.DoesNotExist) as error:
            raise UsageError(str(error)) from error
    lines = [json.dumps(answer.model_dump(mode="json"), indent=2)] if arguments.json else map(printable, _lines(answer))
    print(*lines, sep="\n")
    return 0


def _lines(answer: "WhySlow") -> Iterator[str]:
    from spiderops.times import iso

    yield answer.summary
    yield ""
    yield from (f"{each.summary} {each.jobs_summary}" for each in answer.filesystems)
    for number, reason in enumerate(answer.reasons, 1):
        times = (f"{word} {iso(time)}" for word, time in (("from", reason.since), ("until", reason.until)) if time)
        yield ""
        yield f"{number:2}. {reason.likelihood:<8} {reason.summary}"
        yield f"    {', '.join((reason.kind.capitalize(), *times))}. {reason.why}"
        if reason.likelihood != "unlikely":
            yield from (f"    - {each.text}{each.url and f' ({each.url})'}" for each in reason.evidence)
            yield f"    {reason.advice}"
    yield ""
    yield " ".join((f"From {iso(answer.start)} to {iso(answer.end)}.", *answer.notes))
