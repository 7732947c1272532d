"""Running detection on the stored counters, and keeping its results."""

from collections import Counter
from datetime import datetime

from django.db import transaction

from spiderops.inventory.models import Component
from spiderops.site import Site
from spiderops.slowdisks._traces import disk_trace, ost_trace
from spiderops.slowdisks.detection import Detection, Finding, Limits, detect, detect_targets
from spiderops.slowdisks.models import DailyCount, SlowPart, Verdict
from spiderops.sql import lock


def _limits(site: Site) -> Limits:
    return Limits(site.slow_disks.acceptance_limit, site.slow_disks.production_limit)


def detect_stored(site: Site, now: datetime) -> Detection:
    """Detect slow disks in the week before `now`, and keep nothing."""
    return detect(disk_trace(now)[1], _limits(site))


@transaction.atomic
def bin_components(site: Site, now: datetime) -> None:
    """Bin every disk and OST on the week before `now`."""
    lock("binning")
    (disk_ids, disks), (ost_ids, osts) = disk_trace(now), ost_trace(now)
    detection = detect(disks, _limits(site))
    judged = {"disk": (disk_ids, detection.findings), "ost": (ost_ids, detect_targets(osts, _limits(site)))}
    Verdict.objects.all().delete()
    for kind, (ids, findings) in judged.items():
        verdicts = [_verdict(number, finding, now) for number, finding in zip(ids, findings, strict=True)]
        Verdict.objects.bulk_create(verdicts, batch_size=2000)
        counts = dict.fromkeys(Verdict.BINS, 0) | Counter(finding.bin for finding in findings)
        DailyCount.objects.update_or_create(day=now.date(), kind=kind, defaults={"counts": counts})
    SlowPart.objects.all().delete()
    for cause in (*detection.shared, *detection.classes):
        component = Component.objects.filter(kind=cause.kind, name=cause.name, retired_at=None).first()
        SlowPart.objects.create(
            kind=cause.kind, name=cause.name, component=component, slower_by=cause.slower_by, disks=cause.disks
        )


def _verdict(component_id: int, finding: Finding, now: datetime) -> Verdict:
    return Verdict(
        component_id=component_id,
        bin=finding.bin,
        slower_by=finding.slower_by,
        hours=round(finding.hours),
        judged_at=now,
        evidence={} if finding.bin == "ok" else finding.evidence() | {"ratios": finding.ratios},
    )
