"""Whether notifications get through."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet

from spiderops.notifications.models import Notification, ReceiverState
from spiderops.site import Site
from spiderops.times import describe_age, iso

_STUCK_AFTER = timedelta(minutes=2)
_LOSS_SHOWN_FOR = timedelta(hours=1)
_Status = Notification.Status


@dataclass(frozen=True)
class ReceiverHealth:
    name: str
    #: None if it is not in the site file.
    type: str | None
    status: Literal["ok", "untried", "retrying", "failing"]
    trouble: str
    pending: int
    last_delivered_at: datetime | None


def troubles(site: Site, now: datetime) -> dict[str, str]:
    names = _names(site)
    found: dict[str, list[str]] = {}
    waiting = _pending().values("receiver").annotate(count=Count("id"), oldest=Min("created_at"))
    for each in waiting.filter(Q(oldest__lte=now - _STUCK_AFTER) | ~Q(receiver__in=names)):
        name, age = each["receiver"], describe_age((now - each["oldest"]).total_seconds())
        cause = _last_error(name) or "no attempt has ended; is the worker running?"
        cause = cause if name in names else "it is not in the site file"
        found[name] = [f"{_notifications(each['count'])} undelivered for up to {age}: {cause}"]
    losses = _losses(site, now)
    counts = dict(losses.values_list("receiver").annotate(Count("id")))
    for last in losses.order_by("receiver", "-finished_at").distinct("receiver").defer("content"):
        lost = f"{_notifications(counts[last.receiver])} lost, the last at {iso(last.finished_at or now)}"
        found.setdefault(last.receiver, []).append(f"{lost}: {last.error}")
    for state in ReceiverState.objects.filter(name__in=_clusters(site), repost_failing_since__lte=now - _STUCK_AFTER):
        found.setdefault(state.name, [f"alerts cannot be reposted: {state.repost_error}"])
    return {name: "; ".join(texts) for name, texts in found.items()}


def pages_are_stuck(site: Site, now: datetime) -> bool:
    pages = Q(urgency="page", action="trigger", is_test=False)
    late = _pending().filter(pages, created_at__lte=now - _STUCK_AFTER)
    return late.exists() or _losses(site, now).filter(pages, delivered_at=None).exists()


def receivers(site: Site, now: datetime) -> list[ReceiverHealth]:
    """Those of the site file, and those that left it with notifications undelivered."""
    found = troubles(site, now)
    types: dict[str, str | None] = {each.name: each.type for each in site.receivers}
    reposts = dict(ReceiverState.objects.filter(name__in=_clusters(site)).values_list("name", "repost_error"))
    listed = []
    for name in types | found:
        last = Notification.objects.filter(receiver=name).aggregate(last=Max("delivered_at"))["last"]
        trouble = found.get(name) or _last_error(name) or reposts.get(name, "")
        status: Literal["ok", "untried", "retrying", "failing"] = "ok" if last else "untried"
        if trouble:
            status = "failing" if name in found else "retrying"
        pending = _pending().filter(receiver=name).count()
        listed.append(ReceiverHealth(name, types.get(name), status, trouble, pending, last))
    return listed


def _losses(site: Site, now: datetime) -> QuerySet[Notification]:
    """A loss counts until its receiver takes a test. After an hour, any later delivery clears it too."""
    later = Notification.objects.filter(
        receiver=OuterRef("receiver"), delivered_at__gt=OuterRef("finished_at"), error=""
    )
    is_recent = Q(finished_at__gt=now - _LOSS_SHOWN_FOR)
    return (
        Notification.objects.exclude(error="")
        .filter(finished_at__isnull=False)
        .filter(is_recent | Q(~Exists(later), receiver__in=_names(site)))
        .exclude(Exists(later.filter(is_test=True, action="trigger")))
    )


def _pending() -> QuerySet[Notification]:
    return Notification.objects.filter(status=_Status.PENDING)


def _last_error(name: str) -> str:
    failed = _pending().filter(receiver=name).exclude(error="")
    return failed.order_by("-due_at").values_list("error", flat=True).first() or ""


def _names(site: Site) -> list[str]:
    return [each.name for each in site.receivers]


def _clusters(site: Site) -> list[str]:
    return [each.name for each in site.receivers if each.type == "alertmanager"]


def _notifications(count: int) -> str:
    return f"{count} notification{'' if count == 1 else 's'}"
