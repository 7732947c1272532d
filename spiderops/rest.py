"""What the routes of all apps share."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from pydantic import PlainSerializer, WithJsonSchema

from spiderops.times import iso

T = TypeVar("T")

Time = Annotated[
    datetime, PlainSerializer(iso, return_type=str), WithJsonSchema({"type": "string", "format": "date-time"})
]


class Paging(Schema):
    limit: int = Field(1000, ge=1, le=10_000)
    offset: int = Field(0, ge=0, lt=2**31)


class Page(Schema, Generic[T]):
    #: Of all pages together.
    count: int
    items: list[T]


def require_admin(request: HttpRequest) -> None:
    if not getattr(request.user, "is_staff", False):
        raise PermissionDenied("only an admin may do this")


def require_operator(request: HttpRequest) -> None:
    if not getattr(request.user, "is_staff", False):
        raise PermissionDenied("only an operator or an admin may do this")


def page(rows: QuerySet[Any], paging: Paging, convert: Callable[[Any], Any] = lambda row: row) -> dict[str, Any]:
    return {"count": rows.count(), "items": [convert(row) for row in rows[paging.offset :][: paging.limit]]}
