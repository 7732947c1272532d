"""Candidates from the jobs, and from what else the watch for slowdowns has found."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from urllib.parse import urlencode

import numpy as np
from django.urls import reverse

from spiderops.inventory.models import Component
from spiderops.slowdowns.suspects import Degradation, Suspect, findings
from spiderops.slowdowns.telling import job_named, remedy
from spiderops.whyslow._picture import Picture
from spiderops.whyslow._scope import Scope
from spiderops.whyslow._types import Candidate, SlowEvidence, Spell
from spiderops.workload import history
from spiderops.workload.jobs import describe

_MOST_SUSPECTS = 5
# A job with less of the load may only have happened to start as something else went wrong.
_TELLING_SHARE = 0.4
_STEPS = 24
_POLL = timedelta(minutes=1)
_GLANCE = timedelta(minutes=10)
_MOST_OSTS = 8
# For a job that merely made OSTs busy: its share of what was added, and how much that must be.
_LEAST_SHARE, _LEAST_RISE = 0.5, 1.5
_MOST_FINDINGS = 5


def degraded_spell(scope: Scope, filesystem_id: int, found: Degradation) -> Spell:
    part, whole = Component.objects.get(id=found.component_id), scope.on(filesystem_id)
    side = whole & (scope.mdts if found.signal in ("mds-wait", "listing") else scope.osts)
    if found.signal in ("mds-wait", "oss-wait"):
        own = side & scope.behind(part)
    else:
        own = frozenset(each for each in side if scope.names[each] == part.attributes.get("target"))
    factor = found.value / max(found.baseline or 0, 1e-6)
    return Spell(own or side, found.start or scope.start, found.end, factor, is_vague=found.signal == "stat")


def has_job_stats(scope: Scope, filesystem_id: int, picture: Picture) -> bool:
    """Whether they were read where and when it was slow, or if it never was, anywhere in the span."""
    whole, end = scope.on(filesystem_id), scope.end + _POLL
    if span := picture.slow_span(slow := picture.slow(whole)):
        found = history.totals("jobs", span[0], span[1] + _POLL, filesystem_id).by_name.values()
        seen = {"metadata_ops" for each in found if each["metadata_ops"]} | {"bytes" for each in found if _bytes(each)}
        return {"metadata_ops" if each in scope.mdts else "bytes" for each in slow} <= seen
    # A few targets at the span's end nearly always settle it, and cost far less than the whole.
    few = [*(whole & scope.mdts), *sorted(whole & scope.osts)[:_MOST_OSTS]]
    return bool(
        history.totals("jobs", max(scope.start, end - _GLANCE), end, component_ids=few).by_name
        or history.totals("jobs", scope.start, end, filesystem_id).by_name
    )


def from_suspects(scope: Scope, filesystem_id: int, suspects: list[Suspect], picture: Picture) -> Iterator[Candidate]:
    for suspect in suspects[:_MOST_SUSPECTS]:
        is_metadata = suspect.component_id in scope.mdts
        first, last = picture.slow_span([suspect.component_id]) or (scope.start, scope.end)
        around = max(first - _GLANCE, scope.start), min(last + _GLANCE, scope.end)
        since, until = _busiest_time(filesystem_id, suspect.job, is_metadata, *around)
        yield Candidate(
            kind="job",
            summary=f"{_job(suspect.job, since)}: {suspect.pattern}",
            advice=remedy("this job", suspect.share, suspect.advice),
            strength=suspect.score * min(suspect.share / _TELLING_SHARE, 1),
            since=since,
            until=until if until + 2 * _POLL < scope.end else None,
            targets=frozenset([suspect.component_id]) | _also_slowed(scope, filesystem_id, suspect, since, picture),
            evidence=[SlowEvidence(suspect.evidence, _job_page(scope, suspect.job))],
            is_dated=since > around[0],
            origin="jobs",
        )


def _busiest_time(
    filesystem_id: int, job: str, is_metadata: bool, start: datetime, end: datetime
) -> tuple[datetime, datetime]:
    """From when to when it did at least half of its most."""
    wanted = max((end - start) / _STEPS, _POLL) // _POLL * _POLL.seconds
    seconds, points = history.series("jobs", job, start, end, _round_step(wanted), filesystem_id)
    loads = {time: its["metadata_ops"] if is_metadata else its["ops"] - its["metadata_ops"] for time, its in points}
    busy = [time for time, load in loads.items() if 2 * load >= max(loads.values())]
    if not busy:
        return start, end
    # A poll bears the time of its end.
    return max(busy[0] - _POLL, start), busy[-1] + timedelta(seconds=seconds)


def _round_step(seconds: int) -> int:
    """Only whole buckets can be read from the rollups."""
    return next(seconds // each * each for each in (3600, 300, 1) if seconds >= each)


def _also_slowed(
    scope: Scope, filesystem_id: int, suspect: Suspect, since: datetime, picture: Picture
) -> frozenset[int]:
    """The slow targets on the servers that it worked on, or if that is no longer known, all of their kind."""
    slow = picture.slow(scope.on(filesystem_id) & (scope.mdts if suspect.component_id in scope.mdts else scope.osts))
    used = {each.component_id for each in history.intervals("jobs", since, since + _GLANCE / 2, slow, suspect.job)}
    servers = {scope.paths[each].server for each in used}
    return frozenset(each for each in slow if not used or scope.paths[each].server in servers)


def from_busy_osts(scope: Scope, osts: frozenset[int], picture: Picture) -> Iterator[Candidate]:
    """A job can slow the disks of some OSTs without making requests queue, which is all that `suspects` sees."""
    worst = sorted(osts, key=lambda each: -np.nansum(picture.severity[picture.rows[each]]))[:_MOST_OSTS]
    since, until = picture.slow_span(worst) or (scope.start, scope.end)
    length = min(until - since, _GLANCE)
    before, during = (
        history.totals("jobs", at, at + length, component_ids=worst) for at in (since - length - _POLL, since)
    )
    if not before.remainder or not during.remainder or not during.by_name:
        return
    usual, total = (sum(map(_bytes, (*x.by_name.values(), x.remainder or {}))) for x in (before, during))
    added = {job: _bytes(its) - _bytes(before.by_name.get(job, {})) for job, its in during.by_name.items()}
    job = max(added, key=added.__getitem__)
    if total > _LEAST_RISE * usual and added[job] >= _LEAST_SHARE * (total - usual):
        share = _bytes(during.by_name[job]) / total
        text = f"it added {added[job] / length.total_seconds() / 1e6:,.0f} MB/s, and made {share:.0%} of their traffic"
        yield Candidate(
            kind="job",
            summary=f"{_job(job, since)}: heavy I/O on {scope.some(worst)}",
            advice="More stripes would spread its load. `spiderops placement` names OSTs with room for it.",
            strength=0.7,
            since=since,
            until=until if until < scope.end else None,
            targets=osts,
            evidence=[SlowEvidence(text, _job_page(scope, job))],
            is_dated=False,
            origin="jobs",
        )


def from_findings(scope: Scope, filesystem_ids: list[int]) -> Iterator[Candidate]:
    found, whole = findings(filesystem_ids, scope.start, scope.end), frozenset().union(*map(scope.on, filesystem_ids))
    for kind in ("diluted-writes", "uneven-router"):
        if alike := [each for each in found if each.kind == kind]:
            is_router = kind == "uneven-router"
            yield Candidate(
                kind="link" if is_router else "slow",
                summary=alike[0].text + (f" (and {len(alike) - 1} more like it)" if alike[1:] else ""),
                advice=alike[0].advice,
                # Both tend to be old.
                strength=0.35,
                since=scope.start,
                until=None,
                targets=whole if is_router else frozenset(each.component_id for each in alike),
                evidence=[SlowEvidence(each.text, scope.page(each.component_id)) for each in alike[:_MOST_FINDINGS]],
                is_unseen=is_router,
                is_dated=False,
                origin="findings",
            )


def _bytes(amounts: history.Amounts) -> float:
    return amounts.get("read_bytes", 0) + amounts.get("write_bytes", 0)


def _job(job: str, at: datetime) -> str:
    info = describe([job], at)[job]
    return job_named(job, info.user, info.name)


def _job_page(scope: Scope, job: str) -> str:
    return f"{reverse('job')}?{urlencode({'id': job})}&{scope.range}"
