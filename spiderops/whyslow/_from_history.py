"""Candidates from what is kept with a time range: links, recorded values and maintenance windows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from typing import TypeVar

from django.db.models import Q
from django.urls import reverse

from collectors.raid.model import REBUILD_ACTIONS
from spiderops.inventory.identity import SERVED_BY
from spiderops.inventory.models import Component, Link, Maintenance
from spiderops.times import describe_age
from spiderops.whyslow._recording import VERSIONS
from spiderops.whyslow._scope import Scope, some
from spiderops.whyslow._types import Candidate, SlowEvidence, Spell
from spiderops.whyslow.models import PastValue

T = TypeVar("T", Link, PastValue)

#: A change counts as recent for so long before the span.
_RECENT = timedelta(days=3)
# What happens to many parts with less than this between them is one event.
_GAP = timedelta(minutes=10)
_MOST_READ = 5000
_MOST_LINKED = 3


def from_history(scope: Scope) -> Iterator[Candidate]:
    lasting = PastValue.objects.filter(Q(until=None) | Q(until__gt=scope.start), since__lte=scope.end)
    lasting = lasting.select_related("component").order_by("-since")
    yield from _failovers(scope)
    yield from _outages(scope, lasting.filter(name="outage")[:_MOST_READ])
    yield from _array_work(scope, lasting.filter(name="action")[:_MOST_READ])
    changed = lasting.filter(before__isnull=False, since__gt=scope.start - _RECENT)
    yield from _changes(scope, changed.exclude(name__in=PastValue.ACTIVITIES)[:_MOST_READ])
    yield from _replacements(scope)
    yield from _maintenance(scope)


def _events(rows: Iterable[T], alike: Callable[[T], Hashable]) -> Iterator[list[T]]:
    """Each in order of time."""
    runs: dict[Hashable, list[list[T]]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.since):
        its = runs[alike(row)]
        if not its or row.since - its[-1][-1].since > _GAP:
            its.append([])
        its[-1].append(row)
    return (run for its in runs.values() for run in its)


def _end(rows: Iterable[T]) -> datetime | None:
    ends = [each.until for each in rows]
    return None if None in ends else max(filter(None, ends))


def _failovers(scope: Scope) -> Iterator[Candidate]:
    served = Link.objects.filter(relation=SERVED_BY, since__lte=scope.end)
    moved = served.filter(child_id__in=served.exclude(until=None).values("child_id")).order_by("child_id", "since")
    moves: dict[Link, tuple[int, bool]] = {}
    for target, its in groupby(moved, key=lambda link: link.child_id):
        stays: Counter[int] = Counter()
        for before, link in pairwise(its):
            stays[before.parent_id] += int((link.since - before.since).total_seconds())
            is_home = stays.most_common(1)[0][0] == link.parent_id
            if target in scope.paths and (link.since if is_home else link.until or scope.end) > scope.start:
                moves[link] = before.parent_id, is_home
    hosts = Component.objects.in_bulk({each for link, (old, _) in moves.items() for each in (old, link.parent_id)})
    for links in _events(moves, lambda link: (link.parent_id, moves[link])):
        first, (old_id, is_home) = links[0], moves[links[0]]
        old, new, targets = hosts[old_id], hosts[first.parent_id], frozenset(link.child_id for link in links)
        count = f"{len(targets)} target{'s' * (len(targets) > 1)}"
        yield Candidate(
            kind="failover",
            summary=f"{count} moved back from {old} to {new}"
            if is_home
            else f"{old} failed over to {new}, with {count}",
            advice="I/O waits until recovery ends." if is_home else f"Repair {old}, and move its targets back.",
            strength=0.95,
            since=first.since,
            until=links[-1].since + _GAP / 2 if is_home else _end(links),
            targets=targets if is_home else targets | scope.on(new.id),
            evidence=[SlowEvidence(f"{new} mounted {scope.some(targets)}", scope.page(new.id))],
            stops=[Spell(targets, first.since, links[-1].since)],
            origin="links",
        )


def _outages(scope: Scope, rows: Iterable[PastValue]) -> Iterator[Candidate]:
    known = (each for each in rows if each.component_id in scope.paths)
    for event in _events(known, lambda row: scope.paths[row.component_id].server):
        targets = frozenset(each.component_id for each in event)
        states = " and then ".join(dict.fromkeys(each.value for each in event))
        text = f"{scope.some(targets)} {'were' if len(targets) > 1 else 'was'} {states}"
        yield Candidate(
            kind="outage",
            summary=text,
            advice="I/O to a target waits until it is mounted and its recovery has ended.",
            strength=0.85,
            since=event[0].since,
            until=_end(event),
            targets=targets,
            evidence=[SlowEvidence(text, scope.page(event[0].component_id))],
            stops=[Spell(frozenset([each.component_id]), each.since, each.until) for each in event],
            origin="values",
        )


def _array_work(scope: Scope, rows: Iterable[PastValue]) -> Iterator[Candidate]:
    def alike(row: PastValue) -> Hashable:
        # A schedule verifies many groups at once, but each rebuild is a fault of its own.
        is_rebuild = row.value in REBUILD_ACTIONS
        return scope.on(row.component_id) if is_rebuild else (row.component.attributes.get("array"), row.value)

    for event in _events(rows, alike):
        targets = frozenset().union(*(scope.on(each.component_id) for each in event))
        parts = {each.component for each in event if each.component.kind == "raid_group"} or {
            each.component for each in event
        }
        is_rebuild, until = event[0].value in REBUILD_ACTIONS, _end(event)
        work = "rebuilding" if is_rebuild else event[0].value
        verb = (("is", "are") if until is None else ("was", "were"))[len(parts) > 1]
        yield Candidate(
            kind="rebuild" if is_rebuild else "verify",
            summary=f"{some(each.name for each in parts)} {verb} {work}, under {scope.some(targets) or 'no target'}",
            advice=(
                "Let it finish. Marking its OST as degraded on the server keeps new files off it."
                if is_rebuild
                else "Lower its priority on the array, or move it to a quiet time."
            ),
            strength=0.9 if is_rebuild else 0.7,
            since=event[0].since,
            until=until,
            targets=targets,
            neighbours=scope.beside(targets),
            evidence=_linked(scope, parts),
            origin="values",
        )


def _changes(scope: Scope, rows: Iterable[PastValue]) -> Iterator[Candidate]:
    real = (each for each in rows if each.name != "booted_at" or _is_other_boot(each))
    for event in _events(real, lambda row: row.name == "booted_at" or (row.name, row.before, row.value)):
        first, parts = event[0], {each.component for each in event}
        what, where = VERSIONS.get(first.name, first.name.removeprefix("setting_")), some(each.name for each in parts)
        is_boot = first.name == "booted_at"
        yield Candidate(
            kind="change",
            summary=f"{where} restarted"
            if is_boot
            else f"{what} changed from {first.before} to {first.value} on {where}",
            advice="Caches are cold for a while after a restart."
            if is_boot
            else "If it was not meant, change it back.",
            strength=0.45 if is_boot else 0.65,
            since=first.since,
            until=_end(event),
            targets=scope.behind(*parts),
            evidence=_linked(scope, parts),
            origin="values",
        )


def _is_other_boot(row: PastValue) -> bool:
    """The kernel works out its time of boot from the clock, so it shifts when the clock is set."""
    return abs(datetime.fromisoformat(row.value) - datetime.fromisoformat(row.before or row.value)) > _GAP / 10


def _replacements(scope: Scope) -> Iterator[Candidate]:
    disks = Component.objects.filter(kind="disk", retired_at__range=(scope.start - _RECENT, scope.end))
    for disk in disks.filter(retired_reason__startswith="replaced").order_by("-retired_at")[:100]:
        targets = scope.behind(disk)
        yield Candidate(
            kind="change",
            summary=f"disk {disk} under {scope.some(targets)} was {disk.retired_reason}",
            advice="Once its rebuild is over, compare the new disk with its peers.",
            strength=0.5,
            since=disk.retired_at or scope.start,
            until=None,
            targets=targets,
            evidence=_linked(scope, [disk]),
            origin="values",
        )


def _maintenance(scope: Scope) -> Iterator[Candidate]:
    windows = Maintenance.objects.filter(since__lte=scope.end, until__gt=scope.start - _RECENT)
    for window in windows.order_by("-since")[:100]:
        parts = Component.objects.filter(id__in=window.component_ids)
        length = describe_age((window.until - window.since).total_seconds())
        yield Candidate(
            kind="change",
            summary=f"maintenance on {window.names}: {window.reason}",
            advice=f"Ask {window.by} what was done.",
            strength=0.5,
            since=window.since,
            # What was done outlasts the window.
            until=None,
            targets=scope.behind(*parts),
            evidence=[SlowEvidence(f"A window of {length}, opened by {window.by}", reverse("maintenance"))],
            origin="values",
        )


def _linked(scope: Scope, parts: Iterable[Component]) -> list[SlowEvidence]:
    return [SlowEvidence(each.name, scope.page(each.id)) for each in sorted(parts, key=str)[:_MOST_LINKED]]
