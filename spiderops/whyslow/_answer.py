"""From a span to the ranked reasons."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from spiderops.inventory.models import Component
from spiderops.inventory.pace import slowest_poll
from spiderops.slowdowns.suspects import Review
from spiderops.whyslow import _from_jobs
from spiderops.whyslow._from_alerts import MOST_READ, from_alerts, from_incidents
from spiderops.whyslow._from_history import from_history
from spiderops.whyslow._picture import Picture, paint
from spiderops.whyslow._ranking import LIKELY, Fit, fold, rank
from spiderops.whyslow._reasons import told, unexplained
from spiderops.whyslow._samples import Step, plan_steps
from spiderops.whyslow._schemas import SlowFilesystem, SlowReason, State, WhySlow
from spiderops.whyslow._scope import Scope
from spiderops.whyslow._signals import measure
from spiderops.whyslow._types import Candidate, Signal
from spiderops.whyslow._verdicts import judge_filesystem, state_of

_MOST_REASONS = 20
_FAIR = 0.3
_LEAST_SILENCE = timedelta(minutes=2)
_WORST_FIRST: tuple[State, ...] = ("slower", "unknown", "normal")


def explain(filesystems: list[Component], start: datetime, end: datetime, now: datetime) -> WhySlow:
    scope = Scope(filesystems, start, end)
    found = [*from_alerts(scope), *from_incidents(scope), *from_history(scope)]
    candidates = fold(each for each in found if not scope.names.keys().isdisjoint(each.targets | each.neighbours))
    stops = [x for each in candidates for x in each.stops if x.since <= end and (x.until or end) > start]
    reviews = {each.id: Review(each.id, start, end) for each in filesystems}
    degradations = {number: review.degradation() for number, review in reviews.items()}
    degraded = [
        _from_jobs.degraded_spell(scope, number, x)
        for number, its in degradations.items()
        for x in its
        if x.is_degraded
    ]
    strongest = sorted(candidates, key=lambda each: -each.strength)
    notable = [*(max(each.since, start) for each in (*degraded, *stops)), *(each.since for each in strongest)]
    steps = plan_steps(start, end, now, len(scope.names), notable)
    signals = measure(scope, steps)
    peers = {each: (scope.paths[each].filesystem, each in scope.mdts) for each in scope.names}
    picture = paint(peers, [(each.start, each.end) for each in steps], signals, [*degraded, *stops])
    silent = _silent(signals, steps)
    states = {each.id: state_of(scope.on(each.id), picture, silent) for each in filesystems}
    doubtful = [number for number, state in states.items() if state != "normal"]
    for number in doubtful:
        candidates += _from_jobs.from_suspects(scope, number, reviews[number].suspects(), picture)
    candidates += _from_jobs.from_findings(scope, doubtful) if doubtful else ()
    ranked = _ranked(candidates, scope, picture)
    reasons = [told(*each, scope) for each in ranked[:_MOST_REASONS]]
    verdicts = [
        judge_filesystem(
            each,
            scope,
            states[each.id],
            signals=signals,
            degradations=degradations[each.id],
            stops=stops,
            silent=silent,
            reasons=reasons,
            has_job_stats=_from_jobs.has_job_stats(scope, each.id, picture),
        )
        for each in filesystems
    ]
    verdicts.sort(key=lambda each: _WORST_FIRST.index(each.state))
    return WhySlow(
        start=start,
        end=end,
        state=verdicts[0].state if verdicts else "unknown",
        summary=_summary(verdicts, reasons, _is_sampled(scope, steps)),
        filesystems=verdicts,
        reasons=reasons,
        notes=list(_notes(scope, steps, found, len(ranked))),
    )


def _silent(signals: Sequence[Signal], steps: Sequence[Step]) -> frozenset[int]:
    """The targets that had samples, in the span or its baseline, but have none in its last minutes."""
    silence = max(_LEAST_SILENCE, 2 * slowest_poll("lustre"))
    last = [step.end > steps[-1].end - silence for step in steps]
    expected, heard = set[int](), set[int]()
    for signal in (each for each in signals if not each.is_vague):
        has_samples = np.isfinite(signal.requests)
        for found, rows in (
            (expected, has_samples.any(1) | np.isfinite(signal.usual)),
            (heard, has_samples[:, last].any(1)),
        ):
            found.update(*(signal.targets[row] for row in np.flatnonzero(rows).tolist()))
    return frozenset(expected - heard)


def _ranked(candidates: list[Candidate], scope: Scope, picture: Picture) -> list[tuple[Candidate, Fit]]:
    ranked, left = rank(candidates, picture)
    rest = list(unexplained(scope, picture, left))
    osts = [each.targets for each, _ in rest if each.targets <= scope.osts]
    if busy := [job for each in osts for job in _from_jobs.from_busy_osts(scope, each, picture)]:
        ranked, left = rank([*candidates, *busy], picture)
        rest = list(unexplained(scope, picture, left))
    # A cause goes before mere slowness, also one that fits only fairly.
    fair = [each.targets for each, fit in ranked if _FAIR <= fit.score < LIKELY and fit.slow]
    rest = [pair for pair in rest if not any(pair[0].targets <= targets for targets in fair)]
    return sorted([*ranked, *rest], key=lambda pair: -min(pair[1].score, LIKELY))


def _summary(verdicts: list[SlowFilesystem], reasons: list[SlowReason], is_sampled: bool) -> str:
    if not verdicts:
        return "No file system has been seen."
    state = verdicts[0].state
    names = [each.name for each in verdicts if each.state == state]
    subject = f"{' and '.join(names)} {'were' if names[1:] else 'was'}"
    opening = {
        "slower": f"{subject} slower than usual.",
        "normal": f"{subject} no slower than usual{', in a sample of the hours' * is_sampled}.",
        "unknown": f"Whether {subject} slow is not known.",
    }[state]
    if not reasons or reasons[0].likelihood == "unlikely":
        return opening
    return f"{opening} {'Most likely' if reasons[0].likelihood == 'likely' else 'Worth a look'}: {reasons[0].summary}."


def _is_sampled(scope: Scope, steps: list[Step]) -> bool:
    return sum((each.end - each.start for each in steps), timedelta()) < 0.9 * (scope.end - scope.start)


def _notes(scope: Scope, steps: list[Step], found: list[Candidate], reasons: int) -> Iterator[str]:
    if _is_sampled(scope, steps):
        yield f"Only {len(steps)} hours of this span were compared with the baseline. Narrow it to a day to see all."
    elif steps[0].tier.seconds >= 3600:
        yield "This span was judged on hourly means, which can hide a short slowdown."
    if any(sum(each.origin == origin for each in found) >= MOST_READ for origin in ("alert", "logs")):
        yield f"Only the latest {MOST_READ} alerts and incidents were considered."
    if reasons > _MOST_REASONS:
        yield f"{reasons - _MOST_REASONS:,} less likely reasons are not listed."
