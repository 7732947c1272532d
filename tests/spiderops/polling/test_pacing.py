"""Pauses, back-off and waiting for recovery."""

import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from collectors.records import Report
from spiderops.alerts.checks import CHECKS, open_problems
from spiderops.inventory.models import Heartbeat, Source
from spiderops.polling import _leases, poller
from spiderops.polling._pacing import pace
from spiderops.polling._poll import Poll
from spiderops.site import Site
from tests.support.database import host, now, ost, poll
from tests.support.operating import command, use_test_database_in_commands
from tests.support.processes import eventually
from tests.support.simulation import in_thread

pytestmark = pytest.mark.usefixtures("db")


def register_heavy():
    _leases.register([Poll("oss1", "host", name, 10, 20, None, heavy=name == "jobs") for name in ("lustre", "jobs")])
    _leases.rebalance("test-poller")


def test_the_poller_obeys_a_pause_a_recovery_and_the_duty_cycle(tmp_path, monkeypatch, client):
    def runs(name):
        return len((tmp_path / name).read_text()) if (tmp_path / name).exists() else 0

    def after_more_light_polls(number):
        target = runs("light") + number
        eventually(lambda: runs("light") >= target)

    def collect(name, seconds):
        def run():
            with (tmp_path / name).open("a") as file:
                file.write("x")
            time.sleep(seconds)
            return Report([ost(recovery_status=state[0])] if name == "light" else [])

        return run

    state = ["COMPLETE"]
    polls = [
        Poll("oss1", "host", "light", 0.1, 20, collect("light", 0.01)),
        Poll("oss1", "host", "heavy", 0.1, 20, collect("heavy", 0), heavy=True),
        Poll("oss1", "host", "slow", 0.1, 20, collect("slow", 1.5), heavy=True),
    ]
    monkeypatch.setattr(poller, "plan", lambda *_: polls)
    monkeypatch.setattr(_leases, "RENEW_SECONDS", 0.1)
    running = poller.Poller(Site(), tmp_path / "poller")
    with in_thread(running.run):
        eventually(lambda: runs("heavy") > 1)
        state[0] = "RECOVERING"
        eventually(lambda: running._recovering)
        after_more_light_polls(2)
        before = runs("heavy")
        after_more_light_polls(4)
        assert runs("heavy") == before
        state[0] = "COMPLETE"
        eventually(lambda: runs("heavy") > before)

        client.post("/api/v1/pauses", {"nodes": "oss1"}, "application/json")
        eventually(lambda: running._paused)
        time.sleep(0.2)
        before = runs("light")
        time.sleep(0.4)
        assert runs("light") == before
        client.post("/api/v1/pauses/resume", {}, "application/json")
        eventually(lambda: Source.objects.get(collector="slow").last_success)
        after_more_light_polls(4)
    assert runs("slow") == 1


def test_a_source_that_backs_off_is_not_stale_until_it_misses_its_longer_turns(client):
    register_heavy()
    poll("oss1", time.time(), collector="jobs", duration_seconds=3)
    poll("oss1", time.time(), duration_seconds=3)
    pace(["oss1"], now())
    assert dict(Source.objects.values_list("collector", "stale_after_seconds")) == {"jobs": 200, "lustre": 50}
    register_heavy()
    jobs = client.get("/api/v1/sources").json()["items"][0]
    assert (jobs["paced_interval_seconds"], jobs["duty_cycle"], Source.objects.get(heavy=True).stale_after_seconds) == (
        60,
        0.05,
        200,
    )
    assert "backed off from every 10 s" in client.get("/sources?state=backing+off").text


def test_a_source_that_waits_for_recovery_is_not_stale_but_a_dead_server_excuses_nothing(client):
    register_heavy()
    poll("oss1", time.time() - 600, collector="jobs")
    poll("oss1", time.time(), ost(recovery_status="RECOVERING"))
    assert CHECKS["sources"](now()).status == "unknown"
    assert pace(["oss1"], now()) == {"oss1"}
    assert CHECKS["sources"](now()).status == "ok"
    assert "waits until the targets on oss1 have recovered" in client.get("/sources").text
    later = now() + timedelta(minutes=2)
    assert (pace(["oss1"], later), Source.objects.get(heavy=True).is_stale(later)) == (set(), True)


def test_paused_is_unknown_at_once_with_who_and_why_and_ends_by_itself(client, capsys, monkeypatch):
    use_test_database_in_commands(monkeypatch)
    monkeypatch.setenv("SUDO_USER", "ua1")
    for part in Heartbeat.PARTS:
        Heartbeat.beat(part, "test")
    for node in ("oss1", "oss2", "oss3"):
        poll(node, time.time(), host(health="healthy"))
    assert command(capsys, "pause", "oss[1-4]")[::2] == (
        2,
        "spiderops: expected nodes of the site file, but oss4 is not in it\n",
    )
    assert command(capsys, "pause", "oss[1-2]", "--for", "2h", "--reason", "new <HCA>")[0] == 0
    ((_, problem),) = open_problems(now())
    assert (problem.rule, problem.status, CHECKS["lustre-health"](now()).status) == (
        "polling-paused",
        "unknown",
        "unknown",
    )
    assert problem.text.startswith("oss[1-2] are paused by ua1 until ") and problem.text.endswith(": new <HCA>")
    assert client.get("/sources").text.count(": new &lt;HCA&gt;") == 3
    assert [each["paused"] for each in client.get("/api/v1/sources").json()["items"]] == [True, True, False]
    assert CHECKS["sources"](now() + timedelta(hours=2)).summary.startswith("oss1 (lustre) has not been read since")
    assert command(capsys, "resume", "oss[2-3]")[1] == "resumed oss2\n"
    assert [each["node"] for each in client.get("/api/v1/pauses").json()["items"]] == ["oss1"]


def test_rest_refuses_bad_pauses_and_viewers(client):
    poll("oss1", time.time())
    bodies = (
        {"nodes": "oss["},
        {"nodes": "oss1", "duration": "soon"},
        {"nodes": "oss2"},
        {"nodes": "oss1", "duration": "1h"},
    )
    assert [client.post("/api/v1/pauses", body, "application/json").status_code for body in bodies] == [
        400,
        400,
        400,
        200,
    ]
    User.objects.update(is_staff=False)
    for path in ("pauses", "pauses/resume"):
        assert client.post(f"/api/v1/{path}", {"nodes": "oss1"}, "application/json").status_code == 403


def test_among_thousands_of_sources_the_page_starts_with_the_problems(client):
    _leases.register(
        [Poll(f"oss{node}", "host", f"s{kind}", 10, 20, None) for node in range(300) for kind in range(10)]
    )
    Source.objects.update(last_attempt=now(), last_success=now())
    Source.objects.filter(node="oss99", collector="s7").update(error="sudo refused")
    Source.objects.filter(node="oss98", collector="s7").update(last_success=None)
    text = client.get("/sources").text
    assert text.index(">oss99<") < text.index(">oss98<") < text.index(">oss0<")
    assert (text.count("<tr>"), "2,998 ok" in text) == (101, True)
    queries = ("search=oss1", "search=oss[1-2]&collector=s3", "search=SUDO", "state=stale")
    assert [client.get(f"/sources?{query}").text.count("<tr>") - 1 for query in queries] == [10, 2, 1, 1]
