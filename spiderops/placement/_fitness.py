"""Why an OST should get no new files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

from collectors.raid.model import REBUILD_ACTIONS

Cause = Literal[
    "unmounted",
    "stale",
    "recovering",
    "deactivated",
    "maintenance",
    "unhealthy",
    "rebuilding",
    "degraded",
    "full",
    "slow",
    "write-through",
    "connection",
    "array-unknown",
]
#: These OSTs work, so they are used when there are too few others.
LAST_RESORT: tuple[Cause, ...] = ("write-through", "connection", "array-unknown")

# INACTIVE only means that there was nobody to recover.
_SERVING = ("COMPLETE", "INACTIVE")
# A straggler recovers within a minute or two. This many 5-minute buckets in a row are no accident.
LASTING_BUCKETS = 4
_LASTING_FACTOR = 2
_FEWEST_PEERS = 4


@dataclass(frozen=True)
class Objection:
    cause: Cause
    text: str


def own_objections(values: Mapping[str, Any], space_limit: float, inode_limit: float) -> Iterator[Objection]:
    """From what an OST says of itself."""
    if (status := values.get("recovery_status", _SERVING[0])) not in _SERVING:
        yield Objection("recovering", f"it is in recovery ({status})")
    if values.get("degraded"):
        yield Objection("degraded", "it is marked degraded")
    for what, share, limit in (
        ("space", fullness(values), space_limit),
        ("inodes", _share(values.get("used_inodes"), values.get("free_inodes")), inode_limit),
    ):
        if share is not None and share >= limit:
            yield Objection("full", f"it has used {share:.1%} of its {what}")


def storage_objections(name: str, values: Mapping[str, Any]) -> Iterator[Objection]:
    """From what an array says of a volume or RAID group. A verify is routine, and no objection."""
    if values.get("action") in REBUILD_ACTIONS:
        yield Objection("rebuilding", f"{name} is rebuilding")
    elif values.get("impaired"):
        state = values.get("action") if values.get("status") in ("optimal", "warning") else values.get("status")
        yield Objection("degraded", f"{name} is {state}")
    if values.get("write_cache_enabled") and values.get("write_cache_active") is False:
        yield Objection("write-through", "its array does not cache writes")


def fullness(values: Mapping[str, Any]) -> float | None:
    """As `lfs df` has it."""
    return _share(values.get("used_bytes"), values.get("available_bytes"))


def _share(used: float | None, left: float | None) -> float | None:
    return used / (used + left) if used is not None and left is not None and used + left else None


def lastingly_slow(latencies: Sequence[tuple[int, object, float]]) -> dict[int, float]:
    """The OSTs that were far slower than their peers in every bucket, and by what factor at least.

    A row is an OST, what it has in common with its peers (the bucket, for one), and its latency.
    """
    peers: dict[object, list[float]] = defaultdict(list)
    for _, alike, latency in latencies:
        peers[alike].append(latency)
    usual = {alike: median(some) for alike, some in peers.items() if len(some) >= _FEWEST_PEERS}
    factors: dict[int, list[float]] = defaultdict(list)
    for ost, alike, latency in latencies:
        if usual.get(alike):
            factors[ost].append(latency / usual[alike])
    return {
        ost: min(its) for ost, its in factors.items() if len(its) >= LASTING_BUCKETS and min(its) >= _LASTING_FACTOR
    }
