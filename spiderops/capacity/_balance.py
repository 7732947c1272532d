"""Where a project should go, so that file systems are evenly full and evenly busy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

# Moving a project is days of copying, so a move must remove this share of the unevenness.
_LEAST_GAIN = 0.15
# Within about 5% of the mean on both counts.
_EVEN_ENOUGH = 0.005


@dataclass(frozen=True)
class Pool:
    """A file system. Its OSTs stand for the bandwidth that it can give."""

    name: str
    used_bytes: float
    usable_bytes: float
    #: Mean bytes a second. None where it is not measured.
    bandwidth: float | None
    ost_count: int

    @property
    def fullness(self) -> float:
        return self.used_bytes / self.usable_bytes

    def with_more(self, size: float, bandwidth: float) -> "Pool":
        busier = None if self.bandwidth is None else max(self.bandwidth + bandwidth, 0)
        return replace(self, used_bytes=max(self.used_bytes + size, 0), bandwidth=busier)


@dataclass(frozen=True)
class Project:
    id: int
    filesystem: str
    size: float
    bandwidth: float


@dataclass(frozen=True)
class Move:
    project: Project
    to: str
    #: All file systems, after this move and those before it.
    after: list[Pool]


def unevenness(pools: Sequence[Pool]) -> float:
    """0 when all are equally full and equally busy for each OST. Bandwidth counts only if all have it measured."""
    space = _variance([(each.used_bytes, each.usable_bytes) for each in pools])
    loads = [(each.bandwidth, each.ost_count) for each in pools if each.bandwidth is not None]
    return space + (_variance(loads) if len(loads) == len(pools) else 0)


def _variance(shares: Sequence[tuple[float, float]]) -> float:
    """Of amount for each unit of room, relative to the whole site's, and weighted by room."""
    total, room = sum(amount for amount, _ in shares), sum(size for _, size in shares)
    if not total:
        return 0
    return sum(size / room * (amount / size / (total / room) - 1) ** 2 for amount, size in shares)


def place(pools: Sequence[Pool], size: float, bandwidth: float, ceiling: float) -> list[Pool]:
    """Each file system as it would be with a new project, best first. Those past `ceiling` come last."""

    def badness(chosen: Pool) -> tuple[float, float]:
        return max(chosen.fullness, ceiling), unevenness(
            [chosen if chosen.name == each.name else each for each in pools]
        )

    return sorted((each.with_more(size, bandwidth) for each in pools), key=badness)


def plan_moves(pools: Sequence[Pool], projects: Sequence[Project], most: int, ceiling: float) -> list[Move]:
    """The best move, then the best after it, and so on. None fills its destination past `ceiling`."""
    moves: list[Move] = []
    while len(moves) < most and (before := unevenness(pools)) > _EVEN_ENOUGH:
        moved = {move.project for move in moves}
        options = [
            _move(pools, project, pool.name)
            for project in projects
            for pool in pools
            if project not in moved
            and pool.name != project.filesystem
            and pool.used_bytes + project.size <= ceiling * pool.usable_bytes
        ]
        best = min(options, key=lambda move: unevenness(move.after), default=None)
        if not best or unevenness(best.after) > before * (1 - _LEAST_GAIN):
            break
        moves.append(best)
        pools = best.after
    return moves


def _move(pools: Sequence[Pool], project: Project, to: str) -> Move:
    signs = [{project.filesystem: -1, to: 1}.get(each.name, 0) for each in pools]
    after = [each.with_more(n * project.size, n * project.bandwidth) for each, n in zip(pools, signs, strict=True)]
    return Move(project, to, after)
