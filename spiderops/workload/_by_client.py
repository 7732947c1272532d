"""Where job stats are off, a job's work is that of its nodes.

It is stored among the jobs, under the server. Job stats always prevail: nothing is attributed on a server whose
targets have lately counted jobs, and what was attributed is taken back if they turn out to have counted that time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from spiderops.inventory.identity import SERVED_BY
from spiderops.metrics.families import FIVE_MINUTE
from spiderops.metrics.models import DirtyBucket
from spiderops.metrics.tallies import Growth
from spiderops.sql import execute, lock
from spiderops.times import floor_time, from_epoch
from spiderops.workload._nodes import node_names, runs_by_node
from spiderops.workload._sharing import divided
from spiderops.workload._store import REST, table_of
from spiderops.workload.models import Run

_LATELY = timedelta(hours=1)


@dataclass
class Attribution:
    growths: list[Growth] = field(default_factory=list)
    #: The ids of the runs that do not yet say so of themselves.
    by_client: set[int] = field(default_factory=set)
    shared_nodes: set[int] = field(default_factory=set)
    #: Jobs that job stats count after all.
    taken_back: set[str] = field(default_factory=set)

    def mark_runs(self) -> None:
        if self.by_client or self.shared_nodes or self.taken_back:
            lock("job list")
            Run.objects.filter(job__in=self.taken_back, end=None).update(by_client=False, shared_nodes=False)
            Run.objects.filter(pk__in=self.by_client).update(by_client=True)
            Run.objects.filter(pk__in=self.shared_nodes).update(shared_nodes=True)


def attribute(growths: Sequence[Growth]) -> Attribution:
    """The growths themselves must be written first."""
    found = Attribution(taken_back=_take_back([each for each in growths if each.table == "jobs" and each.rows]))
    clients = [each for each in growths if each.table == "clients" and not _counts_jobs(each)]
    if not clients:
        return found
    runs = runs_by_node(min(map(_start, clients)), from_epoch(max(each.end for each in clients)))
    nodes = node_names({nid for each in clients for nid in each.rows}) if runs else {}
    each_once = {run.pk: run for its in runs.values() for run in its}
    for growth in clients if runs else ():
        seconds = {number: _overlap(run, growth) for number, run in each_once.items()}
        held = {nid: [run for run in runs.get(nodes[nid], ()) if seconds[run.pk] > 0] for nid in growth.rows}
        jobs, rest = divided(
            growth.rows, {nid: [(run.job, seconds[run.pk]) for run in its] for nid, its in held.items()}
        )
        found.growths.append(replace(growth, table="jobs", rows=jobs | ({REST: rest} if rest else {})))
        for its in held.values():
            found.by_client.update(run.pk for run in its if not run.by_client)
            found.shared_nodes.update(run.pk for run in its if len(its) > 1 and not run.shared_nodes)
    return found


def _start(growth: Growth) -> datetime:
    return from_epoch(growth.end - growth.seconds)


def _overlap(run: Run, growth: Growth) -> float:
    start, end = _start(growth), from_epoch(growth.end)
    return (min(run.end or end, end) - max(run.start or start, start)).total_seconds()


def _counts_jobs(growth: Growth) -> bool:
    query = f"""
        SELECT 1 FROM {table_of("jobs")} WHERE time > %s AND name IS NOT NULL AND component_id = ANY(ARRAY(
            SELECT id FROM inventory_component WHERE kind IN ('ost', 'mdt') AND key = ANY(%s::text[])
        )) LIMIT 1
    """
    return bool(execute(query, [_start(growth) - _LATELY, growth.targets]))


def _take_back(counted: Sequence[Growth]) -> set[str]:
    if not counted:
        return set()
    query = f"""
        DELETE FROM {table_of("jobs")} AS given
        USING unnest(%s::int[], %s::timestamptz[]) AS counted (target, start)
        JOIN inventory_link ON child_id = target AND relation = %s AND until IS NULL
        WHERE given.component_id = parent_id AND given.time > counted.start AND given.time > %s
        RETURNING given.time, given.name
    """
    starts = list(map(_start, counted))
    rows = execute(query, [[each.component_id for each in counted], starts, SERVED_BY, min(starts)])
    buckets = {floor_time(time, FIVE_MINUTE.seconds) for time, _ in rows}
    DirtyBucket.objects.bulk_create(DirtyBucket(family=table_of("jobs"), start=start) for start in buckets)
    return {name for _, name in rows if name is not None}
