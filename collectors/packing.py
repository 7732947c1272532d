"""The bytes of a file or an upload, gzipped or not, within limits."""

import gzip
import io
import os
import re
import zlib
from typing import Any

__all__ = ["TooLarge", "unpacked", "unpacked_bytes"]

# Logs and dumps shrink up to about 100 times, and gzip can do no better than 1,030.
_MAX_RATIO = 500
_ANY_RATIO_BYTES = 16 * 2**20
_OTHER_PACKING = {
    "xz": rb"\xfd7zXZ",
    "bzip2": rb"BZh[1-9]",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip, as .xlsx files are too": rb"PK\x03\x04",
    "journald": rb"LPKSHHRH",
}


class TooLarge(OSError):
    pass


def unpacked(file: io.BufferedReader, limit: int) -> io.BufferedReader:
    """Whatever is wrong with the file raises OSError, here or once reading gets that far."""
    start = file.peek(8)
    for name, magic in _OTHER_PACKING.items():
        if re.match(magic, start):
            raise OSError(f"is packed with {name}; give it as text or gzip")
    if _size_on_disk(file) > limit:
        raise _past(limit)
    return io.BufferedReader(_Limited(file, limit, is_packed=start.startswith(b"\x1f\x8b")))


def unpacked_bytes(data: bytes, limit: int) -> bytes:
    """Raises OSError."""
    return unpacked(io.BufferedReader(io.BytesIO(data)), limit).read()


def _size_on_disk(file: io.BufferedReader) -> int:
    try:
        return os.fstat(file.fileno()).st_size
    except io.UnsupportedOperation:
        return 0


def _past(limit: int) -> TooLarge:
    size = f"{limit // 2**30:,} GiB" if limit >= 2**30 else f"{limit // 2**20} MiB"
    return TooLarge(f"larger than the limit of {size}")


class _Counted(io.RawIOBase):
    """A pipe cannot tell how much of it has been read."""

    def __init__(self, source: io.BufferedIOBase) -> None:
        self.size, self._source = 0, source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._source.readinto1(buffer)
        self.size += count
        return count


class _Limited(_Counted):
    def __init__(self, file: io.BufferedReader, limit: int, *, is_packed: bool) -> None:
        self._limit, self._packed = limit, _Counted(file) if is_packed else None
        super().__init__(gzip.GzipFile(fileobj=self._packed) if self._packed else file)

    def readinto(self, buffer: Any) -> int:
        try:
            count = super().readinto(buffer)
        except (EOFError, zlib.error) as error:
            raise OSError(str(error)) from error
        if self.size > self._limit:
            raise _past(self._limit)
        if self._packed and self.size > max(_ANY_RATIO_BYTES, _MAX_RATIO * self._packed.size):
            raise TooLarge(f"grows past the limit of {_MAX_RATIO} times its packed size; if it is sound, give it plain")
        return count
