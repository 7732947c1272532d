"""Following log files through rotation. The file is its own spool: it is read only as fast as it is stored."""

import glob
import gzip
import logging
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from django.db import transaction

from collectors.logs import MAX_LINE_BYTES, host_in_file_name
from collectors.text import decode
from spiderops.events.models import FollowedFile
from spiderops.events.store import Lines, LineStore

_HEAD_BYTES = 256
_READ_BYTES = 2**20
_ROTATED = re.compile(r"(?:\.[0-9]{1,3}|[-.][0-9]{8,10})(?:\.gz)?$|\.(?:gz|xz|bz2|zst)$")
_UNREADABLE = (OSError, EOFError, zlib.error)
_log = logging.getLogger(__name__)


class Follower:
    def __init__(self, patterns: Sequence[str], receiver: str, store: LineStore) -> None:
        self._patterns, self._receiver, self._store = patterns, receiver, store
        self._places: dict[str, FollowedFile] | None = None
        self._sizes: dict[str, tuple[int, int]] = {}
        #: Why each file or pattern cannot be read.
        self.errors: dict[str, str] = {}

    def step(self) -> bool:
        """Store some of what is new in each file. True if there may be more."""
        try:
            return self._step()
        except BaseException:
            # Only the database knows what was committed.
            self._places, self._sizes = None, {}
            raise

    def _step(self) -> bool:
        if self._places is None:
            self._places = {each.path: each for each in FollowedFile.objects.filter(receiver=self._receiver)}
        has_more, errors = False, {}
        for pattern in self._patterns:
            paths = [path for path in sorted(glob.glob(pattern)) if path == pattern or not self._is_rotated(path)]
            if not paths:
                errors[pattern] = "no such file"
            # The row of the pattern itself marks that it has been followed before.
            is_first = f"pattern {pattern}" not in self._places
            for path in filter(str.isprintable, paths):
                # And this one, that the file was there at the start, but could not be read.
                unread = f"unread {path}"
                try:
                    has_more |= self._advance(path, from_end=is_first or unread in self._places)
                except _UNREADABLE as error:
                    errors[path] = getattr(error, "strerror", None) or str(error)
                    if is_first:
                        self._place(unread).save()
                else:
                    if unread in self._places:
                        self._places.pop(unread).delete()
            if is_first:
                self._place(f"pattern {pattern}").save()
        for path in errors.keys() - self.errors.keys():
            _log.warning("cannot follow %s: %s", path, errors[path])
        self.errors = errors
        return has_more

    def _is_rotated(self, path: str) -> bool:
        """`console-20260303` is a live file unless there is, or was, a `console`."""
        base = _ROTATED.sub("", path)
        is_packed = path.endswith((".gz", ".xz", ".bz2", ".zst"))
        return base != path and (is_packed or base in (self._places or ()) or Path(base).exists())

    def _place(self, path: str) -> FollowedFile:
        assert self._places is not None
        return self._places.setdefault(path, FollowedFile(receiver=self._receiver, path=path, head=b"", offset=0))

    def _advance(self, path: str, *, from_end: bool) -> bool:
        status, place = Path(path).stat(), self._place(path)
        if self._sizes.get(path) == (status.st_size, status.st_mtime_ns) and status.st_size:
            return False
        head, current = bytes(place.head), _read(Path(path), 0, _HEAD_BYTES)
        if from_end and not head:
            place.head, place.offset = current, status.st_size
            place.save()
        elif current.startswith(head) and status.st_size >= place.offset:
            if self._take(place, Path(path), is_whole=False):
                return True
        elif self._finish_rotated(place, Path(path), new_is_empty=not current):
            return True
        self._sizes[path] = (status.st_size, status.st_mtime_ns)
        return False

    def _finish_rotated(self, place: FollowedFile, path: Path, *, new_is_empty: bool) -> bool:
        """The rest of the file that was being read, then each later one, then the new one."""
        rotated = list(_rotated(path))
        at = next((n for n, (_, head) in enumerate(rotated) if head.startswith(bytes(place.head))), None)
        if at is not None and self._take(place, rotated[at][0], is_whole=not new_is_empty):
            return True
        # Until it is told to reopen, the writer goes on with the old file.
        if new_is_empty:
            return False
        later = (
            [head for _, head in rotated[at + 1 :] if not head.startswith(bytes(place.head))] if at is not None else []
        )
        place.head, place.offset = later[0] if later else b"", 0
        place.save()
        return True

    def _take(self, place: FollowedFile, path: Path, *, is_whole: bool) -> bool:
        data = _read(path, place.offset, _READ_BYTES)
        # A line without its end is still being written, unless it is past all reason.
        if len(data) == _READ_BYTES or not is_whole:
            data = data[: data.rfind(b"\n") + 1] or (data if len(data) == _READ_BYTES else b"")
        if not data:
            return False
        sender = host_in_file_name(Path(place.path).name)
        lines = [(sender, decode(line[:MAX_LINE_BYTES]).rstrip()) for line in data.split(b"\n")]
        # Before the place moves, since the file may be gone by now.
        offset = place.offset + len(data)
        head = _read(path, 0, min(_HEAD_BYTES, offset)) if len(place.head) < _HEAD_BYTES else place.head
        with transaction.atomic():
            place.head, place.offset = head, offset
            place.save()
            self._store.store(Lines(received_at=time.time(), lines=lines, file=place.path))
        return True


def _rotated(path: Path) -> Iterator[tuple[Path, bytes]]:
    """The earlier generations of a file with their first bytes, oldest first."""
    siblings = [
        each
        for each in path.parent.glob(f"{glob.escape(path.name)}?*")
        if _ROTATED.fullmatch(each.name[len(path.name) :])
    ]
    for sibling in sorted(siblings, key=lambda each: each.stat().st_mtime_ns):
        try:
            if head := _read(sibling, 0, _HEAD_BYTES):
                yield sibling, head
        except _UNREADABLE:
            continue


def _read(path: Path, offset: int, size: int) -> bytes:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        file.seek(offset)
        return file.read(size)
