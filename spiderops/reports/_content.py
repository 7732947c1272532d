"""What a replacement report says, as plain data."""

import shlex
from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Max

from spiderops.inventory.identity import MEMBER_OF
from spiderops.inventory.models import Component, Installation, Reading
from spiderops.inventory.topology import current_links
from spiderops.metrics.families import FAMILIES, FIVE_MINUTE
from spiderops.reports._capacity import capacity_content
from spiderops.site import Site
from spiderops.slowdisks.models import DailyCount, Replacement, SlowPart, Verdict
from spiderops.slowdisks.replacements import Step, queue
from spiderops.sql import execute
from spiderops.times import iso

_ERRORS = ("recovered_errors", "unrecovered_errors", "retries", "timeouts")
_HISTOGRAM_EDGES = (-0.025, 0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5)
_TREND_DAYS = 91


def report_content(site: Site, now: datetime) -> dict[str, Any]:
    verdicts = Verdict.objects.filter(component__retired_at=None)
    bins = Counter(verdicts.values_list("component__kind", "bin"))
    judged_at = verdicts.aggregate(latest=Max("judged_at"))["latest"]
    trend = DailyCount.objects.filter(kind="disk", day__gt=now.date() - timedelta(days=_TREND_DAYS)).order_by("day")
    done = Replacement.objects.filter(new_disk__isnull=False, changed_at__gt=now - timedelta(days=7))
    return {
        "site": site.name,
        "simulated": Installation.objects.exclude(simulated_site="").exists(),
        "time": iso(now),
        "judged_at": judged_at and iso(judged_at),
        "rebuilds_per_array": site.slow_disks.rebuilds_per_array,
        "bins": {kind: {name: bins[kind, name] for name in Verdict.BINS} for kind in ("disk", "ost")},
        "histogram": _histogram(),
        "trend": [{"day": each.day.isoformat(), **each.counts} for each in trend],
        "parts": list(SlowPart.objects.order_by("-slower_by").values("kind", "name", "slower_by", "disks")),
        "lines": _lines(queue(site, now), now),
        "capacity": capacity_content(site, now),
        "done": list(
            done.order_by("changed_at").values(
                "disk__name", "new_disk__name", "slot__name", "status", "before", "after"
            )
        ),
    }


def _histogram() -> list[dict[str, Any]]:
    judged = Verdict.objects.filter(component__kind="disk", component__retired_at=None).exclude(bin="undecided")
    shares = np.array(list(judged.values_list("slower_by", flat=True)), float)
    counts = np.bincount(np.searchsorted(_HISTOGRAM_EDGES, shares), minlength=len(_HISTOGRAM_EDGES) + 1)
    labels = [*(f"{edge * 100:g}%" for edge in _HISTOGRAM_EDGES), "more"]
    return [{"up_to": label, "count": count} for label, count in zip(labels, counts.tolist(), strict=True)]


def _lines(steps: list[Step], now: datetime) -> list[dict[str, Any]]:
    groups = {step.place.raid_group_id for step in steps}
    members = dict(current_links(MEMBER_OF).filter(parent_id__in=groups).values_list("child_id", "parent_id"))
    disks = [step.replacement.disk_id for step in steps]
    verdicts = Verdict.objects.in_bulk([*members, *disks])
    counters = dict(
        Reading.objects.filter(component_id__in=disks, values__has_any_keys=_ERRORS).values_list(
            "component_id", "values"
        )
    )
    peaks = _peak_bandwidths({target for step in steps for target in step.place.targets}, now)
    paces: dict[int | None, dict[int, float]] = {group: {} for group in groups}
    for member, group in members.items():
        if member in verdicts and verdicts[member].bin != "undecided":
            paces[group][member] = 1 + (verdicts[member].slower_by or 0)
    lines = []
    for rank, step in enumerate(steps, 1):
        disk, verdict = step.replacement.disk, verdicts.get(step.replacement.disk_id)
        regain = _regain(paces[step.place.raid_group_id], disk.id) if step.replacement.reason == "slow" else None
        peak = sum(peaks.get(target, 0) for target in step.place.targets)
        evidence = verdict.evidence if verdict else {}
        lines.append(
            {
                "rank": rank,
                "batch": step.batch,
                "waits_for": step.waits_for,
                "reason": step.replacement.reason,
                "status": step.replacement.status,
                "enclosure": (step.place.slot or "").rpartition("/")[0],
                "slot": disk.attributes.get("slot"),
                "serial": disk.name,
                **{name: disk.attributes.get(name) for name in ("wwn", "model", "firmware")},
                "raid_group": step.place.raid_group,
                "osts": list(step.place.targets),
                "slower_by": verdict.slower_by if verdict and verdict.bin != "undecided" else None,
                **{name: evidence.get(name) for name in ("pattern", "since", "latency_ms", "peer_latency_ms")},
                "ratios": evidence.get("ratios", []),
                **{name: counters.get(disk.id, {}).get(name) for name in _ERRORS},
                "regain": regain,
                "regain_bytes_per_second": regain * peak if regain is not None and peak else None,
                "recheck": f"spiderops recheck {shlex.quote(disk.name)}",
            }
        )
    return lines


def _regain(paces: dict[int, float], disk: int) -> float | None:
    """A stripe goes at the pace of its slowest disk, so replacing one gains only up to the next slowest.

    The disk is taken out of `paces`: a second one of the group counts on the first having been replaced.
    """
    if disk not in paces:
        return None
    before = max(paces.values())
    del paces[disk]
    return before / max([1, *paces.values()]) - 1


def _peak_bandwidths(targets: set[str], now: datetime) -> dict[str, float]:
    """Each OST's best five minutes in the last week."""
    names = dict(Component.objects.filter(kind="ost", name__in=targets).values_list("id", "name"))
    rows = execute(
        f"SELECT component_id, max((read_bytes + write_bytes) / seconds) FROM {FAMILIES['ost'].table(FIVE_MINUTE)} "
        "WHERE component_id = ANY(%s::int[]) AND time > %s GROUP BY 1",
        [list(names), now - timedelta(days=7)],
    )
    return {names[number]: peak for number, peak in rows if peak}
