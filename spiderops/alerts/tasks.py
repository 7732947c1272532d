from datetime import datetime, timedelta

from celery import shared_task
from django.utils import timezone

from spiderops.alerts.evaluation import evaluate
from spiderops.alerts.models import Evaluation
from spiderops.inventory.models import Source
from spiderops.notifications import watchdog
from spiderops.site import current_site

# On a large site a round takes a second. It may have this share of a core, unless the rest grows too long.
_DUTY_CYCLE = 0.1
# With news, or a hold time that has run out.
_URGENT_DUTY_CYCLE = 0.5
# News is dated at the start of its commit.
_COMMIT_TIME = timedelta(seconds=1)


@shared_task
def evaluate_alerts() -> None:
    site, now = current_site(), timezone.now()
    if _is_due(now) and evaluate(site, now):
        watchdog.ping(site)


def _is_due(now: datetime) -> bool:
    last, seconds, due_at = Evaluation.objects.values_list("finished_at", "seconds", "due_at").first() or (
        None,
        0,
        None,
    )
    if not last or last > now:
        return True
    is_urgent = (due_at and due_at <= now) or Source.objects.filter(news_at__gt=last - _COMMIT_TIME).exists()
    rest = seconds / (_URGENT_DUTY_CYCLE if is_urgent else _DUTY_CYCLE)
    return (now - last).total_seconds() >= min(rest, Evaluation.LONGEST_REST_SECONDS)
