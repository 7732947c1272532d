"""`spiderops token` and `spiderops user`."""

import secrets
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from datetime import datetime

from spiderops.cli._console import AddCommand, UsageError, aligned, printable, say
from spiderops.times import iso


def declare(add: AddCommand) -> None:
    command = add("token", "_token:token", "make, list or revoke API tokens", state="site")
    command.add_argument("action", choices=("create", "list", "revoke"))
    command.add_argument("name", nargs="?", metavar="NAME", help="what the token is for; `revoke` also takes its id")
    command.add_argument(
        "--scope",
        choices=("read", "monitor", "operate", "push", "full"),
        default="full",
        help="`monitor` is for Nagios and Prometheus, and `push` can only post captures (default: full)",
    )
    command.add_argument("--nodes", default="", metavar="NODESET", help="the servers that a push token may post for")
    command.add_argument("--user", default="admin", metavar="NAME", help="whom it acts as (default: admin)")
    command.add_argument("--expires", default="", metavar="DURATION", help="such as 90d (default: never)")

    command = add("user", "_token:user", "add, list or change the people who may log in", state="site")
    command.add_argument("action", choices=("add", "list", "role", "password", "disable", "enable", "unlock"))
    command.add_argument("name", nargs="?", metavar="NAME")
    command.add_argument("--role", choices=("viewer", "operator", "admin"), help="default for `add`: viewer")
    password = command.add_mutually_exclusive_group()
    password.add_argument("--password-stdin", action="store_true", help="read the password (default: make one up)")
    password.add_argument("--sso", action="store_true", help="for `add`: no password, only single sign-on")


def token(arguments: Namespace) -> int:
    if (arguments.action == "list") == bool(arguments.name):
        raise UsageError("expected `token create NAME`, `token list` or `token revoke NAME`")
    if (arguments.scope == "push") != bool(arguments.nodes):
        raise UsageError("expected --scope push and --nodes together")
    return _run({"create": _create, "list": _list, "revoke": _revoke}[arguments.action], arguments)


def user(arguments: Namespace) -> int:
    action = arguments.action
    if (action == "list") == bool(arguments.name):
        raise UsageError("expected `user list`, or another action and a NAME")
    if action != "add" and (action == "role") != bool(arguments.role):
        raise UsageError("expected `user role NAME --role ROLE`")
    if (arguments.sso and action != "add") or (arguments.password_stdin and action not in ("add", "password")):
        raise UsageError("expected --sso only with `add`, and --password-stdin only with `add` or `password`")
    return _run(_list_users if action == "list" else _change_user, arguments)


def _run(action: Callable[[Namespace], None], arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        try:
            action(arguments)
        except ValueError as error:
            raise UsageError(str(error)) from error
    return 0


def _create(arguments: Namespace) -> None:
    from spiderops.web.accounts import issue_token

    print(
        issue_token(printable(arguments.user), arguments.name, arguments.scope, arguments.nodes, arguments.expires)[1]
    )
    say("Keep this token now. Only its digest is stored, so it cannot be shown again.")


def _list(arguments: Namespace) -> None:
    from spiderops.web.models import Token

    _print_table(
        ("ID", "NAME", "USER", "STATUS", "EXPIRES", "USED", "SCOPE", "CREATED", "NODES"),
        [
            (t.id, t.name, t.user, t.status, t.expires_at, t.last_used_at, t.scope, t.created_at, t.nodes)
            for t in Token.objects.select_related("user").order_by("id")
        ],
    )


def _revoke(arguments: Namespace) -> None:
    from spiderops.web.accounts import revoke_token
    from spiderops.web.models import Token

    tokens = list(Token.objects.filter(revoked_at=None).order_by("id"))
    found = [each for each in tokens if str(each.id) == arguments.name]
    found = found or [each for each in tokens if each.name == arguments.name]
    if not found:
        raise UsageError(f"no unrevoked token is named {arguments.name!r}; `spiderops token list` shows them")
    if len(found) > 1:
        raise UsageError(f"several tokens have that name; give one of the ids {', '.join(str(t.id) for t in found)}")
    revoke_token(found[0])
    print(printable(f"revoked token {found[0].id} ({found[0].name})"))


def _list_users(arguments: Namespace) -> None:
    from spiderops.rest import role_of
    from spiderops.web.access.users import all_users

    rows = []
    for each in all_users():
        login = "password" if each.has_usable_password() else "sso"
        rows.append((each, role_of(each), "active" if each.is_active else "disabled", login, each.last_login))
    _print_table(("NAME", "ROLE", "STATUS", "LOGIN", "LAST"), rows)


def _change_user(arguments: Namespace) -> None:
    from spiderops.web.access import throttle, users

    action, name, password = arguments.action, printable(arguments.name), None
    if action in ("add", "password") and not arguments.sso:
        password = sys.stdin.readline().rstrip("\r\n") if arguments.password_stdin else secrets.token_hex(8)
    if action == "add":
        users.add_user(name, arguments.role or "viewer", password)
    elif not (found := users.all_users().filter(username=name).first()):
        raise UsageError(f"there is no user {name!r}; `spiderops user list` shows them")
    elif action == "unlock":
        throttle.unlock(name)
    else:
        active = {"enable": True, "disable": False}.get(action)
        users.change_user(found, role=arguments.role, active=active, password=password)
    if password and not arguments.password_stdin:
        print(password)
        say(f"That is the password of {name}. It cannot be shown again.")
    else:
        say(f"{'added' if action == 'add' else 'changed'} {name}")


def _print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def text(cell: object) -> str:
        return "never" if cell is None else iso(cell) if isinstance(cell, datetime) else str(cell)

    print("\n".join(aligned([text(cell) for cell in row] for row in (header, *rows))))
