from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from spiderops.events.incidents import correlate_pending
from spiderops.events.models import LineBatch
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
    expire(TABLE, cutoff, lambda before: LineBatch.objects.filter(pending=True, received_at__lt=before).exists())
    LineBatch.objects.filter(pending=False, received_at__lt=cutoff).delete()
