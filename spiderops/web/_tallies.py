"""The busiest jobs and clients, and quota, on a component's page."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from collectors.text import count
from spiderops.inventory.models import Component
from spiderops.metrics.tallies import owner_quota, summaries
from spiderops.workload.jobs import describe

_OWNER_TYPES = ("user", "group", "project")
_TITLES = {"jobs": ("Busiest jobs", "Job"), "clients": ("Busiest clients", "Client")}
_TITLES |= {f"{each}_usage": (f"Largest {each}s", f"{each.title()} id") for each in _OWNER_TYPES}
_HEADINGS = {
    "read_bytes_per_second": "Read",
    "write_bytes_per_second": "Write",
    "ops_per_second": "Operations/s",
    "used_bytes": "Space",
    "used_inodes": "Inodes",
}


def tallies(component: Component, query: Mapping[str, str]) -> dict[str, Any]:
    tables = []
    for summary in summaries(component.id):
        keys = [key for key in _HEADINGS if key in summary.others]
        names = [row["name"] for row in summary.heaviest]
        jobs = describe(names, summary.read_at) if summary.table == "jobs" else {}
        rows = [(row["name"], jobs.get(row["name"]), row) for row in summary.heaviest]
        rows += [(f"{summary.other_count:,} others", None, summary.others)] if summary.other_count else []
        title, first_heading = _TITLES[summary.table]
        tables.append(
            {
                "title": title,
                "summary": summary,
                "first_heading": first_heading,
                "headings": [_HEADINGS[key] for key in keys],
                "rows": [(name, job, [(key, row[key]) for key in keys]) for name, job, row in rows],
                "history": summary.seconds
                and f"{reverse('jobs')}?{urlencode({'group': summary.table, 'where': component.name})}",
            }
        )
    context: dict[str, Any] = {"tables": tables}
    if component.kind == "filesystem":
        type_, owner = query.get("type", "user"), count(query.get("owner", ""))
        context |= {"owner_types": _OWNER_TYPES, "type": type_, "owner": owner}
        if type_ in _OWNER_TYPES and owner is not None:
            context["quota"] = owner_quota(component.key, type_, owner)
    return context
