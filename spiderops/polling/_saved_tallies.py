"""The tables of jobs, clients and quota in a saved capture, beside those that are already stored."""

from collectors.records import Record
from spiderops.inventory.discovery import component_ids
from spiderops.inventory.identity import describe
from spiderops.inventory.models import Reading
from spiderops.polling.batch import Batch
from spiderops.sql import execute

# Captures that are loaded together are a millisecond apart, which says nothing of when they were made.
_LEAST_SECONDS = 1


def tallied_node(batch: Batch) -> str | None:
    """The node of the latest capture that had one of these tables. Clients go by the targets that they used."""
    tallies = [record for record in batch.records if record.kind == "tally"]
    found = execute(
        """
        SELECT node FROM metrics_tally AS tally
        JOIN inventory_source AS source ON source.id = source_id
        JOIN inventory_component AS component ON component.id = component_id
        WHERE collector = %s AND (key = ANY(%s::text[]) OR tally.name = 'clients' AND epoch = ANY(%s::text[]))
        ORDER BY read_at DESC LIMIT 1
        """,
        [batch.collector, [each.id.get("target") for each in tallies], [each.epoch for each in tallies]],
    )
    return str(found[0][0]) if found else None


def fit_tallies(batch: Batch) -> int:
    """Take out the tables that would replace polled or newer ones, and give how many those were.

    The others learn how long their interval was, where the captures' clocks tell.
    """
    tallies = [
        (its.identity, each) for each in batch.records if each.kind == "tally" if (its := describe(each, batch.node))
    ]
    if not tallies:
        return 0
    ids = component_ids([("host", batch.node), *(identity for identity, _ in tallies)])
    live = Reading.objects.filter(component_id__in=ids.values(), source__mode="polled")
    polled = set(live.values_list("component_id", flat=True))
    stored = _stored(list(ids.values()), batch.time)
    clock = max((record.clock or 0 for record in batch.records), default=0)
    kept: list[Record] = []
    for identity, record in tallies:
        is_polled, seconds, earlier_clock = stored.get((ids.get(identity), str(record.id["table"])), (False, 0, None))
        if is_polled or seconds < 0 or polled & {ids.get(identity), ids.get(("host", batch.node))}:
            continue
        if clock and earlier_clock:
            record.values["seconds"] = clock - earlier_clock
        elif seconds < _LEAST_SECONDS:
            record.values["seconds"] = 0
        kept.append(record)
    batch.records = [record for record in batch.records if record.kind != "tally"] + kept
    batch.records += _unmentioned_targets(batch)
    return len(tallies) - len(kept)


def _unmentioned_targets(batch: Batch) -> list[Record]:
    """A table alone would not place its target in its file system."""
    told = {str(each.id.get("target")) for each in batch.records if each.kind != "tally"}
    tallied = {its.identity for each in batch.records if "target" in each.id and (its := describe(each, batch.node))}
    return [
        Record(kind, "lustre-tables", {"target": name, "filesystem": name.rpartition("-")[0]})
        for kind, name in sorted(tallied)
        if name not in told and kind in ("ost", "mdt")
    ]


def _stored(ids: list[int], time: float) -> dict[tuple[int | None, str], tuple[bool, float, float | None]]:
    """Whether each table is polled, how long before `time` it was read, and the clock of its capture."""
    rows = execute(
        """
        SELECT component_id, name, mode <> 'ingested', round(%s::numeric - extract(epoch FROM read_at), 4)::float8, (
            SELECT max(clock) FROM inventory_reading AS reading
            WHERE reading.source_id = tally.source_id AND abs(extract(epoch FROM seen_at - read_at)) < 0.0005
        )
        FROM metrics_tally AS tally JOIN inventory_source AS source ON source.id = source_id
        WHERE component_id = ANY(%s::int[])
        """,
        [time, ids],
    )
    return {(number, table): (is_polled, seconds, clock) for number, table, is_polled, seconds, clock in rows}
