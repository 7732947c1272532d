"""From a stream of bytes to batches of files."""

import codecs
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from io import BufferedReader
from itertools import chain

from collectors.listings import _cells
from collectors.listings._layouts import Layout, choose_layout
from collectors.packing import unpacked
from collectors.records import CollectionError, Notice
from collectors.text import excerpt

_MAX_BYTES = 2**41
_PIECE_BYTES = 2**20
_SAMPLE_BYTES = 2**16
_MAX_NOTICES = 20
_UNCLEAN = (b"//", b"./", b"/\0", b"/.\0", b"/..\0")
# Lester's header and trailer, and Robinhood's sum.
_REMARKS = (b"#", b"Total: ")
_TIMES = ("atime", "mtime", "ctime")


@dataclass(frozen=True)
class ListingOptions:
    #: The columns of a delimited export, in order, with `-` for one to ignore.
    columns: Sequence[str] = ()
    delimiter: bytes | None = None
    #: Of times that give none.
    zone: tzinfo = UTC
    #: Taken from the front of each path, and then `prefix` put there.
    strip: bytes = b""
    prefix: bytes = b""


@dataclass(frozen=True)
class Batch:
    """Regular files, as columns. A column that the listing lacks is None."""

    paths: list[bytes]
    sizes: list[int]
    allocated: list[int] | None
    owners: Sequence[bytes] | None
    modified: list[int] | None
    #: The latest of access, modification and change. It takes all three.
    used: list[int] | None
    #: Files whose name may have been cut at a line feed, and so may be another file's.
    doubtful: set[bytes]
    directories: list[bytes]


def clean_path(path: bytes) -> bytes:
    path = posixpath.normpath(path)
    return path[1:] if path.startswith(b"//") else path


class ListingReader:
    """Iterate once. The attributes describe what has been read so far. Raises CollectionError."""

    def __init__(self, stream: BufferedReader, name: str, options: ListingOptions) -> None:
        self.format = ""
        self.records = self.skipped = 0
        self.notices: list[Notice] = []
        #: The last record had no end.
        self.is_cut_short = False
        self._stream, self._name, self._options = stream, name, options
        self._linked: set[bytes] = set()

    def __iter__(self) -> Iterator[Batch]:
        pieces = self._pieces()
        head = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise CollectionError("it is UTF-16, which cannot hold every file name; use the listing as it was made")
        if not head.strip():
            raise CollectionError("it is empty")
        end = next((each for each in (b"\0", b"\n", b"\r") if each in head), b"\n")
        if end == b"\n" and head.partition(end)[0].endswith(b"\r"):
            pieces = _without_returns(chain([head], pieces))
            head = next(pieces)
        layout = choose_layout(head[:_SAMPLE_BYTES].split(end)[:200], self._options.columns, self._options.delimiter)
        self.format = layout.name
        held = [b""]
        for piece in chain([_without_title(head, layout) if end == b"\0" else head], pieces):
            records = [*held[:-1], *(held[-1] + piece).split(end)]
            # The last whole record waits too, since the next one tells whether its name ended there.
            held = records[-2:]
            if len(held[-1]) > _PIECE_BYTES:
                raise CollectionError(f"record {self.records + len(records):,} is longer than the limit of 1 MiB")
            yield self._batch(records[:-2], held[0], layout, end)
        *whole, rest = held
        if rest.strip() and end != b"\0" and layout.name == "delimited":
            # Spreadsheets and editors leave the last line open.
            whole, rest = held, b""
        yield self._batch(whole, rest or None, layout, end)
        if rest.strip():
            self.is_cut_short = True
            self._skip(self.records + 1, rest, "cut short")

    def _pieces(self) -> Iterator[bytes]:
        try:
            stream = unpacked(self._stream, _MAX_BYTES)
            while piece := stream.read(_PIECE_BYTES):
                yield piece
        except OSError as error:
            raise CollectionError(error.strerror or str(error)) from error

    def _skip(self, number: int, record: bytes, cause: str) -> None:
        self.skipped += 1
        if len(self.notices) < _MAX_NOTICES:
            self.notices.append(Notice(self._name, number, f"{cause}: {excerpt(record.decode(errors='replace'))}"))

    def _batch(self, records: list[bytes], following: bytes | None, layout: Layout, end: bytes) -> Batch:
        matches = list(map(layout.pattern.fullmatch, records))
        try:
            batch = self._convert(matches, layout)
        except ValueError:
            matches = [each if each and self._has_real_dates(each) else None for each in matches]
            batch = self._convert(matches, layout)
        if None in matches:
            for number, (record, match) in enumerate(zip(records, matches, strict=True), self.records + 1):
                if (
                    not match
                    and record.strip(b' ,;"\t')
                    and record != layout.header
                    and not record.startswith(_REMARKS)
                ):
                    self._skip(number, record, f"not a record of this {layout.name} listing")
        if end != b"\0":
            goes_on = following is None or layout.pattern.fullmatch(following)
            cut = [each for each, after in zip(matches, [*matches[1:], goes_on], strict=False) if each and not after]
            batch.doubtful.update(self._paths([each["path"] for each in cut], layout))
        self.records += len(records)
        return batch

    def _has_real_dates(self, match: re.Match[bytes]) -> bool:
        try:
            for name in match.re.groupindex.keys() & _TIMES:
                self._times([match[name]])
        except ValueError:
            return False
        return True

    def _convert(self, matches: list[re.Match[bytes] | None], layout: Layout) -> Batch:
        names = layout.pattern.groupindex
        rows = [each.groups() for each in matches if each]
        directories = []
        if column := names.get("type") or names.get("mode"):
            kind_of = _cells.kind_of_type if "type" in names else _cells.kind_of_mode
            kinds = [kind_of(row[column - 1]) for row in rows]
            directories = [row[names["path"] - 1] for row, kind in zip(rows, kinds, strict=True) if kind == "dir"]
            rows = [row for row, kind in zip(rows, kinds, strict=True) if kind == "file"]
        cells = dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))
        times = {name: self._times(cells[name]) for name in _TIMES if name in cells}
        sizes = list(map(_cells.rounded_size if layout.name == "dwalk" else int, cells["size"]))
        allocated = [int(each) * 512 for each in cells["blocks"]] if "blocks" in cells else None
        if "inode" in cells and "links" in cells:
            for position in self._further_names(cells["inode"], cells["links"]):
                sizes[position] = 0
                if allocated:
                    allocated[position] = 0
        used = list(map(max, *times.values())) if len(times) == len(_TIMES) else None
        paths, directories = self._paths(cells["path"], layout), self._paths(directories, layout)
        return Batch(paths, sizes, allocated, cells.get("user"), times.get("mtime"), used, set(), directories)

    def _times(self, cells: Sequence[bytes]) -> list[int]:
        try:
            return list(map(int, cells))
        except ValueError:
            return [_cells.epoch_seconds(each, self._options.zone) for each in cells]

    def _further_names(self, inodes: Sequence[bytes], links: Sequence[bytes]) -> Iterator[int]:
        """As in GNU du, a file's bytes count under the first of its names."""
        for position, (inode, count) in enumerate(zip(inodes, links, strict=True)):
            if inode in self._linked:
                yield position
            elif int(count) > 1:
                self._linked.add(inode)

    def _paths(self, cells: Sequence[bytes], layout: Layout) -> list[bytes]:
        paths = list(map(_cells.unquoted, cells) if layout.name == "delimited" else cells)
        if strip := self._options.strip.rstrip(b"/"):
            paths = [path[len(strip) :] or b"/" if (path + b"/").startswith(strip + b"/") else path for path in paths]
        if prefix := self._options.prefix:
            paths = [b"%s/%s" % (prefix, path.lstrip(b"/")) for path in paths]
        joined = b"\0".join([*paths, b""])
        return list(map(clean_path, paths)) if any(each in joined for each in _UNCLEAN) else paths


def _without_returns(pieces: Iterator[bytes]) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        data = held + piece
        # Its line feed may be in the next piece.
        held = b"\r" if data.endswith(b"\r") else b""
        yield data.removesuffix(held).replace(b"\r\n", b"\n")


def _without_title(head: bytes, layout: Layout) -> bytes:
    """Lines above a listing of NUL-ended records would spoil its first one."""
    first = head[: head.index(b"\0")]
    starts = [0, *(each.end() for each in re.finditer(b"\n", first[:_SAMPLE_BYTES]))][:20]
    return head[next((start for start in starts if layout.pattern.fullmatch(first, start)), 0) :]
