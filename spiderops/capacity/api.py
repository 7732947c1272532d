from typing import Annotated, Any
from urllib.parse import parse_qs

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.capacity import _listings, _outlook, _owners, _projects, _purge_plans, _schemas
from spiderops.capacity.models import Listing
from spiderops.rest import Page, Paging, page, require_operator
from spiderops.site import current_site

__all__ = ["router"]

router = Router(tags=["capacity"])

_Amount = Annotated[float, Field(ge=0, le=1e21)]


class _DuQuery(Schema):
    path: str = Field(min_length=1, description="Percent-encoded bytes, which need not be UTF-8")
    limit: int = Field(200, ge=1, le=10_000)


class _NewProject(Schema):
    bytes: _Amount
    bytes_per_second: _Amount = 0


class _MovesQuery(Schema):
    most: int = Field(_projects.MOVES, ge=1, le=10)


def asked_path(request: HttpRequest) -> bytes:
    """Django would replace the bytes that are not UTF-8."""
    query = parse_qs(str(request.META.get("QUERY_STRING", "")), encoding="latin-1")
    return query.get("path", [""])[-1].encode("latin-1", errors="replace")


@router.get("/capacity/filesystems", response=Page[_schemas.FileSystemCapacity])
def list_filesystem_capacity(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Fullness, imbalance, and the dates on which the marks will be reached."""
    return page(_outlook.outlooks(), paging)


@router.get("/capacity/targets", response=Page[_schemas.TargetCapacity])
def list_target_capacity(request: HttpRequest, paging: Query[Paging], filesystem: str = "") -> dict[str, Any]:
    """OSTs and MDTs, fullest first."""
    found = _outlook.targets(current_site(), timezone.now())
    return page([each for each in found if filesystem in ("", each.filesystem)], paging)


@router.get("/capacity/targets/{int:component_id}/forecast", response=_schemas.TargetForecast)
def get_target_forecast(request: HttpRequest, component_id: int) -> _schemas.TargetForecast:
    """The dates on which one target will reach the marks."""
    for target in _outlook.targets(current_site(), timezone.now(), component__id=component_id):
        return _outlook.target_forecast(target, current_site())
    raise Http404


@router.get("/capacity/owners", response=Page[_schemas.OwnerCapacity])
def list_owner_usage(
    request: HttpRequest,
    paging: Query[Paging],
    filesystem: str = "",
    type: _schemas.OwnerType | None = None,
    order: _schemas.OwnerOrder = "bytes",
) -> dict[str, Any]:
    """Users, groups and projects, from quota accounting."""
    return page(_owners.owners(filesystem, type, order), paging, _owners.describe_owner)


@router.get("/capacity/listings", response=Page[_schemas.FileListing])
def list_listings(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The latest listing of each file system."""
    return page(_listings.all_listings(current_site(), timezone.now()), paging)


@router.get("/capacity/du", response=_schemas.DirectoryUsage)
def get_directory_usage(request: HttpRequest, query: Query[_DuQuery]) -> _schemas.DirectoryUsage:
    """The size, files and age of a directory and its largest subdirectories."""
    if found := _listings.directory_usage(asked_path(request), query.limit, current_site(), timezone.now()):
        return found
    raise HttpError(404, "no listing has this directory")


@router.get("/capacity/purge/{filesystem}", response=_schemas.PurgePlan)
def get_purge_plan(request: HttpRequest, filesystem: str) -> _schemas.PurgePlan:
    """What a purge would free, and from whom. A stale listing gives 409."""
    try:
        return _purge_plans.purge_plan(
            get_object_or_404(Listing, filesystem=filesystem), current_site(), timezone.now()
        )
    except _listings.Refusal as error:
        raise HttpError(409, str(error)) from error


@router.get(
    "/capacity/purge/{filesystem}/list",
    url_name="purge-list",
    openapi_extra={"responses": {200: {"description": "OK", "content": {"application/octet-stream": {}}}}},
)
def get_purge_list(request: HttpRequest, filesystem: str, paths_only: bool = False) -> StreamingHttpResponse:
    """The candidates, each ended by NUL. It names users' files, so it is for operators."""
    require_operator(request)
    listing, site = get_object_or_404(Listing, filesystem=filesystem), current_site()
    try:
        pieces = _purge_plans.purge_list(listing, site, timezone.now(), paths_only=paths_only)
    except _listings.Refusal as error:
        raise HttpError(409, str(error)) from error
    name = f"purge-candidates-{listing.filesystem}-{listing.taken_at:%Y-%m-%d}"
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "SpiderOps-Notice": _purge_plans.notice(listing, site),
    }
    return StreamingHttpResponse(pieces, content_type="application/octet-stream", headers=headers)


@router.get("/capacity/placements", response=Page[_schemas.FileSystemLoad])
def list_placements(request: HttpRequest, project: Query[_NewProject], paging: Query[Paging]) -> dict[str, Any]:
    """Each file system as it would be with a new project, best first."""
    return page(_projects.placements(project.bytes, project.bytes_per_second, current_site()), paging)


@router.get("/capacity/moves", response=Page[_schemas.ProjectMove])
def list_moves(request: HttpRequest, query: Query[_MovesQuery], paging: Query[Paging]) -> dict[str, Any]:
    """The few moves, in order, that would do most to even out capacity and bandwidth."""
    return page(_projects.balance(current_site(), query.most).moves, paging)
