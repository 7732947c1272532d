from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from spiderops.slowdisks.detection._arrays import Floats, in_blocks, known, mean, median, rows_by
from spiderops.slowdisks.detection._judging import FULL_EVIDENCE_HOURS, MIN_HOURS, Judgement, judge
from spiderops.slowdisks.detection._peers import MIN_PEERS, find_peers, log_loads, usable_levels, without_load
from spiderops.slowdisks.detection._shared import Parts
from spiderops.slowdisks.detection._types import Detection, Finding, Limits, Trace

_CHART_POINTS = 42


def detect(trace: Trace, limits: Limits) -> Detection:
    """Bin disks against their RAID groups, and find what slows many of them at once."""
    if not trace.members:
        return Detection([], [], [])
    peers, parts = find_peers(trace), Parts(trace, limits)
    # Suspects pull their group's median towards them, so the second pass compares without them.
    excess = peers.levels - peers.of_members(peers.references(peers.unmatched))
    shared_suspects = parts.take_out(excess, peers.coarse)
    suspects = judge(excess, trace.step_seconds, limits, coarse=peers.coarse).bins == "slow"
    known_slow = int((suspects & ~peers.unmatched).sum())
    for part, _, _ in shared_suspects:
        suspects[part.rows] = True
    references = peers.references(suspects)
    excess = peers.levels - peers.of_members(references)
    shared = [
        part.cause(rise)
        for part, rise, blamed in parts.take_out(excess, peers.coarse)
        if blamed and part.kind != "firmware"
    ]
    shared += parts.behind_whole_groups(peers, references)
    levels = usable_levels(trace)
    judgement = judge(excess, trace.step_seconds, limits, coarse=peers.coarse, known_slow=known_slow)
    return Detection(
        list(_findings(trace, excess, levels, peers.unmatched, judgement)),
        sorted(shared, key=lambda cause: -cause.slower_by),
        list(parts.slow_classes(peers, references, levels)),
    )


def detect_targets(trace: Trace, limits: Limits) -> list[Finding]:
    """Bin OSTs against the others of their `group` and `model`. They do not share a load, so it is allowed for."""
    if not trace.members:
        return []
    levels, loads = usable_levels(trace), log_loads(trace)
    excess = np.full_like(levels, np.nan)
    for rows in rows_by((member.group, member.model) for member in trace.members).values():
        rest = without_load(levels[rows], [load[rows] for load in loads])
        excess[rows] = rest - np.where(known(rest, 0) >= MIN_PEERS, median(rest, 0), np.nan)
    return list(
        _findings(trace, excess, levels, np.zeros(len(levels), bool), judge(excess, trace.step_seconds, limits))
    )


def _findings(
    trace: Trace, excess: Floats, levels: Floats, unmatched: NDArray[np.bool_], judgement: Judgement
) -> Iterator[Finding]:
    charts = np.exp(mean(in_blocks(excess, -(-excess.shape[1] // _CHART_POINTS))))
    for row, member in enumerate(trace.members):
        verdict, hours, first = str(judgement.bins[row]), float(judgement.hours[row]), judgement.first_step[row]
        # A rare model that keeps up with its group is fine. One that does not may just be a slower model.
        if unmatched[row] and verdict != "ok":
            verdict = "undecided"
        slower_by = _number(np.expm1(judgement.excess[row]))
        if verdict == "ok":
            yield Finding(member=member, bin=verdict, slower_by=slower_by, hours=hours)
            continue
        latency = _number(np.exp(mean((levels[row] + 0 * excess[row])[first:])))
        yield Finding(
            member=member,
            bin=verdict,
            slower_by=slower_by,
            margin=_number(np.expm1(judgement.margin[row])),
            since=trace.start + int(first) * trace.step_seconds,
            pattern="" if verdict == "undecided" else str(judgement.pattern[row]),
            hours=hours,
            latency_seconds=latency,
            peer_latency_seconds=None if latency is None or slower_by is None else latency / (1 + slower_by),
            reason=_reason(trace, row, levels, hours, bool(unmatched[row])) if verdict == "undecided" else "",
            ratios=[_number(each, 3) for each in charts[row]],
        )


def _reason(trace: Trace, row: int, levels: Floats, hours: float, is_unmatched: bool) -> str:
    if is_unmatched and hours:
        return "too few disks of its model to compare with"
    if hours < MIN_HOURS <= trace.rebuilding[row].sum() * trace.step_seconds / 3600:
        return "rebuilding"
    if not known(levels[row]):
        return "idle"
    if not hours:
        return f"fewer than {MIN_PEERS} peers at work, or its group was rebuilding"
    return f"{hours:.3g} hours of evidence, and a close case needs {FULL_EVIDENCE_HOURS}"


def _number(value: Floats, digits: int = 7) -> float | None:
    return None if np.isnan(value) else round(float(value), digits)
