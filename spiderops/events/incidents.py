"""Running correlation on the lines that wait in the database."""

from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db import transaction

from spiderops.events import correlation
from spiderops.events._clients import folded
from spiderops.events._surroundings import polled_facts, surroundings
from spiderops.events.configuration import settings_of
from spiderops.events.models import CorrelationState, Incident, LineBatch
from spiderops.events.store import events_of
from spiderops.inventory.models import Heartbeat
from spiderops.site import Site
from spiderops.sql import lock
from spiderops.times import from_epoch, iso

__all__ = ["correlate_pending"]

_BATCHES_PER_STEP = 100
# While an incident is open, what polling finds is looked at this often.
_FACT_SECONDS = 10


def correlate_pending(site: Site, now: datetime) -> None:
    """Does nothing while another process is at it."""
    while _step(site, now):
        pass


@transaction.atomic
def _step(site: Site, now: datetime) -> bool:
    """Commit state, incidents and progress together. True if more lines wait."""
    if not lock("correlation", wait=False):
        return False
    row, _ = CorrelationState.objects.defer("state").get_or_create(id=1)
    # Read before the batches, so that it cannot vouch for lines that this step has not seen.
    clock = _heard_until(now.timestamp())
    batches = list(LineBatch.pending().order_by("sequence")[:_BATCHES_PER_STEP])
    if not batches and (row.due is None or clock < row.due):
        return False
    has_backlog = len(batches) == _BATCHES_PER_STEP
    if has_backlog:
        clock = min(clock, batches[-1].received_at.timestamp())
    catalogue, topology = surroundings(site)
    correlator = correlation.Correlator(catalogue, topology, settings_of(site), bytes(row.state))
    correlator.add(sorted((event for batch in batches for event in events_of(batch)), key=itemgetter(0)))
    save_incidents(correlator.incidents(clock, polled_facts(topology, now)))
    due = (
        min(correlator.due, clock + _FACT_SECONDS)
        if Incident.objects.filter(status="open").exists()
        else correlator.due
    )
    row.state, row.due = correlator.state, None if due == float("inf") else due
    row.save()
    LineBatch.objects.filter(id__in=[batch.id for batch in batches]).update(events=None)
    return has_backlog


def _heard_until(now: float) -> float:
    """Silence ends an incident only if someone was listening, and all that was heard is stored."""
    beats = Heartbeat.objects.filter(part="receiver").values_list("details__stored_until", flat=True)
    return min(now, max((each for each in beats if each), default=now))


def save_incidents(incidents: Sequence[correlation.Incident]) -> None:
    for each in sorted(incidents, key=lambda each: each.status == "merged"):
        if each.status == "merged":
            heir = Incident.objects.filter(key=each.merged_into).first()
            Incident.objects.filter(key=each.key).update(status="merged", merged_into=heir)
            continue
        fields = {name: value for name, value in vars(each).items() if name not in ("key", "merged_into")}
        fields |= {
            "start": from_epoch(each.start),
            "end": from_epoch(each.end),
            "clients": folded(each.clients),
            "client_count": len(each.clients),
            "evidence": _with_iso_times(each.evidence),
            "timeline": _with_iso_times(each.timeline),
        }
        Incident.objects.update_or_create(key=each.key, defaults=fields)


def _with_iso_times(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row | {"time": iso(from_epoch(row["time"]))} for row in rows]
