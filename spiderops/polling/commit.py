"""Storing batches: their ids, components, samples, baselines and dirty buckets, all in one transaction."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models.expressions import RawSQL

from collectors.records import Record
from spiderops.inventory.discovery import Discovery
from spiderops.inventory.identity import TARGET_KINDS, Description, describe, node_description
from spiderops.inventory.known import KnownInventory
from spiderops.inventory.models import Source
from spiderops.metrics.families import FAMILIES, Family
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
_SOURCE_FIELDS = ("node", "collector", "stale_after_seconds", "last_attempt", "error")
_STATES = ("health", "status", "state", "recovery_status")


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.inventory = KnownInventory()


_known = _PerThread()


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
    known, discovery = _known.inventory, None
    described = known.recognise((batch.records, batch.node) for batch, _ in accepted)
    if described is None:
        described = [
            [(record, description) for record in batch.records if (description := describe(record, batch.node))]
            for batch, _ in accepted
        ]
        discovery = Discovery(
            (description, from_epoch(batch.time))
            for (batch, _), pairs in zip(accepted, described, strict=True)
            for _, description in pairs
        )
    id_of = (discovery or known).id_of
    keys = {(id_of(description), record.source) for pairs in described for record, description in pairs}
    readings = Readings(keys, {source.id for _, source in accepted})
    writer = _Writer(id_of, discovery, readings, saved=poller is None)
    growths: list[Growth] = []
    for (batch, source), pairs in zip(accepted, described, strict=True):
        writer.add(batch, source, [pair for pair in pairs if pair[0].kind != "tally"])
        if tallies := [(id_of(its), record) for record, its in pairs if record.kind == "tally"]:
            host_id = id_of(node_description("host", batch.node))
            growths += store_tallies(tallies, host_id, source.id, batch.time)
    if discovery:
        discovery.save()
    for batch, _ in accepted:
        _targets.expect_registered(batch)
    readings.save()
    # Always in one order, so that two pollers cannot wait for each other's new partitions.
    for name in sorted(writer.rows):
        write_samples(FAMILIES[name], writer.rows[name])
    intake.take([(batch.time, batch.records) for batch, _ in accepted], growths)
    _save_health(accepted, writer.with_news)
    writer.outcome.batches, writer.outcome.components = len(accepted), len({number for number, _ in keys})
    return writer.outcome


def _accept(batches: Sequence[Batch], poller: str | None) -> list[tuple[Batch, Source]]:
    # The row locks are the fence: a lease cannot change hands until this transaction ends.
    named = RawSQL(
        "SELECT id FROM inventory_source JOIN jsonb_array_elements(%s) AS pair "
        "ON (node, collector) = (pair->>0, pair->>1)",
        [json.dumps([(batch.node, batch.collector) for batch in batches])],
    )
    held = Source.objects.select_for_update(no_key=True).filter(id__in=named).only(*_SOURCE_FIELDS)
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
    def __init__(self, id_of: _targets.IdOf, discovery: Discovery | None, readings: Readings, *, saved: bool) -> None:
        self.rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.outcome = Outcome()
        #: The ids of the sources that told of a change of state.
        self.with_news: set[int] = set()
        self._id_of = id_of
        #: None while the polls say nothing new of the inventory.
        self._discovery = discovery
        self._readings = readings
        self._saved = saved
        # A capture must not overrule what is being polled.
        self._live_sources = set(Source.objects.filter(mode="polled").values_list("id", flat=True)) if saved else set()

    def add(self, batch: Batch, source: Source, pairs: list[tuple[Record, Description]]) -> None:
        reported = set()
        moment, source_id = from_epoch(batch.time), source.id
        future = time.time() + _CLOCK_SLACK_SECONDS
        if batch.collector == _targets.ASPECT and not self._saved:
            pairs = _targets.without_double_mounts(pairs, source, batch.time, self._id_of, self._readings)
        for record, description in pairs:
            key = (self._id_of(description), record.source)
            if key in reported:
                continue
            reported.add(key)
            stored = self._readings.get(key)
            if stored and self._saved and stored.source_id in self._live_sources:
                self.outcome.outdated += 1
                continue
            if stored and batch.time <= future < stored.seen_at:
                stored = None
            snapshot = Snapshot(batch.time, record.values, record.clock, record.epoch)
            # Counters start afresh on another server, and in a component that was away.
            baseline = stored if stored and stored.source_id == source_id and not stored.missing_since else None
            if record.kind in TARGET_KINDS and baseline:
                _targets.time_recovery(record, baseline, batch.time)
            repeated = self._add_rows(key[0], record.kind, baseline.snapshot if baseline else None, snapshot, moment)
            if stored and batch.time < stored.seen_at:
                self.outcome.outdated += 1
                continue
            if stored and [*map(stored.snapshot.values.get, _STATES)] != [*map(record.values.get, _STATES)]:
                self.with_news.add(source_id)
            if baseline and repeated:
                snapshot = Snapshot(baseline.snapshot.time, record.values, record.clock, record.epoch)
            self._readings.put(key, StoredReading(source_id, snapshot, batch.time))
            if self._discovery:
                self._discovery.apply(description, moment)
        self._readings.mark_missing(source_id, batch.complete, reported, batch.time)

    def _add_rows(
        self, component_id: int, kind: str, before: Snapshot | None, after: Snapshot, moment: datetime
    ) -> bool:
        """True if the counters are a repeat of the baseline."""
        counted_in, measured = _families_with(kind, tuple(after.values))
        repeated = bool(before and counted_in and all(is_repeat(family, before, after) for family in counted_in))
        for family in measured:
            passed = None
            if before and family in counted_in and not repeated:
                passed = interval(family, before, after, saved=self._saved)
            gauges = list(map(after.values.get, family.gauges))
            if passed or gauges.count(None) < len(gauges):
                counted = [passed.seconds, *passed.growth] if passed else [None] * (1 + len(family.counters))
                self.rows[family.name].append((moment, component_id, *counted, *gauges))
                self.outcome.intervals += bool(passed)
        return repeated


@lru_cache(1000)
def _families_with(kind: str, names: tuple[str, ...]) -> tuple[list[Family], list[Family]]:
    """Those that have one of these values as a counter, and those that have one at all."""
    families, given = [each for each in FAMILIES.values() if kind in each.kinds], set(names)
    counted_in = [each for each in families if not given.isdisjoint(each.counters)]
    return counted_in, [each for each in families if each in counted_in or not given.isdisjoint(each.gauges)]


def _save_health(accepted: list[tuple[Batch, Source]], with_news: set[int]) -> None:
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
            "has_news": source.id in with_news or bool(batch.error) != bool(source.error),
        }
    execute(
        """
        UPDATE inventory_source AS source SET
            last_attempt = to_timestamp(new.attempt),
            last_success = coalesce(to_timestamp(new.success), last_success),
            duration_seconds = new.duration, error = new.error, warnings = new.warnings,
            news_at = CASE WHEN has_news THEN now() ELSE news_at END
        FROM jsonb_to_recordset(%s)
            AS new (id int, attempt float8, success float8, duration float8, error text, warnings jsonb, has_news bool)
        WHERE source.id = new.id
        """,
        [json.dumps(list(health.values()))],
    )
