from typing import Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema

from spiderops.inventory.models import Component
from spiderops.metrics import tallies
from spiderops.rest import Time

router = Router(tags=["metrics"])


class HeaviestOut(Schema):
    table: str
    read_at: Time
    seconds: float | None
    heaviest: list[dict[str, int | float | str]]
    other_count: int
    others: dict[str, int | float]


class QuotaOut(Schema):
    used_bytes: int | None
    used_inodes: int | None
    limits: dict[str, int]
    targets: list[dict[str, int | str]]
    unknown_targets: int
    read_at: Time | None
    pools: list[dict[str, int | str]] = []


@router.get("/components/{int:component_id}/heaviest", response=list[HeaviestOut])
def list_heaviest(request: HttpRequest, component_id: int) -> list[tallies.Summary]:
    """The busiest jobs and clients of a target or server at its latest poll, and a target's largest owners."""
    return tallies.summaries(get_object_or_404(Component, id=component_id).id)


@router.get("/quotas/{filesystem}/{type}/{int:owner}", response=QuotaOut)
def get_quota(
    request: HttpRequest, filesystem: str, type: Literal["user", "group", "project"], owner: int
) -> tallies.OwnerQuota:
    """One owner's usage, in all and on each target, and its limits, also those in OST pools."""
    return tallies.owner_quota(get_object_or_404(Component, kind="filesystem", key=filesystem).key, type, owner)
