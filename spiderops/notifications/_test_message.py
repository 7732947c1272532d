"""The test notification."""

import uuid
from dataclasses import replace
from datetime import datetime

from spiderops.notifications.message import Message
from spiderops.site import Site
from spiderops.times import iso

# Long enough for Alertmanager's default `group_wait` to pass, and for a telephone to ring.
RESOLVE_AFTER_SECONDS = 60


def trigger_and_resolve(site: Site, asker: str, now: datetime) -> tuple[Message, Message]:
    """A trigger and its resolve. It is a page, since the way of a page is what has to work."""
    trigger = Message(
        key=f"test-{uuid.uuid4().hex}",
        action="trigger",
        urgency="page",
        severity="critical",
        rule="test",
        subject="SpiderOps",
        summary="Test of SpiderOps notifications",
        impact="None. Nothing is wrong.",
        next_step="Nothing. It resolves by itself.",
        link=f"{site.url.rstrip('/')}/notifications" if site.url else "",
        since=iso(now),
        note=f"sent by {asker}",
    )
    return trigger, replace(trigger, action="resolve")
