"""How often sources are polled."""

from datetime import timedelta

from django.db.models import Max

from spiderops.inventory.models import Source


def slowest_poll(collector: str) -> timedelta:
    """The longest interval that any node has for this source. Zero if none is polled."""
    polled = Source.objects.filter(collector=collector, mode="polled")
    return timedelta(seconds=polled.aggregate(most=Max("interval_seconds"))["most"] or 0)
