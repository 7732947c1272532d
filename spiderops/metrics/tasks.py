from celery import shared_task
from django.utils import timezone

from spiderops.metrics import _days, _sums, retention, rollups
from spiderops.site import current_site


@shared_task
def roll_up() -> None:
    rollups.roll_up(wait=False)
    _sums.catch_up(timezone.now(), seconds=5)
    _days.catch_up(timezone.now(), seconds=5)


@shared_task
def expire_samples() -> None:
    retention.expire_samples(current_site(), timezone.now())
