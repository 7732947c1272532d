from celery import shared_task
from django.utils import timezone

from spiderops.capacity import _outlook, _owners, _purge_plans
from spiderops.site import current_site


@shared_task
def judge_filesystems() -> None:
    _outlook.judge_filesystems(current_site(), timezone.now(), wait=False)


@shared_task
def count_usage() -> None:
    _owners.count_usage(wait=False)


@shared_task
def plan_purges() -> None:
    _purge_plans.replan_all(current_site())
