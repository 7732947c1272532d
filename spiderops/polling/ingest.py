"""Saved captures, stored by the same path as live polls."""

import hashlib
import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from collectors.captures import Capture
from collectors.records import Record, Report
from spiderops.inventory.discovery import component_ids
from spiderops.inventory.identity import describe
from spiderops.inventory.models import Reading, Source
from spiderops.metrics.families import FAMILIES
from spiderops.metrics.intervals import Snapshot, interval
from spiderops.polling.batch import Batch
from spiderops.polling.commit import Outcome, commit

__all__ = ["ingest_captures"]

_STALE_AFTER_SECONDS = 15 * 60


def ingest_captures(captures: Iterable[Capture], host: str | None, time: datetime) -> Iterator[tuple[Batch, Outcome]]:
    """Store what each device said at `time`.

    Without `host`, a capture belongs to the earlier one whose counters it continues, or is named after its file.
    """
    devices: dict[tuple[str, Path | None], Report] = defaultdict(Report)
    for capture in captures:
        if capture.format and capture.report.records:
            devices[capture.format, None if host else capture.device_path].extend(capture.report)
    taken: set[tuple[str, str]] = set()
    for (format_, path), report in devices.items():
        collector = f"{format_}-capture"
        for records in _by_array(_merged(report.records)):
            batch = Batch(node=host or "", collector=collector, time=time.timestamp())
            batch.take(replace(report, records=records))
            if path or (batch.node, collector) in taken:
                batch.node = _continued_node(batch, taken) or _new_name(batch, path or Path(batch.node), taken)
            taken.add((batch.node, collector))
            # The same capture, loaded again for the same time, is the same batch.
            digest = hashlib.sha256(json.dumps(batch.to_json() | {"id": "", "warnings": []}).encode()).digest()
            batch.id = str(uuid.UUID(bytes=digest[:16]))
            Source.objects.get_or_create(
                node=batch.node,
                collector=collector,
                defaults={"mode": "ingested", "stale_after_seconds": _STALE_AFTER_SECONDS},
            )
            yield batch, commit([batch], poller=None)


def _merged(records: list[Record]) -> list[Record]:
    """One record for each component and source, where several files of a device each tell a part."""
    merged: dict[tuple[str, str, str, str], Record] = {}
    for record in records:
        if description := describe(record, "any node"):
            array = str(record.id.get("system_id")) if record.kind == "array" else ""
            key = (*description.identity, record.source, array)
            older, newer = sorted((merged.get(key, record), record), key=lambda each: each.clock or 0)
            merged[key] = replace(newer, id=older.id | newer.id, values=older.values | newer.values)
    return list(merged.values())


def _by_array(records: list[Record]) -> list[list[Record]]:
    """A proxy's list of storage systems holds several arrays."""
    arrays = [record for record in records if record.kind == "array" and record.source.endswith("inventory")]
    if len(arrays) < 2:
        return [records] if records else []
    rest = [record for record in records if record not in arrays]
    return ([rest] if rest else []) + [[array] for array in arrays]


def _continued_node(batch: Batch, taken: set[tuple[str, str]]) -> str | None:
    earlier = Source.objects.filter(collector=batch.collector, last_success__isnull=False).order_by("-last_success")
    free = (source for source in earlier if (source.node, source.collector) not in taken)
    return next((source.node for source in free if _continues(batch, source)), None)


def _continues(batch: Batch, source: Source) -> bool:
    """True if every component with counters was last reported by this source, and none has been reset since."""
    counted = [
        (record, family, description.identity)
        for record in batch.records
        for family in FAMILIES.values()
        if record.kind in family.kinds and record.values.keys() & set(family.counters)
        if (description := describe(record, source.node))
    ]
    ids = component_ids(identity for _, _, identity in counted)
    readings = {(each.component_id, each.aspect): each for each in Reading.objects.filter(source=source)}
    has_grown = False
    for record, family, identity in counted:
        reading = readings.get((ids[identity], record.source)) if identity in ids else None
        if not reading:
            return False
        before = Snapshot(0, reading.values, reading.clock, reading.epoch)
        passed = interval(family, before, Snapshot(1, record.values, record.clock, record.epoch))
        if not passed or any(record.values.get(name, 0) < reading.values.get(name, 0) for name in family.counters):
            return False
        has_grown = has_grown or any(passed.growth) or (record.clock or 0) > (reading.clock or 0)
    return has_grown


def _new_name(batch: Batch, path: Path, taken: set[tuple[str, str]]) -> str:
    own_names = [record.id["name"] for record in batch.records if record.kind == "array" and "name" in record.id]
    file_name = re.sub(r"(\.(txt|out|log|json|gz))+$", "", path.absolute().name)
    name = re.sub(r"[^\w.-]+", "-", str(own_names[0] if own_names else file_name))[:200] or "unnamed"
    candidates = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
    return next(each for each in candidates if (each, batch.collector) not in taken)
