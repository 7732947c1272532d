"""Whether each file system was slower than usual, in figures and in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from spiderops.inventory.models import Component
from spiderops.slowdowns.suspects import Degradation
from spiderops.slowdowns.telling import duration
from spiderops.whyslow._picture import Picture
from spiderops.whyslow._schemas import Jobs, SlowFilesystem, SlowReason, SlowTiming, State
from spiderops.whyslow._scope import Scope
from spiderops.whyslow._types import Signal, Spell

_JOBS: dict[Jobs, str] = {
    "responsible": "A job is responsible.",
    "possible": "A job may have a part in it.",
    "none": "No job is responsible.",
    "unknown": "Job stats are off or were not polled, so whether a job is responsible cannot be known.",
}
_PROBES = {"listing": "Probe: listing", "stat": "Probe: stat"}


def state_of(targets: frozenset[int], picture: Picture, silent: frozenset[int]) -> State:
    """Never `normal` while some targets have gone silent: they may be the ones that hang."""
    severity = picture.severity[picture.rows_of(targets)]
    if (severity > 0).any():
        return "slower"
    return "normal" if np.isfinite(severity).any() and not silent & targets else "unknown"


def judge_filesystem(
    filesystem: Component,
    scope: Scope,
    state: State,
    *,
    signals: Sequence[Signal],
    degradations: Sequence[Degradation],
    stops: Sequence[Spell],
    silent: frozenset[int],
    reasons: Sequence[SlowReason],
    has_job_stats: bool,
) -> SlowFilesystem:
    whole = scope.on(filesystem.id)
    timings = [*_timings(signals, whole, scope), *_probes(degradations, scope)]
    slow = [each for each in timings if each.state == "slower"]
    signs = [_sign(each) for each in sorted(slow, key=lambda each: -each.seconds / (each.baseline_seconds or 1))[:2]]
    # A brief spell that a long step averages away.
    signs = signs or [each.text for each in degradations if each.is_degraded][:1]
    if stopped := whole & frozenset().union(*(each.targets for each in stops)):
        signs.insert(0, f"{scope.some(stopped)} stopped serving")
    if state == "slower":
        summary = f"{filesystem} was slower than usual: {'; '.join(signs)}."
    elif state == "normal":
        summary = f"{filesystem} was no slower than usual."
    else:
        why = "there is no baseline to compare with yet" if timings else "no timings were recorded for this span"
        why = f"nothing was heard from {scope.some(silent & whole)}" if silent & whole and timings else why
        summary = f"Whether {filesystem} was slow is not known: {why}."
    blamed = [x for x in reasons if x.kind == "job" and x.likelihood != "unlikely" and filesystem.name in x.filesystems]
    jobs: Jobs = "none" if has_job_stats else "unknown"
    if blamed:
        jobs = "responsible" if blamed[0].likelihood == "likely" else "possible"
    return SlowFilesystem(
        id=filesystem.id,
        name=filesystem.name,
        state=state,
        summary=summary,
        jobs=jobs,
        jobs_summary="No job stands out." if jobs == "none" and state != "slower" else _JOBS[jobs],
        timings=timings,
    )


def _timings(signals: Sequence[Signal], whole: frozenset[int], scope: Scope) -> Iterator[SlowTiming]:
    for signal in signals:
        is_own = np.array([not each.isdisjoint(whole) for each in signal.targets])[:, None]
        choices: dict[State, np.ndarray] = {
            "slower": is_own & (signal.factors > 1),
            "normal": is_own & np.isfinite(signal.factors),
            "unknown": is_own & np.isfinite(signal.means),
        }
        for state, cells in choices.items():
            if cells.any():
                yield _timing(signal, state, cells, whole, scope)
                break


def _timing(signal: Signal, state: State, cells: np.ndarray, whole: frozenset[int], scope: Scope) -> SlowTiming:
    rows, requests = cells.nonzero()[0], signal.requests[cells]
    slow = whole & frozenset().union(*(signal.targets[row] for row in set(rows.tolist()))) if state == "slower" else ()
    return SlowTiming(
        name=signal.label,
        state=state,
        seconds=np.average(signal.means[cells], weights=requests),
        baseline_seconds=None if state == "unknown" else np.average(signal.usual[rows], weights=requests),
        where="" if signal.is_vague else scope.some(slow),
        url=scope.page(signal.ids[rows[np.argmax(signal.means[cells])]]),
    )


def _probes(degradations: Sequence[Degradation], scope: Scope) -> Iterator[SlowTiming]:
    for signal, name in _PROBES.items():
        if worst := next((each for each in degradations if each.signal == signal), None):
            yield SlowTiming(
                name=name,
                state="slower" if worst.is_degraded else "unknown" if worst.baseline is None else "normal",
                seconds=worst.value,
                baseline_seconds=worst.baseline,
                where="",
                url=scope.page(worst.component_id),
            )


def _sign(timing: SlowTiming) -> str:
    usually = f" (usually {duration(timing.baseline_seconds)})" if timing.baseline_seconds is not None else ""
    return f"{timing.name} took {duration(timing.seconds)}{usually}{timing.where and f' on {timing.where}'}"
