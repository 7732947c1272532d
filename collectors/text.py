"""Bytes as devices send them and people save them, turned into clean text."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from collectors.packing import unpacked
from collectors.records import CollectionError

MAX_FILE_BYTES = 512 * 2**20
#: For a format that is read piece by piece.
MAX_STREAM_BYTES = 4096 * 2**20
_MAX_LINES = 5_000_000
_PIECE_BYTES = 2**18
_MAX_DIGITS = 20


def decode(data: bytes) -> str:
    """Text with LF line ends, and without the byte order marks and NUL bytes that PostgreSQL rejects."""
    return _clean(data.decode(_encoding(data), errors="replace"))


def _encoding(start: bytes) -> str:
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def _clean(text: str) -> str:
    for old, new in (("\ufeff", ""), ("\0", ""), ("\r\n", "\n"), ("\r", "\n")):
        # Looking for one character is much faster than a `replace` that finds nothing.
        if old[0] in text:
            text = text.replace(old, new)
    return text


class SavedFile:
    """A file, gzipped or not, as pieces of clean text. Its `limit` may be raised once its format is known."""

    def __init__(self, path: Path) -> None:
        self.limit = MAX_FILE_BYTES
        self._path = path

    def __iter__(self) -> Iterator[str]:
        try:
            with self._path.open("rb") as file:
                stream = unpacked(file, MAX_STREAM_BYTES)
                data, size, held = stream.read(_PIECE_BYTES), 0, ""
                decoder = codecs.getincrementaldecoder(_encoding(data))(errors="replace")
                while data:
                    size += len(data)
                    if size > self.limit:
                        raise CollectionError(f"larger than the limit of {self.limit // 2**20} MiB")
                    text = held + decoder.decode(data)
                    # Its line feed may be in the next piece.
                    held = "\r" if text.endswith("\r") else ""
                    yield _clean(text.removesuffix(held))
                    data = stream.read(_PIECE_BYTES)
                yield _clean(held + decoder.decode(b"", final=True))
        except OSError as error:
            raise CollectionError(error.strerror or str(error)) from error


def read_text(path: Path, limit: int | None = None) -> str:
    """A saved file, gzipped or not, of at most `limit` bytes."""
    file = SavedFile(path)
    file.limit = limit or file.limit
    return "".join(file)


def check_lines(text: str) -> None:
    """For a text that will be split whole. Each line costs a hundred bytes or more, however short it is."""
    if len(text) > _MAX_LINES and text.count("\n") > _MAX_LINES:
        raise CollectionError(f"longer than the limit of {_MAX_LINES:,} lines")


def count(text: str) -> int | None:
    """A plain non-negative integer, or None. Stricter than int(), which takes `1_0` and `-5`."""
    text = text.strip()
    return int(text) if text.isdigit() and text.isascii() and len(text) <= _MAX_DIGITS else None


def excerpt(text: str) -> str:
    """Untrusted text made short and printable, for a message."""
    text = text.strip()
    return repr(text if len(text) <= 80 else text[:77] + "...")
