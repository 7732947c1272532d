"""Saved captures, stored by the same path as live polls."""

import hashlib
import json
import math
import re
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, count
from pathlib import Path

from collectors.captures import Capture
from collectors.lustre import tally_capture
from collectors.raid import JOINS
from collectors.records import Record, Report
from spiderops.inventory.discovery import component_ids
from spiderops.inventory.identity import describe
from spiderops.inventory.models import Reading, Source
from spiderops.metrics.families import FAMILIES
from spiderops.metrics.intervals import Snapshot, interval
from spiderops.polling._saved_tallies import fit_tallies, tallied_node
from spiderops.polling.batch import Batch
from spiderops.polling.commit import Outcome, commit

__all__ = ["ingest_captures"]

_STALE_AFTER_SECONDS = 15 * 60


def ingest_captures(captures: Iterable[Capture], host: str | None, time: datetime) -> Iterator[tuple[Batch, Outcome]]:
    """Store what each device said at `time`.

    Without `host`, a capture belongs to the earlier one whose counters it continues, or is named after its file.
    """
    taken: dict[tuple[str, str], int] = {}
    for format_, path, report in _readings(captures, by_path=not host):
        collector = f"{format_}-capture"
        for position, (own_host, records) in enumerate(_devices(format_, report)):
            batch = Batch(node=own_host or host or "", collector=collector, time=time.timestamp())
            batch.take(replace(report, records=records))
            if not own_host and (not host or position):
                batch.node = _continued_node(batch) or _new_name(batch, path or Path(batch.node), taken)
            # Several readings of one node follow each other. Their own clocks give the intervals' lengths.
            taken[batch.node, collector] = taken.get((batch.node, collector), -1) + 1
            batch.time += taken[batch.node, collector] / 1000
            # The same capture, loaded again for the same time, is the same batch.
            digest = hashlib.sha256(json.dumps(batch.to_json() | {"id": "", "warnings": []}).encode()).digest()
            batch.id = str(uuid.UUID(bytes=digest[:16]))
            Source.objects.get_or_create(
                node=batch.node,
                collector=collector,
                defaults={"mode": "ingested", "stale_after_seconds": _STALE_AFTER_SECONDS},
            )
            outdated = fit_tallies(batch)
            outcome = commit([batch], poller=None)
            outcome.outdated += outdated if outcome.batches else 0
            yield batch, outcome


def _readings(captures: Iterable[Capture], *, by_path: bool) -> list[tuple[str, Path | None, Report]]:
    """A device's files are one reading, until one of them tells of the same counters at a later time."""
    readings: list[tuple[str, Path | None, Report]] = []
    for capture in sorted(
        _whole_files(captures), key=lambda each: max((r.clock or 0 for r in each.report.records), default=0)
    ):
        if not (capture.format and capture.report.records):
            continue
        device = (capture.format, _device_path(capture) if by_path else None)
        latest = next((report for *its_device, report in reversed(readings) if tuple(its_device) == device), None)
        earlier, later = _clocks(latest.records if latest else []), _clocks(capture.report.records)
        is_later = any(later[key] > earlier[key] for key in earlier.keys() & later.keys())
        if not latest or is_later or (by_path and _is_another_card(latest.records, capture.report.records)):
            latest = Report()
            readings.append((*device, latest))
        latest.extend(capture.report)
    return readings


def _whole_files(captures: Iterable[Capture]) -> Iterable[Capture]:
    """A file with many jobs comes in parts, of which only the last has a clock."""
    files: dict[tuple[Path, Path | None, str | None], Capture] = {}
    for part in captures:
        key = (part.path, part.device_path, part.format)
        files.setdefault(key, replace(part, report=Report())).report.extend(part.report)
    return files.values()


def _device_path(capture: Capture) -> Path | None:
    """In a copy of a Redfish service, the body of `/redfish/v1/X` is in `X/index.json`."""
    address = str(capture.report.records[0].id.get("path", "")).split("/")[3:]
    folders = list(capture.path.absolute().parent.parts)
    is_in_copy = capture.format == "redfish" and address and folders[-len(address) :] == address
    return Path(*folders[: -len(address)]) if is_in_copy else capture.device_path


def _is_another_card(earlier: list[Record], later: list[Record]) -> bool:
    """The output of several servers' RAID tools may lie in one folder."""
    before, after = (
        {
            each.id["subsystem"]: each.id.get("serial")
            for each in records
            if each.kind == "controller" and "subsystem" in each.id
        }
        for records in (earlier, later)
    )
    return any(before[card] != after[card] for card in before.keys() & after.keys())


def _devices(format_: str, report: Report) -> Iterator[tuple[str | None, list[Record]]]:
    """The records of each device, with its host where pdsh or clush has named it."""
    hosts: dict[str | None, list[Record]] = defaultdict(list)
    for record in JOINS.get(format_, list)(report.records):
        hosts[str(record.id["host"]) if {"host", "subsystem"} <= record.id.keys() else None].append(record)
    for host, own in hosts.items():
        tallies = tally_capture(replace(report, records=own)) if format_ == "lustre" else []
        yield from ((host, each) for each in _by_array(_merged(own) + tallies))


def _clocks(records: list[Record]) -> dict[tuple[str, str, str], float]:
    described = ((record, describe(record, "any node")) for record in records)
    return {(*each.identity, record.source): record.clock for record, each in described if each and record.clock}


def _merged(records: list[Record]) -> list[Record]:
    """One record for each component and source, where several files of a device each tell a part."""
    merged: dict[tuple[str, str, str, str], Record] = {}
    for record in records:
        if description := describe(record, "any node"):
            # A proxy lists several arrays, and a target has several tables.
            which = str(record.id.get("system_id" if record.kind == "array" else "table"))
            key = (*description.identity, record.source, which)
            older, newer = sorted((merged.get(key, record), record), key=lambda each: each.clock or 0)
            merged[key] = replace(newer, id=older.id | newer.id, values=older.values | newer.values)
    return list(merged.values())


def _by_array(records: list[Record]) -> list[list[Record]]:
    """A proxy's list of storage systems holds several arrays."""
    listed = (record for record in records if record.kind == "array" and "subsystem" not in record.id)
    arrays = [record for record in listed if record.source.endswith("inventory")]
    if len(arrays) < 2:
        return [records] if records else []
    rest = [record for record in records if record not in arrays]
    return ([rest] if rest else []) + [[array] for array in arrays]


def _continued_node(batch: Batch) -> str | None:
    earlier = Source.objects.filter(collector=batch.collector, last_success__isnull=False).order_by("-last_success")
    node = next((source.node for source in earlier if _continues(batch, source)), None)
    # Without counters, nothing would show that a capture is of another server.
    return node or (None if any(record.clock for record in batch.records) else tallied_node(batch))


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
        # Only a reset matters here. Any time may have passed, so no growth is too large.
        passed = interval(family, before, Snapshot(math.inf, record.values, epoch=record.epoch), saved=True)
        if not passed or any(record.values.get(name, 0) < reading.values.get(name, 0) for name in family.counters):
            return False
        has_grown = has_grown or any(passed.growth) or (record.clock or 0) > (reading.clock or 0)
    return has_grown


def _new_name(batch: Batch, path: Path, taken: Collection[tuple[str, str]]) -> str:
    own_names = [record.id["name"] for record in batch.records if record.kind == "array" and "name" in record.id]
    file_name = re.sub(r"(\.(txt|out|log|json|gz))+$", "", path.absolute().name)
    name = re.sub(r"[^\w.-]+", "-", str(own_names[0] if own_names else file_name))[:200] or "unnamed"
    targets = {str(record.id.get("target")) for record in batch.records if record.kind in ("ost", "mdt")}

    def is_free(node: str) -> bool:
        # Two servers' captures may well have one file name.
        its_readings = Reading.objects.filter(source__node=node, component__kind__in=("ost", "mdt"))
        its_targets = set(its_readings.values_list("component__key", flat=True))
        return (node, batch.collector) not in taken and not (targets and its_targets and not targets & its_targets)

    return next(filter(is_free, chain([name], (f"{name}-{number}" for number in count(2)))))
