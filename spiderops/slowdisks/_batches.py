"""The order in which disks can be pulled without putting data at risk."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    id: int
    #: `failed`, `predicted` or `slow`.
    reason: str
    array: str
    group: int | None
    #: Why no working disk may be taken from its group now. Empty if the group is whole.
    hazard: str = ""
    #: It was in the batch that its array has begun.
    released: bool = False


@dataclass(frozen=True)
class Turn:
    #: 0 for failed and failing disks, 1 for the slow disks to pull now, and so on. None if it is held back.
    batch: int | None
    #: What it waits for. Empty if it may be pulled now.
    waits_for: str = ""


def plan_batches(candidates: Iterable[Candidate], rebuilds: Mapping[str, int], most_rebuilds: int) -> dict[int, Turn]:
    """`candidates` come most urgent first, and `rebuilds` counts those running on each array."""
    turns: dict[int, Turn] = {}
    groups: dict[int, set[int | None]] = defaultdict(set)
    sizes: Counter[tuple[int, str]] = Counter({(0, array): count for array, count in rebuilds.items()})
    for each in candidates:
        shares_group = each.group is not None and each.group in groups[0]
        if each.reason != "failed" and (each.hazard or shares_group):
            turns[each.id] = Turn(None, each.hazard or "another disk of its group to be replaced first")
            continue
        batch = 0
        if each.reason == "slow":
            # A batch that has begun may be finished, but no disk joins it while the array rebuilds.
            is_busy = sizes[0, each.array] > 0
            batch = 2 if is_busy and not each.released else 1
            while each.group in groups[batch] or _rebuilds(sizes, batch, each.array) >= most_rebuilds:
                batch += 1
        groups[batch].add(each.group)
        sizes[batch, each.array] += 1
        turns[each.id] = Turn(batch, "" if batch <= 1 else f"earlier rebuilds on {each.array} to finish")
    return turns


def _rebuilds(sizes: Counter[tuple[int, str]], batch: int, array: str) -> int:
    """Batch 1 runs beside the rebuilds under way, and those that the urgent disks will start."""
    return sizes[batch, array] + (sizes[0, array] if batch == 1 else 0)
