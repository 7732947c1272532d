"""From the database to the objections against each OST of a file system."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, get_args

from spiderops.alerts.checks import RULES
from spiderops.alerts.models import Evaluation
from spiderops.alerts.rules import Context
from spiderops.inventory.identity import MEMBER_OF
from spiderops.inventory.models import Component, Maintenance
from spiderops.inventory.topology import TargetPath, current_links
from spiderops.metrics.families import FIVE_MINUTE
from spiderops.placement._fitness import (
    LASTING_BUCKETS,
    Cause,
    Objection,
    lastingly_slow,
    own_objections,
    storage_objections,
)
from spiderops.slowdisks.models import Verdict
from spiderops.sql import execute
from spiderops.times import describe_age, floor_time, iso

#: A component on the path of some OSTs, or one of those, and what speaks against it.
_Found = Iterator[tuple[int, Objection]]

_OF_OSTS = ("recovery_status", "degraded", "used_bytes", "available_bytes", "total_bytes", "used_inodes", "free_inodes")
_OF_STORAGE = ("status", "action", "impaired", "write_cache_enabled", "write_cache_active")
_MDT_LISTS = {
    "inactive_targets": Objection("deactivated", "an MDT has deactivated it"),
    "closed_targets": Objection("deactivated", "it is closed to new files (max_create_count is 0)"),
    "disconnected_targets": Objection("unhealthy", "an MDT is not connected to it"),
    "full_targets": Objection("full", "an MDT finds no space on it"),
}
_SERVER_RULES: dict[str, Cause] = {
    "no-paths": "unhealthy",
    **dict.fromkeys(("paths-lost", "link-degraded", "link-errors", "port-down"), "connection"),
}
_FEWEST_OPS = 100


@dataclass(frozen=True)
class Latest:
    component_id: int
    name: str
    values: dict[str, Any]
    seen_at: datetime
    #: Also after one failed poll, which may be the first sign of a dead server.
    is_stale: bool
    is_missing: bool


def latest(ids: Iterable[int], aspect: str, names: Iterable[str], now: datetime) -> list[Latest]:
    """The readings whose aspect is LIKE `aspect`. Only the named values leave the database."""
    fields = ", ".join(f"'{name}', \"values\"->'{name}'" for name in names)
    rows = execute(
        f"""
        SELECT component_id, name, jsonb_strip_nulls(jsonb_build_object({fields})), seen_at,
            seen_at < %s - stale_after_seconds * interval '1 s' OR error <> '', missing_since IS NOT NULL
        FROM inventory_reading JOIN inventory_source AS source ON source.id = source_id
            JOIN inventory_component AS component ON component.id = component_id
        WHERE component_id = ANY(%s::int[]) AND aspect LIKE %s ORDER BY kind, name
        """,
        [now, list(ids), aspect],
    )
    return [Latest(number, name, json.loads(values), *rest) for number, name, values, *rest in rows]


def ost_readings(ids: Iterable[int], now: datetime) -> dict[int, Latest]:
    return {each.component_id: each for each in latest(ids, "lustre", _OF_OSTS, now)}


def objections(
    filesystem: Component,
    osts: list[Component],
    paths: Mapping[int, TargetPath],
    readings: Mapping[int, Latest],
    context: Context,
) -> dict[int, list[Objection]]:
    """The gravest first. An OST that is fit has no entry."""
    now, own_paths = context.now, [paths[each.id] for each in osts]
    against: dict[int, list[Objection]] = defaultdict(list)
    for component, objection in (
        *_own(osts, readings, context),
        *_by_mdts(filesystem, osts, now),
        *_of_servers({each.server for each in own_paths if each.server}, now),
        *_of_storage(own_paths, now),
        *_in_maintenance(now),
        *_binned_slow(),
        *_slow_lately({each.id: readings[each.id] for each in osts if each.id in readings}, now),
    ):
        against[component].append(objection)
    order, found = get_args(Cause), {}
    for ost in osts:
        its = [each for part in (ost.id, *sorted(paths[ost.id].ids)) for each in against.get(part, ())]
        # A volume and its group tell of the same rebuild.
        if one_each := {each.cause: each for each in reversed(its)}:
            found[ost.id] = sorted(one_each.values(), key=lambda each: order.index(each.cause))
    return found


def _own(osts: list[Component], readings: Mapping[int, Latest], context: Context) -> _Found:
    for ost in osts:
        reading = readings.get(ost.id)
        if not reading or reading.is_missing:
            yield ost.id, Objection("unmounted", "it is mounted on no server that is watched")
        elif reading.is_stale:
            yield ost.id, Objection("stale", f"it was last heard from {_ago(reading, context.now)}")
        else:
            limits = (context.limit(RULES[rule], "warning", ost) for rule in ("target-space", "target-inodes"))
            yield from ((ost.id, each) for each in own_objections(reading.values, *limits))


def _by_mdts(filesystem: Component, osts: list[Component], now: datetime) -> _Found:
    ids = {each.name: each.id for each in osts}
    mdts = current_links().filter(parent=filesystem, child__kind="mdt", child__retired_at=None)
    for reading in latest(mdts.values_list("child_id", flat=True), "%", _MDT_LISTS, now):
        for key, objection in _MDT_LISTS.items():
            # An admin's decision stands until it is seen to be undone. The rest passes by itself.
            if objection.cause == "deactivated" or not (reading.is_stale or reading.is_missing):
                yield from ((ids[name], objection) for name in reading.values.get(key, ()) if name in ids)


def _of_servers(servers: set[int], now: datetime) -> _Found:
    ids = {}
    for reading in latest(servers, "lustre", ["health"], now):
        ids[reading.name] = reading.component_id
        if (health := reading.values.get("health", "healthy")) != "healthy":
            yield reading.component_id, Objection("unhealthy", f"{reading.name} reports {health}")
    listed = Evaluation.objects.values_list("problems", flat=True).first() or []
    problems = [each for top in listed for each in (top, *top["symptoms"]) if each["rule"] in _SERVER_RULES]
    parts = Component.objects.in_bulk({each["component_id"] for each in problems} - {None})
    for problem in problems:
        if (part := parts.get(problem["component_id"])) and (host := part.attributes.get("host")) in ids:
            yield ids[host], Objection(_SERVER_RULES[problem["rule"]], problem["text"])


def _of_storage(paths: list[TargetPath], now: datetime) -> _Found:
    parts = {each for path in paths for each in (path.volume, *path.raid_groups) if each}
    for reading in latest(parts, "%inventory", _OF_STORAGE, now):
        number = reading.component_id
        if reading.is_stale or reading.is_missing:
            yield number, Objection("array-unknown", f"its array last told of it {_ago(reading, now)}")
        if not reading.is_missing:
            yield from ((number, each) for each in storage_objections(reading.name, reading.values))


def _in_maintenance(now: datetime) -> _Found:
    """By what an OST depends on now, so one that was moved off a server in maintenance is free again."""
    for window in Maintenance.current(now):
        objection = Objection("maintenance", f"{window.names} is in maintenance until {iso(window.until)}")
        groups = current_links(MEMBER_OF).filter(child_id__in=window.beneath_ids).values_list("parent_id", flat=True)
        yield from ((each, objection) for each in {*window.component_ids, *groups})


def _binned_slow() -> _Found:
    slow = Verdict.objects.filter(bin="slow", component__retired_at=None).select_related("component")
    members = current_links(MEMBER_OF).filter(child__verdict__bin="slow")
    groups = dict(members.values_list("child_id", "parent_id"))
    for verdict in slow:
        part = verdict.component
        subject = f"its disk {part}" if part.kind == "disk" else "it"
        text = f"{subject} has been {verdict.slower_by:.0%} slower than its peers over {verdict.hours} h"
        yield groups.get(part.id, part.id), Objection("slow", text)


def _slow_lately(readings: Mapping[int, Latest], now: datetime) -> _Found:
    """Binning takes a day to be sure of a few percent. This finds in minutes what is far out."""
    end, span = floor_time(now, FIVE_MINUTE.seconds), timedelta(seconds=LASTING_BUCKETS * FIVE_MINUTE.seconds)
    rows = execute(
        "SELECT component_id, extract(epoch FROM time)::int8, write_seconds / write_ops FROM samples_ost_5m "
        "WHERE time >= %s AND time < %s AND write_ops >= %s AND write_seconds IS NOT NULL",
        [end - span, end, _FEWEST_OPS],
    )
    # Flash and disks may share a file system. Size is all that tells them apart.
    sizes = {ost: round(4 * math.log2(each.values.get("total_bytes") or 1)) for ost, each in readings.items()}
    latencies = [(ost, (time, sizes[ost]), latency) for ost, time, latency in rows if ost in sizes]
    for ost, factor in lastingly_slow(latencies).items():
        text = f"its writes have taken {factor:.1f} times as long as its peers' for {describe_age(span.seconds)}"
        yield ost, Objection("slow", text)


def _ago(reading: Latest, now: datetime) -> str:
    return f"{describe_age((now - reading.seen_at).total_seconds())} ago"
