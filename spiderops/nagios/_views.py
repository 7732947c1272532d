"""The Nagios endpoints."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from spiderops.alerts.checks import CHECKS

# check_http makes WARNING of a 4xx, and CRITICAL of a 5xx. It has no UNKNOWN, and unknown is not OK.
_HTTP_STATUS = {"ok": 200, "warning": 409, "unknown": 409, "critical": 503}
# Nagios keeps 8,192 bytes of a plugin's output.
_MAX_DETAILS = 20
_MAX_LINE_BYTES = 300


@require_safe
def list_checks(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"checks": list(CHECKS)})


@require_safe
def run_check(request: HttpRequest, name: str) -> HttpResponse:
    """Plugin output as text, with an HTTP status to match. JSON, always with 200, if that is asked for."""
    if name not in CHECKS:
        return JsonResponse({"error": f"there is no such check; there are {', '.join(CHECKS)}"}, status=404)
    result = CHECKS[name](timezone.now())
    summary = _one_line(result.summary)
    details = [_one_line(f"{problem.text}. {problem.advice}") for problem in result.problems[:_MAX_DETAILS]]
    if len(result.problems) > _MAX_DETAILS:
        details.append(f"and {len(result.problems) - _MAX_DETAILS} more")
    counts = {"problems": len(result.problems)} | ({} if result.checked is None else {"checked": result.checked})
    if "application/json" in request.headers.get("Accept", ""):
        body = {
            "check": name,
            "status": result.status,
            "summary": summary,
            "details": details,
            "perfdata": counts,
        }
        return JsonResponse(body)
    perfdata = " ".join(f"{label}={count}" for label, count in counts.items())
    lines = [f"{name.upper()} {result.status.upper()}: {summary} | {perfdata}", *details, ""]
    response = HttpResponse("\n".join(lines), "text/plain; charset=utf-8", _HTTP_STATUS[result.status])
    # Django would log each 5xx as an error of its own.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def _one_line(text: str) -> str:
    """Names and log text are untrusted: a `|` would start perfdata, and a newline a line of their own."""
    clean = "".join(each if each.isprintable() else " " for each in text.replace("|", "/")).strip().encode()
    return clean.decode() if len(clean) <= _MAX_LINE_BYTES else clean[:_MAX_LINE_BYTES].decode(errors="ignore") + "..."
