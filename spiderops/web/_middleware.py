import time
from collections.abc import Callable

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.template.loader import render_to_string

from spiderops._rates import Allowances, Rate
from spiderops.rest import require_operator
from spiderops.site import current_site
from spiderops.spool import PASSING_ERRORS
from spiderops.web import _limits
from spiderops.web._errors import CUT_SHORT, error_reply, in_error_format
from spiderops.web.access.addresses import client_address
from spiderops.web.access.audit import audited
from spiderops.web.access.sign_on import proxy_user
from spiderops.web.access.views import refusal_page
from spiderops.web.accounts import find_token, note_use
from spiderops.web.models import Token

_Handler = Callable[[HttpRequest], HttpResponse]

_OPEN_PATHS = ("/healthz", "/login")
_FOR_PROGRAMS = ("/api/", "/nagios/", "/metrics")
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
#: All that a viewer may post to, and only from a browser.
_OWN_ACCOUNT_PATHS = ("/logout", "/password")
_PUSH_PATH = "/api/v1/push/"
#: How the paths start that each scope of token may use. A scope that is not listed may use none.
_SCOPE_PATHS = {
    Token.FULL: ("/",),
    Token.OPERATE: ("/",),
    Token.READ: ("/",),
    Token.MONITOR: ("/nagios/", "/api/v1/nagios/", "/metrics"),
    Token.PUSH: (_PUSH_PATH,),
}
# Plotly and Swagger UI set styles inline.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_QUERY_SECONDS = 30


def _database_trouble(request: HttpRequest, error: Exception) -> HttpResponse:
    if getattr(error.__cause__, "sqlstate", None) == "57014":
        status, reason = 400, f"the query passed the limit of {_QUERY_SECONDS} s; ask for less"
    else:
        connection.close()
        status, reason = 503, "SpiderOps cannot reach its database"
    if _is_program(request) or "text/html" not in request.headers.get("Accept", ""):
        return error_reply(status, reason)
    return HttpResponse(render_to_string("500.html", {"reason": reason, "status": status}), status=status)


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
            return error_reply(400, "the address holds a NUL character")
        response = self._handler(request)
        if request.path_info.startswith("/api/"):
            response = in_error_format(request, response)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _database_trouble(request, error) if isinstance(error, PASSING_ERRORS) else None


class AccessMiddleware:
    """Every route needs a login or a token, and every change an operator and an audit entry, unless it is listed
    here. So a new route cannot be left open, or without limits of size and rate."""

    def __init__(self, handler: _Handler) -> None:
        self._handler = handler
        self._allowances = Allowances()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path_info in _OPEN_PATHS:
            rate = _limits.HEALTH if request.path_info == "/healthz" else _limits.STRANGERS
            refusal = self._too_often(request, rate) or _too_large(request, _limits.MAX_OPEN_BODY_BYTES)
            return refusal or self._handler(request)
        try:
            if challenge := _authenticate(request):
                return self._too_often(request, _limits.STRANGERS) or challenge
            if refusal := self._too_often(request, _rate_of(request), _identity(request)):
                return refusal
            if request.method in _SAFE_METHODS or _is_push(request):
                return self._if_allowed(request)
            return audited(request, self._if_allowed)
        except PermissionDenied as denial:
            return _refuse(request, denial)
        except UnreadablePostError:
            return error_reply(400, CUT_SHORT)
        except PASSING_ERRORS as error:
            return _database_trouble(request, error)

    def _if_allowed(self, request: HttpRequest) -> HttpResponse:
        token = getattr(request, "token", None)
        try:
            if token and not request.path_info.startswith(_SCOPE_PATHS.get(token.scope, ())):
                raise PermissionDenied(f"a token of scope `{token.scope}` may not do this")
            if request.method not in _SAFE_METHODS and (token or request.path_info not in _OWN_ACCOUNT_PATHS):
                require_operator(request)
        except PermissionDenied as refusal:
            return _refuse(request, refusal)
        too_large = _too_large(request, _limits.MAX_BODY_BYTES, "; `spiderops ingest` takes larger files")
        return too_large or self._handler(request)

    def _too_often(self, request: HttpRequest, rate: Rate, identity: str = "") -> HttpResponse | None:
        factor = current_site().access.rate_factor
        # With the address, so that one runaway server costs nothing to those that share its token.
        wait = self._allowances.take(rate, f"{identity} {client_address(request)}", time.monotonic(), factor)
        if not wait:
            return None
        # No page, since making one takes queries.
        reason = f"too many {rate.name}: the limit is {rate.per_second * factor:g} a second; try again in {wait} s"
        response = error_reply(429, reason)
        response["Retry-After"] = wait
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, UnreadablePostError):
            return error_reply(400, CUT_SHORT)
        return _refuse(request, error) if isinstance(error, PermissionDenied) else None


def _identity(request: HttpRequest) -> str:
    token = getattr(request, "token", None)
    return f"token {token.id}" if token else f"user {request.user.pk}"


def _rate_of(request: HttpRequest) -> Rate:
    if _is_push(request):
        return _limits.PUSHES
    if request.method not in _SAFE_METHODS:
        return _limits.CHANGES
    if request.path_info.startswith("/nagios/"):
        return _limits.CHECKS
    return _limits.SCRAPES if request.path_info == "/metrics" else _limits.READS


def _too_large(request: HttpRequest, limit: int, advice: str = "") -> HttpResponse | None:
    """Django reads no more than the length that a request gives, so the body need not be touched."""
    try:
        if int(request.headers.get("Content-Length", "")) <= limit:
            return None
    except ValueError:
        return None
    size = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit // 2**10} KiB"
    reason = f"the request is larger than the limit of {size}{advice}"
    return error_reply(413, reason) if _is_program(request) else refusal_page(request, reason, 413)


def _is_push(request: HttpRequest) -> bool:
    """Pushed captures are measurements, and would bury the changes in the audit trail."""
    token = getattr(request, "token", None)
    return token is not None and token.scope == Token.PUSH and request.path_info.startswith(_PUSH_PATH)


def _is_program(request: HttpRequest) -> bool:
    return request.path_info.startswith(_FOR_PROGRAMS) or hasattr(request, "token")


def _refuse(request: HttpRequest, refusal: PermissionDenied) -> HttpResponse:
    reason = str(refusal) or "you may not do this"
    return error_reply(403, reason) if _is_program(request) else refusal_page(request, reason)


def _authenticate(request: HttpRequest) -> HttpResponse | None:
    """Sets `request.user`, or gives the reply to a stranger."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        token = find_token(secret.strip())
        if not token:
            return _challenge()
        if token.status != "active":
            return _challenge(f"this token is {token.status}; ask an admin for another")
        note_use(token)
        request.user = token.user
        request.token = token  # type: ignore[attr-defined]  # its scope narrows the user's role
        return None
    if request.user.is_authenticated:
        return None
    if user := proxy_user(request):
        request.user = user
        return None
    if _is_program(request) or "Authorization" in request.headers:
        return _challenge()
    if "HX-Request" in request.headers:
        # The session of an open page has ended. Reloading it leads to the login.
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path())


def _challenge(reason: str = "log in, or send a valid token as `Authorization: Bearer TOKEN`") -> HttpResponse:
    response = error_reply(401, reason)
    response["WWW-Authenticate"] = "Bearer"
    return response
