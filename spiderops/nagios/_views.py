"""The Nagios endpoints."""

from dataclasses import asdict

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from nagios_checks.output import NAGIOS_BYTES
from spiderops.alerts.checks import CHECKS
from spiderops.nagios._answers import answer, is_check
from spiderops.nagios._facts import Facts
from spiderops.nagios._wording import reply

# check_http makes WARNING of a 4xx, and CRITICAL of a 5xx. It has no UNKNOWN, and unknown is not OK.
_HTTP_STATUS = {"ok": 200, "warning": 409, "unknown": 409, "critical": 503}


@require_safe
def list_checks(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"checks": list(CHECKS)})


@require_safe
def run_check(request: HttpRequest, name: str, scope: str | None = None) -> HttpResponse:
    """Plugin output as text, with an HTTP status to match. JSON, always with 200, if that is asked for."""
    if not is_check(name):
        return JsonResponse({"error": f"there is no such check; there are {', '.join(CHECKS)}"}, status=404)
    found = reply(name, answer(Facts(), name, scope or request.GET.get("scope")))
    if "application/json" in request.headers.get("Accept", ""):
        return JsonResponse(asdict(found))
    response = HttpResponse(found.text(NAGIOS_BYTES), "text/plain; charset=utf-8", _HTTP_STATUS[found.status])
    # Django would log each 5xx as an error of its own.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
