"""What the console's pages show, beyond what the other apps' routes give."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.events.api import LinePage
from spiderops.events.search import LineSearch, search_lines
from spiderops.inventory.models import Component
from spiderops.metrics import queries
from spiderops.metrics.families import METRICS
from spiderops.rest import Page, Paging, Time, page
from spiderops.web import _enclosures, _heat_map, _search
from spiderops.web._fabric_links import BadLink, bad_links
from spiderops.web._filesystems import filesystem_figures
from spiderops.web._problems import current_problems, worst_by_component
from spiderops.web._surroundings import Surroundings, incidents_between
from spiderops.web._time_range import TimeRange

router = Router(tags=["console"])


class RangeQuery(Paging):
    start: str = Field("-1h", description="ISO 8601, epoch seconds, or a time ago.")
    end: str = "now"

    @property
    def time_range(self) -> TimeRange:
        return TimeRange(self.start, self.end)


class HeatMapQuery(RangeQuery):
    metric: str = Field(description="A metric of OSTs, volumes or hosts, such as `ost.write_bytes`.")
    start: str = Field("-15m", description="ISO 8601, epoch seconds, or a time ago.")
    limit: int = Field(10_000, ge=1, le=10_000)


class TimelineQuery(RangeQuery):
    component_id: int | None = Field(None, ge=0, lt=2**31, description="Only those that concern this component.")


class ComponentLogQuery(Schema):
    start: str = "-1h"
    end: str = "now"
    limit: int = Field(200, ge=1, le=5000)
    cursor: str = Field("", description="`next` of the page before")


class SearchQuery(Paging):
    q: str = Field(max_length=_search.MAX_LENGTH, description="A name, NID, serial, WWN or GUID, or a part of one.")


class FilesystemOut(Schema):
    id: int
    name: str
    osts: int
    osts_reporting: int = Field(description="How many OSTs the bandwidth rests on.")
    read_bytes_per_second: float | None
    write_bytes_per_second: float | None
    metadata_ops_per_second: float | None
    metadata_wait_seconds: float | None = Field(description="On the MDS where requests wait longest.")
    used_bytes: float | None
    available_bytes: float | None
    fullness: float | None
    inode_fullness: float | None = Field(description="Of the MDTs.")
    fullest_ost_id: int | None
    fullest_ost: str | None
    fullest_ost_fullness: float | None
    space_stale_since: Time | None = Field(description="The time of the oldest reading of space, if that is stale.")


class NearbyProblem(Schema):
    status: str
    text: str
    advice: str
    component_id: int | None
    incident_id: int | None


class HeatMap(Page[_heat_map.HeatMapCell]):
    metric: str
    unit: str
    start: Time
    end: Time


class IncidentSpan(Schema):
    id: int
    start: Time
    end: Time
    status: str
    severity: str
    summary: str


class Relative(Schema):
    id: int
    kind: str
    name: str
    direction: Literal["above", "beside"]


@router.get("/filesystems", response=Page[FilesystemOut])
def list_filesystems(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Bandwidth and metadata load in the last minute, and fullness."""
    return _page(filesystem_figures(timezone.now()), paging)


@router.get("/heat-map", response=HeatMap)
def get_heat_map(request: HttpRequest, query: Query[HeatMapQuery]) -> dict[str, Any]:
    """Every OST by SSU and server, with a metric's mean or rate over the range."""
    metric, now = METRICS.get(query.metric), timezone.now()
    if not metric or not _heat_map.owner_kind(metric):
        raise HttpError(400, f"{query.metric!r} is no metric of OSTs, volumes or hosts; /api/v1/metrics lists them")
    with _refusing_bad_values():
        window = query.time_range.summary_window(metric.family, now)
    cells = _heat_map.cells(metric, window, worst_by_component(current_problems(now)))
    unit = f"{metric.unit}/s" if queries.choose_statistic(metric, None) == "rate" else metric.unit
    return _page(cells, query) | {"metric": metric.name, "unit": unit, "start": window.start, "end": window.end}


@router.get("/fabric/bad-links", response=Page[BadLink])
def list_bad_links(request: HttpRequest, query: Query[RangeQuery]) -> dict[str, Any]:
    """Links that have a problem now, and then those that counted the most errors in the range."""
    now = timezone.now()
    with _refusing_bad_values():
        return _page(bad_links(worst_by_component(current_problems(now)), query.time_range, now), query)


@router.get("/search", response=Page[_search.SearchHit])
def search_components(request: HttpRequest, query: Query[SearchQuery]) -> dict[str, Any]:
    """The best match first."""
    count, hits = _search.find(query.q, query.limit, query.offset)
    return {"count": count, "items": hits}


@router.get("/timeline", response=Page[IncidentSpan])
def list_incident_spans(request: HttpRequest, query: Query[TimelineQuery]) -> dict[str, Any]:
    """The incidents that are marked on charts, newest first."""
    with _refusing_bad_values():
        start, end = query.time_range.times(timezone.now())
    if query.component_id is None:
        return page(incidents_between(start, end), query)
    return page(_around(query.component_id).incidents(start, end), query)


@router.get("/components/{int:component_id}/problems", response=Page[NearbyProblem])
def list_nearby_problems(request: HttpRequest, component_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """Its own, and then those of what it rests on and of what rests on it."""
    around, now = _around(component_id), timezone.now()
    return _page(around.problems(current_problems(now), now), paging)


@router.get("/components/{int:component_id}/relatives", response=Page[Relative])
def list_relatives(request: HttpRequest, component_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """All that is above it, nearest first. Beside a disk are its targets, and beside a target its disks."""
    around = _around(component_id)
    relatives = [
        {"id": each.id, "kind": each.kind, "name": each.name, "direction": direction}
        for direction, components in (("above", around.above), ("beside", around.beside))
        for each in components
    ]
    return _page(relatives, paging)


@router.get("/components/{int:component_id}/enclosures", response=Page[_enclosures.EnclosureContents])
def list_enclosures(request: HttpRequest, component_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """Slot by slot: the enclosures of an array or RAID group, or the one that a component is or sits in."""
    around, now = _around(component_id), timezone.now()
    ids = _enclosures.enclosure_ids(around.component, around.above)
    return _page(_enclosures.contents(ids, worst_by_component(current_problems(now)), now), paging)


@router.get("/components/{int:component_id}/logs", response=LinePage)
def list_component_logs(request: HttpRequest, component_id: int, query: Query[ComponentLogQuery]) -> dict[str, Any]:
    """Newest first. A part has the lines of its host, array or switch."""
    wanted = _around(component_id).log_filter()
    with _refusing_bad_values():
        lines, cursor = search_lines(LineSearch.model_validate(query.dict() | wanted)) if wanted else ([], None)
    return {"items": lines, "next": cursor}


def _around(component_id: int) -> Surroundings:
    return Surroundings(get_object_or_404(Component, id=component_id))


def _page(items: Sequence[Any], paging: Paging) -> dict[str, Any]:
    return {"count": len(items), "items": items[paging.offset :][: paging.limit]}


@contextmanager
def _refusing_bad_values() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise HttpError(400, str(error)) from error
