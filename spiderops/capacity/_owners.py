"""Usage by user, group and project: the targets' quota accounting, summed and kept for each day."""

import json
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise
from typing import get_args

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.fields.json import KeyTransform

from spiderops.capacity._schemas import OwnerCapacity, OwnerOrder, OwnerType
from spiderops.capacity.models import OwnerUsage, UsageDay
from spiderops.inventory.models import Component
from spiderops.sql import execute, lock

_KEPT_DAYS = 400
#: How many days back each period reaches, and how many more if that day has no count.
_PERIODS = {"day": (1, 0), "week": (7, 1), "month": (30, 3)}
_UNITS = ("bytes", "inodes")
_ORDERS: dict[OwnerOrder, F | KeyTransform] = {
    "bytes": F("used_bytes"),
    "inodes": F("used_inodes"),
    "growth": KeyTransform("week_bytes", "growth"),
    "limit": F("limit_share"),
}
_SHARES = """
    FROM inventory_component AS target
    LEFT JOIN metrics_tally AS tally ON tally.component_id = target.id AND tally.name = %s
    {more}
    WHERE target.kind IN ('ost', 'mdt') AND target.attributes ->> 'filesystem' = %s AND target.retired_at IS NULL
"""

Limits = dict[str, dict[str, int]]


def owners(filesystem: str | None, type_: OwnerType | None, order: OwnerOrder) -> QuerySet[OwnerUsage]:
    rows = OwnerUsage.objects.filter(filesystem__retired_at=None).select_related("filesystem")
    rows = rows.filter(filesystem__name=filesystem) if filesystem else rows
    rows = rows.filter(type=type_) if type_ else rows
    return rows.order_by(_ORDERS[order].desc(nulls_last=True), "filesystem_id", "type", "owner")


def describe_owner(row: OwnerUsage) -> OwnerCapacity:
    return OwnerCapacity(**vars(row), filesystem=row.filesystem.name)


@transaction.atomic
def count_usage(*, wait: bool = True) -> None:
    if not lock("usage by owner", wait=wait):
        return
    for filesystem in Component.objects.filter(kind="filesystem", retired_at=None):
        for type_ in get_args(OwnerType):
            if today := _count(filesystem, type_):
                publish(today, _limits(filesystem, type_))


def _count(filesystem: Component, type_: str) -> UsageDay | None:
    """As `lfs quota` counts: bytes on all targets, and inodes on the MDTs."""
    names = [f"{type_}_usage", filesystem.key]
    ((oldest, newest, unknown, has_mdt),) = execute(
        "SELECT min(read_at), max(read_at), count(*) FILTER (WHERE whole IS NOT TRUE), "
        f"bool_or(kind = 'mdt' AND whole IS NOT NULL) {_SHARES.format(more='')}",
        names,
    )
    if not newest:
        return None
    rows = execute(
        "SELECT key_, sum((amounts ->> 0)::numeric), sum((amounts ->> 1)::numeric) FILTER (WHERE kind = 'mdt') "
        f"{_SHARES.format(more='CROSS JOIN jsonb_each(tally.rows) AS each (key_, amounts)')} GROUP BY 1",
        names,
    )
    amounts = {owner: [int(size), int(inodes or 0) if has_mdt else None] for owner, size, inodes in rows}
    count = {"read_at": oldest, "unknown_targets": unknown, "amounts": amounts}
    return UsageDay.objects.update_or_create(filesystem=filesystem, type=type_, day=newest.date(), defaults=count)[0]


def _limits(filesystem: Component, type_: str) -> Limits:
    tables = execute(
        "SELECT columns, rows FROM metrics_tally WHERE component_id = %s AND name = ANY(%s)",
        [filesystem.id, [f"{type_}_{unit}_limits" for unit in _UNITS]],
    )
    limits: Limits = defaultdict(dict)
    for columns, rows in tables:
        names = json.loads(columns)
        for owner, row in json.loads(rows).items():
            limits[owner] |= {name: limit for name, limit in zip(names, row, strict=True) if limit}
    # Id 0 has no limits. Its row holds the defaults.
    limits.pop("0", None)
    return limits


def publish(today: UsageDay, limits: Limits) -> None:
    """Make a day's count the one that is shown, with its growth since the earlier ones."""
    series = {"filesystem_id": today.filesystem_id, "type": today.type}
    UsageDay.objects.filter(**series, day__lt=today.day - timedelta(_KEPT_DAYS)).delete()
    # A target that joins or leaves the count would look like growth.
    alike = UsageDay.objects.filter(**series, unknown_targets=today.unknown_targets, day__lte=today.day)
    days = {(today.day - each.day).days: each for each in alike.filter(day__gt=today.day - timedelta(34))}
    earlier = {
        name: days[min(found)]
        for name, (ago, slack) in _PERIODS.items()
        if (found := days.keys() & range(ago, ago + slack + 1))
    }
    week = [days[ago] for ago in sorted(days) if ago <= _PERIODS["week"][0]]
    OwnerUsage.objects.filter(**series).delete()
    rows = (_row(today, owner, limits.get(owner, {}), earlier, week) for owner in today.amounts)
    OwnerUsage.objects.bulk_create(rows, batch_size=2000)


def _row(
    today: UsageDay, owner: str, limits: dict[str, int], earlier: dict[str, UsageDay], week: list[UsageDay]
) -> OwnerUsage:
    used = dict(zip(_UNITS, today.amounts[owner], strict=True))
    shares = {
        name: amount / limit for name, limit in limits.items() if (amount := used[name.partition("_")[2]]) is not None
    }
    sizes = [each.amounts.get(owner, [0])[0] for each in week]
    span = (today.day - week[-1].day).days
    return OwnerUsage(
        filesystem_id=today.filesystem_id,
        type=today.type,
        owner=int(owner),
        read_at=today.read_at,
        unknown_targets=today.unknown_targets,
        used_bytes=used["bytes"],
        used_inodes=used["inodes"],
        limits=limits,
        nearest_limit=max(shares, key=shares.__getitem__, default=None),
        limit_share=max(shares.values(), default=None),
        growth={
            f"{period}_{unit}": used[unit] - before
            for period, day in earlier.items()
            for unit, before in zip(_UNITS, day.amounts.get(owner, [0, 0]), strict=True)
            if used[unit] is not None and before is not None
        },
        daily_turnover=sum(abs(a - b) for a, b in pairwise(sizes)) / span if span else None,
    )
