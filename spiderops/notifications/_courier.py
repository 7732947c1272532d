"""Taking stored notifications to their receivers.

Each receiver has a thread in every worker, beside Celery's pool. So a receiver that hangs holds up nothing else, and
a stored page needs neither Redis nor beat to leave.
"""

import logging
import threading
import time
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import Case, Exists, OuterRef, Q, When
from django.utils import timezone

from spiderops.notifications import _transports
from spiderops.notifications._transports import alertmanager
from spiderops.notifications._transports.parcel import DeliveryError, Parcel
from spiderops.notifications.models import Notification, ReceiverState
from spiderops.site import Receiver, Site
from spiderops.spool import PASSING_ERRORS
from spiderops.sql import execute, lock

_log = logging.getLogger(__name__)
_Status = Notification.Status

_POLL_SECONDS = 0.5
_PAUSE_AFTER_ERROR_SECONDS = 2
_LONGEST_BACKOFF_SECONDS = 60
# Longer than any attempt. It frees a receiver whose worker froze or lost power, which closes no connection.
_LOCK_SECONDS = 90


def start(site: Site) -> None:
    for receiver in site.receivers:
        threading.Thread(target=_serve, args=(site, receiver), name=f"courier-{receiver.name}", daemon=True).start()


def _serve(site: Site, receiver: Receiver) -> None:
    while True:
        try:
            deliver_due(site, receiver)
            time.sleep(_POLL_SECONDS)
        except Exception as error:
            _log.error("%s: cannot deliver: %s", receiver.name, error, exc_info=not isinstance(error, PASSING_ERRORS))
            connection.close()
            time.sleep(_PAUSE_AFTER_ERROR_SECONDS)


def deliver_due(site: Site, receiver: Receiver) -> None:
    """Send what is due. It stops at a failure, so that a long queue does not hammer a receiver that is down."""
    now = timezone.now()
    # What was stored before the clock was set back must not wait for that time to come again.
    pending = Notification.objects.filter(receiver=receiver.name, status=_Status.PENDING)
    pending.filter(created_at__gt=now + timedelta(seconds=_LONGEST_BACKOFF_SECONDS)).update(created_at=now, due_at=now)
    while _deliver_next(site, receiver):
        pass
    if receiver.type == "alertmanager":
        _repost(site, receiver)


@transaction.atomic
def _deliver_next(site: Site, receiver: Receiver) -> bool:
    """The lock lasts until the outcome is stored. If the worker dies before that, the row is simply still pending."""
    pending = Notification.objects.filter(receiver=receiver.name, status=_Status.PENDING)
    due = pending.filter(due_at__lte=timezone.now())
    if not due.exists() or not _claim(receiver):
        return False
    first_of_key = due.exclude(Exists(pending.filter(key=OuterRef("key"), id__lt=OuterRef("id"))))
    pages_first = Case(When(urgency="page", action="trigger", then=0), default=1)
    untried_first = Case(When(attempts=0, then=0), default=1)
    row = first_of_key.order_by(pages_first, untried_first, "due_at", "id").first()
    if not row:
        return False
    row.attempts += 1
    try:
        row.error = _transports.send(site, receiver, _parcel(row))
    except DeliveryError as error:
        _note_failure(row, error, timezone.now())
    else:
        row.status = _Status.DELIVERED
        row.delivered_at = row.finished_at = timezone.now()
    row.save()
    return row.status != _Status.PENDING


def _claim(receiver: Receiver) -> bool:
    if not lock(f"receiver {receiver.name}", wait=False):
        return False
    execute(f"SET LOCAL idle_in_transaction_session_timeout = '{_LOCK_SECONDS}s'")
    return not ReceiverState.objects.filter(name=receiver.name, paused_until__gt=timezone.now()).exists()


def _note_failure(row: Notification, error: DeliveryError, now: datetime) -> None:
    if row.error != str(error):
        _log.warning("%s: notification %d was not delivered: %s", row.receiver, row.id, error)
    row.error = str(error)
    row.reached = [*row.reached, *error.reached]
    if error.is_permanent:
        row.status, row.finished_at = _Status.REFUSED, now
    elif error.pause_seconds:
        row.due_at = now + timedelta(seconds=error.pause_seconds)
        ReceiverState.objects.update_or_create(name=row.receiver, defaults={"paused_until": row.due_at})
    else:
        row.due_at = now + timedelta(seconds=min(2 ** min(row.attempts, 10), _LONGEST_BACKOFF_SECONDS))


def _parcel(row: Notification) -> Parcel:
    earlier = Notification.objects.filter(receiver=row.receiver, key=row.key, id__lt=row.id, status=_Status.DELIVERED)
    openers = sorted(earlier.order_by("urgency", "id").distinct("urgency"), key=lambda each: each.id)
    return Parcel(row.uuid, row.message, row.created_at, tuple(each.message for each in openers), tuple(row.reached))


@transaction.atomic
def _repost(site: Site, receiver: Receiver) -> None:
    """Alertmanager keeps alerts only in memory, and ends those that it has not heard of for a while."""
    now = timezone.now()
    fresh = ReceiverState.objects.filter(name=receiver.name, reposted_at__range=(now - alertmanager.REPOST_EVERY, now))
    if fresh.exists() or not _claim(receiver):
        return
    done = Notification.objects.filter(
        Q(status=_Status.DELIVERED) | Q(action="resolve", finished_at__isnull=False), receiver=receiver.name
    )
    latest = done.exclude(Exists(done.filter(key=OuterRef("key"), id__gt=OuterRef("id"))))
    current = latest.exclude(action="resolve", finished_at__lt=now - alertmanager.REPOST_RESOLVED_FOR)
    parcels = [_parcel(row) for row in current]
    state, _ = ReceiverState.objects.get_or_create(name=receiver.name)
    try:
        with _transports.explained_errors():
            alertmanager.repost(site, receiver, parcels)
    except DeliveryError as error:
        state.repost_error, state.repost_failing_since = str(error), state.repost_failing_since or now
    else:
        state.repost_error, state.repost_failing_since = "", None
    state.reposted_at = now
    state.save()
