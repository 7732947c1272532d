"""Choosing the jobs or clients of an interval that get a row of their own."""

import heapq
from collections.abc import Mapping, Sequence

#: `ops` counts every operation. `metadata_ops` counts those on an MDT, but for reads and writes of data.
COLUMNS = (
    *("read_bytes", "write_bytes", "ops", "read_ops", "write_ops", "metadata_ops"),
    *("open_ops", "close_ops", "create_ops", "unlink_ops", "getattr_ops", "setattr_ops", "rename_ops", "sync_ops"),
)
_LEADING = ("read_bytes", "write_bytes", "ops")
#: How many are kept by each leading column, and by each other one. A file system has few MDTs and many OSTs.
_KEPT_ON_MDT, _KEPT_ON_OST = (200, 25), (12, 3)


def heavy_and_rest(
    rows: Mapping[str, Sequence[float]], *, on_mdt: bool
) -> tuple[dict[str, Sequence[float]], list[float]]:
    """The heaviest by each of `COLUMNS`, which the rows follow, and the sums of all the others."""
    by_leading, by_other = _KEPT_ON_MDT if on_mdt else _KEPT_ON_OST
    if len(rows) <= by_leading:
        return dict(rows), [0] * len(COLUMNS)
    chosen: set[str] = set()
    for column, amounts in zip(COLUMNS, zip(*rows.values(), strict=True), strict=True):
        if any(amounts):
            ranked = heapq.nlargest(by_leading if column in _LEADING else by_other, zip(amounts, rows, strict=True))
            chosen.update(name for amount, name in ranked if amount)
    rest = [amounts for name, amounts in rows.items() if name not in chosen] or [[0] * len(COLUMNS)]
    return {name: rows[name] for name in rows if name in chosen}, list(map(sum, zip(*rest, strict=True)))
