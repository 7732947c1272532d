"""What the routes of all apps share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from ninja import Field, Schema
from ninja.errors import HttpError
from pydantic import PlainSerializer, WithJsonSchema

from spiderops.times import iso, parse_time

T = TypeVar("T")

Time = Annotated[
    datetime, PlainSerializer(iso, return_type=str), WithJsonSchema({"type": "string", "format": "date-time"})
]

Role = Literal["viewer", "operator", "admin"]
#: Each may do all that those before it may.
ROLES: tuple[Role, ...] = ("viewer", "operator", "admin")
#: Operators are the members of this Django group. Admins are Django's staff.
OPERATOR_GROUP = "operator"


class Paging(Schema):
    limit: int = Field(1000, ge=1, le=10_000)
    offset: int = Field(0, ge=0, lt=2**31)


class KeyedPaging(Paging):
    """For rows that have a numeric `id`, and are ordered by their own columns."""

    after: int | None = Field(
        None, description="The `id` of the last item read. Unlike `offset`, it keeps its place while items come and go."
    )


class Page(Schema, Generic[T]):
    #: Of all pages together.
    count: int
    items: list[T]


def role_of(user: Any) -> Role:
    if user.is_staff:
        return "admin"
    return "operator" if any(group.name == OPERATOR_GROUP for group in user.groups.all()) else "viewer"


def acting_role(request: HttpRequest) -> Role:
    """The user's role, or less if the request came with a token of a narrower scope."""
    role, token = role_of(request.user), getattr(request, "token", None)
    return min(role, token.highest_role, key=ROLES.index) if token else role


def require_admin(request: HttpRequest) -> None:
    if acting_role(request) != "admin":
        raise PermissionDenied(f"only an admin may do this{_scope_note(request)}")


def invalid_fields(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors in one line, for a reply or a page."""
    return "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in errors)


def require_operator(request: HttpRequest) -> None:
    if acting_role(request) == "viewer":
        raise PermissionDenied(f"only an operator or an admin may do this{_scope_note(request)}")


def _scope_note(request: HttpRequest) -> str:
    token = getattr(request, "token", None)
    return f"; this is a `{token.scope}` token of the {role_of(token.user)} {token.user}" if token else ""


def time_parameter(name: str, text: str) -> datetime | None:
    """None if it is empty."""
    try:
        return parse_time(text, timezone.now()) if text else None
    except ValueError as error:
        raise HttpError(400, f"{name}: {error}") from error


def page(
    rows: QuerySet[Any] | Sequence[Any], paging: Paging, convert: Callable[[Any], Any] = lambda row: row
) -> dict[str, Any]:
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    if isinstance(rows, QuerySet) and isinstance(paging, KeyedPaging) and paging.after is not None:
        rows = rows.filter(_following(rows, paging.after))
    return {"count": count, "items": [convert(row) for row in rows[paging.offset :][: paging.limit]]}


def _following(rows: QuerySet[Any], anchor_id: int) -> Q:
    """The rows that sort after one, which need not match the filters any more. No sorted column may be null."""
    order = [term for term in rows.query.order_by if isinstance(term, str)]
    names = [term.removeprefix("-") for term in order]
    anchor = rows.model.objects.filter(pk=anchor_id).values(*names).first()
    if anchor is None:
        raise HttpError(400, f"after: there is no item with the id {anchor_id}")
    following, tied = Q(pk__in=[]), Q()
    for term, name in zip(order, names, strict=True):
        following |= tied & Q(**{f"{name}__{'lt' if term.startswith('-') else 'gt'}": anchor[name]})
        tied &= Q(**{name: anchor[name]})
    return following
