"""Storing batches: their ids, components, samples, baselines and dirty buckets, all in one transaction."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from collectors.records import Record
from spiderops.inventory.discovery import Discovery
from spiderops.inventory.identity import TARGET_KINDS, Description, describe, node_description
from spiderops.inventory.models import Source
from spiderops.metrics.families import FAMILIES
from spiderops.metrics.intervals import Snapshot, interval, is_repeat
from spiderops.metrics.store import write_samples
from spiderops.metrics.tallies import Growth, store_tallies
from spiderops.polling import _targets
from spiderops.polling._readings import Readings, StoredReading
from spiderops.polling.batch import Batch
from spiderops.sql import execute
from spiderops.times import from_epoch
from spiderops.workload import intake

__all__ = ["Outcome", "commit"]

# What is stored with a time this far ahead was stored before the clock was set back.
_CLOCK_SLACK_SECONDS = 60
_FAMILIES_OF = {
    kind: [family for family in FAMILIES.values() if kind in family.kinds]
    for kind in {kind for family in FAMILIES.values() for kind in family.kinds}
}


@dataclass
class Outcome:
    batches: int = 0
    components: int = 0
    intervals: int = 0
    #: Records that changed no state, because their component is polled or newer data of it is stored.
    outdated: int = 0


@transaction.atomic
def commit(batches: Sequence[Batch], *, poller: str | None) -> Outcome:
    """Store batches in order. Without `poller` they are saved captures, which need no lease.

    A batch that is already stored is left out, and so is one whose source `poller` no longer holds.
    """
    accepted = _accept(batches, poller)
    described = [
        [(record, description) for record in batch.records if (description := describe(record, batch.node))]
        for batch, _ in accepted
    ]
    discovery = Discovery(
        (description, from_epoch(batch.time))
        for (batch, _), pairs in zip(accepted, described, strict=True)
        for _, description in pairs
    )
    ids = {discovery.id_of(description) for pairs in described for _, description in pairs}
    readings = Readings(ids, {source.id for _, source in accepted})
    writer = _Writer(discovery, readings, saved=poller is None)
    growths: list[Growth] = []
    for (batch, source), pairs in zip(accepted, described, strict=True):
        writer.add(batch, source, [pair for pair in pairs if pair[0].kind != "tally"])
        if tallies := [(discovery.id_of(its), record) for record, its in pairs if record.kind == "tally"]:
            host_id = discovery.id_of(node_description("host", batch.node))
            growths += store_tallies(tallies, host_id, source.id, batch.time)
    discovery.save()
    for batch, _ in accepted:
        _targets.expect_registered(batch)
    readings.save()
    # Always in one order, so that two pollers cannot wait for each other's new partitions.
    for name in sorted(writer.rows):
        write_samples(FAMILIES[name], writer.rows[name])
    intake.take([(batch.time, batch.records) for batch, _ in accepted], growths)
    _save_health(accepted)
    writer.outcome.batches, writer.outcome.components = len(accepted), len(ids)
    return writer.outcome


def _accept(batches: Sequence[Batch], poller: str | None) -> list[tuple[Batch, Source]]:
    # The row locks are the fence: a lease cannot change hands until this transaction ends.
    held = Source.objects.select_for_update(no_key=True).filter(node__in={batch.node for batch in batches})
    if poller is not None:
        held = held.filter(poller=poller)
    sources = {(source.node, source.collector): source for source in held.order_by("id")}
    pairs = [(batch, source) for batch in batches if (source := sources.get((batch.node, batch.collector)))]
    if poller is not None:
        pairs = [(batch, source) for batch, source in pairs if _is_newer(batch, source)]
    receipts = execute(
        f"INSERT INTO polling_receipt (id, stored_at) SELECT unnest(%s::uuid[]), {'now()' if poller else 'NULL'} "
        "ON CONFLICT DO NOTHING RETURNING id::text",
        [[batch.id for batch, _ in pairs]],
    )
    unique = {batch.id: (batch, source) for batch, source in pairs}
    new = {number for (number,) in receipts}
    return [pair for number, pair in unique.items() if number in new]


def _is_newer(batch: Batch, source: Source) -> bool:
    latest = source.last_attempt
    return not latest or from_epoch(batch.time) > latest or _is_in_future(latest.timestamp())


def _is_in_future(seconds: float) -> bool:
    return seconds > time.time() + _CLOCK_SLACK_SECONDS


class _Writer:
    def __init__(self, discovery: Discovery, readings: Readings, *, saved: bool) -> None:
        self.rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.outcome = Outcome()
        self._discovery = discovery
        self._readings = readings
        self._saved = saved
        # A capture must not overrule what is being polled.
        self._live_sources = set(Source.objects.filter(mode="polled").values_list("id", flat=True)) if saved else set()

    def add(self, batch: Batch, source: Source, pairs: list[tuple[Record, Description]]) -> None:
        reported = set()
        moment, source_id = from_epoch(batch.time), source.id
        if batch.collector == _targets.ASPECT and not self._saved:
            pairs = _targets.without_double_mounts(pairs, source, batch.time, self._discovery, self._readings)
        for record, description in pairs:
            key = (self._discovery.id_of(description), record.source)
            if key in reported:
                continue
            reported.add(key)
            stored = self._readings.get(key)
            if stored and self._saved and stored.source_id in self._live_sources:
                self.outcome.outdated += 1
                continue
            if stored and _is_in_future(stored.seen_at) and not _is_in_future(batch.time):
                stored = None
            snapshot = Snapshot(batch.time, record.values, record.clock, record.epoch)
            # Counters start afresh on another server, and in a component that was away.
            baseline = stored if stored and stored.source_id == source_id and not stored.missing_since else None
            if record.kind in TARGET_KINDS and baseline:
                _targets.time_recovery(record, baseline, batch.time)
            repeated = self._add_rows(key[0], record.kind, baseline.snapshot if baseline else None, snapshot)
            if stored and batch.time < stored.seen_at:
                self.outcome.outdated += 1
                continue
            if baseline and repeated:
                snapshot = Snapshot(baseline.snapshot.time, record.values, record.clock, record.epoch)
            self._readings.put(key, StoredReading(source_id, snapshot, batch.time))
            self._discovery.apply(description, moment)
        self._readings.mark_missing(source_id, batch.complete, reported, batch.time)

    def _add_rows(self, component_id: int, kind: str, before: Snapshot | None, after: Snapshot) -> bool:
        """True if the counters are a repeat of the baseline."""
        families = _FAMILIES_OF.get(kind, ())
        counted_in = [family for family in families if not after.values.keys().isdisjoint(family.counters)]
        repeated = bool(before and counted_in and all(is_repeat(family, before, after) for family in counted_in))
        for family in families:
            passed = None
            if before and family in counted_in and not repeated:
                passed = interval(family, before, after, saved=self._saved)
            gauges = [after.values.get(name) for name in family.gauges]
            if passed or any(gauge is not None for gauge in gauges):
                counted = [passed.seconds, *passed.growth] if passed else [None] * (1 + len(family.counters))
                self.rows[family.name].append((from_epoch(after.time), component_id, *counted, *gauges))
                self.outcome.intervals += bool(passed)
        return repeated


def _save_health(accepted: list[tuple[Batch, Source]]) -> None:
    health: dict[int, dict[str, Any]] = {}
    for batch, source in accepted:
        if not _is_newer(batch, source) and source.last_attempt != from_epoch(batch.time):
            continue
        success = health.get(source.id, {}).get("success") if batch.error else batch.time
        health[source.id] = {
            "id": source.id,
            "attempt": batch.time,
            "success": success,
            "duration": batch.duration_seconds,
            "error": batch.error,
            "warnings": batch.warnings,
        }
    execute(
        """
        UPDATE inventory_source AS source SET
            last_attempt = to_timestamp(new.attempt),
            last_success = coalesce(to_timestamp(new.success), last_success),
            duration_seconds = new.duration, error = new.error, warnings = new.warnings
        FROM jsonb_to_recordset(%s)
            AS new (id int, attempt float8, success float8, duration float8, error text, warnings jsonb)
        WHERE source.id = new.id
        """,
        [json.dumps(list(health.values()))],
    )
