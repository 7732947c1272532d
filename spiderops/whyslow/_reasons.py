"""Ranked candidates in words, and the slowness that none of them explains."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from spiderops.times import describe_age
from spiderops.whyslow._picture import Picture
from spiderops.whyslow._ranking import LIKELY, POSSIBLE, Fit
from spiderops.whyslow._schemas import SlowReason
from spiderops.whyslow._scope import Scope
from spiderops.whyslow._slowness import Floats
from spiderops.whyslow._types import Candidate, SlowEvidence

_MOST_TARGETS = 50
_MOST_EVIDENCE = 8
_AT_ONCE = timedelta(minutes=3)
# Being slow is half an answer if it points at a few targets, and less if it is everywhere.
_FEW_SLOW, _MANY_SLOW, _FEW = 0.45, 0.3, 0.25
_ADVICE = {
    True: "Look at its server's load and memory, and at its storage. The top users show many small jobs of one person.",
    False: "Look at what they share: their server, controller and disks. The heat map shows the pattern.",
}


def unexplained(scope: Scope, picture: Picture, left: Floats) -> Iterator[tuple[Candidate, Fit]]:
    """For each file system, its slow MDTs and its slow OSTs. A remnant of what was explained is left out."""
    amounts = picture.weights * left.sum(axis=1)
    is_open = left.sum(axis=1) > np.nansum(picture.severity, axis=1) / 2
    for filesystem in scope.filesystems:
        for side in (scope.mdts, scope.osts):
            peers = scope.on(filesystem.id) & side
            slow = sorted((x for x in peers if is_open[picture.rows[x]]), key=lambda x: -amounts[picture.rows[x]])
            if not slow:
                continue
            rows, is_mdt = picture.rows_of(slow), side is scope.mdts
            steps = np.flatnonzero(left[rows].any(axis=0))
            candidate = Candidate(
                kind="slow",
                summary=f"{scope.some(slow)} {'were' if slow[1:] else 'was'} slow, for no reason on record",
                advice=_ADVICE[is_mdt],
                strength=_FEW_SLOW if is_mdt or len(slow) <= _FEW * len(peers) else _MANY_SLOW,
                since=picture.steps[steps[0]][0],
                until=None if steps[-1] == len(picture.steps) - 1 else picture.steps[steps[-1]][1],
                targets=frozenset(slow),
                evidence=[SlowEvidence(scope.names[each], scope.page(each)) for each in slow[:3]],
                is_dated=bool(steps[0]),
                origin="timings",
            )
            size = float(amounts[rows].sum() / (amounts * is_open)[picture.rows_of(scope.on(filesystem.id))].sum())
            yield candidate, Fit(candidate.strength * size**0.5, size=size, slow=len(slow), judged=len(peers))


def told(candidate: Candidate, fit: Fit, scope: Scope) -> SlowReason:
    touched = (candidate.neighbours if fit.is_next_door else candidate.targets) & scope.names.keys()
    return SlowReason(
        kind=candidate.kind,
        likelihood="likely" if fit.score >= LIKELY else "possible" if fit.score >= POSSIBLE else "unlikely",
        score=round(fit.score, 3),
        summary=candidate.summary,
        why=" ".join(_why(candidate, fit, scope)),
        advice=candidate.advice,
        time_fit=_rounded(fit.time),
        place_fit=_rounded(fit.place),
        size_fit=_rounded(fit.size),
        since=candidate.since if candidate.is_dated else None,
        until=candidate.until,
        filesystems=[each.name for each in scope.filesystems if not scope.on(each.id).isdisjoint(touched)],
        targets=sorted(scope.names[each] for each in touched)[:_MOST_TARGETS],
        target_count=len(touched),
        evidence=[
            SlowEvidence(each.text.replace(f"Alert: {candidate.summary}", "Its alert"), each.url)
            for each in candidate.evidence[:_MOST_EVIDENCE]
        ],
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 2)


def _why(candidate: Candidate, fit: Fit, scope: Scope) -> Iterator[str]:
    if candidate.origin == "timings":
        yield "No job, fault or change fits them well."
        return
    which = "on the same controller" if fit.is_next_door else "that it touches"
    if not fit.slow:
        if not fit.judged:
            yield f"There are no timings to judge by for the targets {which}."
        else:
            yield f"No target {which} was slow meanwhile" + (
                ", but the servers' timings may not show what clients feel of it." if candidate.is_unseen else "."
            )
        if candidate.is_dated and scope.start - candidate.since > timedelta(hours=1):
            yield f"It began {_length(scope.start - candidate.since)} before this span."
        return
    share = f"{fit.slow:,} of the {fit.judged:,} targets {which}" if fit.judged > 1 else f"The target {which}"
    yield f"{share} {'were' if fit.slow > 1 else 'was'} slow meanwhile."
    if candidate.is_dated and fit.lead is not None:
        if fit.lead < timedelta():
            yield f"It began {_length(-fit.lead)} after the slowness did."
        elif not fit.saw_onset and candidate.since < scope.start:
            yield f"It began {_length(scope.start - candidate.since)} before this span."
        else:
            yield (
                "Both began together." if fit.lead <= _AT_ONCE else f"It began {_length(fit.lead)} before the slowness."
            )
    if fit.is_outdone:
        yield "A reason above explains that better."
    else:
        yield f"It covers {fit.size:.0%} of {'what the reasons above leave' if fit.is_of_rest else 'the slowness'}."


def _length(time: timedelta) -> str:
    return describe_age(time.total_seconds())
