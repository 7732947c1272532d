"""Checks on whether SpiderOps can see."""

from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import DurationField, ExpressionWrapper, F

from collectors.reachability import REACHABILITY
from spiderops.alerts._covering import covered_problems
from spiderops.alerts._sentinel import ALERTING_STOPPED, DATABASE_DOWN
from spiderops.alerts.checks._failing_sources import SOURCE_DOWN, SOURCE_FAILING, SOURCE_FLAWED, source_problems
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.models import Heartbeat, Maintenance, Pause, Source
from spiderops.nodesets import fold
from spiderops.notifications.outbox import troubles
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
DISK_FULL = Rule(
    name="spiderops-disk-full",
    urgency="page",
    meaning="The disk of a poller's state folder is nearly full. The spool needs it, and so does a private database.",
    advice="Make room on it, or shorten `[retention]` in the site file.",
    hold=60,
)
CANNOT_SEE = Rule(
    name="cannot-see",
    urgency="page",
    meaning="Most servers and arrays have stopped answering at once. The file system may well be fine.",
    advice="Check the management network, and SpiderOps' own link, key and name service.",
)
UNDELIVERED = Rule(
    name="notifications-failing",
    urgency="page",
    meaning="A receiver does not get its notifications, so a page may go unheard.",
    advice="The Notifications page has the error and a test button.",
)
PASSIVE_RESULTS = Rule(
    name="nagios-results-failing",
    urgency="ticket",
    meaning="Passive results do not reach Nagios or Icinga.",
    advice="Check that it runs, and `[nagios]` in the site file.",
    hold=300,
)
LOG_UNREADABLE = Rule(
    name="log-file-unreadable",
    urgency="ticket",
    meaning="A file in `syslog.follow` cannot be read.",
    advice="Let SpiderOps' user read it, also after it is rotated.",
    hold=300,
)
CHECK_FAILED = Rule(
    name="check-failing",
    urgency="page",
    meaning="A check raises an error, so what it watches is unwatched.",
    advice="See logs/worker.log in the state folder.",
    hold=300,
)

_LEAST_SILENT_NODES = 3
_LEAST_FREE_BYTES = 2**30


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
    failing = source_problems(list(sources), now)
    nodes = polled.exclude(node__in=paused.values("node")).values("node").distinct().count()
    return Result("sources", polled.count(), [*_blindness(failing, nodes, now), *problems, *failing])


def _blindness(problems: list[Problem], nodes: int, now: datetime) -> list[Problem]:
    silent = [each for each in problems if each.rule == SOURCE_DOWN.name]
    if len(silent) >= _LEAST_SILENT_NODES:
        planned = covered_problems(silent, list(Maintenance.current(now)), now)
        silent, nodes = [each for each in silent if each not in planned], nodes - len(planned)
    if len(silent) < _LEAST_SILENT_NODES or 2 * len(silent) <= nodes:
        return []
    text = f"SpiderOps cannot see: {len(silent)} of {nodes} servers and arrays do not answer"
    sure = sum(not each.is_provisional for each in silent)
    is_provisional = sure < _LEAST_SILENT_NODES or 2 * sure <= nodes
    return [
        replace(CANNOT_SEE.problem("warning" if is_provisional else "critical", text), is_provisional=is_provisional)
    ]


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
    problems += [UNDELIVERED.problem("critical", text, part=name) for name, text in troubles(context.now, context.site)]
    for beat in Heartbeat.alive(180):
        if beat.part == "nagios" and beat.details.get("error"):
            problems.append(PASSIVE_RESULTS.problem("warning", beat.details["error"], part=beat.instance))
        if (free := beat.details.get("free_bytes", _LEAST_FREE_BYTES)) < _LEAST_FREE_BYTES:
            host = beat.details.get("host", "")
            text = f"the disk of SpiderOps' state folder on {host} has {free / 2**20:.0f} MiB left"
            problems.append(DISK_FULL.problem("critical", text, part=host))
        for path, reason in beat.details.get("unreadable", {}).items():
            problems.append(LOG_UNREADABLE.problem("warning", f"cannot follow {path}: {reason}", part=path))
    return Result("SpiderOps processes", len(Heartbeat.PARTS), problems)


CHECKS = (
    Check("sources", check_sources, (CANNOT_SEE, SOURCE_DOWN, SOURCE_FAILING, SOURCE_FLAWED, POLLING_PAUSED)),
    Check(
        "spiderops",
        check_own_parts,
        (
            *(PART_DOWN, DROPPED_DATA, DISK_FULL, UNDELIVERED, PASSIVE_RESULTS, LOG_UNREADABLE, CHECK_FAILED),
            # The sentinel raises these. Here they become known to routes and overrides.
            *(DATABASE_DOWN, ALERTING_STOPPED),
        ),
    ),
)
