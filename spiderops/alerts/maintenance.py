"""Maintenance windows."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction

from spiderops.alerts._covering import covered_problems
from spiderops.alerts._findings import run_checks
from spiderops.alerts.results import RANKS, Problem
from spiderops.alerts.rules import Context
from spiderops.inventory import topology
from spiderops.inventory.identity import IN_SLOT
from spiderops.inventory.models import Component, Maintenance
from spiderops.nodesets import expand
from spiderops.site import Site

__all__ = ["close_window", "open_window"]

_LONGEST = timedelta(days=30)


def open_window(names: str, *, by: str, reason: str, seconds: float, since: datetime) -> Maintenance:
    """`names` is a node set, or components' names with commas between. Raises ValueError."""
    if not reason.strip():
        raise ValueError("expected a reason")
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"expected a window of at most {_LONGEST.days} days")
    wanted = set(expand(names) if "[" in names else map(str.strip, names.split(",")))
    components = list(topology.named(wanted))
    if unknown := wanted - {name for each in components for name in (each.name, str(each.id))}:
        raise ValueError(f"there is no component named {min(unknown)!r}")
    ids = [each.id for each in components]
    # The disk that takes this one's place is part of the work.
    slots = topology.current_links(IN_SLOT).filter(child_id__in=ids).values_list("parent_id", flat=True)
    return Maintenance.objects.create(
        names=names,
        component_ids=ids,
        beneath_ids=sorted(topology.beneath([*ids, *slots])),
        by=by,
        reason=reason,
        since=since,
        until=since + timedelta(seconds=seconds),
    )


@transaction.atomic
def close_window(window: Maintenance, *, by: str, site: Site, now: datetime) -> Maintenance:
    """End it now, and note what has not come back. One that has ended already is left as it is."""
    window = Maintenance.objects.select_for_update().get(id=window.id)
    if window.outstanding is None:
        problems = [problem for _, problem in run_checks(Context.current(site, now)).problems]
        window.since, window.until, window.closed_by = min(window.since, now), min(window.until, now), by
        _note_outstanding(window, problems, now)
    return window


def settle_ended(problems: Sequence[Problem], now: datetime) -> None:
    for window in Maintenance.objects.select_for_update(skip_locked=True).filter(
        until__lte=now, outstanding__isnull=True
    ):
        _note_outstanding(window, problems, now)


def _note_outstanding(window: Maintenance, problems: Sequence[Problem], now: datetime) -> None:
    left = [each for each in covered_problems(problems, [window], now) if not each.is_echo]
    names = Component.objects.in_bulk({each.component_id for each in left} - {None})
    window.outstanding = [
        {"status": each.status, "text": each.text, "component": str(names.get(each.component_id, each.node))}
        for each in sorted(left, key=lambda each: -RANKS[each.status])
    ]
    window.save()
