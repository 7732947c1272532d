"""Log lines into the database."""

import json
import uuid
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Max

from collectors.logs import Entry, HeaderParser, Reader, Template, Templates
from spiderops.events._clocks import Clocks
from spiderops.events.configuration import catalogue_of
from spiderops.events.correlation import Event, condense
from spiderops.events.models import LineBatch, LogTemplate
from spiderops.metrics import partitions
from spiderops.site import Site
from spiderops.sql import copy_rows, execute, lock
from spiderops.times import from_epoch

__all__ = ["TABLE", "LineStore", "Lines"]

TABLE = "log_lines"
_COLUMNS = {
    "time": "timestamptz",
    "batch": "uuid",
    "number": "int4",
    "event_time": "timestamptz",
    "logged_at": "timestamptz",
    **dict.fromkeys(("host", "program", "message", "kind", "part", "template", "target", "peer", "device"), "text"),
}
# Longer names would not fit an index.
_MAX_NAME = 255


@dataclass(kw_only=True)
class Lines:
    """Lines as they arrived. They wait on disk as JSON, so a field may be added but never removed."""

    #: Epoch seconds.
    received_at: float
    #: The sender's address or name, and the text.
    lines: list[tuple[str, str]]
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    file: str = ""

    def to_json(self) -> dict[str, Any]:
        return vars(self)


class LineStore:
    """For live lines, in the order of their arrival. It remembers each host's latest lines and clock."""

    def __init__(self, site: Site) -> None:
        self._headers, self._catalogue = HeaderParser(0, ZoneInfo(site.timezone)), catalogue_of(site)
        self._clocks = Clocks(_last_trusted)
        self._reader: Reader | None = None

    def store(self, batch: Lines) -> None:
        """A batch that is already stored is left out."""
        try:
            self._store(batch)
        except Exception:
            # The batch will come again, and its hosts' clocks would then seem to have run backwards.
            self._clocks = Clocks(_last_trusted)
            raise

    @transaction.atomic
    def _store(self, batch: Lines) -> None:
        if LineBatch.objects.filter(id=batch.id).exists():
            return
        self._reader = self._reader or Reader(self._headers, self._catalogue, stored_templates())
        self._headers.near = batch.received_at
        entries = [entry for entry in self._reader.read(batch.lines) if entry.text.strip()]
        logged = [entry.time for entry in entries]
        self._clocks.correct(entries, batch.received_at)
        write_batch(uuid.UUID(batch.id), from_epoch(batch.received_at), batch.file, entries, logged, condense(entries))


def _last_trusted(host: str) -> float | None:
    query = f"SELECT event_time, logged_at FROM {TABLE} WHERE host = %s ORDER BY event_time DESC LIMIT 1"
    for believed, logged in execute(query, [host[:_MAX_NAME]]):
        return float(logged.timestamp()) if logged and abs(logged - believed) < timedelta(minutes=1) else None
    return None


def stored_templates() -> Templates:
    rows = LogTemplate.objects.values_list("id", "program", "text")
    return Templates(Template(name, program, text.split(" ")) for name, program, text in rows)


def events_of(batch: LineBatch) -> list[Event]:
    events: list[Event] = json.loads(zlib.decompress(batch.events)) if batch.events else []
    return events


def write_batch(
    batch_id: uuid.UUID,
    received: datetime,
    file: str,
    entries: Sequence[Entry],
    logged: Sequence[float | None],
    events: list[Event],
) -> None:
    """`logged` is the time that each line gave itself. Call it within a transaction."""
    moments = {time: time and from_epoch(time) for time in {*logged, *(entry.time for entry in entries)}}
    rows = [
        (
            *(received, batch_id, entry.line, moments[entry.time], moments[own_time], entry.host[:_MAX_NAME]),
            *(entry.program, entry.message, entry.kind and entry.kind.name, entry.part),
            *(entry.template and entry.template.id, entry.target, entry.peer, entry.device),
        )
        for entry, own_time in zip(entries, logged, strict=True)
    ]
    partitions.prepare(TABLE, [received])
    copy_rows(TABLE, _COLUMNS, rows)
    packed = zlib.compress(json.dumps(events).encode(), 1) if events else None
    unparsed = sum(
        time is None and entry.uptime is None and not entry.program for entry, time in zip(entries, logged, strict=True)
    )
    # Held to the commit, so that sequence numbers become visible in order.
    lock("line-batches")
    _count_templates(entries)
    LineBatch.objects.create(
        id=batch_id,
        sequence=(LineBatch.objects.aggregate(last=Max("sequence"))["last"] or 0) + 1,
        received_at=received,
        file=file,
        lines=len(entries),
        unparsed=unparsed,
        events=packed,
    )


def _count_templates(entries: Sequence[Entry]) -> None:
    counts: Counter[Template] = Counter()
    first: dict[Template, Entry] = {}
    last: dict[Template, Entry] = {}
    for entry in entries:
        if template := entry.template:
            counts[template] += entry.count
            first.setdefault(template, entry)
            last[template] = entry
    rows = [
        (each.id, each.program, each.text, first[each].message[:1000], first[each].time, last[each].time, count)
        for each, count in counts.items()
    ]
    if rows:
        execute(
            """
            INSERT INTO events_logtemplate AS held (id, program, text, sample, first_seen, last_seen, count)
            SELECT r->>0, min(r->>1), min(r->>2), min(r->>3), to_timestamp(min((r->>4)::float8)),
                to_timestamp(max((r->>5)::float8)), sum((r->>6)::bigint)
            FROM jsonb_array_elements(%s) AS r GROUP BY 1
            ON CONFLICT (id) DO UPDATE SET text = excluded.text, count = held.count + excluded.count,
                first_seen = least(held.first_seen, excluded.first_seen),
                last_seen = greatest(held.last_seen, excluded.last_seen)
            """,
            [json.dumps(rows)],
        )
