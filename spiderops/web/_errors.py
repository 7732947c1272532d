"""The one form that an error takes for a program."""

import json

from django.http import HttpRequest, HttpResponse, JsonResponse

NOT_FOUND = "not found; /api/v1/openapi.json lists the routes"
CUT_SHORT = "the rest of the request did not arrive"
_REASONS = {
    400: "the request is malformed or has over 1,000 fields, or its host name is not in SPIDEROPS_ALLOWED_HOSTS",
    404: NOT_FOUND,
    500: "SpiderOps failed; the web server's log has the cause",
}


def error_reply(status: int, reason: str) -> HttpResponse:
    return JsonResponse({"error": reason}, status=status)


def in_error_format(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Django and Ninja answer some faults themselves, in HTML or text."""
    status = response.status_code
    if status < 400 or response.streaming or response.get("Content-Type", "").startswith("application/json"):
        return response
    reason = _REASONS.get(status, response.reason_phrase.lower())
    if status == 405:
        reason = f"this route takes {response.get('Allow', 'other methods')}, not {request.method}"
    response.content = json.dumps({"error": reason})
    response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
    return response
