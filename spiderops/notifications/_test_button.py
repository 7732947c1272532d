"""Sending the test notification the way that a real one goes."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from spiderops.notifications._test_message import RESOLVE_AFTER_SECONDS, trigger_and_resolve
from spiderops.notifications.models import Notification
from spiderops.notifications.outbox import enqueue
from spiderops.site import Site


@transaction.atomic
def enqueue_test(
    site: Site, receivers: Sequence[str], asker: str, resolve_after: float = RESOLVE_AFTER_SECONDS
) -> QuerySet[Notification]:
    now = timezone.now()
    trigger, resolve = trigger_and_resolve(site, asker, now)
    enqueue(trigger, receivers)
    enqueue(resolve, receivers)
    rows = Notification.objects.filter(key=trigger.key)
    rows.update(is_test=True)
    rows.filter(action="resolve").update(due_at=now + timedelta(seconds=resolve_after))
    return rows.order_by("id")
