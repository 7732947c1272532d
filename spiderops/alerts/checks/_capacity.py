"""Checks on forecasts and quotas. They read what the worker has stored."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Max

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._readings import ago
from spiderops.alerts.results import Problem, Result, Status
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.capacity._outlook import outlooks
from spiderops.capacity._schemas import CapacityGauge, CapacityMark
from spiderops.capacity.models import OwnerUsage, UsageDay
from spiderops.inventory.models import Component

MARK = Rule(
    name="filesystem-mark",
    urgency="ticket",
    meaning="A file system is past its slow or severe mark, or passes it again between purges.",
    advice="Purge, or move a project; the Capacity page shows what either would free.",
    limits={"share_of_mark": 1},
)
FORECAST = Rule(
    name="filesystem-forecast",
    urgency="ticket",
    meaning="A file system is expected to reach a mark, or to fill, within the limit.",
    advice="See on the Capacity page who is growing, and plan a purge or a move before then.",
    hold=3600,
    limits={"days": 30},
)
QUOTA = Rule(
    name="quota-near",
    urgency="ticket",
    meaning="Users, groups or projects have nearly reached a quota limit, or passed it.",
    advice="Tell them, or raise their limits with `lfs setquota`. The Capacity page lists them under Owners.",
    limits={"share_of_limit": 0.9},
)

_MAX_OUTLOOK_AGE = timedelta(hours=1)
_MAX_COUNT_AGE = timedelta(days=1)


def check_forecasts(context: Context) -> Result:
    judged = outlooks()
    problems: list[Problem] = []
    filesystems = Component.objects.in_bulk([each.id for each in judged])
    for outlook in judged:
        for resource, gauge in outlook.gauges.items():
            problems += _fullness_problems(context, filesystems[outlook.id], resource, gauge)
        if context.now - outlook.read_at > _MAX_OUTLOOK_AGE:
            # The checks of the sources and the worker tell why.
            text = f"the forecast of {outlook.name} rests on data from {ago(outlook.read_at, context.now)}"
            problems.append(Problem("unknown", text, component_id=outlook.id, is_echo=True))
    return Result("file systems", len(judged), problems)


def _fullness_problems(
    context: Context, filesystem: Component, resource: str, gauge: CapacityGauge
) -> Iterator[Problem]:
    def is_past(mark: CapacityMark, level: float) -> bool:
        return context.above(MARK, "share_of_mark", filesystem, level / mark.fullness)

    # Using half of the inodes slows nothing.
    marks = [mark for mark in gauge.marks if resource == "space" or mark.name != "slow"]
    today = context.now.date()
    due = [
        mark
        for mark in marks
        if mark.expected and context.below(FORECAST, "days", filesystem, (mark.expected - today).days)
    ]
    # A ticket that closed at each purge would open again days later.
    passed = [
        mark
        for mark in marks
        if mark.name != "full" and (is_past(mark, gauge.fullness) or (mark in due and is_past(mark, gauge.recent_peak)))
    ]
    used = f"{filesystem} has used {gauge.fullness:.1%} of its {resource}"
    for mark in passed[-1:]:
        how = "past" if mark.is_reached else f"and was lately at {gauge.recent_peak:.1%}, against"
        status: Status = "critical" if mark.name == "severe" else "warning"
        text = f"{used}, {how} the {mark.name} mark of {mark.fullness:.0%}"
        yield MARK.problem(status, text, filesystem.id, part=f"{resource} {mark.name}")
    for mark in [each for each in due if not passed or each.fullness > passed[-1].fullness][-1:]:
        span = f"{mark.earliest} to {mark.latest or 'over a year'}"
        text = f"{used}, and will reach {mark.fullness:.0%} about {mark.expected} ({span})"
        yield FORECAST.problem("warning", text, filesystem.id, part=f"{resource} {mark.name}")


def check_quotas(context: Context) -> Result:
    """One problem for each file system and type of owner: a large site always has many near a limit."""
    lowest = context.lowest_limit(QUOTA, "share_of_limit")
    rows = OwnerUsage.objects.filter(filesystem__retired_at=None, limit_share__gte=lowest).select_related("filesystem")
    near = defaultdict(list)
    for row in rows.order_by("-limit_share", "owner"):
        if context.above(QUOTA, "share_of_limit", row.filesystem, row.limit_share or 0):
            limit = (row.nearest_limit or "").replace("_", " limit on ")
            near[row.filesystem, row.type].append(f"{row.type} {row.owner} is at {row.limit_share:.0%} of its {limit}")
    problems = [
        QUOTA.problem("warning", f"on {filesystem}, {some_of(texts)}", filesystem.id, part=type_)
        for (filesystem, type_), texts in near.items()
    ]
    counts = UsageDay.objects.filter(filesystem__retired_at=None).values_list("filesystem__name")
    problems += [
        Problem("unknown", f"the quotas of {name} were read {ago(read_at, context.now)}", is_echo=True)
        for name, read_at in counts.annotate(Max("read_at"))
        if context.now - read_at > _MAX_COUNT_AGE
    ]
    return Result("file systems with quota accounting", counts.distinct().count(), problems)


CHECKS = (
    Check("capacity-forecast", check_forecasts, (MARK, FORECAST)),
    Check("quotas", check_quotas, (QUOTA,)),
)
