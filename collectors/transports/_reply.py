"""Replies as they come in. Each has a limit, and so have all of a process together."""

import mmap
import threading
from collections.abc import Callable
from typing import ClassVar, Self

from collectors.text import decode
from collectors.transports import MAX_REPLY_BYTES, ReplyTooLarge, check_size

# Hundreds of servers may send without end at once.
_MAX_BYTES_OF_ALL = 256 * 2**20
# A longer reply gets pages of its own. The allocator would keep what it freed, separately for many threads.
_MAX_HEAP_BYTES = 2**20
_PIECE_BYTES = 2**15


def read_piece(read_into: Callable[[bytearray], int], most: int = _PIECE_BYTES) -> bytes:
    """In place of `recv` or `read`, which take the most that may come and shrink it to what came.

    glibc keeps such small rests for their thread. Each leaves a hole that is just too small for the next read, so
    the heap of a process with a thousand threads would grow for days.
    """
    buffer = bytearray(min(most, _PIECE_BYTES))
    return bytes(memoryview(buffer)[: read_into(buffer)])


class Reply:
    """When all together pass their limit, the largest is given up. So a flood costs a healthy server nothing."""

    _lock = threading.Lock()
    _open: ClassVar[set["Reply"]] = set()
    _bytes_of_all = 0

    def __init__(self) -> None:
        self._data: bytearray | mmap.mmap = bytearray()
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
            size = self._size + len(chunk)
            check_size(size)
            if size > _MAX_HEAP_BYTES and isinstance(self._data, bytearray):
                pages = mmap.mmap(-1, MAX_REPLY_BYTES, flags=mmap.MAP_PRIVATE)
                pages.write(self._data)
                self._data = pages
            self._data[self._size : size] = chunk
            self._size = size
            self._open.add(self)
            Reply._bytes_of_all += len(chunk)
            while Reply._bytes_of_all > _MAX_BYTES_OF_ALL:
                largest = max(self._open, key=lambda each: each._size)
                largest._is_given_up = True
                largest._empty()

    def text(self) -> str:
        with self._lock:
            self._check()
            data, size = self._data, self._size
        return decode(bytes(data[:size]))

    def _check(self) -> None:
        if self._is_given_up:
            raise ReplyTooLarge("the reply was given up as the largest, when too many long ones came at once")

    def _empty(self) -> None:
        Reply._bytes_of_all -= self._size
        self._data, self._size = bytearray(), 0
        self._open.discard(self)
