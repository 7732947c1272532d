from celery import shared_task
from django.utils import timezone

from spiderops.site import current_site
from spiderops.whyslow._recording import record


@shared_task
def record_changes() -> None:
    record(current_site(), timezone.now())
