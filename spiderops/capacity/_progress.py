"""Opening a listing, with a bar that shows how much of it has been read."""

import contextlib
import io
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from collectors.records import CollectionError
from spiderops.capacity._wording import size_text

_WIDTH = 30


class _WatchedFile(io.FileIO):
    screen: TextIO | None = None
    _done = 0
    _drawn_at = 0.0

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer) or 0
        self._done += count
        # A log gets a line now and then, and a terminal a bar that moves.
        if self.screen and time.monotonic() - self._drawn_at > (0.2 if self.screen.isatty() else 10):
            self.draw("\r" if self.screen.isatty() else "\n")
        return count

    def draw(self, end: str) -> None:
        self._drawn_at, text = time.monotonic(), f"{size_text(self._done):>8} read"
        # A pipe has no size.
        if total := os.fstat(self.fileno()).st_size:
            share = min(self._done / total, 1)
            text = f"[{'#' * round(share * _WIDTH):<{_WIDTH}}] {share:4.0%} {text}"
        print(text, end=end, file=self.screen, flush=True)


@contextlib.contextmanager
def opened(path: Path, screen: TextIO | None) -> Iterator["io.BufferedReader[Any]"]:
    """`-` is standard input."""
    try:
        file = _WatchedFile(sys.stdin.fileno(), closefd=False) if str(path) == "-" else _WatchedFile(path)
    except OSError as error:
        raise CollectionError(error.strerror) from error
    file.screen = screen
    with io.BufferedReader(file) as stream:
        try:
            yield stream
        finally:
            if screen:
                file.draw("\n")
