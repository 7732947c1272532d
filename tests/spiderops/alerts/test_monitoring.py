import time

import pytest

from collectors.records import Record
from spiderops.alerts.checks import CHECKS, RULES
from spiderops.inventory.models import Heartbeat, Source
from tests.support.database import component, disk, host, now, poll, source

pytestmark = pytest.mark.usefixtures("db")


def history(node, collector, *records, answered, failing=False):
    """It last answered so many seconds ago."""
    if answered is not None:
        poll(node, time.time() - answered, *records, collector=collector)
    if failing:
        poll(node, time.time(), collector=collector, complete=False, error="no answer")
    Source.objects.filter(interval_seconds=None).update(interval_seconds=10)


def reach(**values):
    poll("oss1", time.time(), Record("host", "reachability", {}, values), collector="reachability")


def alerts(check="sources"):
    problems = [each for each in CHECKS[check](now()).problems if not each.is_provisional]
    return [(each.rule, each.part, each.urgency or RULES[each.rule].urgency) for each in problems if each.rule]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"answers_ping": True, "answers_ssh": False}, "answers ping but not SSH"),
        ({"answers_ping": False, "answers_ssh": False}, "answers neither ping nor SSH"),
        ({"answers_ssh": False}, "does not answer SSH"),
    ],
)
def test_a_dead_server_is_one_page_though_its_hourly_source_has_yet_to_fail(values, words, client):
    history("oss1", "smart", answered=900)
    Source.objects.update(interval_seconds=3600, stale_after_seconds=10_820)
    for name in ("lustre", "diskstats"):
        history("oss1", name, host(), answered=130, failing=True)
    reach(**values)
    (problem,) = CHECKS["sources"](now()).problems
    assert problem.text == f"oss1 (diskstats, lustre) last answered 2 min ago, and {words}: no answer"
    assert (alerts(), problem.component_id) == ([("source-down", "", "page")], component("oss1").id)
    assert "SSH" in client.get("/sources?state=failing&collector=reachability").text


def test_one_missed_poll_pages_nobody_even_beside_a_source_that_has_long_failed():
    history("oss1", "ipmi", answered=9000, failing=True)
    history("oss1", "lustre", answered=10, failing=True)
    assert (CHECKS["sources"](now()).status, alerts()) == ("warning", [])


def test_a_blip_beside_one_dead_server_is_not_yet_blindness():
    for number, answered in enumerate((9000, 10, 10, 10)):
        history(f"oss{number}", "lustre", host(), answered=answered, failing=True)
    assert alerts() == [("source-down", "", "page")]


def test_a_source_that_fails_first_after_a_start_is_not_a_dead_server():
    history("oss1", "ipmi", answered=None, failing=True)
    source("oss1", "lustre")
    assert alerts() == [("source-failing", "ipmi", "ticket")]


@pytest.mark.parametrize(
    ("collector", "records", "answered", "urgency"),
    [
        ("lustre", [], 100, "page"),
        ("lustre", [], 30, "ticket"),
        ("ipmi", [], 100, "ticket"),
        ("disks", [disk()], 100, "page"),
    ],
)
def test_a_single_source_pages_only_once_it_blinds(collector, records, answered, urgency):
    history("oss1", collector, *records, answered=answered, failing=True)
    history("oss1", "diskstats", answered=0)
    assert alerts() == [("source-failing", collector, urgency)]


def test_flaws_and_own_parts():
    poll("oss1", time.time(), host(), warnings=["line 3: garbled"])
    assert alerts() == [("source-flawed", "lustre", "ticket")]
    for part, instance in (("poller", "a"), ("poller", "b"), ("worker", "a")):
        Heartbeat.beat(part, instance, dropped=part == "poller")
    assert alerts("spiderops") == [
        ("spiderops-part-down", "receiver", "page"),
        ("spiderops-dropped-data", "poller", "ticket"),
    ]
