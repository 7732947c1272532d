from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
from celery import shared_task
from django.db import transaction
from django.utils import timezone

from spiderops.inventory.identity import MEMBER_OF, PART_OF
from spiderops.inventory.models import Component
from spiderops.inventory.topology import current_links
from spiderops.metrics.families import FAMILIES, HOURLY
from spiderops.site import current_site
from spiderops.slowdisks._binning import compare_peers
from spiderops.slowdisks.models import Verdict
from spiderops.sql import execute, lock
from spiderops.times import floor_time

_HOURS = 7 * 24
_MIN_OPERATIONS_PER_HOUR = 1000

# Kind: the link to what its peers share, and the work that its time is divided by. An OST's requests vary in size.
_COMPARED = {"disk": (MEMBER_OF, "read_ops + write_ops"), "ost": (PART_OF, "read_bytes + write_bytes")}


@shared_task
@transaction.atomic
def bin_components() -> None:
    """Bin every disk against its RAID group, and every OST against its file system, over the last week."""
    lock("binning")
    now = timezone.now()
    verdicts = [verdict for kind in _COMPARED for verdict in _judge(kind, now)]
    Verdict.objects.all().delete()
    Verdict.objects.bulk_create(verdicts, batch_size=2000)


def _judge(kind: str, now: datetime) -> Iterator[Verdict]:
    limits = current_site().slow_disks
    start = floor_time(now, HOURLY.seconds) - timedelta(hours=_HOURS)
    for ids in _peer_sets(kind):
        costs = np.full((len(ids), _HOURS), np.nan)
        for row, hours, values in _hourly_costs(kind, ids, start):
            costs[row, hours] = values
        for number, result in zip(
            ids, compare_peers(costs, limits.acceptance_limit, limits.production_limit), strict=True
        ):
            yield Verdict(
                component_id=number,
                bin=result.bin,
                slower_by=result.slower_by,
                hours=result.hours,
                judged_at=now,
            )


def _peer_sets(kind: str) -> list[list[int]]:
    parents = dict(current_links(_COMPARED[kind][0]).filter(child__kind=kind).values_list("child_id", "parent_id"))
    peers = defaultdict(list)
    for number, model in Component.objects.filter(kind=kind, retired_at=None).values_list("id", "attributes__model"):
        # Another drive model is not a slow drive. A disk in no group has no peers.
        peers[parents.get(number, -number), model].append(number)
    return list(peers.values())


def _hourly_costs(kind: str, ids: list[int], start: datetime) -> list[tuple[int, list[int], list[float]]]:
    work = _COMPARED[kind][1]
    return execute(
        f"""
        SELECT array_position(%(ids)s::int[], component_id) - 1,
            array_agg((extract(epoch FROM time - %(start)s) / 3600)::int),
            array_agg((read_seconds + write_seconds) / ({work}))
        FROM {FAMILIES[kind].table(HOURLY)}
        WHERE component_id = ANY(%(ids)s::int[]) AND time >= %(start)s AND time < %(end)s
            AND read_ops + write_ops >= %(least)s AND {work} > 0 AND read_seconds + write_seconds > 0
            AND read_seconds_missing IS NULL AND write_seconds_missing IS NULL
        GROUP BY component_id
        """,
        {
            "ids": ids,
            "start": start,
            "end": start + timedelta(hours=_HOURS),
            "least": _MIN_OPERATIONS_PER_HOUR,
        },
    )
