from celery import shared_task

from spiderops.nagios._passive import send
from spiderops.site import current_site


@shared_task
def send_passive_results() -> None:
    send(current_site().nagios)
