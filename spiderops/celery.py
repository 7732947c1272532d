"""The Celery application and its schedule.

Every task is idempotent and keeps its place in PostgreSQL, so a lost message only delays work.
"""

import os
from typing import Any

from celery import Celery
from celery.signals import beat_init, task_postrun

_PERIOD_SECONDS = {
    "spiderops.alerts.tasks.evaluate_alerts": 3,
    "spiderops.capacity.tasks.count_usage": 1800,
    "spiderops.capacity.tasks.judge_filesystems": 300,
    "spiderops.capacity.tasks.plan_purges": 600,
    "spiderops.events.tasks.correlate": 2,
    "spiderops.events.tasks.expire_lines": 3600,
    "spiderops.inventory.tasks.worker_heartbeat": 10,
    "spiderops.inventory.tasks.link_targets_to_volumes": 60,
    "spiderops.metrics.tasks.roll_up": 60,
    "spiderops.metrics.tasks.expire_samples": 600,
    "spiderops.notifications.tasks.expire_notifications": 600,
    "spiderops.nagios.tasks.send_passive_results": 60,
    "spiderops.polling.tasks.forget_receipts": 600,
    "spiderops.reports.tasks.record_failures": 60,
    "spiderops.reports.tasks.weekly_report": 300,
    "spiderops.slowdisks.tasks.bin_components": 3600,
    "spiderops.slowdisks.tasks.track_replacements": 60,
    "spiderops.workload.tasks.expire_history": 600,
    "spiderops.workload.tasks.roll_up_history": 60,
}

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "spiderops.settings")
app = Celery("spiderops")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# A run that has waited a whole period is dropped, so that a stopped worker returns to no backlog.
app.conf.beat_schedule = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in _PERIOD_SECONDS.items()
}


@beat_init.connect
def _run_everything_at_start(**_: Any) -> None:
    for task in _PERIOD_SECONDS:
        app.send_task(task)


@task_postrun.connect
def _drop_broken_connection(**_: Any) -> None:
    from django.db import close_old_connections

    close_old_connections()
