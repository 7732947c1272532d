"""Commands for deploy."""

from spiderops.cli._console import AddCommand


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
