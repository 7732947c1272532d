"""For any span: whether a file system was slower than usual, which jobs made it so, and what else wastes its speed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from spiderops.inventory.models import Component
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW, Tier
from spiderops.slowdowns import _findings, _signals, _wording
from spiderops.slowdowns._attribution import PAST, Suspect, attribute
from spiderops.slowdowns._baselines import STANDARDS, Signal, Spell, baseline, joined, spells
from spiderops.slowdowns._findings import Finding
from spiderops.slowdowns._patterns import Side
from spiderops.slowdowns._signals import Watched
from spiderops.slowdowns.models import Slowdown
from spiderops.times import from_epoch

__all__ = ["Degradation", "Finding", "Review", "Suspect", "findings"]

_LONGEST_READ = {RAW: timedelta(hours=12), FIVE_MINUTE: timedelta(days=14), HOURLY: timedelta.max}
_MOST_OSS_SERVICES = 6
_MOST_SLOWDOWNS = 2
_LONGEST_JUDGED_SECONDS = 1800
# Without a wait or a probe, nothing shows that a job's rise did any harm.
_UNCONFIRMED = 0.5


@dataclass(frozen=True)
class Degradation:
    #: `mds-wait`, `oss-wait`, or the probe's `listing` or `stat`.
    signal: Signal
    #: The service or the probe.
    component_id: int
    #: In seconds. None if too little is known of the time before.
    baseline: float | None
    #: In its worst spell, or if it had none, its mean over the span.
    value: float
    is_degraded: bool
    #: Of the worst spell, which may have begun before the span.
    start: datetime | None
    end: datetime | None
    text: str


@dataclass(frozen=True)
class _Course:
    watched: Watched
    usual: float | None
    #: Those in the span, and shortly before it.
    spells: list[Spell]


class Review:
    """One file system in one span. Its waits and probes are read once, for both questions."""

    def __init__(self, filesystem_id: int, start: datetime, end: datetime) -> None:
        self._filesystem_id, self._span = filesystem_id, (start, end)
        self._courses = _courses(filesystem_id, start, end)

    def degradation(self) -> list[Degradation]:
        """Each probe and busy MDS service that has data, and the OSS services that were degraded. The worst first."""
        return _degradation(self._courses, *self._span)

    def suspects(self) -> list[Suspect]:
        """The jobs behind the span's worst slowdowns, the likeliest first. Empty if no job stands out."""
        return _suspects(self._filesystem_id, self._courses, *self._span)


def findings(filesystem_ids: Iterable[int], start: datetime, end: datetime) -> list[Finding]:
    """OSTs whose large writes are diluted by small ones, and the site's uneven routers, in the span's last day."""
    diluted = [found for each in filesystem_ids for found in _findings.diluted_osts(each, start, end)]
    return [*diluted, *_findings.uneven_routers(start, end)]


def _degradation(courses: list[_Course], start: datetime, end: datetime) -> list[Degradation]:
    found, tier = [], _tier(start, end)
    means = {
        signal: _signals.means(signal, ids, start, end, tier)
        for signal in STANDARDS
        if (ids := [each.watched.component_id for each in courses if each.watched.signal == signal])
    }
    for course in courses:
        its = course.watched
        worst = max((x for x in course.spells if x.end > start.timestamp()), key=lambda x: x.value, default=None)
        value = worst.value if worst else means[its.signal].get(its.component_id)
        if value is not None and (worst or its.signal != "oss-wait"):
            since, until = (from_epoch(worst.start), from_epoch(worst.end)) if worst else (None, None)
            text = _wording.symptom(its.signal, its.host, its.subject, value, course.usual)
            found.append(
                Degradation(its.signal, its.component_id, course.usual, value, bool(worst), since, until, text)
            )
    return sorted(found, key=lambda each: -each.is_degraded * each.value / (each.baseline or 1))


def _suspects(filesystem_id: int, courses: list[_Course], start: datetime, end: datetime) -> list[Suspect]:
    found = [*_suspects_on("metadata", courses, start, end), *_suspects_on("data", courses, start, end)]
    if not any(each.usual is not None and each.watched.side == "metadata" for each in courses):
        found += _unconfirmed(filesystem_id, start, end)
    stored = Slowdown.objects.filter(filesystem_id=filesystem_id, end__gt=start, start__lt=end, verdict="jobs")
    judged_now = {each.job for each in found}
    # They were judged on samples that may be gone by now.
    found += [
        Suspect(**culprit)
        for culprits in stored.order_by("-times_usual").values_list("culprits", flat=True)[:10]
        for culprit in culprits
        if culprit["job"] not in judged_now
    ]
    best: dict[str, Suspect] = {}
    for each in sorted(found, key=lambda each: -each.score):
        best.setdefault(each.job, each)
    return list(best.values())


def _suspects_on(side: Side, courses: list[_Course], start: datetime, end: datetime) -> Iterator[Suspect]:
    # A slow `stat` does not say which OSTs are slow.
    own = [
        (x.watched, spell)
        for x in courses
        for spell in x.spells
        if x.watched.side == side and x.watched.signal != "stat"
    ]
    own.sort(key=lambda each: -each[1].value)
    troubled, first, last = joined([spell for _, spell in own]), start.timestamp(), end.timestamp()
    within = sorted((each for each in troubled if each[1] > first), key=lambda each: max(each[0], first) - each[1])
    for onset, until in within[:_MOST_SLOWDOWNS]:
        slow = [its for its, spell in own if onset <= spell.start < until]
        targets = list(dict.fromkeys(target for its in slow for target in its.target_ids))
        since = max(onset, first)
        span = (since, min(until, last, since + _LONGEST_JUDGED_SECONDS))
        found = attribute(slow[0].filesystem_id, side, targets, span, troubled, onset)
        if found.load is not None:
            yield from found.suspects


def _unconfirmed(filesystem_id: int, start: datetime, end: datetime) -> list[Suspect]:
    names = Component.objects.filter(id=filesystem_id).values_list("key", flat=True)
    mdts = Component.objects.filter(kind="mdt", attributes__filesystem=names.first() or "").order_by("name")
    if not (ids := list(mdts.values_list("id", flat=True))):
        return []
    span = (max(start, end - PAST[RAW]).timestamp(), end.timestamp())
    found = attribute(filesystem_id, "metadata", ids, span, (), span[0])
    return [
        replace(each, score=each.score * _UNCONFIRMED, evidence=f"{each.evidence}; no wait or probe shows harm")
        for each in found.suspects
        if found.load is not None
    ]


def _tier(start: datetime, end: datetime) -> Tier:
    return next(
        tier for tier in _signals.tiers_reaching("samples_service", start) if end - start <= _LONGEST_READ[tier]
    )


def _courses(filesystem_id: int, start: datetime, end: datetime) -> list[_Course]:
    tier, courses = _tier(start, end), []
    by_signal: dict[Signal, dict[int, Watched]] = defaultdict(dict)
    for each in _signals.watched(end, filesystem_id):
        by_signal[each.signal][each.component_id] = each
    for signal, own in by_signal.items():
        ids = _worst_oss_services(list(own), start, end, tier) if signal == "oss-wait" else list(own)
        usual, standard = _signals.baselines(signal, ids, start), STANDARDS[signal]
        if young := [number for number in ids if number not in usual]:
            # The span reaches back to the first sample, so it is its own baseline.
            for number, all_of_it in _signals.samples(signal, young, start - PAST[tier], end, tier).items():
                if (found := baseline(all_of_it)) is not None:
                    usual[number] = found
        high = _signals.samples(signal, usual, start - PAST[tier], end, tier, least=standard.margin) if usual else {}
        for number in ids:
            its_spells = spells(high[number], usual[number], standard) if number in high else []
            courses.append(_Course(own[number], usual.get(number), its_spells))
    return courses


def _worst_oss_services(ids: list[int], start: datetime, end: datetime, tier: Tier) -> list[int]:
    """There are too many to read every raw sample. The rollups lack only the last minutes."""
    coarse = FIVE_MINUTE if tier is RAW else HOURLY
    peaks = _signals.peaks("oss-wait", ids, max(start, end - _LONGEST_READ[FIVE_MINUTE]), end, coarse)
    peaks |= _signals.peaks("oss-wait", ids, max(start, end - timedelta(minutes=5)), end, RAW)
    return sorted(peaks, key=lambda number: -peaks[number])[:_MOST_OSS_SERVICES]
