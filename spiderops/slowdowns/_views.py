import json
from datetime import timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from spiderops.inventory.models import Component
from spiderops.slowdowns import suspects, telling
from spiderops.slowdowns.models import Slowdown
from spiderops.times import describe_age, iso
from spiderops.workload.spans import picked_range

_PER_PAGE = 15
_MOST_FINDINGS = 20
_AROUND = timedelta(minutes=20)
_CHARTS = (
    ("service", "MDS RPC wait", "service.wait?match=*/mdt&top=6"),
    ("probe", "Directory listing", "probe.listing_seconds?top=6"),
    ("probe", "Sample of stat", "probe.stat_seconds?top=6"),
)


def slowdowns(request: HttpRequest) -> HttpResponse:
    time_range, (start, end) = picked_range(request.GET.dict())
    filesystems = list(Component.objects.filter(kind="filesystem", retired_at=None).order_by("name"))
    rows = Slowdown.objects.select_related("filesystem", "target").order_by("-is_open", "-start")
    page = Paginator(rows, _PER_PAGE).get_page(request.GET.get("page"))
    kinds = {kind for kind in ("service", "probe") if Component.objects.filter(kind=kind).exists()}
    context: dict[str, Any] = {
        "time_range": time_range,
        "page": page,
        "slowdowns": [_shown(each) for each in page],
        "signals": [(each, suspects.Review(each.id, start, end).degradation()) for each in filesystems],
        "has_probe": "probe" in kinds,
        "charts": [
            {"title": title, "lines": json.dumps([{"url": f"/api/v1/metrics/{query}", "label": ""}])}
            for kind, title, query in _CHARTS
            if kind in kinds
        ],
    }
    findings = suspects.findings([each.id for each in filesystems], start, end)
    for name, kind in (("diluted", "diluted-writes"), ("routers", "uneven-router")):
        own = [each for each in findings if each.kind == kind]
        context[name] = {"shown": own[:_MOST_FINDINGS], "more": max(len(own) - _MOST_FINDINGS, 0)}
    return render(request, "slowdowns/slowdowns.html", context)


def _shown(slowdown: Slowdown) -> dict[str, Any]:
    return {
        "slowdown": slowdown,
        "lasted": describe_age((slowdown.end - slowdown.start).total_seconds()),
        "verdict": telling.verdict(slowdown),
        "next_step": telling.next_step(slowdown),
        "start": iso(slowdown.start - _AROUND),
        "end": "now" if slowdown.is_open else iso(slowdown.end + _AROUND),
    }
