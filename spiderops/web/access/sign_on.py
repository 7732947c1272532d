"""Single sign-on. It keeps no session, so access ends as soon as the proxy stops naming someone."""

import contextlib
import re
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils import timezone

from spiderops.rest import role_of
from spiderops.site import current_site
from spiderops.web.access import audit, users
from spiderops.web.access.addresses import is_from_proxy

_NEW_LOGIN_AFTER = timedelta(hours=12)


def proxy_user(request: HttpRequest) -> User | None:
    """Whom a trusted proxy names. Raises PermissionDenied if that person may not come in."""
    header = current_site().access.user_header
    name = _header(request, header) if header and is_from_proxy(request) else ""
    if not name:
        return None
    try:
        return _sign_on(request, User.normalize_username(name))
    except (PermissionDenied, ValueError) as refusal:
        audit.record_refused_sign_on(request, name, str(refusal))
        raise PermissionDenied(f"single sign-on is refused: {refusal}") from None


def _sign_on(request: HttpRequest, name: str) -> User:
    access, now = current_site().access, timezone.now()
    user = User.objects.filter(username=name).first()
    if user and user.has_usable_password():
        # Or whoever is called `admin` in the directory would get the local account.
        raise PermissionDenied(f"the account {name} has a password, and logs in with that at /login")
    if user and not user.is_active:
        raise PermissionDenied(f"the account {name} is disabled")
    role = role_of(user) if user and not access.groups_header else _granted_role(request)
    if role == "none":
        raise PermissionDenied(f"{name} has no role in SpiderOps; ask an admin for one")
    user = user or _first_visit(name, role)
    is_changed = role != role_of(user)
    if is_changed:
        users.set_role(user, role)
    is_due = not user.last_login or now - user.last_login > _NEW_LOGIN_AFTER
    if (is_changed or is_due) and User.objects.filter(id=user.id, last_login=user.last_login).update(last_login=now):
        audit.record_login(request, name, "done", {"by": "proxy", "role": role})
    return user


def _first_visit(name: str, role: str) -> User:
    try:
        return users.add_user(name, role, None)
    except ValueError:
        # A browser sends several requests at once, and another may have made the account.
        user = User.objects.filter(username=name).first()
        if user and not user.has_usable_password():
            return user
        raise


def _granted_role(request: HttpRequest) -> str:
    access = current_site().access
    listed = _header(request, access.groups_header) if access.groups_header else ""
    groups = {group.strip() for group in re.split("[,;|]", listed)} - {""}
    if groups & set(access.admin_groups):
        return "admin"
    return "operator" if groups & set(access.operator_groups) else access.default_role


def _header(request: HttpRequest, name: str) -> str:
    value = request.headers.get(name, "")
    # WSGI reads headers as Latin-1, and proxies send UTF-8.
    with contextlib.suppress(UnicodeError):
        value = value.encode("latin-1").decode()
    # Apache sends this for a variable that is not set.
    return "" if value == "(null)" else value.strip()
