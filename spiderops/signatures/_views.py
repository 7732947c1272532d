from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from spiderops.signatures import _stored
from spiderops.signatures._strips import strips
from spiderops.signatures._types import CannotExtract

_MAX_SUGGESTIONS = 24


def signatures(request: HttpRequest) -> HttpResponse:
    now, filesystems = timezone.now(), _stored.filesystems()
    asked = {key: request.GET.get(key, "").strip() for key in ("filesystem", "name", "user", "since", "runs")}
    asked["filesystem"] = asked["filesystem"] or next(iter(filesystems), "")
    context: dict[str, Any] = {"asked": asked, "filesystems": filesystems}
    try:
        if asked["name"] or asked["runs"]:
            answer = _stored.ask(**asked, now=now)
            context |= {"answer": answer, "directions": [(each, strips(answer, each)) for each in answer.traffic]}
    except CannotExtract as error:
        context["error"] = str(error)
    if "answer" not in context:
        context["applications"] = _stored.repeated_applications(now)[:_MAX_SUGGESTIONS]
    return render(request, "signatures/signatures.html", context, status=400 if "error" in context else 200)
