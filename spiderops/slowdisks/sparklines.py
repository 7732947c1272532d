"""A disk's week against its peers, as a small chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

WIDTH, HEIGHT = 120, 30


@dataclass(frozen=True)
class Sparkline:
    #: Runs of points without a gap, with y upwards.
    runs: list[list[tuple[float, float]]]
    #: The height of its peers' level.
    peers: float
    #: The ratio at the top edge.
    top: float


def sparkline(ratios: Sequence[float | None]) -> Sparkline | None:
    known = [each for each in ratios if each is not None]
    if not known:
        return None
    bottom, top = min(*known, 0.95), max(*known, 1.2)

    def height(ratio: float) -> float:
        return round(2 + (HEIGHT - 4) * (ratio - bottom) / (top - bottom), 1)

    points = [
        None if each is None else (round(1 + (WIDTH - 2) * step / max(len(ratios) - 1, 1), 1), height(each))
        for step, each in enumerate(ratios)
    ]
    runs = [[point for point in run if point] for is_known, run in groupby(points, bool) if is_known]
    # A run of one point is drawn as a dot by giving it twice.
    return Sparkline([run * 2 if len(run) == 1 else run for run in runs], height(1), top)
