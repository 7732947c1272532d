from typing import Any

from celery import shared_task
from celery.signals import worker_init
from django.utils import timezone

from spiderops.notifications import _courier, _expiry
from spiderops.site import current_site


# Not `worker_ready`, which waits for Redis.
@worker_init.connect
def _start_delivering(**_: Any) -> None:
    _courier.start(current_site())


@shared_task
def expire_notifications() -> None:
    _expiry.expire(current_site(), timezone.now())
