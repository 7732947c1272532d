from celery import shared_task
from django.utils import timezone

from spiderops.site import current_site
from spiderops.slowdisks import binning, replacements


@shared_task
def bin_components() -> None:
    binning.bin_components(current_site(), timezone.now())
    track_replacements()


@shared_task
def track_replacements() -> None:
    replacements.track(current_site(), timezone.now())
