from datetime import timedelta

from celery import shared_task
from django.db.models.functions import Now

from spiderops.polling.models import Receipt


@shared_task
def forget_receipts() -> None:
    """A polled batch that comes again later than this is still refused, as older than its source's latest."""
    Receipt.objects.filter(stored_at__lt=Now() - timedelta(hours=1)).delete()
