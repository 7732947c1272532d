"""Balancing, on the stored usage and load."""

from collections.abc import Sequence

from spiderops.capacity._balance import Pool, Project, place, plan_moves
from spiderops.capacity._outlook import outlooks
from spiderops.capacity._schemas import FileSystemLoad, OwnerType, ProjectBalance, ProjectMove
from spiderops.capacity.models import OwnerUsage
from spiderops.site import Site

MOVES = 3
_MOST_CANDIDATES = 200


def placements(size: float, bandwidth: float, site: Site) -> list[FileSystemLoad]:
    return _loads(place(_pools(), size, bandwidth, site.capacity.severe_mark), site)


def balance(site: Site, most: int = MOVES) -> ProjectBalance:
    pools = _pools()
    # Sites without project quota give each project a group.
    type_: OwnerType = "project" if OwnerUsage.objects.filter(type="project", owner__gt=0).exists() else "group"
    projects = [project for pool in pools for project in _projects(pool, type_, site)]
    moves = [
        ProjectMove(
            type=type_,
            owner=move.project.id,
            source=move.project.filesystem,
            destination=move.to,
            bytes=round(move.project.size),
            bytes_per_second=move.project.bandwidth,
            after=_loads(move.after, site),
        )
        for move in plan_moves(pools, projects, most, site.capacity.severe_mark)
    ]
    return ProjectBalance(now=_loads(pools, site), project_count=len(projects), moves=moves)


def _pools() -> list[Pool]:
    return [
        Pool(each.name, each.space.used, each.space.usable, each.bytes_per_second, each.ost_count)
        for each in outlooks()
        if each.space
    ]


def _projects(pool: Pool, type_: OwnerType, site: Site) -> list[Project]:
    """Lustre counts no I/O by project, so the bandwidth is shared out by how much each one's size changes."""
    rows = OwnerUsage.objects.filter(filesystem__name=pool.name, type=type_)
    owners = list(rows.values_list("owner", "used_bytes", "daily_turnover"))
    stated = {owner: site.capacity.project_bandwidth.get(owner) for owner, _, _ in owners}
    has_history = any(turnover for _, _, turnover in owners)
    weights = {
        owner: (turnover if has_history else size) or 0 for owner, size, turnover in owners if stated[owner] is None
    }
    rest = max((pool.bandwidth or 0) - sum(each or 0 for each in stated.values()), 0) / (sum(weights.values()) or 1)
    # Id 0 is whatever belongs to no project.
    projects = [
        Project(owner, pool.name, size or 0, stated[owner] or rest * weights.get(owner, 0))
        for owner, size, _ in owners
        if owner
    ]
    projects.sort(key=lambda each: -each.size / (pool.used_bytes or 1) - each.bandwidth / (pool.bandwidth or 1))
    return projects[:_MOST_CANDIDATES]


def _loads(pools: Sequence[Pool], site: Site) -> list[FileSystemLoad]:
    return [
        FileSystemLoad(
            name=each.name,
            fullness=each.fullness,
            bytes_per_second=each.bandwidth,
            bytes_per_second_per_ost=None if each.bandwidth is None else each.bandwidth / each.ost_count,
            is_past_severe_mark=each.fullness > site.capacity.severe_mark,
        )
        for each in pools
    ]
