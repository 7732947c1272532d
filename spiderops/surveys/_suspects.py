"""Naming the disks behind a slow unit, from the latency that their arrays reported."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Q

from spiderops.inventory.identity import MEMBER_OF
from spiderops.inventory.models import Link
from spiderops.inventory.whereabouts import locate_disks
from spiderops.metrics.families import HOURLY, METRICS
from spiderops.metrics.queries import choose_window, summarise
from spiderops.site import current_site
from spiderops.surveys._outliers import MIN_PEERS, standing_out

_AROUND = timedelta(hours=1)
_WEEK = timedelta(days=7)
# Over a few hours, healthy disks differ by more than the production limit.
_SHORT_MARGIN = 0.2


@dataclass(frozen=True)
class SuspectDisk:
    id: int
    name: str
    slot: str | None
    latency_seconds: float
    #: Than the median of the group's other disks of its model.
    slower_by: float


@dataclass(frozen=True)
class Suspects:
    #: `around the run` or `week before`. None if no latency is stored for either.
    window: str | None = None
    disks: list[SuspectDisk] = field(default_factory=list)


def find_suspects(groups: Collection[int], time: datetime, operation: str) -> dict[int, Suspects]:
    found = dict.fromkeys(groups, Suspects())
    limit = current_site().slow_disks.production_limit
    for window, start, end, step, margin in (
        ("around the run", time - _AROUND, time + _AROUND, 60, max(_SHORT_MARGIN, limit)),
        ("week before", time - _WEEK, time, HOURLY.seconds, limit),
    ):
        open_groups = [group for group, each in found.items() if not each.disks]
        peers, names = _members(open_groups, start)
        for way in ("write", "read") if operation == "write" else ("read", "write"):
            if not peers:
                break
            metric = METRICS[f"disk.{way}_latency"]
            ids = [disk for disks in peers.values() for disk in disks]
            latencies = summarise(metric, ids, choose_window(metric.family, start, end, step))
            for (group, model), disks in list(peers.items()):
                known = {disk: latencies[disk] for disk in disks if latencies.get(disk)}
                if len(known) > MIN_PEERS:
                    # The other direction is only for groups with no I/O in the test's own.
                    del peers[group, model]
                    slow = standing_out(known, margin)
                    slots = {disk: place.slot for disk, place in locate_disks(list(slow)).items()}
                    named = [SuspectDisk(disk, names[disk], slots[disk], known[disk], slow[disk]) for disk in slow]
                    named = sorted(found[group].disks + named, key=lambda each: -each.slower_by)
                    found[group] = Suspects(window, named)
    return found


def _members(groups: list[int], start: datetime) -> tuple[dict[tuple[int, str], list[int]], dict[int, str]]:
    """By group and model. A disk that has since been replaced is still named for the runs that it slowed."""
    links = Link.objects.filter(Q(until=None) | Q(until__gt=start), relation=MEMBER_OF, parent_id__in=groups)
    peers, names = defaultdict(list), {}
    rows = links.values_list("parent_id", "child_id", "child__name", "child__attributes__model").distinct()
    for group, disk, name, model in rows:
        peers[group, str(model)].append(disk)
        names[disk] = name
    return peers, names
