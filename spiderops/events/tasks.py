from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from spiderops.events.incidents import correlate_pending
from spiderops.events.models import LineBatch, LogTemplate
from spiderops.events.store import TABLE
from spiderops.metrics.retention import expire
from spiderops.site import current_site


@shared_task
def correlate() -> None:
    correlate_pending(current_site(), timezone.now())


@shared_task
def expire_lines() -> None:
    """Incidents keep their own copy of the lines that prove them."""
    cutoff = timezone.now() - timedelta(seconds=current_site().retention.logs)
    expire(TABLE, cutoff, lambda _: False)
    # The newest batch stays, so that sequence numbers never start again.
    newest = LineBatch.objects.order_by("-sequence").values("id")[:1]
    LineBatch.objects.filter(events=None, received_at__lt=cutoff).exclude(id__in=newest).delete()
    LogTemplate.objects.filter(last_seen__lt=cutoff).delete()
