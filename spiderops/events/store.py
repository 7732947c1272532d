"""Log lines into the database and out again."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from typing import Any

from django.db import transaction

from collectors.logs import CATALOGUE, MAX_LINE_BYTES, classify, parse_line
from spiderops.events._correlation import Event
from spiderops.events.models import LineBatch
from spiderops.metrics import partitions
from spiderops.sql import copy_rows, execute
from spiderops.times import from_epoch

__all__ = ["TABLE", "Lines", "events_of", "store_lines", "store_saved_log"]

TABLE = "log_lines"
_COLUMNS = {
    "time": "timestamptz",
    "batch": "uuid",
    "number": "int4",
    "event_time": "timestamptz",
    "logged_at": "timestamptz",
    **dict.fromkeys(("host", "program", "message", "kind", "target", "peer", "device"), "text"),
}
# A live line this far from its arrival has a wrong clock or zone.
_MAX_CLOCK_ERROR = timedelta(minutes=5)
_LINES_PER_SAVED_BATCH = 20_000


@dataclass(kw_only=True)
class Lines:
    """Lines as they arrived. They wait on disk as JSON, so a field may be added but never removed."""

    #: Epoch seconds.
    received_at: float
    #: The sender's address or name, and the text.
    lines: list[tuple[str, str]]
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    file: str = ""
    first_number: int = 1

    def to_json(self) -> dict[str, Any]:
        return vars(self)


@transaction.atomic
def store_lines(batch: Lines, zone: tzinfo, near: datetime | None = None) -> int:
    """Store a batch unless it is stored already. `near` is about when a saved log was written."""
    received = from_epoch(batch.received_at)
    if not LineBatch.objects.get_or_create(id=batch.id, defaults={"received_at": received, "file": batch.file})[1]:
        return 0
    rows = list(_rows(batch, received, zone, near))
    partitions.prepare(TABLE, [received])
    copy_rows(TABLE, _COLUMNS, rows)
    return len(rows)


def _rows(batch: Lines, received: datetime, zone: tzinfo, near: datetime | None) -> Iterator[tuple[Any, ...]]:
    batch_id, event_time = uuid.UUID(batch.id), near or received
    for number, (sender, text) in enumerate(batch.lines, batch.first_number):
        if not text.strip():
            continue
        line = parse_line(text, near or received, zone)
        if near:
            # In a saved log, a line without a time continues the one before it.
            event_time = line.time or event_time
        else:
            event_time = line.time if line.time and abs(line.time - received) < _MAX_CLOCK_ERROR else received
        host = sender if line.host in (None, "localhost") else line.host
        meaning = classify(line.message)
        named = (meaning.kind and meaning.kind.name, meaning.target, meaning.peer, meaning.device)
        yield received, batch_id, number, event_time, line.time, host, line.program, line.message, *named


def store_saved_log(text: str, file: str, host: str, zone: tzinfo, near: datetime, now: datetime) -> int:
    """Return how many lines were new. The same text from the same host is stored once."""
    lines = [line[:MAX_LINE_BYTES] for line in text.split("\n")]
    stored = 0
    for first in range(0, len(lines), _LINES_PER_SAVED_BATCH):
        part = lines[first : first + _LINES_PER_SAVED_BATCH]
        batch = Lines(
            id=str(uuid.uuid5(uuid.NAMESPACE_OID, "\n".join([host, str(first), *part]))),
            # Batches are correlated in the order of this time.
            received_at=now.timestamp() + first / _LINES_PER_SAVED_BATCH / 1000,
            lines=[(host, line) for line in part],
            file=file,
            first_number=first + 1,
        )
        stored += store_lines(batch, zone, near)
    return stored


def events_of(batches: Sequence[LineBatch]) -> list[Event]:
    """The batches' lines that are of a known kind."""
    rows = execute(
        f"SELECT extract(epoch FROM event_time)::float8, host, kind, target, peer, device, message FROM {TABLE} "
        "WHERE time = ANY(%s::timestamptz[]) AND batch = ANY(%s::uuid[]) AND kind = ANY(%s) "
        "ORDER BY time, batch, number",
        [[batch.received_at for batch in batches], [batch.id for batch in batches], list(CATALOGUE)],
    )
    return [Event(time, host, CATALOGUE[kind], *rest) for time, host, kind, *rest in rows]
