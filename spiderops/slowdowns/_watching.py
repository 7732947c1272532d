"""Opening, judging and closing slowdowns as they happen."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from django.db import transaction

from spiderops.inventory.models import Component
from spiderops.metrics.families import RAW
from spiderops.slowdowns import _signals, _wording
from spiderops.slowdowns._attribution import PAST, attribute
from spiderops.slowdowns._baselines import STANDARDS, Signal, Spell, going_on, joined, spells
from spiderops.slowdowns._patterns import Side
from spiderops.slowdowns._ranking import POLLS_TO_DECIDE
from spiderops.slowdowns._signals import Watched
from spiderops.slowdowns.models import Slowdown
from spiderops.sql import lock
from spiderops.times import from_epoch

#: How long ago each signal's latest bad sample may be.
_LATELY: dict[Signal, timedelta] = {
    "mds-wait": timedelta(minutes=3),
    "oss-wait": timedelta(minutes=2),
    "listing": timedelta(minutes=16),
}
_MOST_OF_A_SIGNAL = 8
# Job stats are polled more slowly than waits, and back off when a server is slow.
_PATIENCE = timedelta(minutes=6)
# Clients are polled every 5 minutes, and a poll counts once half of it lies in the slowdown.
_PATIENCE_BY_CLIENT = timedelta(minutes=8)
_LONGEST_JUDGED_SECONDS = 1800
# What comes back so soon has not ended.
_SAME_SLOWDOWN = timedelta(minutes=5)


@dataclass(frozen=True)
class _Degraded:
    watched: Watched
    usual: float
    #: The last one goes on.
    spells: list[Spell]

    @property
    def times_usual(self) -> float:
        return self.spells[-1].value / max(self.usual, 1e-6)


@transaction.atomic
def watch(now: datetime) -> None:
    if not lock("slowdowns", wait=False):
        return
    recent = Slowdown.objects.filter(end__gte=now - _SAME_SLOWDOWN) | Slowdown.objects.filter(is_open=True)
    known = {(each.filesystem_id, each.side): each for each in recent.order_by("is_open", "end")}
    going = []
    for (filesystem_id, side), degraded in _degraded(now, known).items():
        slowdown = known.get((filesystem_id, side)) or Slowdown(
            filesystem_id=filesystem_id, side=side, verdict="pending"
        )
        _update(slowdown, side, sorted(degraded, key=lambda each: -each.times_usual), now)
        going.append(slowdown.id)
    ended = Slowdown.objects.filter(is_open=True).exclude(id__in=going)
    ended.filter(verdict="pending").update(verdict="unknown")
    ended.update(is_open=False)


def _degraded(now: datetime, known: dict[tuple[int, str], Slowdown]) -> dict[tuple[int, Side], list[_Degraded]]:
    watchable = Component.objects.filter(kind__in=("service", "probe"), retired_at=None)
    keys = dict(watchable.values_list("id", "key"))
    found: dict[tuple[int, Side], list[_Degraded]] = defaultdict(list)
    for signal, lately in _LATELY.items():
        mark = {"mds-wait": "/mdt", "oss-wait": "/ost", "listing": "/probe/"}[signal]
        peaks = _signals.peaks(signal, (number for number, key in keys.items() if mark in key), now - lately, now, RAW)
        groups = defaultdict(list)
        for each in _signals.watched(now, ids=peaks) if peaks else ():
            if each.signal == signal:
                groups[each.filesystem_id, each.side].append(each)
        for key, group in groups.items():
            group.sort(key=lambda each: -peaks[each.component_id])
            # A long slowdown must not become its own baseline.
            before = known[key].start if key in known else now
            found[key] += _still_degraded(
                signal, group[: None if signal == "listing" else _MOST_OF_A_SIGNAL], before, now
            )
    return {key: degraded for key, degraded in found.items() if degraded}


def _still_degraded(signal: Signal, group: list[Watched], before: datetime, now: datetime) -> list[_Degraded]:
    usual = _signals.baselines(signal, [each.component_id for each in group], before)
    samples, found = _signals.samples(signal, usual, now - PAST[RAW], now, RAW), []
    for each in group:
        if own := samples.get(each.component_id):
            its_spells = spells(own, usual[each.component_id], STANDARDS[signal])
            if its_spells and going_on(its_spells[-1], own[-1]):
                found.append(_Degraded(each, usual[each.component_id], its_spells))
    return found


def _update(slowdown: Slowdown, side: Side, degraded: list[_Degraded], now: datetime) -> None:
    troubled = joined([spell for each in degraded for spell in each.spells])
    worst, (onset, until) = degraded[0], troubled[-1]
    its, targets = worst.watched, list(dict.fromkeys(x for each in degraded for x in each.watched.target_ids))
    if not slowdown.id:
        slowdown.start, slowdown.target_id = from_epoch(onset), targets[0]
    onset = slowdown.start.timestamp()
    slowdown.end, slowdown.is_open, slowdown.times_usual = from_epoch(until), True, worst.times_usual
    slowdown.symptom = _wording.symptom(its.signal, its.host, its.subject, worst.spells[-1].value, worst.usual)
    earlier = Slowdown.objects.filter(filesystem_id=its.filesystem_id, side=side, end__gt=slowdown.start - PAST[RAW])
    troubled += [(start.timestamp(), end.timestamp()) for start, end in earlier.values_list("start", "end")]
    span = (max(onset, until - _LONGEST_JUDGED_SECONDS), until)
    found = attribute(its.filesystem_id, side, targets, span, troubled, onset)
    patience = _PATIENCE_BY_CLIENT if found.by_client else _PATIENCE
    may_decide = found.polls >= POLLS_TO_DECIDE or not found.has_work or now - slowdown.start >= patience
    if may_decide and found.suspects and found.load is not None:
        if slowdown.verdict == "pending":
            slowdown.target_id = found.suspects[0].component_id
        slowdown.verdict, slowdown.load, slowdown.culprits = "jobs", found.load, list(map(asdict, found.suspects))
    elif may_decide and slowdown.verdict != "jobs" and (found.load is not None or slowdown.verdict == "pending"):
        slowdown.verdict, slowdown.load = "unknown" if found.load is None else "no-job", found.load
    slowdown.save()
