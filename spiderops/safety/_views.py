from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from spiderops.inventory.models import Component
from spiderops.safety._question import KINDS, CannotAsk, answer, find

_MAX_SUGGESTIONS = 40
_BADGES = {"safe": "ok", "risky": "warning", "unknown": "unknown", "unsafe": "critical"}


def safe_offline(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("name", "").strip()
    context: dict[str, Any] = {"name": name}
    try:
        if name:
            found = answer(find(name), timezone.now())
            reasons = [(reason, _BADGES[reason.verdict]) for reason in found.reasons]
            context |= {"answer": found, "badge": _BADGES[found.verdict], "reasons": reasons}
    except CannotAsk as error:
        context["error"] = str(error)
    if "answer" not in context:
        context["suggestions"] = _suggestions(name)
    # htmx ignores the body of an error, which would leave the verdict on a replaced disk standing.
    is_error = "error" in context and "HX-Request" not in request.headers
    return render(request, "safety/safe_offline.html", context, status=404 if is_error else 200)


def _suggestions(text: str) -> list[Component]:
    """The large parts first, or the disks would crowd them out."""
    parts = Component.objects.filter(name__icontains=text, retired_at=None).order_by("name")
    kinds = reversed(KINDS) if text else ("array", "host")
    return [each for kind in kinds for each in parts.filter(kind=kind)[:_MAX_SUGGESTIONS]][:_MAX_SUGGESTIONS]
