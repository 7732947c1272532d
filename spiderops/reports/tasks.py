from celery import shared_task
from django.utils import timezone

from spiderops.reports import failures, weekly
from spiderops.site import current_site


@shared_task
def weekly_report() -> None:
    weekly.keep_schedule(current_site(), timezone.now())


@shared_task
def record_failures() -> None:
    failures.record_failures(timezone.now())
