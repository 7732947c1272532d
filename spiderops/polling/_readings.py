"""The readings that one transaction touches. Plain SQL, since this runs for every component at every poll."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from spiderops.metrics.intervals import Snapshot
from spiderops.sql import execute

#: Component id and aspect.
Key = tuple[int, str]


@dataclass(slots=True)
class StoredReading:
    source_id: int
    snapshot: Snapshot
    seen_at: float
    missing_since: float | None = None


class Readings:
    def __init__(self, keys: Collection[Key], source_ids: Collection[int]) -> None:
        """Loads all that the sources gave last, and those of the keys that came from another source."""
        self._readings: dict[Key, StoredReading] = {}
        self._keys_by_source: dict[int, set[Key]] = defaultdict(set)
        self._changed: set[Key] = set()
        self._load("source_id = ANY(%s::int[])", list(source_ids))
        if others := [key for key in keys if key not in self._readings]:
            listed = "SELECT (key->>0)::int, key->>1 FROM jsonb_array_elements(%s) AS key"
            self._load(f"(component_id, aspect) IN ({listed})", json.dumps(others))

    def _load(self, condition: str, parameter: object) -> None:
        rows = execute(
            f"""
            SELECT component_id, aspect, source_id, date_part('epoch', counted_at), "values", clock, epoch,
                date_part('epoch', seen_at), date_part('epoch', missing_since)
            FROM inventory_reading WHERE {condition}
            """,
            [parameter],
        )
        # One document is read much faster than thousands.
        every_values = json.loads(f"[{','.join(row[4] for row in rows)}]")
        for row, values in zip(rows, every_values, strict=True):
            component, aspect, source, counted_at, _, clock, epoch, seen_at, missing_since = row
            snapshot = Snapshot(counted_at, values, clock, epoch)
            self._readings[component, aspect] = StoredReading(source, snapshot, seen_at, missing_since)
            self._keys_by_source[source].add((component, aspect))

    def get(self, key: Key) -> StoredReading | None:
        return self._readings.get(key)

    def put(self, key: Key, reading: StoredReading) -> None:
        self._readings[key] = reading
        self._keys_by_source[reading.source_id].add(key)
        self._changed.add(key)

    def mark_missing(self, source_id: int, aspects: Collection[str], reported: set[Key], time: float) -> None:
        """Note what a source was the last to report, and has now left out of a complete reply."""
        for key in self._keys_by_source[source_id] - reported:
            reading = self._readings[key]
            if key[1] in aspects and reading.source_id == source_id and not reading.missing_since:
                reading.missing_since = time
                self._changed.add(key)

    def save(self) -> None:
        rows = []
        for key in sorted(self._changed):
            reading = self._readings[key]
            snapshot = reading.snapshot
            times = (reading.seen_at, snapshot.time, reading.missing_since)
            rows.append((*key, reading.source_id, snapshot.values, *times, snapshot.clock, snapshot.epoch))
        # During a failover two pollers may write one target. Its old server's "missing" must not win.
        execute(
            """
            INSERT INTO inventory_reading AS held
                (component_id, aspect, source_id, "values", seen_at, counted_at, missing_since, clock, epoch)
            SELECT (r->>0)::int, r->>1, (r->>2)::int, r->3, to_timestamp((r->>4)::float8),
                to_timestamp((r->>5)::float8), to_timestamp((r->>6)::float8), (r->>7)::float8, r->>8
            FROM jsonb_array_elements(%s) AS r
            ON CONFLICT (component_id, aspect) DO UPDATE SET
                source_id = excluded.source_id, "values" = excluded."values", seen_at = excluded.seen_at,
                counted_at = excluded.counted_at, missing_since = excluded.missing_since,
                clock = excluded.clock, epoch = excluded.epoch
            WHERE excluded.missing_since IS NULL OR excluded.seen_at >= held.seen_at
            """,
            [json.dumps(rows)],
        )
