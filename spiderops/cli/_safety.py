"""`spiderops safe-offline`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from spiderops.cli._console import AddCommand, UsageError, printable

if TYPE_CHECKING:
    from spiderops.safety._question import OfflineAnswer

# 1 and 2 keep the meaning that they have for every command.
_STATUSES = {"safe": 0, "risky": 3, "unknown": 4, "unsafe": 5}


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    text = "say what would lose redundancy or service if a part were taken offline"
    command = add("safe-offline", "_safety:safe_offline", text, state="site")
    command.add_argument(
        "name", metavar="NAME", help="a disk (serial, WWN or slot), enclosure, controller, array or server, or its id"
    )
    command.add_argument("--json", action="store_true", help="print JSON instead of text")
    command.add_argument("--check", action="store_true", help="exit with 0 if safe, 3 risky, 4 unknown and 5 unsafe")


def safe_offline(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        from spiderops.safety._question import CannotAsk, answer, find

        try:
            found = answer(find(arguments.name), datetime.now(UTC))
        except CannotAsk as error:
            raise UsageError(str(error)) from error
    print(json.dumps(found.model_dump(mode="json"), indent=2) if arguments.json else _text(found))
    return _STATUSES[found.verdict] if arguments.check else 0


def _text(found: "OfflineAnswer") -> str:
    return "\n".join(map(printable, _lines(found)))


def _lines(found: "OfflineAnswer") -> Iterator[str]:
    from spiderops.safety._verdicts import few, with_targets
    from spiderops.times import describe_age

    yield f"{found.verdict.upper()}: {found.summary}"
    if found.place:
        yield f"It is {found.place}."
    yield ""
    yield from (f"  {reason.verdict:<8} {reason.text}" for reason in found.reasons)
    yield ""
    rebuilds = few([with_targets(each.group, each.targets) for each in found.rebuilds])
    yield f"Rebuilds running: {rebuilds or 'none reported'}"
    if found.oldest_data:
        yield f"Oldest data: {describe_age((found.judged_at - found.oldest_data).total_seconds())} ago"
