"""/api/v1/: each app's routes, with one error format, and as JSON or CSV."""

import json
from itertools import chain
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, RawPostDataException, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer, SessionAuth

from spiderops.alerts.api import router as alerts
from spiderops.capacity.api import router as capacity
from spiderops.events.api import router as events
from spiderops.inventory.api import router as inventory
from spiderops.metrics.api import router as metrics
from spiderops.metrics.tallies_api import router as tallies
from spiderops.nagios.api import router as nagios
from spiderops.notifications.api import router as notifications
from spiderops.placement.api import router as placement
from spiderops.polling.api import router as polling
from spiderops.reports.api import router as reports
from spiderops.rest import invalid_fields
from spiderops.safety.api import router as safety
from spiderops.signatures.api import router as signatures
from spiderops.slowdisks.api import router as slowdisks
from spiderops.slowdowns.api import router as slowdowns
from spiderops.surveys.api import router as surveys
from spiderops.web._console_api import router as console
from spiderops.web._csv import csv_reply
from spiderops.web._errors import CUT_SHORT, NOT_FOUND, error_reply
from spiderops.web._site_api import router as site
from spiderops.web.access.api import router as access
from spiderops.whyslow.api import router as whyslow
from spiderops.workload.api import router as workload

_DESCRIPTION = (
    "Send `Authorization: Bearer TOKEN`, or log in. A time is ISO 8601, epoch seconds, `now`, or a time ago such as "
    "`-6h`. A change needs an operator, or an admin where it says so."
)
_FORMAT = {
    "in": "query",
    "name": "format",
    "required": False,
    "description": "`Accept: text/csv` also asks for CSV.",
    "schema": {"type": "string", "enum": ["json", "csv"], "default": "json"},
}
_MAX_DEPTH = 20
_TOO_DEEP = f"it is nested deeper than the limit of {_MAX_DEPTH}"
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}


class _Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> object:
        """The middleware has checked the token. This spares it the CSRF check that a session gets."""
        return request.user.is_authenticated and request.user


class _StorableJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        """Refuses, for every route, what Python's JSON allows and PostgreSQL cannot hold."""
        try:
            body = json.loads(request.body)
        except RecursionError:
            raise ValueError(_TOO_DEEP) from None
        if _is_too_deep(body):
            raise ValueError(_TOO_DEEP)
        try:
            text = json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            raise ValueError("it holds half a surrogate pair, or a number that is not finite") from None
        if rb"\u0000" in text.replace(rb"\\", b""):
            raise ValueError("it holds a NUL character")
        return body


def _is_too_deep(body: Any) -> bool:
    level = [body]
    for _ in range(_MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = list(chain.from_iterable(members))
    return any(isinstance(each, dict | list) for each in level)


class _Api(NinjaAPI):
    def create_response(self, request: HttpRequest, data: Any, **options: Any) -> HttpResponse:
        status = options["temporal_response"].status_code if options.get("temporal_response") else options["status"]
        if request.method == "GET" and status == 200:
            prefers_csv = request.get_preferred_type(["application/json", "text/csv"]) == "text/csv"
            wanted = request.GET.get("format") or ("csv" if prefers_csv else "json")
            if wanted == "csv":
                return csv_reply(data)
            if wanted != "json":
                return error_reply(400, "format: expected json or csv")
        return super().create_response(request, data, **options)

    def get_openapi_schema(self, **options: Any) -> Any:
        """With what holds for every route."""
        document = super().get_openapi_schema(**options)
        document["components"]["schemas"]["Error"] = _ERROR
        error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        for methods in document["paths"].values():
            for method, operation in methods.items():
                operation["responses"]["default"] = {"description": "An error", "content": error}
                content = operation["responses"].get(200, {}).get("content")
                if method == "get" and content:
                    content["text/csv"] = {"schema": {"type": "string"}}
                    if all(each["name"] != "format" for each in operation["parameters"]):
                        operation["parameters"].append(_FORMAT)
        return document


# The documentation is a page of the console, so that a stranger is led to the login.
api = _Api(
    title="SpiderOps",
    version="1",
    description=_DESCRIPTION,
    auth=[_Bearer(), SessionAuth()],
    parser=_StorableJson(),
    docs_url=None,
)
for _router in (
    access,
    alerts,
    capacity,
    console,
    events,
    inventory,
    metrics,
    nagios,
    notifications,
    placement,
    polling,
    reports,
    safety,
    signatures,
    site,
    slowdisks,
    slowdowns,
    surveys,
    tallies,
    whyslow,
    workload,
):
    api.add_router("", _router)


@api.exception_handler(HttpError)
def _refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    if str(error) == "Cannot parse request body":
        return error_reply(400, f"the body is not valid JSON: {error.__cause__}")
    return error_reply(error.status_code, str(error))


@api.exception_handler(RequestDataTooBig)
def _too_large(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return error_reply(413, f"the body is larger than the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes")


@api.exception_handler(UnreadablePostError)
@api.exception_handler(RawPostDataException)
def _cut_short(request: HttpRequest, error: Exception) -> HttpResponse:
    return error_reply(400, CUT_SHORT)


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return error_reply(403, str(error))


@api.exception_handler(Http404)
@csrf_exempt
def not_found(request: HttpRequest, error: Http404 | None = None) -> HttpResponse:
    return error_reply(404, NOT_FOUND)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return error_reply(400, invalid_fields(error.errors))
