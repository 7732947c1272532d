"""Ranking candidates by how well they fit the slowness that was measured: in time, in place and in size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from spiderops.whyslow._picture import Picture
from spiderops.whyslow._slowness import Floats
from spiderops.whyslow._types import Candidate

LIKELY, POSSIBLE = 0.4, 0.15

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
# A fault is noticed a poll or a few after it begins.
_LAG = timedelta(minutes=5)
_LEAST_FRESHNESS = 0.1
_BEGAN_LATE = 0.3
_NEXT_DOOR = 0.6
_OUTDONE = 0.6
# Of its strength, what is left to a candidate that no timing speaks for or against, and to one that they speak against.
_UNMEASURED, _CONTRADICTED = 0.4, 0.08
_BESIDE_THE_POINT = 0.35
_MOST_CAUSES = 5
_SAME_EVENT = timedelta(minutes=10)


@dataclass(frozen=True)
class Fit:
    score: float
    #: Each from 0 to 1, or None if nothing was measured where and when the candidate was.
    time: float | None = None
    place: float | None = None
    size: float | None = None
    #: How many of the targets that it touches were slow meanwhile, and how many could be judged.
    slow: int = 0
    judged: int = 0
    #: How long before they slowed down it began. Negative if it began after.
    lead: timedelta | None = None
    #: They were not slow from the start of the span, so the lead is exact.
    saw_onset: bool = False
    is_next_door: bool = False
    #: `size` is a share of what better candidates left unexplained.
    is_of_rest: bool = False
    #: A better candidate explains the same slowness.
    is_outdone: bool = False


def fold(candidates: Iterable[Candidate]) -> list[Candidate]:
    """One candidate for each fault: an alert, a log incident and the recorded history may all tell of it."""
    kept: list[Candidate] = []
    by_target: dict[int, list[Candidate]] = {}
    for each in sorted(candidates, key=lambda each: (each.kind == "incident", -each.strength, each.since)):
        nearby = by_target.get(min(each.targets, default=0), ())
        if same := next((other for other in nearby if _is_same(other, each)), None):
            same.evidence += [one for one in each.evidence if one not in same.evidence]
            same.stops += each.stops
            continue
        kept.append(replace(each, evidence=list(each.evidence), stops=list(each.stops)))
        for target in each.targets:
            by_target.setdefault(target, []).append(kept[-1])
    return kept


def _is_same(kept: Candidate, other: Candidate) -> bool:
    if kept.origin == other.origin or len(kept.targets & other.targets) * 2 < len(other.targets):
        return False
    if "job" in (kept.kind, other.kind):
        return False
    if other.kind == "incident" or {kept.kind, other.kind} == {"failover", "outage"}:
        return kept.kind not in ("change", "verify") and abs(kept.since - other.since) <= _SAME_EVENT
    overlaps = (not kept.until or other.since <= kept.until) and (not other.until or kept.since <= other.until)
    return kept.kind == other.kind and overlaps and len(kept.targets) <= 2 * len(other.targets)


def rank(candidates: Sequence[Candidate], picture: Picture) -> tuple[list[tuple[Candidate, Fit]], Floats]:
    """The candidates, best first, and the severity that no likely one explains.

    What the best one explains is taken away before the others are judged again, so a second fault is not hidden
    by a larger one.
    """
    left = np.nan_to_num(picture.severity)
    fits = {each: _best_fit(each, picture, left) for each in candidates}
    ranked: list[tuple[Candidate, Fit]] = []
    while fits and len(ranked) < _MOST_CAUSES:
        best = max(fits, key=lambda each: fits[each].score)
        if fits[best].score < LIKELY or not fits[best].slow:
            break
        ranked.append((best, top := fits.pop(best)))
        rows = picture.rows_of(best.neighbours if top.is_next_door else best.targets)
        left[np.ix_(rows, picture.during(best.since, best.until))] = 0
        for each, before in fits.items():
            if before.slow and not before.is_outdone:
                after = _best_fit(each, picture, left)
                outdone = replace(before, score=before.score * _OUTDONE, is_outdone=True)
                behind = replace(after, score=min(after.score, top.score), is_of_rest=True)
                fits[each] = behind if after.size else outdone
    return ranked + sorted(fits.items(), key=lambda pair: -pair[1].score), left


def _best_fit(candidate: Candidate, picture: Picture, left: Floats) -> Fit:
    own = _fit(candidate, picture.rows_of(candidate.targets), picture, left)
    if not candidate.neighbours:
        return own
    wider = _fit(candidate, picture.rows_of(candidate.neighbours), picture, left)
    wider = replace(wider, score=wider.score * _NEXT_DOOR, is_next_door=True)
    is_elsewhere = not candidate.targets & picture.rows.keys()
    return wider if is_elsewhere or (wider.slow and wider.score > own.score) else own


def _fit(candidate: Candidate, rows: NDArray[np.int64], picture: Picture, left: Floats) -> Fit:
    during = picture.during(candidate.since, candidate.until)
    is_known, severity = np.isfinite(picture.severity[rows]), np.nan_to_num(picture.severity[rows])
    judged, slow = (int(each[:, during].any(axis=1).sum()) for each in (is_known, severity))
    if not slow:
        freshness = _freshness(picture.steps[0][0] - candidate.since, _DAY)
        # A server that dies leaves samples only from the step in which it did.
        is_hidden = not is_known[:, during][:, -1:].any()
        doubt = _UNMEASURED if candidate.is_unseen or is_hidden else _CONTRADICTED
        # Slowness that was measured elsewhere is the likelier complaint.
        doubt *= _BESIDE_THE_POINT if left.any() else 1
        return Fit(candidate.strength * freshness * doubt, judged=0 if is_hidden else judged)
    profile, has_samples = severity.sum(axis=0), np.asarray(is_known.any(axis=0))
    onset = int(np.argmax(during & (profile > 0)))
    while onset and (profile[onset - 1] or not has_samples[onset - 1]) and profile[:onset].any():
        onset -= 1
    saw_onset = bool(has_samples[:onset].any())
    begins, ends = picture.steps[onset]
    if saw_onset:
        # It may have begun in a gap between steps, or too late in the step before to move that one's mean.
        begins = picture.steps[np.flatnonzero(has_samples[:onset])[-1]][0]
    lead = max(begins - candidate.since, timedelta()) if candidate.since <= ends + _LAG else ends - candidate.since
    together = np.sum(during & (profile > 0)) / np.sum(during & has_samples)
    time = profile[during].sum() / profile.sum() * (1 + together) / 2
    time *= _BEGAN_LATE if lead < timedelta() else _freshness(lead, _HOUR if saw_onset else _DAY)
    place = slow / judged
    total = picture.weights @ left.sum(axis=1)
    size = picture.weights[rows] @ left[np.ix_(rows, during)].sum(axis=1) / total if total else 0
    score = candidate.strength * time * np.sqrt(place * size)
    return Fit(float(score), float(time), place, float(size), slow, judged, lead, saw_onset)


def _freshness(lead: timedelta, halved_after: timedelta) -> float:
    return max(1 / (1 + max(lead / halved_after, 0)), _LEAST_FRESHNESS)
