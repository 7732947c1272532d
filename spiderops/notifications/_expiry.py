"""Giving up on notifications, and forgetting old ones."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, TextField, Value
from django.db.models.functions import Concat

from spiderops.notifications.models import Notification, ReceiverState
from spiderops.site import Site
from spiderops.sql import lock

_RETRIED_FOR = timedelta(days=7)
# Time to put right a misspelt name, or to restart every worker with a new site file.
_KEPT_WITHOUT_RECEIVER = timedelta(hours=1)
_KEPT_FOR = timedelta(days=30)


def expire(site: Site, now: datetime) -> None:
    names = [each.name for each in site.receivers]
    pending = Notification.objects.filter(status=Notification.Status.PENDING)
    dropped = {"status": Notification.Status.DROPPED, "finished_at": now}
    orphans = pending.exclude(receiver__in=names).filter(created_at__lt=now - _KEPT_WITHOUT_RECEIVER)
    orphans.update(error="the receiver is not in the site file", **dropped)
    stale = pending.filter(created_at__lt=now - _RETRIED_FOR)
    for name in set(stale.values_list("receiver", flat=True)):
        with transaction.atomic():
            if lock(f"receiver {name}", wait=False):
                reason = Concat(Value(f"given up after {_RETRIED_FOR.days} days. "), "error", output_field=TextField())
                stale.filter(receiver=name).update(error=reason, **dropped)
    # An open alert keeps its rows: they say who is owed the resolve, and what Alertmanager must hear again.
    old = Notification.objects.filter(finished_at__lt=now - _KEPT_FOR)
    resolve = old.filter(receiver=OuterRef("receiver"), key=OuterRef("key"), action="resolve", id__gte=OuterRef("id"))
    old.filter(Exists(resolve) | ~Q(receiver__in=names)).delete()
    ReceiverState.objects.exclude(name__in=names).delete()
