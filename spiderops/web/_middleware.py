from collections.abc import Callable

from django.contrib.auth.views import redirect_to_login
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.http import HttpRequest, HttpResponse, JsonResponse

from spiderops.spool import PASSING_ERRORS
from spiderops.web.accounts import find_token
from spiderops.web.models import Token

_Handler = Callable[[HttpRequest], HttpResponse]

_OPEN_PATHS = ("/healthz", "/login")
_FOR_PROGRAMS = ("/api/", "/nagios/")
#: How the paths start that each scope of token may use. A scope that is not listed may use none.
_SCOPE_PATHS = {Token.FULL: ("/",), Token.PUSH: ("/api/v1/push/",)}
# Plotly sets styles inline.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'self'"
)
_QUERY_SECONDS = 30


def database_trouble(error: Exception) -> HttpResponse:
    if getattr(error.__cause__, "sqlstate", None) == "57014":
        return JsonResponse({"error": f"the query passed the limit of {_QUERY_SECONDS} s; ask for less"}, status=400)
    connection.close()
    return JsonResponse({"error": "SpiderOps cannot reach its database"}, status=503)


def _limit_query_time(connection: BaseDatabaseWrapper, **_: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SET statement_timeout = '{_QUERY_SECONDS}s'")


class SafetyMiddleware:
    def __init__(self, handler: _Handler) -> None:
        self._handler = handler
        connection_created.connect(_limit_query_time)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            # PostgreSQL cannot hold NUL in text.
            return JsonResponse({"error": "the address holds a NUL character"}, status=400)
        response = self._handler(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return database_trouble(error) if isinstance(error, PASSING_ERRORS) else None


class AccessMiddleware:
    """Every route needs a login or a token unless it is listed here, so a new one cannot be left open."""

    def __init__(self, handler: _Handler) -> None:
        self._handler = handler

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            admitted = request.path_info in _OPEN_PATHS or _authenticate(request)
        except PASSING_ERRORS as error:
            return database_trouble(error)
        token = getattr(request, "token", None)
        if token and not request.path_info.startswith(_SCOPE_PATHS.get(token.scope, ())):
            return JsonResponse({"error": f"a token of scope `{token.scope}` may not do this"}, status=403)
        if admitted:
            return self._handler(request)
        if request.path_info.startswith(_FOR_PROGRAMS) or "Authorization" in request.headers:
            refusal = {"error": "log in, or send a valid token as `Authorization: Bearer TOKEN`"}
            return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})
        if "HX-Request" in request.headers:
            # The session of an open page has ended. Reloading it leads to the login.
            return HttpResponse(status=401, headers={"HX-Refresh": "true"})
        return redirect_to_login(request.get_full_path())


def _authenticate(request: HttpRequest) -> bool:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return request.user.is_authenticated
    if found := find_token(token.strip()):
        request.user = found.user
        request.token = found  # type: ignore[attr-defined]  # routes that are bound to nodes read it
    return found is not None
