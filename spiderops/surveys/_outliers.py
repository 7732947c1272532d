"""Which members of a RAID group stand out by their latency. Without Django."""

from collections.abc import Mapping
from statistics import median

MIN_PEERS = 3
# Scales the median absolute deviation to three standard deviations.
_SPREADS = 3 * 1.4826


def standing_out(latencies: Mapping[int, float], margin: float) -> dict[int, float]:
    """How much slower than the median of its peers each disk is that passes both the margin and their own spread."""
    found = {}
    for disk, latency in latencies.items():
        peers = [each for other, each in latencies.items() if other != disk]
        if len(peers) >= MIN_PEERS and (usual := median(peers)) > 0:
            scatter = median(abs(each / usual - 1) for each in peers)
            if latency / usual - 1 > max(margin, _SPREADS * scatter):
                found[disk] = latency / usual - 1
    return found
