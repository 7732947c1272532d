import contextlib
from collections.abc import Iterator
from typing import Any, Literal

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError
from pydantic import ConfigDict

from spiderops.rest import KeyedPaging, Page, Role, Time, acting_role, page, require_admin, role_of, time_parameter
from spiderops.web import accounts
from spiderops.web.access import users
from spiderops.web.models import AuditEntry, Token

router = Router(tags=["access"])


class _Strict(Schema):
    """A misspelt `expires` must not make a token that lasts for ever."""

    model_config = ConfigDict(extra="forbid")


class Caller(Schema):
    user: str
    role: Role = Field(description="The user's role, narrowed by the token's scope.")
    scope: str | None


class UserOut(Schema):
    id: int
    name: str = Field(validation_alias="username")
    role: Role
    active: bool = Field(validation_alias="is_active")
    single_sign_on: bool
    last_login: Time | None

    @staticmethod
    def resolve_role(user: User) -> Role:
        return role_of(user)

    @staticmethod
    def resolve_single_sign_on(user: User) -> bool:
        return not user.has_usable_password()


class NewUser(_Strict):
    name: str = Field(max_length=150)
    role: Role = "viewer"
    password: str | None = Field(None, max_length=1000, description="Without one, the user is for single sign-on.")


class UserChange(_Strict):
    role: Role | None = None
    active: bool | None = None
    password: str | None = Field(None, max_length=1000)


class TokenOut(Schema):
    id: int
    name: str
    user: str = Field(validation_alias="user.username")
    scope: str
    nodes: str
    status: Literal["active", "expired", "revoked", "disabled"] = Field(description="`disabled` is its user.")
    created_at: Time
    expires_at: Time | None
    revoked_at: Time | None
    last_used_at: Time | None


class NewToken(_Strict):
    name: str = Field(max_length=100)
    scope: Literal["read", "monitor", "operate", "push", "full"] = "read"
    user: str = Field("", max_length=150, description="Whom it acts as. The default is you.")
    nodes: str = Field("", max_length=100_000, description="For `push`: a node set.")
    expires: str = Field("", max_length=20, description="A lifetime, such as `90d`. The default is no end.")


class IssuedToken(TokenOut):
    secret: str = Field(description="It is not stored, and cannot be shown again.")


class AuditFilter(KeyedPaging):
    user: str = Field("", max_length=500)
    via: Literal["page", "rest", "command"] | None = None
    outcome: Literal["done", "refused", "failed", "started"] | None = None
    search: str = Field("", max_length=500, description="A part of the action, the details, the token or the address.")
    start: str = ""
    end: str = ""


class AuditEntryOut(Schema):
    id: int
    time: Time
    user: str
    via: str
    token: str
    address: str
    action: str
    details: dict[str, Any]
    outcome: str


def all_tokens() -> QuerySet[Token]:
    return Token.objects.select_related("user").order_by("-id")


def matching_entries(filters: AuditFilter) -> QuerySet[AuditEntry]:
    wanted = {
        "user": filters.user.strip(),
        "via": filters.via,
        "outcome": filters.outcome,
        "time__gte": time_parameter("start", filters.start),
        "time__lte": time_parameter("end", filters.end),
    }
    entries = AuditEntry.objects.filter(**{name: value for name, value in wanted.items() if value}).order_by("-id")
    if text := filters.search.strip():
        named = Q(action__icontains=text) | Q(token__icontains=text) | Q(address__icontains=text)
        entries = entries.filter(named | Q(details__icontains=text))
    return entries


@contextlib.contextmanager
def _as_admin(request: HttpRequest) -> Iterator[None]:
    require_admin(request)
    try:
        yield
    except ValueError as error:
        raise HttpError(400, str(error)) from error


@router.get("/me", response=Caller)
def who_am_i(request: HttpRequest) -> dict[str, Any]:
    token = getattr(request, "token", None)
    return {"user": request.user.get_username(), "role": acting_role(request), "scope": token and token.scope}


@router.get("/users", response=Page[UserOut])
def list_users(request: HttpRequest, paging: Query[KeyedPaging]) -> dict[str, Any]:
    """Only an admin may."""
    require_admin(request)
    return page(users.all_users(), paging)


@router.post("/users", response={201: UserOut})
def add_user(request: HttpRequest, new: NewUser) -> User:
    """Only an admin may."""
    with _as_admin(request):
        return users.add_user(new.name, new.role, new.password)


@router.patch("/users/{int:user_id}", response=UserOut)
def change_user(request: HttpRequest, user_id: int, change: UserChange) -> User:
    """Only an admin may. Disabling a user stops their sessions and tokens at once."""
    with _as_admin(request):
        user = get_object_or_404(User, id=user_id)
        users.change_user(user, role=change.role, active=change.active, password=change.password)
        return user


@router.get("/tokens", response=Page[TokenOut])
def list_tokens(request: HttpRequest, paging: Query[KeyedPaging], user: str = "") -> dict[str, Any]:
    """Newest first. Only an admin may."""
    require_admin(request)
    return page(all_tokens().filter(user__username=user) if user else all_tokens(), paging)


@router.post("/tokens", response={201: IssuedToken})
def create_token(request: HttpRequest, new: NewToken) -> Token:
    """Only an admin may."""
    with _as_admin(request):
        user = new.user or request.user.get_username()
        token, secret = accounts.issue_token(user, new.name, new.scope, new.nodes, new.expires)
    token.secret = secret  # type: ignore[attr-defined]  # for this reply only
    return token


@router.delete("/tokens/{int:token_id}", response=TokenOut)
def revoke_token(request: HttpRequest, token_id: int) -> Token:
    """Only an admin may."""
    require_admin(request)
    token = get_object_or_404(Token, id=token_id)
    accounts.revoke_token(token)
    return token


@router.get("/audit", response=Page[AuditEntryOut])
def list_audit_entries(request: HttpRequest, filters: Query[AuditFilter]) -> dict[str, Any]:
    """Every change and login, newest first. Only an admin may."""
    require_admin(request)
    return page(matching_entries(filters), filters)
