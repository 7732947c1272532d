"""Histograms, whose edges differ between firmware releases.

They are given as the number of requests over each edge, which means the same whatever the other edges are.
"""

import math
import operator
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, starmap

from collectors.records import Value

#: The upper edge of each bucket, in seconds or bytes.
Edges = tuple[float, ...]

_LABEL = re.compile(r"(?P<sign><=|>) ?(?P<number>[0-9]{1,9}(?:\.[0-9]{1,6})?) ?(?P<unit>us|ms|s|KiB|MiB)$")
_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "KiB": 2**10, "MiB": 2**20}


@lru_cache(maxsize=64)
def read_edges(labels: tuple[str, ...]) -> Edges | None:
    """From labels such as `<=4ms` and `IO Size >4MiB`. None unless they rise, and end with an open bucket."""
    edges = []
    for label in labels:
        if not (found := _LABEL.search(label.strip()[-40:])):
            return None
        edges.append(math.inf if found["sign"] == ">" else float(found["number"]) * _UNITS[found["unit"]])
    is_sound = len(edges) > 1 and edges[-1] == math.inf and all(low < high for low, high in pairwise([0, *edges]))
    return tuple(edges) if is_sound else None


def latency_tails(way: str, edges: Edges, counts: Sequence[int]) -> dict[str, Value]:
    return _tails(_latency_names(way, edges), counts)


def size_tails(way: str, edges: Edges, counts: Sequence[int]) -> dict[str, Value]:
    return _tails(_size_names(way, edges), counts)


@lru_cache(maxsize=64)
def _latency_names(way: str, edges: Edges) -> list[str]:
    times = (f"{edge:g}s" if edge % 1 == 0 else f"{edge * 1000:g}ms" for edge in edges[:-1])
    return [f"timed_{way}s", *(f"{way}s_over_{time}" for time in times)]


@lru_cache(maxsize=64)
def _size_names(way: str, edges: Edges) -> list[str]:
    sizes = (f"{edge / 2**20:g}mib" if edge >= 2**20 else f"{edge / 2**10:g}kib" for edge in edges[:-1])
    return [f"sized_{way}s", *(f"{way}s_over_{size}" for size in sizes)]


def _tails(names: list[str], counts: Sequence[int]) -> dict[str, Value]:
    return dict(zip(names, accumulate(counts, operator.sub, initial=sum(counts)), strict=False))


def estimated_seconds(edges: Edges, counts: Sequence[int]) -> float:
    return float(sum(starmap(operator.mul, zip(counts, _middles(edges), strict=True))))


@lru_cache(maxsize=64)
def _middles(edges: Edges) -> list[float]:
    """Each request is taken to lie at its bucket's geometric middle. The outer buckets count as one doubling wide."""
    return [math.sqrt(low * high) for low, high in pairwise([edges[0] / 2, *edges[:-1], edges[-2] * 2])]
