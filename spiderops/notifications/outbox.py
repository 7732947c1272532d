"""Storing notifications, and saying which receivers do not get theirs."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from django.utils import timezone

from spiderops.notifications import _health
from spiderops.notifications._wording import clean, fit
from spiderops.notifications.message import Message
from spiderops.notifications.models import Notification
from spiderops.site import Site, current_site

__all__ = ["enqueue", "troubles"]

_MAX_FIELD_BYTES = 16_000


def enqueue(message: Message, receivers: Iterable[str]) -> None:
    """Store the message for each receiver. It is sent once the caller's transaction commits."""
    now = timezone.now()
    content = {
        name: fit(clean(value), _MAX_FIELD_BYTES) if isinstance(value, str) else value
        for name, value in asdict(message).items()
    }
    columns = {name: content[name] for name in ("key", "action", "urgency")}
    Notification.objects.bulk_create(
        Notification(receiver=name, content=content, created_at=now, due_at=now, **columns)
        for name in dict.fromkeys(receivers)
    )


def troubles(now: datetime, site: Site | None = None) -> list[tuple[str, str]]:
    """The name of each receiver whose deliveries have been failing or were refused, with what is wrong."""
    return sorted(_health.troubles(site or current_site(), now).items())
