from collections.abc import Callable, Iterator

from spiderops.simulator._layout import Layout
from spiderops.simulator._world import World

REPLIES: dict[str, Callable[[World, int], Iterator[str]]] = {}


def sources(layout: Layout, host: int) -> list[str]:
    return []
