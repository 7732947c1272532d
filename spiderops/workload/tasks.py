from celery import shared_task
from django.utils import timezone

from spiderops.site import current_site
from spiderops.workload import _store


@shared_task
def roll_up_history() -> None:
    _store.roll_up(wait=False)


@shared_task
def expire_history() -> None:
    _store.expire_history(current_site(), timezone.now())
