from celery import shared_task
from django.utils import timezone

from spiderops.slowdowns._watching import watch


@shared_task
def watch_slowdowns() -> None:
    watch(timezone.now())
