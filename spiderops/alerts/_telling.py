"""What an alert says, and to whom. Messages are stored in the caller's transaction, so none is lost or sent twice."""

import os
from collections import Counter, defaultdict
from datetime import datetime
from typing import Literal

from spiderops.alerts._wording import some_of
from spiderops.alerts.engine import INCIDENT, Fault, due_receivers
from spiderops.alerts.models import Alert
from spiderops.notifications.message import Message
from spiderops.notifications.outbox import enqueue
from spiderops.site import Site
from spiderops.times import describe_age, iso

#: Set by `up` and `demo`, for a site file that gives no `url`.
URL_VARIABLE = "SPIDEROPS_URL"


def impact_of(fault: Fault) -> str:
    """The targets at stake, what the logs say, and what else is folded in."""
    targets = sorted({target for each in fault.members for target in each.place.targets})
    parts = []
    if targets and targets != [fault.cause.place.name]:
        parts.append(f"Concerns {some_of(targets)}.")
    if logged := next((each for each in fault.symptoms if each.rule == INCIDENT), None):
        parts.append(f"The logs say: {logged.text}.")
    if rules := Counter(each.rule for each in fault.symptoms if each is not logged):
        parts.append(f"Also: {', '.join(f'{rule} ({count})' for rule, count in rules.most_common())}.")
    return " ".join(parts)


def tell_who_is_due(alert: Alert, fault: Fault, site: Site, now: datetime) -> None:
    subjects = [name for each in fault.members for name in (each.place.name, each.place.node) if name]
    due = due_receivers(
        site,
        urgency=alert.urgency,
        severity=alert.severity,
        rules=[each.rule for each in fault.members],
        subjects=subjects,
        told=alert.told,
        now=now.timestamp(),
    )
    by_reason = defaultdict(list)
    for name, reason in due.items():
        by_reason[reason].append(name)
    age = describe_age((now - alert.raised_at).total_seconds())
    notes = {"first": "", "repeat": f"still open after {age}", "escalation": f"not acknowledged after {age}"}
    for reason, names in by_reason.items():
        enqueue(_message(alert, "trigger", notes[reason], site), names)
        alert.told = {"": now.timestamp()} | alert.told | dict.fromkeys(names, now.timestamp())
        alert.record(now, f"{alert.urgency} for {', '.join(names)}" + (f": {notes[reason]}" if notes[reason] else ""))


def tell_again(alert: Alert, action: Literal["acknowledge", "resolve"], note: str, site: Site) -> None:
    """To all who were told, whatever has been silenced or rerouted since."""
    enqueue(_message(alert, action, note, site), alert.receivers)


def _message(alert: Alert, action: Literal["trigger", "acknowledge", "resolve"], note: str, site: Site) -> Message:
    base = (site.url or os.environ.get(URL_VARIABLE, "")).rstrip("/")
    return Message(
        key=alert.message_key,
        action=action,
        urgency="page" if alert.urgency == "page" else "ticket",
        severity="critical" if alert.severity == "critical" else "warning",
        rule=alert.rule,
        subject=alert.subject,
        summary=alert.summary,
        impact=alert.impact,
        next_step=alert.advice,
        link=base and f"{base}/alerts/{alert.id}",
        since=iso(alert.since),
        note=note,
    )
