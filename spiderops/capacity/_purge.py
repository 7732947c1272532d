"""Which files a purge would take, and from whom."""

import fnmatch
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from collectors.listings import Batch, clean_path
from spiderops.capacity._wording import name_text

_NUMBER = np.dtype("<i8")


@dataclass(frozen=True)
class Files:
    """What a purge needs to know of a batch, in a form that can be stored."""

    paths: list[bytes]
    owners: list[bytes]
    #: What removing each would free: its blocks where the listing has them, so that holes do not count.
    sizes: list[int]
    used: list[int]

    @classmethod
    def of(cls, batch: Batch) -> "Files | None":
        """None unless the listing has all three times, and the owner on whom exemptions depend."""
        if not batch.used or not batch.owners:
            return None
        used = batch.used
        if batch.doubtful:
            never = int(np.iinfo(_NUMBER).max)
            used = [never if path in batch.doubtful else time for path, time in zip(batch.paths, used, strict=True)]
        return cls(batch.paths, list(batch.owners), batch.allocated or batch.sizes, used)

    def pack(self) -> bytes:
        numbers = np.array([len(self.paths), *self.sizes, *self.used], _NUMBER).tobytes()
        return zlib.compress(numbers + b"\0".join(self.paths + self.owners), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> "Files":
        data = zlib.decompress(packed)
        count = int(np.frombuffer(data, _NUMBER, 1)[0])
        numbers = np.frombuffer(data, _NUMBER, 1 + 2 * count)
        names, (sizes, used) = data[numbers.nbytes :].split(b"\0"), numbers[1:].reshape(2, count).tolist()
        return cls(names[:count], names[count:], sizes, used)


@dataclass(frozen=True)
class Policy:
    #: In epoch seconds. A file last used before it is idle.
    cutoff: int
    exempt_paths: list[str]
    exempt_users: list[str]


class Planner:
    """Picks the candidates from each batch, and keeps their sums."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._users = {each.encode(): each for each in policy.exempt_users}
        self._paths = [(each, _matcher(each)) for each in policy.exempt_paths]
        self._any_path = re.compile(b"|".join(b"(?:%s)" % each.pattern for _, each in self._paths) or b"(?!)")
        self._unused = {*policy.exempt_paths, *policy.exempt_users}
        self._files: Counter[bytes] = Counter()
        self._bytes: Counter[bytes] = Counter()
        self._exempt_files = self._exempt_bytes = 0

    def pick(self, files: Files) -> list[tuple[int, bytes]]:
        """The time of last use and the path of each candidate."""
        picked, cutoff = [], self._policy.cutoff
        for path, owner, size, used in zip(files.paths, files.owners, files.sizes, files.used, strict=True):
            if used >= cutoff:
                continue
            if owner in self._users or (self._paths and self._any_path.match(path + b"/")):
                self._exempt_files += 1
                self._exempt_bytes += size
                if self._unused:
                    self._unused.difference_update(self._exemptions(path, owner))
            else:
                self._files[owner] += 1
                self._bytes[owner] += size
                picked.append((used, path))
        return picked

    def _exemptions(self, path: bytes, owner: bytes) -> Iterator[str]:
        yield from (name for name, matcher in self._paths if name in self._unused and matcher.match(path + b"/"))
        if owner in self._users:
            yield self._users[owner]

    def plan(self) -> dict[str, Any]:
        return {
            "policy": asdict(self._policy),
            "files": self._files.total(),
            "bytes": self._bytes.total(),
            "exempt_files": self._exempt_files,
            "exempt_bytes": self._exempt_bytes,
            "unused_exemptions": sorted(self._unused),
            "owners": [
                {"owner": name_text(owner), "bytes": size, "files": self._files[owner]}
                for owner, size in self._bytes.most_common()
            ],
        }


def _matcher(pattern: str) -> re.Pattern[bytes]:
    """Matches a path, with a slash added, that is the pattern's or below it.

    A directory may really be named `run[1]`, and sparing too much is the safe mistake, so both readings count.
    """
    path = clean_path(pattern.encode()).rstrip(b"/") + b"/"
    wildcards = fnmatch.translate(path.decode("latin-1") + "*").encode("latin-1")
    return re.compile(re.escape(path) + b"|" + wildcards)
