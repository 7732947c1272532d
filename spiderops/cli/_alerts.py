"""`spiderops alerts`, `acknowledge`, `silence` and `maintenance`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from spiderops.cli._console import AddCommand, UsageError, person, printable
from spiderops.times import describe_age, iso, parse_duration, parse_time

# 1 and 2 keep the meaning that they have for every command.
_NOT_ALL_BACK = 3


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    add("alerts", "_alerts:alerts", "list the open alerts", state="site")

    acknowledge = add("acknowledge", "_alerts:acknowledge", "stop an alert's repeats and escalation", state="site")
    acknowledge.add_argument("id", type=int, metavar="ID", help="from `spiderops alerts`")
    acknowledge.add_argument("--reason", required=True, metavar="TEXT")

    silence = add("silence", "_alerts:silence", "tell nobody of some alerts for a while", state="site")
    silence.add_argument("--rule", default="", help="a rule's name, in which * stands for anything")
    silence.add_argument("--subject", default="", help="a component, its host or array, a name with *, or a node set")
    silence.add_argument("--for", dest="duration", required=True, metavar="DURATION", help="such as 2h")
    silence.add_argument("--reason", required=True, metavar="TEXT")

    window = add("maintenance", "_alerts:maintenance", "open, close or list maintenance windows", state="site")
    window.add_argument("action", choices=("open", "close", "list"))
    window.add_argument(
        "what", nargs="?", metavar="NAMES|ID", help="to open: a node set or components; to close: its id"
    )
    window.add_argument("--for", dest="duration", default="2h", metavar="DURATION", help="default: 2h")
    window.add_argument("--start", default="now", metavar="T", help="default: now")
    window.add_argument("--reason", default="", metavar="TEXT", help="needed to open one")
    window.add_argument("--check", action="store_true", help="on closing, exit with 3 if something has not come back")


@contextmanager
def _acting(arguments: Namespace) -> Iterator[datetime]:
    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        try:
            yield datetime.now(UTC)
        except ValueError as error:
            raise UsageError(str(error)) from error


def alerts(arguments: Namespace) -> int:
    with _acting(arguments) as now:
        from spiderops.alerts.models import Alert

        found = list(Alert.objects.filter(resolved_at=None).order_by("urgency", "id"))
    for each in found:
        state = "muted" if each.muted else "acknowledged" if each.acknowledged_at else "open"
        age = describe_age((now - each.since).total_seconds())
        print(printable(f"{each.id:>5}  {each.urgency:<6}  {state:<12}  {age:>7}  {each.summary}"))
    if not found:
        print("No open alerts.")
    return 0


def acknowledge(arguments: Namespace) -> int:
    with _acting(arguments) as now:
        from spiderops.alerts import actions
        from spiderops.alerts.models import Alert
        from spiderops.site import current_site

        if not (alert := Alert.objects.filter(id=arguments.id).first()):
            raise ValueError(f"there is no alert {arguments.id}")
        actions.acknowledge(alert, by=person(), reason=printable(arguments.reason), site=current_site(), now=now)
    print(printable(f"acknowledged: {alert.summary}"))
    return 0


def silence(arguments: Namespace) -> int:
    with _acting(arguments) as now:
        from spiderops.alerts import actions
        from spiderops.site import current_site

        given = {name: printable(getattr(arguments, name)) for name in ("rule", "subject", "reason")}
        made = actions.silence(
            **given, by=person(), seconds=parse_duration(arguments.duration), site=current_site(), now=now
        )
    print(f"silenced until {iso(made.until)}")
    return 0


def maintenance(arguments: Namespace) -> int:
    """`open` prints only the window's id, for a script to keep."""
    if arguments.action != "list" and not arguments.what:
        raise UsageError("expected what to open it for" if arguments.action == "open" else "expected the window's id")
    with _acting(arguments) as now:
        from spiderops.alerts.maintenance import close_window, open_window
        from spiderops.inventory.models import Maintenance
        from spiderops.site import current_site

        if arguments.action == "open":
            since, seconds = parse_time(arguments.start, now), parse_duration(arguments.duration)
            names, reason = printable(arguments.what), printable(arguments.reason)
            print(open_window(names, by=person(), reason=reason, seconds=seconds, since=since).id)
        elif arguments.action == "list":
            for each in Maintenance.objects.filter(until__gt=now).order_by("since"):
                print(
                    printable(
                        f"{each.id:>5}  {iso(each.since)}  {iso(each.until)}  {each.names}  {each.by}: {each.reason}"
                    )
                )
        else:
            window = Maintenance.objects.filter(id=int(arguments.what)).first() if arguments.what.isdecimal() else None
            if not window:
                raise ValueError(f"there is no window {arguments.what}")
            outstanding = close_window(window, by=person(), site=current_site(), now=now).outstanding or []
            print("\n".join(printable(f"not back: {each['text']}") for each in outstanding) or "All came back.")
            return _NOT_ALL_BACK if outstanding and arguments.check else 0
    return 0
