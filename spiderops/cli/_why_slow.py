from spiderops.cli._console import AddCommand


def declare(add: AddCommand) -> None:
    pass
