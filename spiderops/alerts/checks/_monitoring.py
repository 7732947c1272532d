"""Checks on whether SpiderOps can see."""

from datetime import timedelta

from django.db.models import DurationField, ExpressionWrapper, F

from collectors.reachability import REACHABILITY
from spiderops.alerts.checks._failing_sources import SOURCE_DOWN, SOURCE_FAILING, SOURCE_FLAWED, source_problems
from spiderops.alerts.results import Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.models import Heartbeat, Pause, Source
from spiderops.nodesets import fold
from spiderops.polling.pauses import grouped
from spiderops.times import iso

POLLING_PAUSED = Rule(
    name="polling-paused",
    urgency="ticket",
    meaning="Someone has paused the polling of these nodes, so their faults go unseen.",
    advice="Run `spiderops resume` once the work is done.",
    hold=12 * 3600,
)
PART_DOWN = Rule(
    name="spiderops-part-down",
    urgency="page",
    meaning="The poller, the syslog receiver or the worker is silent.",
    advice="See its log in the state folder.",
    # A part that is restarted is not ready for some seconds.
    hold=60,
)
DROPPED_DATA = Rule(
    name="spiderops-dropped-data",
    urgency="ticket",
    meaning="A spool was full, or the database refused a batch.",
    advice="See the part's log in the state folder.",
)


def check_sources(context: Context) -> Result:
    now = context.now
    polled = Source.objects.filter(mode="polled").exclude(collector=REACHABILITY)
    paused = Pause.current(now).filter(node__in=polled.values("node"))
    problems = [
        POLLING_PAUSED.problem("unknown", f"{fold(nodes)} {_is(nodes)} {pause}", part=f"{pause.by} {iso(pause.since)}")
        for nodes, pause in grouped(paused)
    ]
    lifetime = ExpressionWrapper(F("stale_after_seconds") * timedelta(seconds=1), DurationField())
    troubled = polled.exclude(
        error="", warnings=[], last_success__isnull=False, last_success__gte=now - lifetime
    ).values("node")
    sources = polled.filter(node__in=troubled).exclude(node__in=paused.values("node")).order_by("node", "collector")
    return Result("sources", polled.count(), problems + source_problems(list(sources), now))


def _is(nodes: list[str]) -> str:
    return "is" if len(nodes) == 1 else "are"


def check_own_parts(context: Context) -> Result:
    def advice(part: str) -> str:
        return f"See logs/{part}.log in the state folder."

    problems = [
        PART_DOWN.problem("critical", f"the SpiderOps {part} is not running", part=part, advice=advice(part))
        for part in Heartbeat.parts_not_ready()
    ]
    problems += [
        DROPPED_DATA.problem("warning", f"the SpiderOps {part} has dropped data", part=part, advice=advice(part))
        for part in sorted({beat.part for beat in Heartbeat.alive() if beat.details.get("dropped")})
    ]
    return Result("SpiderOps processes", len(Heartbeat.PARTS), problems)


CHECKS = (
    Check("sources", check_sources, (SOURCE_DOWN, SOURCE_FAILING, SOURCE_FLAWED, POLLING_PAUSED)),
    Check("spiderops", check_own_parts, (PART_DOWN, DROPPED_DATA)),
)
