"""What no single reply says of Lustre's targets: mounted twice, how long in recovery, and never seen."""

from collections.abc import Callable
from typing import cast

from collectors.records import Record
from spiderops.inventory.discovery import Discovery, component_ids
from spiderops.inventory.identity import TARGET_KINDS, Description, describe, display_name
from spiderops.inventory.models import Source
from spiderops.polling._readings import Readings, StoredReading
from spiderops.polling.batch import Batch
from spiderops.times import from_epoch

#: Of the poll that tells where targets are.
ASPECT = "lustre"
_SERVING = ("COMPLETE", "INACTIVE", None)

IdOf = Callable[[Description], int]
_Pairs = list[tuple[Record, Description]]


def without_double_mounts(pairs: _Pairs, source: Source, time: float, id_of: IdOf, readings: Readings) -> _Pairs:
    """Leave a target with the server that has it already, and note it on the host that has it too.

    At a failover two servers report a target within seconds, so that proves nothing. This does: a server has it
    in two polls running, and another has it in between.
    """
    host = next(((record, its) for record, its in pairs if record.kind == "host"), None)
    before = readings.get((id_of(host[1]), ASPECT)) if host else None
    if not host or not before or before.missing_since or time - before.seen_at > source.stale_after_seconds:
        return pairs
    had, doubled = (cast(list[str], before.snapshot.values.get(key, [])) for key in ("targets", "mounted_twice"))
    kept, twice = [], []
    for record, description in pairs:
        is_old = record.kind in TARGET_KINDS and record.id.get("target") in had
        other = readings.get((id_of(description), ASPECT)) if is_old else None
        if other and other.source_id != source.id and not other.missing_since:
            name = display_name(description.kind, description.key, {})
            if other.seen_at >= (time - source.stale_after_seconds if name in doubled else before.seen_at):
                twice.append(name)
                continue
        kept.append((record, description))
    if twice:
        host[0].values["mounted_twice"] = twice
    return kept


def time_recovery(record: Record, before: StoredReading, time: float) -> None:
    """Lustre gives no start while it waits for the first client, and some releases count it from boot."""
    old = before.snapshot.values
    if record.values.get("recovery_status") in _SERVING or old.get("recovery_status") in _SERVING:
        return
    if record.epoch == before.snapshot.epoch:
        watched = cast(float, old.get("recovery_elapsed_seconds", 0)) + max(time - before.seen_at, 0)
        told = cast(float, record.values.get("recovery_elapsed_seconds", 0))
        record.values["recovery_elapsed_seconds"] = max(round(watched, 1), told)


def expect_registered(batch: Batch) -> None:
    """Make a component of each target that the MGS lists. It lists removed ones for ever, so they stay retired."""
    listed = [
        description
        for record in batch.records
        if record.kind == "mgt"
        for name in cast(list[str], record.values.get("registered_targets", []))
        if (description := describe(_mention(name), batch.node))
    ]
    if not listed:
        return
    known, moment = component_ids(each.identity for each in listed), from_epoch(batch.time)
    if new := [each for each in listed if each.identity not in known]:
        discovery = Discovery((each, moment) for each in new)
        for each in new:
            discovery.apply(each, moment)
        discovery.save()


def _mention(target: str) -> Record:
    filesystem, _, rest = target.rpartition("-")
    return Record(rest[:3].lower(), "mgs", {"target": target, "filesystem": filesystem, "index": int(rest[3:], 16)})
