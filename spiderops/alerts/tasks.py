from celery import shared_task
from django.utils import timezone

from spiderops.alerts.evaluation import evaluate
from spiderops.alerts.models import Evaluation
from spiderops.notifications import watchdog
from spiderops.site import current_site

# On a large site a round takes seconds. It may have this share of a core, but runs at least this often.
_DUTY_CYCLE = 0.25
_LONGEST_REST_SECONDS = 9


@shared_task
def evaluate_alerts() -> None:
    site, now = current_site(), timezone.now()
    for finished_at, seconds in Evaluation.objects.exclude(finished_at=None).values_list("finished_at", "seconds"):
        if finished_at and 0 <= (now - finished_at).total_seconds() < min(seconds / _DUTY_CYCLE, _LONGEST_REST_SECONDS):
            return
    if evaluate(site, now):
        watchdog.ping(site)
