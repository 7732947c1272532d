"""`spiderops notify-test`."""

import time
import uuid
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from spiderops.cli._console import AddCommand, UsageError, printable, say

if TYPE_CHECKING:
    from spiderops.site import Receiver, Site

_ASKER = "spiderops notify-test"
_WAIT_SECONDS = 60


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    command = add("notify-test", "_notifications:notify_test", "send a test page and its resolve", state="site")
    command.add_argument("receivers", nargs="+", metavar="RECEIVER", help="its name in the site file")
    command.add_argument(
        "--config", type=Path, metavar="FILE", help="send from this site file directly, not through the running product"
    )
    command.add_argument("--resolve-at-once", action="store_true", help="do not leave the page open for a minute")


def notify_test(arguments: Namespace) -> int:
    from spiderops.cli._database import checked_site, database, state_folder
    from spiderops.notifications._test_message import RESOLVE_AFTER_SECONDS
    from spiderops.site import current_site

    hold = 0 if arguments.resolve_at_once else RESOLVE_AFTER_SECONDS
    if arguments.config:
        return 0 if _send_directly(checked_site(arguments.config), arguments.receivers, hold) else 1
    with database(state_folder(arguments.state_dir)):
        return 0 if _send_through_worker(current_site(), arguments.receivers, hold) else 1


def _chosen(site: "Site", names: list[str]) -> list["Receiver"]:
    known = {each.name: each for each in site.receivers}
    if not known:
        raise UsageError("found no [[receivers]]; if SpiderOps is not running, give its site file with --config")
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"no receiver is named {unknown[0]!r}; expected one of {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(names)]


def _send_directly(site: "Site", names: list[str], hold: float) -> bool:
    from spiderops.notifications._test_message import trigger_and_resolve
    from spiderops.notifications._transports import send
    from spiderops.notifications._transports.parcel import DeliveryError, Parcel

    trigger, resolve = trigger_and_resolve(site, _ASKER, datetime.now(UTC))
    errors = []

    def is_sent(receiver: "Receiver", parcel: Parcel) -> bool:
        try:
            error, delivered = send(site, receiver, parcel), True
        except DeliveryError as failure:
            error, delivered = str(failure), False
        _report(receiver.name, parcel.message.action, "delivered" if delivered else "failed", error)
        errors.append(error)
        return delivered

    paged = []
    try:
        for receiver in _chosen(site, names):
            if is_sent(receiver, Parcel(uuid.uuid4(), trigger, datetime.now(UTC))):
                paged.append(receiver)
        if paged and hold:
            say(f"resolving in {hold} s")
            time.sleep(hold)
    finally:
        # Ctrl-C must not leave a page open.
        for receiver in paged:
            is_sent(receiver, Parcel(uuid.uuid4(), resolve, datetime.now(UTC), (trigger,)))
    return not any(errors)


def _send_through_worker(site: "Site", names: list[str], hold: float) -> bool:
    from spiderops.notifications._test_button import enqueue_test

    rows = enqueue_test(site, [each.name for each in _chosen(site, names)], _ASKER, hold)
    triggers, deadline = rows.filter(action="trigger"), time.monotonic() + _WAIT_SECONDS
    while triggers.filter(attempts=0).exists() and time.monotonic() < deadline:
        time.sleep(0.2)
    for row in triggers:
        error = row.error if row.attempts else f"not tried in {_WAIT_SECONDS} s; is the worker running?"
        _report(row.receiver, row.action, row.status, error)
    say("the worker retries what is pending, and sends the resolve" + (f" after {hold} s" if hold else ""))
    return all(row.delivered_at and not row.error for row in triggers)


def _report(receiver: str, action: str, outcome: str, error: str) -> None:
    print(printable(f"{receiver}: {action} {outcome}" + (f": {error}" if error else "")), flush=True)
