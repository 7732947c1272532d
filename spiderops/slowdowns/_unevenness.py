"""What wastes a file system's speed without being a slowdown: diluted writes, and uneven routers."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

_SMALL_SHARE = 0.5
_LARGE_REQUEST_BYTES = 2**20 * 0.75
_LEAST_WRITES_PER_SECOND = 5
_OVERLOADED, _UNDERUSED = 1.5, 0.5
# Idle routers differ by any factor.
_LEAST_ROUTED_PER_SECOND = 10e6


def has_many_small_writes(small_share: float, disk_writes_per_second: float) -> bool:
    return small_share >= _SMALL_SHARE and disk_writes_per_second >= _LEAST_WRITES_PER_SECOND


def is_large(request_bytes: float) -> bool:
    """Where clients write small pieces, small disk writes are their doing."""
    return request_bytes >= _LARGE_REQUEST_BYTES


def uneven_routers(rates: Mapping[int, float], networks: Mapping[int, Hashable]) -> dict[int, float]:
    """Those that route far more or less than others between the same networks, each with those others' median."""
    groups = defaultdict(list)
    for router in rates:
        groups[networks[router]].append(router)
    found = {}
    for routers in (each for each in groups.values() if len(each) > 1):
        routers.sort(key=rates.__getitem__)
        middles = (len(routers) - 2) // 2, (len(routers) - 1) // 2
        for place, router in enumerate(routers):
            # The two middle ones of the others. Of two peers that differ, either may be the odd one, so a router
            # must stand apart from both.
            low, high = (rates[routers[middle + (middle >= place)]] for middle in middles)
            is_odd = rates[router] > _OVERLOADED * high or rates[router] < _UNDERUSED * low
            if is_odd and max(rates[router], low) >= _LEAST_ROUTED_PER_SECOND:
                found[router] = (low + high) / 2
    return found
