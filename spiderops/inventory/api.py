from typing import Any

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.inventory import topology
from spiderops.inventory.models import Component, Link, Pause, Reading, Source
from spiderops.nodesets import expand
from spiderops.rest import KeyedPaging, Page, Paging, Time, page, require_admin

router = Router(tags=["inventory"])


class ComponentFilter(KeyedPaging):
    kind: str | None = None
    search: str | None = Field(None, description="Part of a name or key, such as a serial number or WWN.")
    under: str | None = Field(None, description="Name or id of a component; only it and what lies beneath it.")
    retired: bool = False


class ReadingOut(Schema):
    aspect: str
    source: str
    values: dict[str, Any]
    seen_at: Time
    stale: bool
    missing_since: Time | None

    @staticmethod
    def resolve_source(reading: Reading) -> str:
        return str(reading.source)

    @staticmethod
    def resolve_stale(reading: Reading) -> bool:
        return reading.is_stale(timezone.now())


class ComponentName(Schema):
    id: int
    kind: str
    name: str


class ComponentOut(ComponentName):
    key: str
    attributes: dict[str, Any]
    first_seen: Time
    retired_at: Time | None
    retired_reason: str
    readings: list[ReadingOut]


class LinkOut(Schema):
    child: ComponentName
    relation: str
    parent: ComponentName
    since: Time
    until: Time | None


class SourceFilter(KeyedPaging):
    nodes: str = Field("", max_length=100_000, description="A node set, such as oss[1-4].")
    collector: str = ""
    failing: bool | None = Field(None, description="Whether its latest poll gave an error.")


class SourceOut(Schema):
    id: int
    node: str
    collector: str
    mode: str
    last_attempt: Time | None
    last_success: Time | None
    stale: bool
    pushed: bool = Field(alias="is_pushed")
    paused: bool
    deferred: bool = Field(description="It waits until the targets on its server have recovered.")
    interval_seconds: float | None
    paced_interval_seconds: float | None = Field(description="Longer than the interval while it backs off.")
    duration_seconds: float | None
    duty_cycle: float | None
    error: str
    warnings: list[str]

    @staticmethod
    def resolve_stale(source: Source) -> bool:
        return source.is_stale(timezone.now())

    @staticmethod
    def resolve_deferred(source: Source) -> bool:
        return source.is_deferred(timezone.now())


class Retirement(Schema):
    reason: str = Field(min_length=1, max_length=500, pattern=r"^[^\x00]*$")


class Retired(Schema):
    retired: int


def matching_components(filters: ComponentFilter) -> QuerySet[Component]:
    components = Component.objects.filter(retired_at__isnull=not filters.retired)
    if filters.kind:
        components = components.filter(kind=filters.kind)
    if filters.search:
        components = components.filter(Q(name__icontains=filters.search) | Q(key__icontains=filters.search))
    if filters.under:
        above = topology.named([filters.under]).values_list("id", flat=True)
        components = components.filter(id__in=topology.beneath(above))
    return _with_readings(components.order_by("kind", "name", "id"))


def _with_readings(components: QuerySet[Component]) -> QuerySet[Component]:
    return components.prefetch_related(Prefetch("readings", Reading.objects.order_by("aspect")), "readings__source")


@router.get("/components", response=Page[ComponentOut])
def list_components(request: HttpRequest, filters: Query[ComponentFilter]) -> dict[str, Any]:
    """Components, with their latest states, gauges and cumulative counters."""
    return page(matching_components(filters), filters)


@router.get("/components/{int:component_id}", response=ComponentOut)
def get_component(request: HttpRequest, component_id: int) -> Component:
    return get_object_or_404(_with_readings(Component.objects.all()), id=component_id)


@router.get("/components/{int:component_id}/links", response=Page[LinkOut])
def list_links(request: HttpRequest, component_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """Links up and down the topology, past ones included."""
    component = get_object_or_404(Component, id=component_id)
    links = Link.objects.filter(Q(child=component) | Q(parent=component)).select_related("child", "parent")
    return page(links.order_by("since", "id"), paging)


@router.post("/components/{int:component_id}/retire", response=Retired)
def retire_component(request: HttpRequest, component_id: int, retirement: Retirement) -> dict[str, int]:
    """Stop expecting a component and its parts. It comes back if a source reports it again. Only an admin may."""
    require_admin(request)
    component = get_object_or_404(Component, id=component_id)
    return {"retired": topology.retire(component, f"{retirement.reason} ({request.user})", timezone.now())}


@router.get("/sources", response=Page[SourceOut])
def list_sources(request: HttpRequest, filters: Query[SourceFilter]) -> dict[str, Any]:
    """The health of each collector on each server and array."""
    paused = Exists(Pause.current(timezone.now()).filter(node=OuterRef("node")))
    sources = Source.objects.annotate(paused=paused).order_by("node", "collector")
    if filters.nodes:
        try:
            sources = sources.filter(node__in=expand(filters.nodes))
        except ValueError as error:
            raise HttpError(400, f"nodes: {error}") from error
    if filters.collector:
        sources = sources.filter(collector=filters.collector)
    if filters.failing is not None:
        sources = sources.exclude(error="") if filters.failing else sources.filter(error="")
    return page(sources, filters)
