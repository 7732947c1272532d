"""Statistics that pass over NaN. NumPy's own are slow on many short rows, and warn of each empty one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from spiderops.slowdisks.detection._types import Rows

Floats = NDArray[np.floating[Any]]
K = TypeVar("K", bound=Hashable)


def known(values: Floats, axis: int = -1) -> NDArray[np.intp]:
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=axis))


def mean(values: Floats, axis: int = -1) -> Floats:
    count = known(values, axis)
    return np.where(count > 0, np.nansum(values, axis=axis) / np.maximum(count, 1).astype(values.dtype), np.nan)


def quantile(values: Floats, share: float, axis: int = -1) -> Floats:
    if not values.shape[axis]:
        return np.asarray(values.sum(axis=axis) * np.nan)
    ordered = np.sort(values, axis=axis)
    position = np.expand_dims(np.maximum(known(values, axis) - 1, 0) * share, axis)
    low, high = (np.take_along_axis(ordered, way(position).astype(np.intp), axis) for way in (np.floor, np.ceil))
    return np.asarray(np.squeeze(low + (high - low) * (position % 1).astype(values.dtype), axis))


def median(values: Floats, axis: int = -1) -> Floats:
    return quantile(values, 0.5, axis)


def centre_and_spread(values: Floats) -> tuple[float, float]:
    """The middle and standard deviation of the healthy majority, with the slow ones left out."""
    values = values[~np.isnan(values)]
    if not values.size:
        return 0, 0
    kept = values
    for _ in range(3):
        centre = float(np.median(kept))
        spread = 1.4826 * float(np.median(np.abs(kept - centre)))
        kept = values[values <= centre + 3 * spread]
    # Latency is skewed, and only its upper side matters here.
    return centre, max(spread, (float(np.quantile(kept, 0.95)) - centre) / 1.645)


def in_blocks(values: Floats, size: int) -> Floats:
    """Rows cut into blocks of `size` steps, counted back from the end."""
    padded = np.pad(values, ((0, 0), (-values.shape[1] % size, 0)), constant_values=np.nan)
    return padded.reshape(len(values), padded.shape[1] // size, size)


def rows_by(keys: Iterable[K | None]) -> dict[K, Rows]:
    rows: dict[K, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            rows[key].append(row)
    return {key: np.array(each) for key, each in rows.items()}
