"""Replies as they come in. Each has a limit, and so have all of a process together."""

import threading
from typing import ClassVar, Self

from collectors.text import decode
from collectors.transports import ReplyTooLarge, check_size

# Hundreds of servers may send without end at once.
_MAX_BYTES_OF_ALL = 256 * 2**20


class Reply:
    """When all together pass their limit, the largest is given up. So a flood costs a healthy server nothing."""

    _lock = threading.Lock()
    _open: ClassVar[set["Reply"]] = set()
    _bytes_of_all = 0

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self._size = 0
        self._is_given_up = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._empty()

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._check()
            self._chunks.append(chunk)
            self._size += len(chunk)
            self._open.add(self)
            Reply._bytes_of_all += len(chunk)
            check_size(self._size)
            while Reply._bytes_of_all > _MAX_BYTES_OF_ALL:
                largest = max(self._open, key=lambda each: each._size)
                largest._is_given_up = True
                largest._empty()

    def text(self) -> str:
        with self._lock:
            self._check()
            chunks = self._chunks
        return decode(b"".join(chunks))

    def _check(self) -> None:
        if self._is_given_up:
            raise ReplyTooLarge("the reply was given up as the largest, when too many long ones came at once")

    def _empty(self) -> None:
        Reply._bytes_of_all -= self._size
        self._chunks, self._size = [], 0
        self._open.discard(self)
