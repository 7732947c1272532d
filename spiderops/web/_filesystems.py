"""The overview's figures: what each file system does now, and how full it is."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Max

from spiderops.inventory.identity import PART_OF, SERVED_BY
from spiderops.inventory.models import Component, Source
from spiderops.inventory.topology import current_links
from spiderops.metrics import queries
from spiderops.metrics.families import METRICS, RAW
from spiderops.sql import execute

_LEAST_SECONDS = 60


@dataclass(frozen=True)
class FilesystemFigures:
    id: int
    name: str
    osts: int
    #: How many OSTs the bandwidth rests on.
    osts_reporting: int
    read_bytes_per_second: float | None
    write_bytes_per_second: float | None
    metadata_ops_per_second: float | None
    #: On the MDS where requests wait longest.
    metadata_wait_seconds: float | None
    used_bytes: float | None
    available_bytes: float | None
    fullness: float | None
    inode_fullness: float | None
    fullest_ost_id: int | None
    fullest_ost: str | None
    fullest_ost_fullness: float | None
    #: When the oldest of the readings of space was taken, if that one is stale.
    space_stale_since: datetime | None


@dataclass(frozen=True)
class _Space:
    name: str
    used: float
    #: For bytes, the reserve is left out, as `lfs df` does.
    total: float
    stale_since: datetime | None


def filesystem_figures(now: datetime) -> list[FilesystemFigures]:
    targets: dict[tuple[int, str], list[int]] = defaultdict(list)
    links = current_links(PART_OF).filter(parent__kind="filesystem", child__retired_at=None)
    for filesystem, kind, target in links.values_list("parent_id", "child__kind", "child_id"):
        targets[filesystem, kind].append(target)
    all_osts, all_mdts = (
        [n for (_, its), ids in targets.items() if its == kind for n in ids] for kind in ("ost", "mdt")
    )
    services, window = metadata_services(all_mdts), _lately(now)
    reads, writes, ops, waits = (
        queries.summarise(METRICS[name], ids, window)
        for name, ids in (
            ("ost.read_bytes", all_osts),
            ("ost.write_bytes", all_osts),
            ("mdt.ops", all_mdts),
            ("service.wait", list(services.values())),
        )
    )
    space = _space(all_osts, "used_bytes", ["used_bytes", "available_bytes"], now)
    inodes = _space(all_mdts, "used_inodes", ["total_inodes"], now)
    figures = []
    for each in Component.objects.filter(kind="filesystem", retired_at=None).order_by("name"):
        osts, mdts = targets[each.id, "ost"], targets[each.id, "mdt"]
        known = {ost: space[ost] for ost in osts if ost in space}
        fullest = max(known, key=lambda ost: known[ost].used / known[ost].total, default=None)
        figures.append(
            FilesystemFigures(
                id=each.id,
                name=each.name,
                osts=len(osts),
                osts_reporting=sum(ost in reads or ost in writes for ost in osts),
                read_bytes_per_second=_sum(map(reads.get, osts)),
                write_bytes_per_second=_sum(map(writes.get, osts)),
                metadata_ops_per_second=_sum(map(ops.get, mdts)),
                metadata_wait_seconds=max((waits[services[n]] for n in mdts if services.get(n) in waits), default=None),
                used_bytes=_sum(ost.used for ost in known.values()),
                available_bytes=_sum(ost.total - ost.used for ost in known.values()),
                fullness=_share(list(known.values())),
                inode_fullness=_share([inodes[mdt] for mdt in mdts if mdt in inodes]),
                fullest_ost_id=fullest,
                fullest_ost=known[fullest].name if fullest else None,
                fullest_ost_fullness=_share([known[fullest]]) if fullest else None,
                space_stale_since=min((ost.stale_since for ost in known.values() if ost.stale_since), default=None),
            )
        )
    return figures


def _lately(now: datetime) -> queries.Window:
    """Long enough to hold a poll of every server."""
    slowest = Source.objects.filter(collector="lustre", mode="polled").aggregate(most=Max("interval_seconds"))["most"]
    return queries.Window(now - timedelta(seconds=max(_LEAST_SECONDS, 2 * (slowest or 0))), now, 1, RAW)


def metadata_services(mdts: list[int]) -> dict[int, int]:
    """The service that answers for each MDT now."""
    hosts = dict(current_links(SERVED_BY).filter(child_id__in=mdts).values_list("child_id", "parent__key"))
    found = Component.objects.filter(kind="service", key__in=[f"{host}/mdt" for host in hosts.values()])
    ids = dict(found.values_list("key", "id"))
    return {mdt: ids[f"{host}/mdt"] for mdt, host in hosts.items() if f"{host}/mdt" in ids}


def _space(ids: list[int], used: str, total: list[str], now: datetime) -> dict[int, _Space]:
    """From the latest readings, so that a target that is down still counts."""
    rows = execute(
        f"""
        SELECT DISTINCT ON (component_id) component_id, c.name, (r."values"->>%s)::float8,
            {" + ".join(['(r."values"->>%s)::float8'] * len(total))},
            CASE WHEN seen_at < %s - stale_after_seconds * interval '1 s' THEN seen_at END
        FROM inventory_reading r JOIN inventory_component c ON c.id = component_id
            JOIN inventory_source s ON s.id = source_id
        WHERE component_id = ANY(%s::int[]) AND r."values" ?& %s::text[] ORDER BY component_id, seen_at DESC
        """,
        [used, *total, now, ids, [used, *total]],
    )
    return {row[0]: _Space(*row[1:]) for row in rows if row[3]}


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _share(spaces: list[_Space]) -> float | None:
    return sum(each.used for each in spaces) / sum(each.total for each in spaces) if spaces else None
