from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from spiderops.inventory.models import Component
from spiderops.whyslow._question import USUAL_MINUTES, BadSpan, WhySlowQuery

_TONES = {"slower": "warning", "normal": "ok", "unknown": "unknown"}


def why_slow(request: HttpRequest) -> HttpResponse:
    given, usual = request.GET, f"{USUAL_MINUTES}m"
    name = given.get("filesystem", "")
    span = {"start": given.get("start") or f"-{given.get('range') or usual}", "end": given.get("end") or "now"}
    filesystems = Component.objects.filter(kind="filesystem", retired_at=None).order_by("name")
    context: dict[str, Any] = {"filesystems": filesystems, "chosen": name, "time_range": span}
    try:
        try:
            answer = WhySlowQuery(filesystem=name, **span).answer()
        except BadSpan as error:
            context["time_range"] = {"start": f"-{usual}", "end": "now", "error": str(error)}
            answer = WhySlowQuery(filesystem=name, start="").answer()
    except Component.DoesNotExist as error:
        return render(request, "whyslow/why_slow.html", context | {"error": str(error)}, status=404)
    context |= {
        "answer": answer,
        "tone": _TONES[answer.state],
        "verdicts": [(each, _TONES[each.state]) for each in answer.filesystems],
        "leading": [each for each in answer.reasons if each.likelihood != "unlikely"],
        "unlikely": [each for each in answer.reasons if each.likelihood == "unlikely"],
    }
    return render(request, "whyslow/why_slow.html", context)
