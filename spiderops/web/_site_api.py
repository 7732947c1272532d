from typing import Any, Literal

from django.db.models import Count, Max
from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Router, Schema

from collectors.reachability import REACHABILITY
from spiderops.inventory.models import Component, Heartbeat, Installation, Source
from spiderops.notifications._health import pages_are_stuck
from spiderops.rest import Time
from spiderops.site import current_site

router = Router(tags=["inventory"])


class SiteSummary(Schema):
    name: str
    simulated: bool
    latest_data: Time | None
    components: dict[str, int] = Field(description="How many of each kind are in service.")
    parts_not_ready: list[str] = Field(description="Of SpiderOps' own poller, receiver and worker.")
    watchdog: Literal["off", "on", "silent"] = Field(description="It falls silent while pages are stuck.")
    notes: list[str]


@router.get("/site", response=SiteSummary)
def get_site(request: HttpRequest) -> dict[str, Any]:
    """What is watched, and whether SpiderOps itself is well."""
    site, watchdog = current_site(), "off"
    if site.watchdog.url:
        watchdog = "silent" if pages_are_stuck(site, timezone.now()) else "on"
    in_service = Component.objects.filter(retired_at=None).order_by("kind")
    return {
        "name": site.name,
        "simulated": Installation.objects.exclude(simulated_site="").exists(),
        "latest_data": Source.objects.exclude(collector=REACHABILITY).aggregate(at=Max("last_success"))["at"],
        "components": dict(in_service.values_list("kind").annotate(Count("id"))),
        "parts_not_ready": Heartbeat.parts_not_ready(),
        "watchdog": watchdog,
        "notes": sorted({note for beat in Heartbeat.alive() if (note := beat.details.get("ping_trouble"))}),
    }
