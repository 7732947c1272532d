"""How full each file system and target is, and will be."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db import transaction

from spiderops.capacity._forecast import HISTORY_DAYS, Floats, forecast
from spiderops.capacity._schemas import (
    CapacityGauge,
    CapacityMark,
    FileSystemCapacity,
    MarkName,
    OstImbalance,
    TargetCapacity,
    TargetForecast,
)
from spiderops.capacity.models import Level, Outlook
from spiderops.inventory.models import Component, Reading
from spiderops.metrics.families import FAMILIES, HOURLY
from spiderops.site import Site
from spiderops.sql import execute, lock
from spiderops.times import floor_time

_DAY = 86400
_RECENT_DAYS = 30
_CHART_DAYS = 120
#: The kind of target that each resource is counted on, and its unit. An OST's inodes are objects, not files.
_RESOURCES = {"space": ("ost", "bytes"), "inodes": ("mdt", "inodes")}

_History = Sequence[tuple[datetime, float | None]]


def marks(site: Site) -> dict[MarkName, float]:
    return {"slow": site.capacity.slow_mark, "severe": site.capacity.severe_mark, "full": 1}


def outlooks() -> list[FileSystemCapacity]:
    stored = Outlook.objects.filter(filesystem__retired_at=None).order_by("filesystem__name")
    return [FileSystemCapacity(**each.content) for each in stored]


def targets(site: Site, now: datetime, **filters: Any) -> list[TargetCapacity]:
    """Fullest first. One that is down keeps its last reading: its files are still there."""
    readings = Reading.objects.filter(
        aspect="lustre",
        component__kind__in=("ost", "mdt"),
        component__retired_at=None,
        component__attributes__has_key="filesystem",
        **filters,
    )
    found = [_target(each, site, now) for each in readings.select_related("component", "source")]
    return sorted(found, key=lambda each: (-(each.fullness or 0), each.name))


def _target(reading: Reading, site: Site, now: datetime) -> TargetCapacity:
    values, target = reading.values, reading.component
    used, inodes = values.get("used_bytes"), values.get("used_inodes")
    usable = used + values["available_bytes"] if used is not None and "available_bytes" in values else None
    usable_inodes = values.get("total_inodes") if inodes is not None else None
    shares = [used / usable if usable else None, inodes / usable_inodes if usable_inodes else None]
    reached = [name for name, mark in marks(site).items() if any((share or 0) >= mark for share in shares)]
    return TargetCapacity(
        id=target.id,
        name=target.name,
        kind=target.kind,
        filesystem=target.attributes["filesystem"],
        read_at=reading.seen_at,
        is_stale=reading.is_stale(now),
        used_bytes=used,
        usable_bytes=usable,
        fullness=shares[0],
        used_inodes=inodes,
        usable_inodes=usable_inodes,
        inode_fullness=shares[1],
        mark=reached[-1] if reached else None,
    )


@transaction.atomic
def judge_filesystems(site: Site, now: datetime, *, wait: bool = True) -> None:
    """Add the present to each file system's history, and store its forecast."""
    if not lock("capacity outlook", wait=wait):
        return
    members = defaultdict(list)
    for target in targets(site, now):
        if target.usable_bytes or target.usable_inodes:
            members[target.filesystem].append(target)
    filesystems = Component.objects.filter(kind="filesystem", key__in=members, retired_at=None)
    Outlook.objects.exclude(filesystem__in=filesystems).delete()
    for filesystem in filesystems:
        content = _judge(filesystem, members[filesystem.key], site, now).model_dump(mode="json")
        Outlook.objects.update_or_create(filesystem=filesystem, defaults={"content": content})


def _judge(filesystem: Component, members: list[TargetCapacity], site: Site, now: datetime) -> FileSystemCapacity:
    read_at = max(each.read_at for each in members)
    sums: dict[str, Any] = {}
    for kind, unit in _RESOURCES.values():
        known = [each for each in members if each.kind == kind and getattr(each, f"usable_{unit}")]
        for name in (f"used_{unit}", f"usable_{unit}"):
            sums[name] = sum(getattr(each, name) for each in known) if known else None
    Level.objects.update_or_create(filesystem=filesystem, hour=floor_time(read_at, 3600), defaults=sums)
    gauges = {
        name: _gauge(_history(filesystem.id, unit, read_at), sums[f"used_{unit}"], sums[f"usable_{unit}"], site)
        for name, (_, unit) in _RESOURCES.items()
    }
    osts = [each for each in members if each.kind == "ost" and each.fullness is not None]
    return FileSystemCapacity(
        id=filesystem.id,
        name=filesystem.name,
        judged_at=now,
        read_at=read_at,
        ost_count=len(osts),
        stale_targets=sum(each.is_stale for each in members),
        imbalance=_imbalance(osts, site) if osts else None,
        bytes_per_second=_bandwidth([each.id for each in osts], now),
        **gauges,
    )


def _history(filesystem_id: int, unit: str, end: datetime) -> _History:
    levels = Level.objects.filter(filesystem_id=filesystem_id, hour__range=(end - timedelta(HISTORY_DAYS), end))
    return list(levels.order_by("hour").values_list("hour", f"used_{unit}"))


def _series(history: _History, usable: float) -> tuple[Floats, Floats]:
    """Against today's capacity, so that adding OSTs does not look like a purge."""
    known = [(time.timestamp() / _DAY, used / usable) for time, used in history if used is not None]
    days, levels = np.array(known).reshape(-1, 2).T
    return days, levels


def _gauge(history: _History, used: int | None, usable: int | None, site: Site) -> CapacityGauge | None:
    """`history` ends with the present."""
    if used is None or not usable:
        return None
    days, levels = _series(history, usable)
    ahead, found = forecast(days, levels), []
    for name, level in marks(site).items():
        is_reached = used / usable >= level
        crossing = asdict(ahead.crossing(level)) if ahead and not is_reached else {}
        dates = {key: (history[-1][0] + timedelta(each)).date() for key, each in crossing.items() if each is not None}
        found.append(CapacityMark(name=name, fullness=level, is_reached=is_reached, **dates))
    return CapacityGauge(
        used=used,
        usable=usable,
        fullness=used / usable,
        recent_peak=levels[days > days[-1] - _RECENT_DAYS].max(),
        daily_trend=ahead.trend if ahead else None,
        purge_period_days=ahead.purge_period if ahead else None,
        marks=found,
    )


def _imbalance(osts: list[TargetCapacity], site: Site) -> OstImbalance:
    shares = [each.fullness or 0 for each in osts]
    return OstImbalance(
        emptiest=osts[-1].name,
        lowest=shares[-1],
        fullest=osts[0].name,
        highest=shares[0],
        spread=shares[0] - shares[-1],
        past_slow_mark=sum(share >= site.capacity.slow_mark for share in shares),
        past_severe_mark=sum(share >= site.capacity.severe_mark for share in shares),
    )


def _bandwidth(osts: list[int], now: datetime) -> float | None:
    rows = execute(
        "SELECT sum(rate) FROM (SELECT sum(read_bytes + write_bytes) / nullif(sum(seconds::float8), 0) AS rate "
        f"FROM {FAMILIES['ost'].table(HOURLY)} WHERE component_id = ANY(%s::int[]) AND time > %s "
        "GROUP BY component_id) AS each",
        [osts, now - timedelta(days=7)],
    )
    return None if rows[0][0] is None else float(rows[0][0])


def target_forecast(target: TargetCapacity, site: Site) -> TargetForecast:
    """Made when asked for, from the hourly samples."""
    rows = execute(
        f"SELECT time, used_bytes_max, used_inodes_max FROM {FAMILIES['target'].table(HOURLY)} "
        "WHERE component_id = %s AND time > %s AND time < %s ORDER BY time",
        [target.id, target.read_at - timedelta(HISTORY_DAYS), target.read_at],
    )
    rows.append((target.read_at, target.used_bytes, target.used_inodes))
    return TargetForecast(
        space=_gauge([(row[0], row[1]) for row in rows], target.used_bytes, target.usable_bytes, site),
        inodes=_gauge([(row[0], row[2]) for row in rows], target.used_inodes, target.usable_inodes, site),
    )


def chart(outlook: FileSystemCapacity, resource: str) -> dict[str, Any]:
    """The history and the forecast, for a page to draw. Days are counted from the epoch."""
    gauge = outlook.gauges[resource]
    days, levels = _series(_history(outlook.id, _RESOURCES[resource][1], outlook.read_at), gauge.usable)
    lines = {"days": days, "levels": levels}
    if ahead := forecast(days, levels):
        shown = ahead.days <= min(_CHART_DAYS, 3 * (days[-1] - days[0]))
        lines |= {name: getattr(ahead, name)[shown].clip(0, 1) for name in ("low", "expected", "high")}
        lines["ahead"] = days[-1] + ahead.days[shown]
    rounded: dict[str, Any] = {name: line.round(4).tolist() for name, line in lines.items()}
    return rounded | {"marks": [mark.fullness for mark in gauge.marks[:-1]]}
