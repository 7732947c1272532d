"""Running correlation on the lines that wait in the database."""

from datetime import datetime

from django.db import transaction

from spiderops.events._correlation import Group, correlate
from spiderops.events.models import CorrelationState, Incident, LineBatch
from spiderops.events.store import events_of
from spiderops.inventory.models import Component
from spiderops.inventory.topology import hosts_by_name
from spiderops.site import Site
from spiderops.sql import lock
from spiderops.times import from_epoch, iso

_BATCHES_PER_STEP = 50


def correlate_pending(site: Site, now: datetime) -> None:
    """Does nothing while another process is at it."""
    while _step(site, now):
        pass


@transaction.atomic
def _step(site: Site, now: datetime) -> bool:
    """Commit state, incidents and progress together. True if more lines wait."""
    if not lock("correlation", wait=False):
        return False
    state, _ = CorrelationState.objects.get_or_create(id=1)
    batches = list(LineBatch.objects.filter(pending=True).order_by("received_at")[:_BATCHES_PER_STEP])
    has_backlog = len(batches) == _BATCHES_PER_STEP
    events = events_of(batches) if batches else []
    groups = correlate(
        map(Group.from_json, state.groups),
        events,
        _hosts() if events else {},
        window=site.correlation.window,
        quiet=site.correlation.quiet,
        now=None if has_backlog else now.timestamp(),
    )
    before = {group["key"]: group["event_count"] for group in state.groups}
    changed = [each for each in groups if each.status != "open" or each.event_count != before.get(each.key)]
    for group in changed:
        if group.is_incident:
            _save_incident(group)
    if changed:
        state.groups = [group.to_json() for group in groups if group.status == "open"]
        state.save()
    LineBatch.objects.filter(id__in=[batch.id for batch in batches]).update(pending=False)
    return has_backlog


def _hosts() -> dict[str, str]:
    names = list(Component.objects.filter(kind="host", retired_at=None).values_list("name", flat=True))
    # Syslog may give the short name where the site file has the full one. An address has no short name.
    short = {name.partition(".")[0]: name for name in names if not name[0].isdigit()}
    return short | {name: name for name in names} | hosts_by_name()


def _save_incident(group: Group) -> None:
    evidence = sorted(group.evidence, key=lambda line: line["time"])
    Incident.objects.update_or_create(
        key=group.key,
        defaults={
            "start": from_epoch(group.start),
            "end": from_epoch(group.end),
            "status": group.status,
            "severity": group.severity,
            "layer": group.lead["layer"],
            "suspect": group.suspect,
            "summary": group.summary,
            "advice": group.advice,
            "targets": sorted(group.targets),
            "reporter_count": len(group.reporters),
            "event_count": group.event_count,
            "evidence": [line | {"time": iso(from_epoch(line["time"]))} for line in evidence],
        },
    )
