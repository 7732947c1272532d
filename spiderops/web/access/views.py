import math
from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.views.decorators.http import require_POST, require_safe
from ninja.errors import HttpError
from pydantic import ValidationError

from spiderops.rest import ROLES, acting_role, invalid_fields, require_admin, role_of
from spiderops.web.access import audit, throttle, users
from spiderops.web.access.addresses import client_address
from spiderops.web.access.api import AuditFilter, all_tokens, matching_entries
from spiderops.web.accounts import issue_token, revoke_token
from spiderops.web.models import Token

_ROWS_PER_PAGE = 100
_SCOPES = {
    Token.READ: "read everything",
    Token.MONITOR: "Nagios and Prometheus only",
    Token.OPERATE: "as an operator",
    Token.PUSH: "post captures only",
    Token.FULL: "all that its user may",
}
_BADGES = {
    **dict.fromkeys(("active", "done"), "ok"),
    **dict.fromkeys(("expired", "refused"), "warning"),
    **dict.fromkeys(("revoked", "disabled", "started"), "unknown"),
    "failed": "critical",
}
_AUDIT_CHOICES = {"via": ("page", "rest", "command"), "outcome": ("done", "refused", "failed", "started")}


def permissions(request: HttpRequest) -> dict[str, object]:
    """For every template, to hide what would be refused."""
    return {
        "may_operate": SimpleLazyObject(lambda: acting_role(request) != "viewer"),
        "may_administer": SimpleLazyObject(lambda: acting_role(request) == "admin"),
    }


def refusal_page(request: HttpRequest, reason: str, status: int = 403) -> HttpResponse:
    return render(request, "web/access/refused.html", {"reason": reason, "status": status}, status=status)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal_page(request, f"the form is out of date, or is from another site; reload it and try again. {reason}")


class Login(LoginView):
    template_name = "web/login.html"

    def post(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        name = request.POST.get("username", "")
        if wait := throttle.count_attempt(name, client_address(request)):
            # An unbound form, so that the password is not even tried.
            form = AuthenticationForm(request, initial={"username": name})
            context = self.get_context_data(form=form, wait_minutes=math.ceil(wait / 60))
            return self.render_to_response(context, status=429, headers={"Retry-After": str(wait)})
        return super().post(request, *arguments, **options)

    def put(self, *arguments: Any, **options: Any) -> HttpResponse:
        return self.http_method_not_allowed(self.request)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        name = form.get_user().get_username()
        throttle.unlock(name, client_address(self.request))
        audit.record_login(self.request, name, "done", {"by": "password"})
        self.request.session.clear_expired()
        return super().form_valid(form)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # A name that no account has may be a password in the wrong field.
        known = User.objects.filter(username=form.cleaned_data.get("username", "")).first()
        audit.record_login(self.request, known.username if known else "(unknown)", "refused", {"by": "password"})
        return super().form_invalid(form)


def accounts(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _accounts_page(request)
    require_admin(request)
    try:
        secret = _change_accounts(request)
    except ValueError as error:
        return _accounts_page(request, 400, error=str(error))
    return _accounts_page(request, secret=secret) if secret else redirect(f"{reverse('accounts')}?saved")


def _change_accounts(request: HttpRequest) -> str | None:
    """The secret, if a token was made."""
    given = {name: str(request.POST[name]) for name in request.POST}
    if "\0" in "".join(given.values()):
        raise ValueError("the form holds a NUL character")
    action, role, password = given.get("action"), given.get("role", ""), given.get("password", "")
    name, username = given.get("name", "").strip(), given.get("user", "")
    if action == "create-token":
        nodes = given.get("nodes", "").strip()
        return issue_token(username, name, given.get("scope", ""), nodes, given.get("expires", ""))[1]
    if action == "revoke-token":
        revoke_token(get_object_or_404(Token, id=int(given.get("id", ""))))
    elif action == "add-user":
        users.add_user(name, role, password or None)
    elif action == "set-role":
        users.change_user(get_object_or_404(User, username=username), role=role)
    elif action == "set-password":
        users.change_user(get_object_or_404(User, username=username), password=password)
    elif action in ("enable", "disable"):
        users.change_user(get_object_or_404(User, username=username), active=action == "enable")
    else:
        raise ValueError("the form names no known action")
    return None


def _accounts_page(request: HttpRequest, status: int = 200, **context: Any) -> HttpResponse:
    tokens = all_tokens()
    if acting_role(request) == "admin":
        context["users"] = [(user, role_of(user)) for user in users.all_users()]
    else:
        tokens = tokens.filter(user__username=request.user.get_username())
    context["tokens"] = [(each, _BADGES[each.status]) for each in sorted(tokens, key=lambda t: t.status != "active")]
    context |= {"role": acting_role(request), "roles": ROLES, "scopes": _SCOPES}
    return render(request, "web/access/accounts.html", context, status=status)


@require_POST
def change_password(request: HttpRequest) -> HttpResponse:
    user = request.user
    if not isinstance(user, User) or not user.has_usable_password():
        raise PermissionDenied("an account for single sign-on has no password here")
    # Or an open browser would be a place to guess its owner's password.
    if wait := throttle.count_attempt(user.username, client_address(request)):
        return _accounts_page(request, 429, error=f"too many wrong passwords; try again in {math.ceil(wait / 60)} min")
    form = PasswordChangeForm(user, request.POST)
    if not form.has_error("old_password"):
        throttle.unlock(user.username, client_address(request))
    if not form.is_valid():
        return _accounts_page(request, 400, error=" ".join(str(each) for some in form.errors.values() for each in some))
    update_session_auth_hash(request, form.save())
    return redirect(f"{reverse('accounts')}?saved")


@require_safe
def audit_trail(request: HttpRequest) -> HttpResponse:
    require_admin(request)
    given = {name: value for name, value in request.GET.dict().items() if value}
    context: dict[str, Any] = {"choices": [(name, some, given.get(name)) for name, some in _AUDIT_CHOICES.items()]}
    try:
        entries = matching_entries(AuditFilter.model_validate(given))
        context["page"] = Paginator(entries, _ROWS_PER_PAGE).get_page(given.get("page"))
        context["rows"] = [(entry, entry.details.items(), _BADGES[entry.outcome]) for entry in context["page"]]
    except ValidationError as error:
        context["error"] = invalid_fields(error.errors())
    except HttpError as error:
        context["error"] = str(error)
    return render(request, "web/access/audit.html", context, status=400 if "error" in context else 200)


@require_safe
def api_docs(request: HttpRequest) -> HttpResponse:
    # Swagger UI would send the document to a validator on the internet.
    options = {"url": reverse("api-1:openapi-json"), "validatorUrl": None, "deepLinking": True, "layout": "BaseLayout"}
    return render(request, "web/access/api_docs.html", {"options": options | {"defaultModelsExpandDepth": -1}})
