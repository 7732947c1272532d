"""`spiderops token`."""

from argparse import Namespace

from spiderops.cli._console import AddCommand, UsageError, printable, say


def declare(add: AddCommand) -> None:
    command = add("token", "_token:token", "make, list or revoke API tokens", state="site")
    command.add_argument("action", choices=("create", "list", "revoke"))
    command.add_argument("name", nargs="?", metavar="NAME", help="what the token is for; `revoke` also takes its id")
    command.add_argument(
        "--scope", choices=("full", "push"), default="full", help="`push` can only post captures (default: full)"
    )
    command.add_argument("--nodes", metavar="NODESET", help="the servers that a push token may post for")
    command.add_argument("--user", default="admin", metavar="NAME", help="whom it acts as (default: admin)")


def token(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    if (arguments.action == "list") == bool(arguments.name):
        raise UsageError("expected `token create NAME`, `token list` or `token revoke NAME`")
    if arguments.name and not arguments.name.isprintable():
        raise UsageError("expected a NAME of printable characters")
    if (arguments.scope == "push") != (arguments.nodes is not None):
        raise UsageError("expected --scope push and --nodes together")
    with database(state_folder(arguments.state_dir)):
        {"create": _create, "list": _list, "revoke": _revoke}[arguments.action](arguments)
    return 0


def _create(arguments: Namespace) -> None:
    from django.contrib.auth.models import User

    from spiderops.nodesets import expand, fold
    from spiderops.web.accounts import create_token

    try:
        nodes = "" if arguments.nodes is None else fold(expand(arguments.nodes))
    except ValueError as error:
        raise UsageError(f"--nodes: {error}") from error
    user = User.objects.filter(username=printable(arguments.user), is_active=True).first()
    if not user:
        raise UsageError(f"--user: there is no active user {arguments.user!r}; the first start makes `admin`")
    print(create_token(user, arguments.name, arguments.scope, nodes))
    say("Keep this token now. Only its digest is stored, so it cannot be shown again.")


def _list(arguments: Namespace) -> None:
    from spiderops.times import iso
    from spiderops.web.models import Token

    rows = [("ID", "NAME", "USER", "SCOPE", "CREATED", "NODES")] + [
        (str(each.id), each.name, each.user.username, each.scope, iso(each.created_at), each.nodes)
        for each in Token.objects.select_related("user").order_by("id")
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()))


def _revoke(arguments: Namespace) -> None:
    from spiderops.web.models import Token

    tokens = list(Token.objects.order_by("id"))
    found = [each for each in tokens if str(each.id) == arguments.name]
    found = found or [each for each in tokens if each.name == arguments.name]
    if not found:
        raise UsageError(f"no token is named {arguments.name!r}; `spiderops token list` shows them")
    if len(found) > 1:
        raise UsageError(f"several tokens have that name; give one of the ids {', '.join(str(t.id) for t in found)}")
    print(printable(f"revoked token {found[0].id} ({found[0].name})"))
    found[0].delete()
