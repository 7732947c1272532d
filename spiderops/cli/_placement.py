"""`spiderops placement`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spiderops.cli._console import AddCommand, UsageError, aligned, printable, warn

if TYPE_CHECKING:
    from spiderops.placement._advice import Placement


def declare(add: AddCommand) -> None:
    text = "choose OSTs for a new job or file, and print the `lfs setstripe` line"
    command = add("placement", "_placement:placement", text, state="site")
    command.add_argument("filesystem", metavar="FILESYSTEM")
    command.add_argument("--count", "-c", type=int, default=1, metavar="N", help="how many OSTs (default: 1)")
    command.add_argument("--path", default="", metavar="FILE", help="the file to name in the line")
    command.add_argument("--dry-run", action="store_true", help="do not steer later callers away from these OSTs")
    forms = command.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print JSON instead of text")
    forms.add_argument("--quiet", "-q", action="store_true", help="print only the line")


def placement(arguments: Namespace) -> int:
    from pydantic import ValidationError

    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        from spiderops.inventory.models import Component
        from spiderops.placement._question import PlacementQuery
        from spiderops.rest import invalid_fields

        try:
            advice = PlacementQuery.model_validate(vars(arguments)).answer()
        except ValidationError as error:
            raise UsageError(invalid_fields(error.errors())) from error
        except Component.DoesNotExist as error:
            raise UsageError(str(error)) from error
    for warning in advice.warnings:
        warn(warning)
    if arguments.json:
        print(json.dumps(advice.model_dump(mode="json"), indent=2))
    else:
        for line in () if arguments.quiet else _explanation(advice):
            print(printable(line))
        if advice.command:
            print(advice.command)
    return 0 if advice.osts else 1


def _explanation(advice: "Placement") -> Iterator[str]:
    rows = [("OST", "Index", "Server", "Controller", "MB/s", "Full", "")]
    for ost in advice.osts:
        load = "?" if ost.load_bytes_per_second is None else f"{ost.load_bytes_per_second / 1e6:,.0f}"
        full = "?" if ost.fullness is None else f"{ost.fullness:.0%}"
        rows.append((ost.name, str(ost.index), ost.server or "?", ost.controller or "?", load, full, ost.caveat))
    if advice.osts:
        yield from aligned(rows)
        yield ""
    if advice.left_out:
        yield "Left out:"
        yield from (f"  {each.name}: {each.reason}" for each in advice.left_out)
        yield ""
