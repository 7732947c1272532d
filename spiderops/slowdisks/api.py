from typing import Any, Literal

from django.db.models import F
from django.http import HttpRequest
from ninja import Query, Router, Schema

from spiderops.inventory.api import ComponentName
from spiderops.rest import Page, Paging, Time, page
from spiderops.slowdisks.models import Verdict

router = Router(tags=["slow disks"])


class VerdictFilter(Paging):
    kind: Literal["disk", "ost"] | None = None
    bin: Literal["ok", "watch", "slow", "undecided"] | None = None


class VerdictOut(Schema):
    component: ComponentName
    bin: str
    slower_by: float | None
    hours: int
    judged_at: Time


@router.get("/slow-disks", response=Page[VerdictOut])
def list_verdicts(request: HttpRequest, filters: Query[VerdictFilter]) -> dict[str, Any]:
    """The bin of each disk and OST, slowest first."""
    wanted = {"component__kind": filters.kind, "bin": filters.bin}
    verdicts = Verdict.objects.filter(**{name: value for name, value in wanted.items() if value})
    return page(verdicts.select_related("component").order_by(F("slower_by").desc(nulls_last=True), "pk"), filters)
