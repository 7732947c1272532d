"""`spiderops retire`, `spiderops test`, and Django's own commands."""

import contextlib
import os
import sys
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

from django.core.management import execute_from_command_line

from spiderops.cli._console import UsageError, printable
from spiderops.cli._database import database, set_up_django, state_folder


def retire(arguments: Namespace) -> int:
    with database(state_folder(arguments.state_dir)):
        from spiderops.inventory import topology

        components = []
        for name in arguments.names:
            found = list(topology.named([name]).filter(retired_at=None))
            if not found:
                raise UsageError(f"no component in service is named {name!r}")
            if len(found) > 1:
                choices = ", ".join(f"{each.id} ({each.kind})" for each in found)
                raise UsageError(f"several components are named {name!r}; give one of these ids: {choices}")
            components += found
        for component in components:
            count = topology.retire(component, arguments.reason, datetime.now(UTC))
            print(printable(f"retired {component.kind} {component}" + (f" and {count - 1} parts" if count > 1 else "")))
    return 0


def test(arguments: Namespace) -> int:
    checkout = Path(__file__).parents[2]
    if not (checkout / "tests").is_dir():
        raise UsageError("the tests are not installed with the package; run ./run test in a checkout")
    os.chdir(checkout)
    os.execv(sys.executable, [sys.executable, "-m", "pytest", *arguments.rest])


def django_command(arguments: Namespace) -> int:
    state = state_folder(arguments.state_dir)
    with contextlib.nullcontext() if arguments.command == "check" else database(state):
        set_up_django(state)
        execute_from_command_line(["spiderops", arguments.command, *arguments.rest])
    return 0
