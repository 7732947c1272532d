from datetime import timedelta

from celery import shared_task
from django.utils import timezone

from spiderops.site import current_site
from spiderops.workload import _listing, _store


@shared_task
def roll_up_history() -> None:
    _store.roll_up(wait=False)


@shared_task
def expire_history() -> None:
    site, now = current_site(), timezone.now()
    _store.expire_history(site, now)
    _listing.forget_runs(now - timedelta(seconds=site.retention.job_list))
