"""The main menu."""

from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.urls import reverse

from spiderops.rest import require_admin


@dataclass(frozen=True)
class _Entry:
    #: The name of its URL, and of its icon in icons.svg.
    name: str
    label: str
    #: How the names of its other pages start.
    covers: tuple[str, ...] = ()


_ADMIN = "Admin"
#: Shut but on their own pages, so that the menu fits on a laptop.
_FOLDED = ("Monitoring", _ADMIN)
_MENU = {
    "": (
        _Entry("overview", "Overview", ("problems",)),
        _Entry("alerts", "Alerts", ("alert",)),
        _Entry("incidents", "Incidents", ("incident",)),
        _Entry("logs", "Logs", ("log-",)),
    ),
    "Load": (
        _Entry("why-slow", "Why is it slow?"),
        _Entry("slowdowns", "Slowdowns"),
        _Entry("jobs", "Jobs", ("job",)),
        _Entry("signatures", "I/O signatures"),
        _Entry("placement", "Placement"),
    ),
    "Site": (
        _Entry("heat-map", "Heat map"),
        _Entry("enclosures", "Enclosures"),
        _Entry("fabric", "Fabric"),
        _Entry("components", "Components", ("component", "search")),
    ),
    "Upkeep": (
        _Entry("slow-disks", "Slow disks", ("replacements", "report", "failures")),
        _Entry("surveys", "Benchmarks", ("survey",)),
        _Entry("capacity", "Capacity"),
        _Entry("safe-offline", "Safe offline?"),
        _Entry("maintenance", "Maintenance"),
    ),
    "Monitoring": (
        _Entry("sources", "Sources"),
        _Entry("notifications", "Notifications"),
        _Entry("api-docs", "REST API"),
    ),
    _ADMIN: (_Entry("accounts", "Accounts"), _Entry("audit", "Audit trail")),
}


def navigation(request: HttpRequest) -> dict[str, object]:
    here = (request.resolver_match and request.resolver_match.url_name) or ""
    groups = {
        title: [
            {"entry": entry, "url": reverse(entry.name), "is_current": here.startswith((entry.name, *entry.covers))}
            for entry in entries
        ]
        for title, entries in _MENU.items()
        if title != _ADMIN or _is_admin(request)
    }
    return {
        "groups": [
            (title, links, title not in _FOLDED or any(link["is_current"] for link in links))
            for title, links in groups.items()
        ]
    }


def _is_admin(request: HttpRequest) -> bool:
    try:
        require_admin(request)
    except PermissionDenied:
        return False
    return True
