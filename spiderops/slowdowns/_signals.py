"""Reading the RPC waits and the probes' times from the sample tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from spiderops.inventory.identity import SERVED_BY
from spiderops.metrics.families import FAMILIES, FIVE_MINUTE, HOURLY, RAW, TIERS, Tier
from spiderops.metrics.models import TimeTable
from spiderops.slowdowns._baselines import STANDARDS, Sample, Signal, baseline
from spiderops.slowdowns._patterns import Side
from spiderops.sql import execute

SIDES: dict[Signal, Side] = {"mds-wait": "metadata", "listing": "metadata", "oss-wait": "data", "stat": "data"}

_BASELINE_SPANS = ((FIVE_MINUTE, timedelta(days=1)), (RAW, timedelta(hours=1)), (HOURLY, timedelta(days=7)))
# A probe's run stands for the time since the one before, unless that is long ago.
_LONGEST_PROBE_GAP = 900


@dataclass(frozen=True)
class Watched:
    """One signal of one file system."""

    signal: Signal
    #: The service or the probe.
    component_id: int
    #: The server, or the probing client.
    host: str
    #: The service's name, or that of the probed MDT.
    subject: str
    filesystem_id: int
    target_ids: tuple[int, ...]

    @property
    def side(self) -> Side:
        return SIDES[self.signal]


def watched(at: datetime, filesystem_id: int | None = None, ids: Collection[int] | None = None) -> list[Watched]:
    """A service speaks for the targets that its server had at that time, or was the first to have after it."""
    rows = execute(
        """
        WITH targets AS (
            SELECT target.id, target.kind, target.name, filesystem.id AS filesystem_id
            FROM inventory_component AS target JOIN inventory_component AS filesystem
                ON filesystem.kind = 'filesystem' AND filesystem.key = target.attributes ->> 'filesystem'
            WHERE target.kind IN ('ost', 'mdt') AND (%(filesystem)s::int IS NULL OR filesystem.id = %(filesystem)s)
        ), served AS (
            SELECT DISTINCT ON (targets.id) targets.*, host.key AS host
            FROM targets JOIN inventory_link ON child_id = targets.id AND relation = %(relation)s
            JOIN inventory_component AS host ON host.id = parent_id
            WHERE until IS NULL OR until > %(at)s ORDER BY targets.id, since
        ), own AS (
            SELECT id, kind, attributes ->> 'host' AS host, attributes ->> 'service' AS service,
                attributes ->> 'target' AS target
            FROM inventory_component
            WHERE kind IN ('service', 'probe') AND (%(ids)s::int[] IS NULL OR id = ANY(%(ids)s::int[]))
                AND (retired_at IS NULL OR retired_at > %(at)s)
        )
        SELECT served.kind, own.id, own.host, service, filesystem_id, array_agg(served.id ORDER BY served.id)
        FROM own JOIN served ON served.host = own.host AND served.kind = left(service, 3) GROUP BY 1, 2, 3, 4, 5
        UNION ALL
        SELECT 'probe', own.id, own.host, target, filesystem_id, ARRAY[targets.id]
        FROM own JOIN targets ON targets.name = own.target ORDER BY 3, 4
        """,
        {"filesystem": filesystem_id, "relation": SERVED_BY, "at": at, "ids": None if ids is None else list(ids)},
    )
    signals: dict[str, tuple[Signal, ...]] = {"mdt": ("mds-wait",), "ost": ("oss-wait",), "probe": ("listing", "stat")}
    return [
        Watched(signal, number, host, subject, filesystem, tuple(targets))
        for kind, number, host, subject, filesystem, targets in rows
        for signal in signals[kind]
    ]


def tiers_reaching(table: str, start: datetime) -> list[Tier]:
    """The finest first. `table` is the raw one."""
    tables = TimeTable.objects.in_bulk([table + tier.suffix for tier in TIERS])
    return [tier for tier in TIERS if (tables[table + tier.suffix].kept_from or start) <= start] or [HOURLY]


def samples(
    signal: Signal, ids: Iterable[int], start: datetime, end: datetime, tier: Tier, *, least: float = 0
) -> dict[int, list[Sample]]:
    """Each component's, in order of time. A wait under `least` may be left out."""
    table, top, bottom, is_known = _terms(signal, tier)
    is_probe = signal in ("listing", "stat")
    rows = execute(
        f"SELECT component_id, extract(epoch FROM time)::float8, seconds, {top} / {bottom} FROM {table} "
        f"WHERE component_id = ANY(%s::int[]) AND time > %s AND time <= %s AND {is_known} AND {top} >= %s * {bottom} "
        "ORDER BY time",
        [list(ids), *_bounds(start, end, tier), 0 if is_probe else least],
    )
    found: dict[int, list[Sample]] = defaultdict(list)
    for number, time, seconds, value in rows:
        own = found[number]
        if tier is not RAW:
            own.append(Sample(time, time + tier.seconds, value))
        elif is_probe:
            own.append(Sample(own[-1].end if own and time - own[-1].end <= _LONGEST_PROBE_GAP else time, time, value))
        else:
            own.append(Sample(time - seconds, time, value))
    return dict(found)


def means(signal: Signal, ids: Iterable[int], start: datetime, end: datetime, tier: Tier) -> dict[int, float]:
    table, top, bottom, is_known = _terms(signal, tier)
    return dict(
        execute(
            f"SELECT component_id, sum({top}) / sum({bottom}) FROM {table} "
            f"WHERE component_id = ANY(%s::int[]) AND time > %s AND time <= %s AND {is_known} GROUP BY 1",
            [list(ids), *_bounds(start, end, tier)],
        )
    )


def peaks(signal: Signal, ids: Iterable[int], start: datetime, end: datetime, tier: Tier) -> dict[int, float]:
    """Of the components that may have been degraded, whatever their baseline."""
    table, top, bottom, is_known = _terms(signal, tier)
    # A bucket may hold more good time than bad.
    least = STANDARDS[signal].margin / (1 if tier is RAW else 4)
    return dict(
        execute(
            f"SELECT component_id, max({top} / {bottom}) FROM {table} WHERE component_id = ANY(%s::int[]) "
            f"AND time > %s AND time <= %s AND {is_known} AND {top} >= %s * {bottom} GROUP BY 1",
            [list(ids), *_bounds(start, end, tier), least],
        )
    )


def baselines(signal: Signal, ids: Iterable[int], before: datetime) -> dict[int, float]:
    """Of the day before, or of what there is where the rollups are too young or too old."""
    found: dict[int, float] = {}
    left = set(ids)
    for tier, span in _BASELINE_SPANS:
        for number, own in (samples(signal, left, before - span, before, tier) if left else {}).items():
            if (usual := baseline([each for each in own if each.end <= before.timestamp()])) is not None:
                found[number] = usual
        left -= found.keys()
    return found


def _bounds(start: datetime, end: datetime, tier: Tier) -> tuple[datetime, datetime]:
    """A raw row is stamped with its end, and a bucket with its start."""
    return (start, end) if tier is RAW else (start - timedelta(seconds=tier.seconds), end - timedelta(seconds=1))


def _terms(signal: Signal, tier: Tier) -> tuple[str, str, str, str]:
    """The table, and the SQL of a value's numerator, its denominator, and whether it is known."""
    if signal in ("mds-wait", "oss-wait"):
        # A service that is hardly used says nothing of what users feel.
        is_known = "requests >= greatest(seconds, 1) AND wait_seconds IS NOT NULL"
        return FAMILIES["service"].table(tier), "wait_seconds", "requests", is_known
    table, column = FAMILIES["probe"].table(tier), f"{signal}_seconds"
    if tier is RAW:
        return table, column, "1", f"{column} IS NOT NULL"
    return table, f"{column}_sum", f"{column}_count", f"{column}_count > 0"
