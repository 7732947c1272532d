"""The backup file, which is written and read in one pass and in constant memory.

After the first line come frames: a kind, a length, and that many bytes. A heading is JSON, and the data frames that
follow belong to it. Both are compressed by zlib, whose own check finds damage before a frame is used. The last frame
is the SHA-256 of all before it, which also finds frames that are missing or out of order.
"""

import hashlib
import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

_NAME = b"SpiderOps backup, format "
_FIRST_LINE = _NAME + b"1\n"
_FRAME = struct.Struct(">cI")
_HEADING, _DATA, _END = b"H", b"D", b"E"
_END_FRAME = _FRAME.pack(_END, hashlib.sha256().digest_size)
_END_BYTES = len(_END_FRAME) + hashlib.sha256().digest_size
_BLOCK_BYTES = 2**20
_MAX_FRAME_BYTES = 16 * 2**20
_CUT_SHORT = "is incomplete: it was cut short, or the backup never finished"

Heading = dict[str, Any]


class BackupError(Exception):
    """Why a backup or a restore cannot be done, in words for the operator."""


class BadArchive(BackupError):
    """Its text follows the file's name."""


class Writer:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._digest = stream, hashlib.sha256()
        self._write(_FIRST_LINE)

    def add(self, heading: Heading, pieces: Iterable[bytes | bytearray | memoryview] = ()) -> None:
        self._frame(_HEADING, json.dumps(heading).encode())
        block = bytearray()
        for piece in pieces:
            block += piece
            while len(block) >= _BLOCK_BYTES:
                self._frame(_DATA, block[:_BLOCK_BYTES])
                del block[:_BLOCK_BYTES]
        if block:
            self._frame(_DATA, block)

    def finish(self) -> None:
        self._stream.write(_END_FRAME + self._digest.digest())
        self._stream.flush()

    def _frame(self, kind: bytes, content: bytes | bytearray) -> None:
        packed = zlib.compress(content, 1)
        self._write(_FRAME.pack(kind, len(packed)) + packed)

    def _write(self, data: bytes) -> None:
        self._digest.update(data)
        self._stream.write(data)


class Reader:
    """Raises BadArchive. The file is known to be whole only once `sections` has ended."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._position = stream, len(_FIRST_LINE)
        first = stream.read(len(_FIRST_LINE))
        if not first.startswith(_NAME):
            raise BadArchive("is not a SpiderOps backup")
        if first != _FIRST_LINE:
            raise BadArchive("is in a format that this release does not know; restore it with a newer one")
        self._digest = hashlib.sha256(first)
        if stream.seekable():
            self._look_at_end()
        self._advance()
        #: The first heading, which describes the whole.
        self.manifest = self._heading()

    def sections(self) -> Iterator[tuple[Heading, Iterator[bytes]]]:
        while self._kind != _END:
            heading, blocks = self._heading(), self._blocks()
            yield heading, blocks
            for _ in blocks:
                pass

    def _look_at_end(self) -> None:
        """So that a file that was cut short is refused at once, and not after hours of loading."""
        here = self._stream.tell()
        self._stream.seek(max(self._stream.seek(0, os.SEEK_END) - _END_BYTES, here))
        if self._stream.read(len(_END_FRAME)) != _END_FRAME:
            raise BadArchive(_CUT_SHORT)
        self._stream.seek(here)

    def _heading(self) -> Heading:
        try:
            heading = json.loads(self._content) if self._kind == _HEADING else None
        except (ValueError, RecursionError):
            heading = None
        if not isinstance(heading, dict):
            raise self._damaged()
        self._advance()
        return heading

    def _blocks(self) -> Iterator[bytes]:
        while self._kind == _DATA:
            yield self._content
            self._advance()

    def _advance(self) -> None:
        head = self._read(_FRAME.size)
        self._kind, length = _FRAME.unpack(head)
        if length > _MAX_FRAME_BYTES:
            raise self._damaged()
        packed = self._read(length)
        if self._kind == _END:
            if packed != self._digest.digest() or self._stream.read(1):
                raise BadArchive("is damaged: its checksum is wrong")
            return
        self._digest.update(head + packed)
        unpacker = zlib.decompressobj()
        try:
            self._content = unpacker.decompress(packed, _MAX_FRAME_BYTES)
        except zlib.error:
            raise self._damaged() from None
        if not unpacker.eof:
            raise self._damaged()

    def _read(self, count: int) -> bytes:
        data = self._stream.read(count)
        if len(data) < count:
            raise BadArchive(_CUT_SHORT)
        self._position += count
        return data

    def _damaged(self) -> BadArchive:
        return BadArchive(f"is damaged before byte {self._position:,}")
