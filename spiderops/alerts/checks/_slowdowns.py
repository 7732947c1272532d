"""Checks on whether a file system is slower than usual, and whose doing that is."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from collectors.probe import PROBE
from spiderops.alerts.checks._lustre_shared import echoed_staleness
from spiderops.alerts.checks._readings import ago, as_of, expected
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.slowdowns.models import Slowdown
from spiderops.slowdowns.telling import is_worth_an_alert, next_step, summary
from spiderops.sql import execute

BY_JOB = Rule(
    name="slowdown-by-job",
    urgency="ticket",
    meaning="An RPC wait or the probe is far over its baseline, and certain jobs are responsible.",
    advice="Forward the advice to the job's user. Suspend the job only if its share of the load is large.",
    limits={"times_usual": 3},
)
UNEXPLAINED = Rule(
    name="slowdown-unexplained",
    urgency="ticket",
    meaning="An MDS's RPC wait or the probe is far over its baseline, and no job can be named.",
    advice="Look at the MDT's storage, and at the load and memory of its server.",
    limits={"times_usual": 3},
)
HUNG = Rule(
    name="probe-hung",
    urgency="ticket",
    meaning="The probe's listing, or its sample of `stat`, does not end.",
    advice="Try another client. If that works, run `lfs check servers` on this one and read its kernel log.",
    hold=60,
)

# Longer than a probe's interval, since a slowdown may be known from the probe alone.
_STALE_SECONDS = 600
# On a healthy site this is the check's only query.
_AT_A_GLANCE = """
    SELECT count(*) FILTER (WHERE kind = 'mdt'),
        bool_or("values" ? 'hung' OR seen_at < %(now)s - stale_after_seconds * interval '1 s')
        OR EXISTS (SELECT FROM slowdowns_slowdown WHERE is_open)
        OR EXISTS (SELECT FROM inventory_pause WHERE until IS NULL OR until > %(now)s)
    FROM inventory_component AS component
    JOIN inventory_reading ON component_id = component.id AND aspect IN ('lustre', 'probe') AND missing_since IS NULL
    JOIN inventory_source AS source ON source.id = source_id
    WHERE kind IN ('mdt', 'probe') AND retired_at IS NULL
"""


def check_slowdowns(context: Context) -> Result:
    ((count, is_doubtful),) = execute(_AT_A_GLANCE, {"now": context.now})
    if not is_doubtful:
        return Result("MDTs", count)
    mdts = expected("mdt").filter(aspect="lustre", missing_since=None)
    return Result("MDTs", count, [*_slowdowns(context), *_hangs(context.now), *echoed_staleness(mdts, context)])


def _slowdowns(context: Context) -> Iterator[Problem]:
    for each in Slowdown.objects.filter(is_open=True).select_related("filesystem", "target").order_by("id"):
        rule = BY_JOB if each.verdict == "jobs" else UNEXPLAINED
        if is_worth_an_alert(each) and context.above(rule, "times_usual", each.target, each.times_usual):
            is_stale = (context.now - each.end).total_seconds() > _STALE_SECONDS
            text = summary(each) + (f" (as of {ago(each.end, context.now)})" if is_stale else "")
            problem = rule.problem("warning", text, each.target_id, advice=next_step(each))
            yield replace(problem, is_provisional=each.verdict == "pending")


def _hangs(now: datetime) -> Iterator[Problem]:
    # While a process is stuck no other is started, so the last reading stands.
    for reading in expected(PROBE).filter(missing_since=None, values__has_key="hung").order_by("component__name"):
        names = reading.component.attributes
        what = "listing a directory" if reading.values["hung"] == "listing" else "`stat`, which also asks the OSTs,"
        text = f"{what} hangs for {names['target']} on the client {names['host']}{as_of(reading, now)}"
        yield HUNG.problem("critical", text, reading.component_id)


CHECKS = (Check("slowdowns", check_slowdowns, (BY_JOB, UNEXPLAINED, HUNG)),)
