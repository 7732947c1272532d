"""The last week of stored counters, as traces for detection."""

import math
from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
from django.db.models import Q
from numpy.typing import NDArray

from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, OWNED_BY, PART_OF
from spiderops.inventory.models import Component, Maintenance, Reading
from spiderops.inventory.topology import ancestors_of_kind, current_links
from spiderops.metrics.families import FAMILIES, HOURLY
from spiderops.slowdisks.detection import Member, Trace
from spiderops.sql import execute
from spiderops.times import floor_time

_HOURS = 7 * 24
_HOUR_OF_WEEK = "(extract(epoch FROM time - %(start)s) / 3600)::int"
_PACKED = np.dtype([("hour", ">i4"), ("latency", ">f4"), ("operations", ">f4"), ("bytes", ">f4")])


def disk_trace(now: datetime) -> tuple[list[int], Trace]:
    """The ids of the disks in service, and their trace."""
    # Of RAID within a server, only ZFS tells the latency of its disks.
    timed = Reading.objects.filter(aspect="zfs-latency").values("component_id")
    in_arrays = Component.objects.filter(~Q(attributes__has_key="host") | Q(id__in=timed), kind="disk", retired_at=None)
    disks = list(in_arrays.order_by("id").values_list("id", "name", "attributes"))
    groups = dict(current_links(MEMBER_OF).values_list("child_id", "parent_id"))
    group_names = dict(Component.objects.filter(kind="raid_group").values_list("id", "name"))
    slots = dict(current_links(IN_SLOT).values_list("child_id", "parent_id"))
    enclosures = dict(current_links(PART_OF).filter(child__kind="slot").values_list("child_id", "parent__name"))
    controllers = _controllers_of_groups()
    grouped = {attributes.get("array") for number, _, attributes in disks if number in groups}

    def peers(number: int, name: str, array: str) -> str:
        """A disk in no group has no peers, unless its array tells of no groups at all."""
        return group_names.get(groups.get(number, 0)) or (f"{name} alone" if array in grouped else array)

    members = [
        Member(
            name,
            group=peers(number, name, attributes.get("array", "")),
            ssu=attributes.get("array", ""),
            controller=controllers.get(groups.get(number, 0), ""),
            enclosure=enclosures.get(slots.get(number, 0), ""),
            **{field: attributes.get(field, "") for field in ("model", "firmware", "media")},
        )
        for number, name, attributes in disks
    ]
    ids = [number for number, _, _ in disks]
    return ids, _trace("disk", ids, members, groups, now)


def ost_trace(now: datetime) -> tuple[list[int], Trace]:
    osts = list(Component.objects.filter(kind="ost", retired_at=None).order_by("id"))
    sized = Reading.objects.filter(component__in=osts, values__has_key="total_bytes")
    sizes = dict(sized.values_list("component_id", "values__total_bytes"))
    # A file system may mix flash and disk. OSTs of another size are built otherwise, and are no peers.
    members = [
        Member(ost.name, ost.attributes.get("filesystem", ""), model=f"{math.log2(sizes.get(ost.id) or 1):.0f}")
        for ost in osts
    ]
    ids = [ost.id for ost in osts]
    return ids, _trace("ost", ids, members, ancestors_of_kind(ids, "raid_group"), now)


def _groups_of_volumes() -> dict[int, int]:
    links = current_links(PART_OF).filter(child__kind="volume", parent__kind="raid_group")
    return dict(links.values_list("child_id", "parent_id"))


def _controllers_of_groups() -> dict[int, str]:
    """For the groups whose volumes all have one owner."""
    groups, owners = _groups_of_volumes(), defaultdict(set)
    for volume, controller in current_links(OWNED_BY).values_list("child_id", "parent__name"):
        if volume in groups:
            owners[groups[volume]].add(controller)
    return {group: min(names) for group, names in owners.items() if len(names) == 1}


def _trace(family: str, ids: list[int], members: list[Member], groups: dict[int, int], now: datetime) -> Trace:
    end = floor_time(now, HOURLY.seconds)
    span = {"start": end - timedelta(hours=_HOURS), "end": end}
    grids = {name: np.full((len(ids), _HOURS), np.nan, np.float32) for name in ("latency", "operations", "bytes")}
    rows = {number: row for row, number in enumerate(ids)}
    # Packed into bytes: millions of Python floats would take a gigabyte.
    for first in range(0, len(ids), 2000):
        for number, packed in execute(
            f"""
            SELECT component_id, string_agg(
                int4send({_HOUR_OF_WEEK}) || float4send(((read_seconds + write_seconds) / (read_ops + write_ops))::real)
                || float4send(((read_ops + write_ops) / seconds)::real)
                || float4send(coalesce((read_bytes + write_bytes) / seconds, 'NaN')::real), '')
            FROM {FAMILIES[family].table(HOURLY)}
            WHERE component_id = ANY(%(ids)s::int[]) AND time >= %(start)s AND time < %(end)s
                AND read_ops + write_ops > 0 AND read_seconds + write_seconds > 0
                AND read_seconds_missing IS NULL AND write_seconds_missing IS NULL
            GROUP BY component_id
            """,
            {"ids": ids[first : first + 2000], **span},
        ):
            hours = np.frombuffer(packed, _PACKED)
            for name, grid in grids.items():
                grid[rows[number], hours["hour"]] = hours[name]
    _leave_out_maintenance(grids["latency"], rows, groups, span)
    impaired = _impaired_hours(span)
    rebuilding = np.zeros((len(ids), _HOURS), bool)
    for number, row in rows.items():
        if groups.get(number) in impaired:
            rebuilding[row] = impaired[groups[number]]
    return Trace(
        members=members,
        start=span["start"].timestamp(),
        step_seconds=HOURLY.seconds,
        latency=grids["latency"],
        rebuilding=rebuilding,
        operations_per_second=grids["operations"],
        bytes_per_second=grids["bytes"],
    )


def _leave_out_maintenance(
    latency: NDArray[np.float32], rows: dict[int, int], groups: dict[int, int], span: dict[str, datetime]
) -> None:
    """Work on a server or controller slows the RAID groups behind it, and says nothing of their disks."""
    for window in Maintenance.objects.filter(since__lt=span["end"], until__gt=span["start"]):
        touched = set(window.beneath_ids)
        touched |= set(ancestors_of_kind(touched, "raid_group").values())
        first, last = ((time - span["start"]) / timedelta(hours=1) for time in (window.since, window.until))
        covered = [row for number, row in rows.items() if number in touched or groups.get(number) in touched]
        latency[covered, max(0, math.floor(first)) : math.ceil(last)] = np.nan


def _impaired_hours(span: dict[str, datetime]) -> dict[int, NDArray[np.bool_]]:
    """The hours in which each RAID group was degraded, or busy with a rebuild or the like on one of its volumes."""
    groups = _groups_of_volumes()
    impaired: dict[int, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(_HOURS, bool))
    for component, hour in execute(
        f"SELECT component_id, {_HOUR_OF_WEEK} FROM {FAMILIES['redundancy'].table(HOURLY)} "
        "WHERE time >= %(start)s AND time < %(end)s AND impaired_max > 0",
        span,
    ):
        impaired[groups.get(component, component)][hour] = True
    return dict(impaired)
