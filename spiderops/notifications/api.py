from typing import Any, Literal

from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.notifications import _health
from spiderops.notifications._test_button import enqueue_test
from spiderops.notifications.models import Notification
from spiderops.rest import KeyedPaging, Page, Paging, Time, page, require_operator
from spiderops.site import current_site

__all__ = ["router"]

router = Router(tags=["notifications"])
_Status = Literal["pending", "delivered", "refused", "dropped"]


class ReceiverOut(Schema):
    name: str
    type: str | None
    status: Literal["ok", "untried", "retrying", "failing"]
    trouble: str
    pending: int
    last_delivered_at: Time | None


class NotificationOut(Schema):
    id: int
    key: str
    receiver: str
    action: str
    status: _Status
    is_test: bool
    created_at: Time
    delivered_at: Time | None
    attempts: int
    error: str
    message: dict[str, Any] = Field(validation_alias="content")


@router.get("/receivers", response=Page[ReceiverOut])
def list_receivers(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return page(_health.receivers(current_site(), timezone.now()), paging)


@router.post("/receivers/{name}/test", response={202: Page[NotificationOut]})
def send_test(request: HttpRequest, name: str) -> dict[str, Any]:
    """Send a test page, and its resolve a minute later."""
    require_operator(request)
    site = current_site()
    if name not in (each.name for each in site.receivers):
        raise HttpError(404, f"the site file has no receiver named {name!r}")
    rows = list(enqueue_test(site, [name], request.user.get_username()))
    return {"count": len(rows), "items": rows}


@router.get("/notifications", response=Page[NotificationOut])
def list_notifications(
    request: HttpRequest,
    paging: Query[KeyedPaging],
    receiver: str | None = None,
    key: str | None = None,
    status: _Status | None = None,
) -> dict[str, Any]:
    """The newest first."""
    filters = {name: value for name, value in (("receiver", receiver), ("key", key), ("status", status)) if value}
    return page(Notification.objects.filter(**filters).order_by("-id"), paging)
