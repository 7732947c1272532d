"""Each format as a pattern for one record, whose groups are named after `COLUMNS`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from collectors.records import CollectionError

_MAX_PATH_BYTES = 8192
_PATH = rb"(?P<path>[^\0]{1,%d})" % _MAX_PATH_BYTES
# Eighteen digits fit in 64 bits, and hold the largest file that Lustre on ldiskfs can have.
_COUNT = rb"[0-9]{1,18}"
_BLOCKS = rb"[0-9]{1,16}"
_EPOCH = rb"-?[0-9]{1,18}"
_TIME = rb"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9:.]{5,20}(?: ?(?:Z|[-+][0-9:]{2,5}))?|%s(?:\.[0-9]{1,12})?" % _EPOCH
_CELLS = {
    "type": rb"[A-Za-z_-]{1,20}",
    "mode": rb"[0-7]{5,7}|[-a-z][-rwxsStT]{9}",
    "size": _COUNT,
    "blocks": _BLOCKS,
    "user": rb"[\w.@$\\\x80-\xff-]{1,100}",
    "atime": _TIME,
    "mtime": _TIME,
    "ctime": _TIME,
    "inode": rb"[][0-9a-fx:]{1,60}",
    "links": _COUNT,
}
COLUMNS = ("path", *_CELLS)
_ALIASES = {
    "fullpath": "path",
    "uid": "user",
    "owner": "user",
    "last_access": "atime",
    "last_mod": "mtime",
    "last_mdchange": "ctime",
    "fid": "inode",
    "ino": "inode",
    "nlink": "links",
}
_DAY_NUMBER = re.compile(rb"[3-6][0-9]{4}(?:\.[0-9]+)?")
_DELIMITERS = (b"\t", b"|", b";", b",")
_FIND_FORMAT = "%y %s %b %U %G %A@ %T@ %C@ %p"


@dataclass(frozen=True)
class Layout:
    name: str
    pattern: re.Pattern[bytes]
    #: The line of column names, which may come again where exports were joined.
    header: bytes | None = None


def _epoch(name: bytes) -> bytes:
    return rb"(?P<%s>%s)(?:[.,][0-9]{1,12})?" % (name, _EPOCH)


_FIND = rb"(?P<type>[a-zA-Z?]) (?P<size>%s) (?P<blocks>%s) (?P<user>[0-9]{1,10}) [0-9]{1,10} %s %s %s %s"
_DWALK = (
    rb"(?P<mode>[-a-z?][-rwxsStT]{9}) (?P<user>\S{1,100}) .{1,100}? +(?P<size>[0-9]{1,4}\.[0-9]{3} +(?:[KMGTP]i?)?B) "
    rb"(?P<mtime>[A-Z][a-z]{2} [ 0-9][0-9] [0-9]{4} [0-9]{2}:[0-9]{2}) "
)
# Up to three more columns come before the path: objects, FID and security context.
_LESTER = (
    rb"(?P<atime>%s)\|(?P<ctime>%s)\|(?P<mtime>%s)\|(?P<user>[0-9]{1,10})\|[0-9]{1,10}\|(?P<mode>[0-7]{5,6})\|"
    rb"(?P<size>%s)\|[0-9]{1,20}\|(?:[^|/]*\|){0,3}" % (_EPOCH, _EPOCH, _EPOCH, _COUNT)
)
_KNOWN = (
    Layout("find", re.compile(_FIND % (_COUNT, _BLOCKS, *map(_epoch, (b"atime", b"mtime", b"ctime")), _PATH))),
    Layout("dwalk", re.compile(_DWALK + _PATH)),
    Layout("lester", re.compile(_LESTER + _PATH)),
)


def choose_layout(records: Sequence[bytes], columns: Sequence[str], delimiter: bytes | None) -> Layout:
    """The layout of a listing that starts with these records."""
    if unknown := {*columns} - {*COLUMNS, *_ALIASES, "-"}:
        raise CollectionError(f"unknown column {min(unknown)!r}; expected - or one of {', '.join(COLUMNS)}")
    delimiters = [delimiter] if delimiter else [*_DELIMITERS, b" "]
    if columns:
        layouts = [_delimited(columns, each, _header(records, each)) for each in delimiters]
    else:
        headers = [(each, header) for each in delimiters if (header := _header(records, each))]
        layouts = [*_KNOWN, *(_delimited(_names(header, each), each, header) for each, header in headers)]
    fits = [sum(1 for record in records if layout.pattern.fullmatch(record)) for layout in layouts]
    if max(fits):
        layout = layouts[fits.index(max(fits))]
        _refuse_day_numbers(layout, records)
        return layout
    if columns or len(layouts) > len(_KNOWN):
        raise CollectionError(
            "no record fits its columns; sizes must be in bytes, and times in epoch seconds or as 2026-01-31 14:00:00"
        )
    if records[0].startswith(b"Type="):
        raise CollectionError("dwalk gave names without sizes; run it without --lite")
    if records[0].startswith((b"/", b".")):
        raise CollectionError(f"it seems to hold only names; make it with lfs find DIR --printf '{_FIND_FORMAT}\\n'")
    raise CollectionError(f"not a known listing; name its --columns, or make it with find -printf '{_FIND_FORMAT}\\0'")


def _refuse_day_numbers(layout: Layout, records: Sequence[bytes]) -> None:
    """Taken for epoch seconds, a spreadsheet's dates would make every file old enough to purge."""
    matches = list(filter(None, map(layout.pattern.fullmatch, records))) if layout.name == "delimited" else []
    for name in ("atime", "mtime", "ctime"):
        if matches and name in layout.pattern.groupindex and all(_DAY_NUMBER.fullmatch(each[name]) for each in matches):
            raise CollectionError(
                f"{name} holds a spreadsheet's day numbers, such as {matches[0][name].decode()}; "
                "write times in epoch seconds or as 2026-01-31 14:00:00"
            )


def _names(header: bytes, delimiter: bytes) -> list[str]:
    return [each.strip(b' "#').decode(errors="replace").lower().replace(" ", "_") for each in header.split(delimiter)]


def _header(records: Sequence[bytes], delimiter: bytes) -> bytes | None:
    for record in records[:20]:
        if len(record) < 1000 and {"path", "size"} <= {_ALIASES.get(name, name) for name in _names(record, delimiter)}:
            return record
    return None


def _delimited(columns: Sequence[str], delimiter: bytes, header: bytes | None) -> Layout:
    """No other column can hold the delimiter, so a path may."""
    names = [_ALIASES.get(name, name) for name in columns]
    if not {"path", "size"} <= {*names}:
        raise CollectionError("expected the columns path and size")
    escaped, padding = re.escape(delimiter), b"" if delimiter == b" " else b" *+"
    cells = []
    for position, name in enumerate(names):
        if name not in COLUMNS or name in names[:position] or (name == "mode" and "type" in names):
            cells.append(rb'(?>"[^"]*"|[^%s]*)' % escaped)
        elif name == "path":
            cells.append(padding + _PATH)
        else:
            cells.append(b'%s"?(?P<%s>%s)"?%s' % (padding, name.encode(), _CELLS[name], padding))
    return Layout("delimited", re.compile(escaped.join(cells)), header)
