"""Bytes as devices send them and people save them, turned into clean text."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

from collectors.records import CollectionError

MAX_FILE_BYTES = 512 * 2**20
_COUNT = re.compile(r"[0-9]{1,20}")


def decode(data: bytes) -> str:
    """Text with LF line ends, and without the byte order marks and NUL bytes that PostgreSQL rejects."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if utf16 else "utf-8", errors="replace")
    return text.replace("\ufeff", "").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """A saved file, gzipped or not."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            data = bytearray()
            while chunk := stream.read(2**20):
                data += chunk
                if len(data) > MAX_FILE_BYTES:
                    raise CollectionError(f"larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    except (OSError, EOFError, zlib.error) as error:
        raise CollectionError(getattr(error, "strerror", None) or str(error)) from error
    return decode(bytes(data))


def count(text: str) -> int | None:
    """A plain non-negative integer, or None. Stricter than int(), which takes `1_0` and `-5`."""
    text = text.strip()
    return int(text) if _COUNT.fullmatch(text) else None


def excerpt(text: str) -> str:
    """Untrusted text made short and printable, for a message."""
    text = text.strip()
    return repr(text if len(text) <= 80 else text[:77] + "...")
