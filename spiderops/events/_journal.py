"""A copy of each line from the moment that it is read, so that a receiver that is killed forgets none.

The copy is in the kernel's cache, which outlives the process but not the machine.
"""

import contextlib
import json
import time
import uuid
from io import FileIO
from pathlib import Path

from spiderops.events.store import Lines
from spiderops.spool import Item


class Journal:
    """A file for each batch, named by its id. So a batch that was stored after all is known when it comes again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: FileIO | None = None
        self._batch = Lines(received_at=0, lines=[])

    def __len__(self) -> int:
        return len(self._batch.lines)

    def add(self, sender: str, texts: list[str]) -> None:
        if not texts:
            return
        self._batch.lines += [(sender, text) for text in texts]
        self._batch.received_at = time.time()
        # A full disk costs only this protection.
        with contextlib.suppress(OSError):
            self._file = self._file or FileIO(self._path(self._batch.id), "a")
            self._file.write(json.dumps([self._batch.received_at, sender, texts]).encode() + b"\n")

    def take(self) -> Lines:
        """The lines since the last call. Their copy stays until `release`."""
        batch, self._batch = self._batch, Lines(received_at=0, lines=[])
        if file := self._file:
            self._file = None
            with contextlib.suppress(OSError):
                file.close()
        return batch

    def release(self, items: list[Item]) -> None:
        for item in items:
            with contextlib.suppress(OSError):
                self._path(item["id"]).unlink()

    def left_behind(self) -> list[Lines]:
        """By an earlier process, oldest first."""
        batches = []
        for file in self._folder.glob("*.lines"):
            with contextlib.suppress(OSError, ValueError):
                if (batch := _read(file)).lines:
                    batches.append(batch)
                else:
                    file.unlink()
        return sorted(batches, key=lambda batch: batch.received_at)

    def _path(self, batch_id: str) -> Path:
        return self._folder / f"{batch_id}.lines"


def _read(file: Path) -> Lines:
    batch = Lines(received_at=0, lines=[], id=str(uuid.UUID(file.stem)))
    for entry in file.read_bytes().splitlines():
        # The last may be cut short.
        with contextlib.suppress(ValueError, TypeError):
            batch.received_at, sender, texts = json.loads(entry)
            batch.lines += [(sender, text) for text in texts]
    return batch
