"""The audit trail. Every entry is written here, and loses its secrets on the way."""

import contextlib
import json
import logging
import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, QueryDict, UnreadablePostError
from django.utils import timezone

from spiderops.web.access.addresses import client_address
from spiderops.web.models import AuditEntry

_log = logging.getLogger(__name__)

_HIDDEN = "(hidden)"
# A plain `key` names a component or an alert.
_SECRET_NAME = re.compile(r"pass|pwd|secret|token|.key|credential|authorization|cookie", re.IGNORECASE)
# A token, or a URL: a webhook's secret can be in any part of one.
_SECRET_TEXT = re.compile(r"spo_[\w-]{20,}|(?<=://)\S+")
_MAX_BODY_BYTES = 2**17
_MAX_TEXT = 500
_MAX_MEMBERS = 30
_MAX_DEPTH = 3


def record(user: str, via: str, action: str, outcome: str, details: Mapping[str, Any], **origin: str) -> AuditEntry:
    texts = {name: _clean(text) for name, text in {"user": user, "action": action, **origin}.items()}
    return AuditEntry.objects.create(via=via, outcome=outcome, details=_clean(details), **texts)


def record_login(request: HttpRequest, user: str, outcome: str, details: Mapping[str, Any]) -> None:
    record(user, _via(request), "login", outcome, details, address=client_address(request))


def record_refused_sign_on(request: HttpRequest, user: str, reason: str) -> None:
    """Once an hour, since the proxy names the person again with each request."""
    recent = AuditEntry.objects.filter(time__gt=timezone.now() - timedelta(hours=1), action="login", outcome="refused")
    if not recent.filter(user=_clean(user), details__by="proxy").exists():
        record_login(request, user, "refused", {"by": "proxy", "reason": reason})


def audited(request: HttpRequest, handler: Callable[[HttpRequest], HttpResponse]) -> HttpResponse:
    """The entry is written first, so that no change is made without one."""
    token = getattr(request, "token", None)
    origin = {"address": client_address(request), "token": f"{token.name} ({token.id})" if token else ""}
    action = "logout" if request.path_info == "/logout" else f"{request.method} {request.path_info}"
    entry = record(request.user.get_username(), _via(request), action, "started", {}, **origin)
    body = _json_body(request) if entry.via == "rest" else {}
    response = handler(request)
    if response.status_code < 400:
        entry.outcome, entry.details = "done", _clean(_fields(request.GET) | (body or _form(request)))
    else:
        # What was sent is not kept: in a faulty request, a secret may be under any name.
        entry.outcome = "refused" if response.status_code in (401, 403, 429) else "failed"
        entry.details = {"status": response.status_code}
    try:
        entry.save(update_fields=["outcome", "details"])
    except DatabaseError as error:
        _log.warning("audit entry %s could not be finished: %s", entry.id, error)
    return response


def _via(request: HttpRequest) -> str:
    return "rest" if request.path_info.startswith("/api/") else "page"


def _json_body(request: HttpRequest) -> dict[str, Any]:
    """Whatever type it claims, since the routes read it so too."""
    length = request.headers.get("Content-Length", "")
    if not (length.isdecimal() and len(length) < 10 and int(length) <= _MAX_BODY_BYTES):
        return {}
    with contextlib.suppress(ValueError, RecursionError, UnreadablePostError):
        body = json.loads(request.body)
        return body if isinstance(body, dict) else {"body": body}
    return {}


def _form(request: HttpRequest) -> dict[str, Any]:
    """Only if the view has read one. A file is recorded by its name."""
    is_form = request.content_type == "multipart/form-data" or _via(request) == "page"
    if not (is_form and hasattr(request, "_files")):
        return {}
    files = {name: [each.name for each in some] for name, some in request.FILES.lists()}
    return _fields(request.POST) | files


def _fields(given: QueryDict) -> dict[str, Any]:
    return {
        name: values[0] if len(values) == 1 else values
        for name, values in given.lists()
        if name != "csrfmiddlewaretoken" and any(values)
    }


def _clean(value: Any, depth: int = 0) -> Any:
    """Bounded, without secrets, and fit for PostgreSQL and a terminal."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Mapping | list) and depth == _MAX_DEPTH:
        return "..."
    if isinstance(value, Mapping):
        return {
            _clean(name): _HIDDEN if _SECRET_NAME.search(name) else _clean(member, depth + 1)
            for name, member in list(value.items())[:_MAX_MEMBERS]
        }
    if isinstance(value, list):
        return [_clean(member, depth + 1) for member in value[:_MAX_MEMBERS]]
    text = _SECRET_TEXT.sub(_HIDDEN, str(value))
    text = text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "..."
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
