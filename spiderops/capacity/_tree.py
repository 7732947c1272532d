"""The totals of each directory, from a stream of files."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from collectors.listings import Batch
from spiderops.capacity._wording import name_text, quoted
from spiderops.times import from_epoch, iso

_MAX_HELD_DIRECTORIES = 250_000
# Users can set a file's times to anything.
_LAST_TIME = 7_258_118_399


@dataclass(slots=True)
class Totals:
    """Of the regular files in a directory and all below it. None is not known, or has no file to tell."""

    size: int = 0
    files: int = 0
    allocated: int | None = None
    modified: int | None = None
    used: int | None = None

    def add(self, other: "Totals") -> None:
        self.size += other.size
        self.files += other.files
        if other.allocated is not None:
            self.allocated = (self.allocated or 0) + other.allocated
        if other.modified is not None and (self.modified is None or other.modified > self.modified):
            self.modified = other.modified
        if other.used is not None and (self.used is None or other.used > self.used):
            self.used = other.used


def parent_of(path: bytes) -> bytes | None:
    if path in (b"/", b"."):
        return None
    head, slash, _ = path.rpartition(b"/")
    return head or slash or b"."


def directory_totals(batches: Iterable[Batch]) -> Iterator[tuple[bytes, Totals]]:
    """To bound memory, a directory may come several times. Its totals are then the sum of the parts."""
    held: dict[bytes, Totals] = defaultdict(Totals)
    for batch in batches:
        for path in batch.directories:
            held.setdefault(path, Totals())
        start = 0
        for _, run in groupby([path[: path.rfind(b"/") + 1] for path in batch.paths]):
            end = start + len(list(run))
            held[parent_of(batch.paths[start]) or b"."].add(_totals_of(batch, start, end))
            start = end
        if len(held) > _MAX_HELD_DIRECTORIES:
            yield from _roll_up(held)
    yield from _roll_up(held)


def _totals_of(batch: Batch, start: int, end: int) -> Totals:
    return Totals(
        sum(batch.sizes[start:end]),
        end - start,
        sum(batch.allocated[start:end]) if batch.allocated else None,
        max(batch.modified[start:end]) if batch.modified else None,
        max(batch.used[start:end]) if batch.used else None,
    )


def _roll_up(held: dict[bytes, Totals]) -> Iterator[tuple[bytes, Totals]]:
    """Empties `held`, longest paths first, so that each is whole before it is added to its parent."""
    by_length: dict[int, list[bytes]] = defaultdict(list)
    for path in held:
        by_length[_length(path)].append(path)
    for length in range(max(by_length, default=0), -1, -1):
        for path in by_length.pop(length, ()):
            totals = held.pop(path)
            if parent := parent_of(path):
                if parent not in held:
                    by_length[_length(parent)].append(parent)
                held[parent].add(totals)
            yield path, totals


def _length(path: bytes) -> int:
    return 0 if path == b"." else len(path)


class Root:
    """Finds the deepest directory that holds everything in the batches that it is shown."""

    def __init__(self) -> None:
        self._shared: list[bytes] = []

    def see(self, batch: Batch) -> None:
        if paths := [*self._shared, *batch.paths, *(each + b"/" for each in batch.directories)]:
            self._shared = [os.path.commonprefix(paths) or b""]  # noqa: RUF071  (`path` cuts it at a slash)

    @property
    def path(self) -> bytes:
        head, slash, _ = b"".join(self._shared).rpartition(b"/")
        return head or slash or b"."


def measure(batches: Iterable[Batch], spellings: list[bytes], limit: int | None = None) -> dict[str, Any]:
    """The usage of the first of these paths that the listing has. Raises LookupError, with the listing's root."""
    found: dict[bytes, Totals] = defaultdict(Totals)
    children: dict[bytes, dict[bytes, Totals]] = {path: defaultdict(Totals) for path in spellings}
    root = Root()

    def watched() -> Iterator[Batch]:
        for batch in batches:
            root.see(batch)
            for path in children.keys() & batch.paths:
                position = batch.paths.index(path)
                found[path] = _totals_of(batch, position, position + 1)
            yield batch

    for path, totals in directory_totals(watched()):
        if path in children:
            found[path].add(totals)
        if (parent := parent_of(path)) and parent in children:
            children[parent][path].add(totals)
    for path in spellings:
        if path in found:
            return usage(path, found[path], children[path], limit)
    raise LookupError(name_text(root.path))


def usage(path: bytes, totals: Totals, children: Mapping[bytes, Totals], limit: int | None = None) -> dict[str, Any]:
    """What `du` answers, with the largest subdirectories first."""
    ranked = sorted(children.items(), key=lambda child: (-child[1].size, child[0]))
    return _described(path, totals) | {
        "children": [_described(*child) for child in ranked[:limit]],
        "has_more_children": limit is not None and len(ranked) > limit,
    }


def _described(path: bytes, totals: Totals) -> dict[str, Any]:
    return {
        "name": name_text(path.rpartition(b"/")[2] or path),
        "path": name_text(path),
        "quoted_path": quoted(path),
        "bytes": totals.size,
        "files": totals.files,
        "allocated_bytes": totals.allocated if totals.files else 0,
        "last_modified": _time(totals.modified),
        "last_used": _time(totals.used),
    }


def _time(seconds: int | None) -> str | None:
    return None if seconds is None else iso(from_epoch(min(max(seconds, 0), _LAST_TIME)))
