"""The records of texts that come again and again, such as an inventory while nothing changes."""

import hashlib
import threading

from collectors.records import Record

# About 50 MB.
_MAX_RECORDS = 50_000


class Repeats:
    """For one parser, whose result depends on nothing but the text. Records go in and out as copies."""

    def __init__(self) -> None:
        self._records: dict[bytes, list[Record]] = {}
        self._count = 0
        self._lock = threading.Lock()

    def recall(self, text: str) -> list[Record] | None:
        records = self._records.get(_digest(text))
        return None if records is None else _copied(records)

    def remember(self, text: str, records: list[Record]) -> None:
        if not 0 < len(records) <= _MAX_RECORDS:
            return
        key, copies = _digest(text), _copied(records)
        with self._lock:
            if self._count + len(copies) > _MAX_RECORDS:
                self._records, self._count = {}, 0
            self._records[key] = copies
            self._count += len(copies)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def _copied(records: list[Record]) -> list[Record]:
    return [Record(r.kind, r.source, r.id.copy(), r.values.copy(), r.clock, r.epoch) for r in records]
