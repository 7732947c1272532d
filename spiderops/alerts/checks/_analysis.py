"""Checks on what the Celery jobs have found."""

from datetime import timedelta

from django.db.models import Max

from spiderops.alerts.checks._readings import ago
from spiderops.alerts.engine import INCIDENT
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.events.models import Incident, LineBatch
from spiderops.inventory.models import Component, Heartbeat
from spiderops.inventory.topology import beneath
from spiderops.inventory.whereabouts import locate_disks
from spiderops.slowdisks.models import Replacement, SlowPart, Verdict

_MAX_CORRELATION_LAG = timedelta(minutes=2)
_MAX_VERDICT_AGE = timedelta(hours=3)

LOG_INCIDENT = Rule(
    name=INCIDENT,
    urgency="page",
    meaning="The logs show a fault. It pages only if it is critical for servers, storage or several clients.",
    advice="The incident has its own next step.",
    # Polling gets a turn to find the cause, and pieces of one incident to come together.
    hold=15,
)
CORRELATION_BEHIND = Rule(
    name="correlation-behind",
    urgency="ticket",
    meaning="Log lines are stored, but wait minutes to be correlated.",
    advice="See the worker's log.",
    hold=600,
)
SLOW_DISK = Rule(
    name="slow-disk",
    urgency="ticket",
    meaning="A disk has been slower than its peers for long enough to be sure.",
    advice="Replace it when its turn comes on the Replacements page.",
)
SLOW_TARGET = Rule(
    name="slow-target",
    urgency="ticket",
    meaning="An OST is slower than its peers, and none of its disks explains it.",
    advice="Check its controller, paths and fullness.",
)
SLOW_PART = Rule(
    name="slow-part",
    urgency="ticket",
    meaning="All disks of an enclosure, controller or path are slow.",
    advice="Check it and its cables, not its disks.",
)


def check_incidents(context: Context) -> Result:
    now = context.now
    problems = [
        Problem(
            "critical" if each.severity == "critical" else "warning",
            each.summary,
            each.advice,
            incident_id=each.id,
            rule=INCIDENT,
            part=str(each.id),
        )
        for each in Incident.objects.filter(status="open").exclude(severity="info").defer("evidence").order_by("-start")
    ]
    # Silence means nothing while nobody listens.
    if stopped := [part for part in Heartbeat.parts_not_ready() if part != "poller"]:
        problems.append(Problem("unknown", f"logs are not watched: no {' and no '.join(stopped)}", is_echo=True))
    elif LineBatch.pending().filter(received_at__lt=now - _MAX_CORRELATION_LAG).exists():
        problems.append(CORRELATION_BEHIND.problem("unknown", "correlation is minutes behind the logs"))
    return Result("incidents", None, problems)


def check_slow_disks(context: Context) -> Result:
    now = context.now
    verdicts = Verdict.objects.filter(component__retired_at=None).exclude(bin="undecided")
    slow = list(verdicts.filter(bin="slow").select_related("component").order_by("-slower_by"))
    places = locate_disks([each.component_id for each in slow if each.component.kind == "disk"])
    explained = {target for place in places.values() for target in place.targets}
    problems = []
    shared = SlowPart.objects.exclude(kind__in=SlowPart.CLASSES).order_by("-slower_by")
    for cause in shared:
        text = f"{cause.kind} {cause.name} slows its {cause.disks} disks by {cause.slower_by:.0%}"
        problems.append(SLOW_PART.problem("warning", text, cause.component_id, part=cause.name))
    explained |= _targets_behind([cause.component_id for cause in shared if cause.component_id])
    # Someone has decided to live with these.
    dismissed = Replacement.objects.filter(status="dismissed").exclude(
        disk__replacements__status__in=Replacement.PENDING
    )
    accepted = set(dismissed.values_list("disk_id", flat=True))
    for verdict in (each for each in slow if each.component_id not in accepted):
        part, slower = verdict.component, f"is {verdict.slower_by:.0%} slower than its peers"
        if part.id in places:
            problems.append(SLOW_DISK.problem("warning", f"disk {part} {places[part.id]} {slower}", part.id))
        elif part.name not in explained:
            problems.append(SLOW_TARGET.problem("warning", f"{part} {slower}", part.id))
    judged_at = verdicts.aggregate(latest=Max("judged_at"))["latest"]
    if judged_at and now - judged_at > _MAX_VERDICT_AGE:
        problems.append(Problem("unknown", f"disks were last binned {ago(judged_at, now)}", "See the worker's log."))
    return Result("binned disks and OSTs", verdicts.count(), problems)


def _targets_behind(parts: list[int]) -> set[str]:
    """The targets of a controller's volumes, and those that an enclosure's disks serve."""
    below = Component.objects.filter(id__in=beneath(parts))
    places = locate_disks(list(below.filter(kind="disk").values_list("id", flat=True)))
    served = {target for place in places.values() for target in place.targets}
    return served | set(below.filter(kind="ost").values_list("name", flat=True))


CHECKS = (
    Check("incidents", check_incidents, (LOG_INCIDENT, CORRELATION_BEHIND)),
    Check("slow-disks", check_slow_disks, (SLOW_DISK, SLOW_TARGET, SLOW_PART)),
)
