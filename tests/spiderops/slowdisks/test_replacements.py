import json
from datetime import timedelta

import pytest
from django.db import transaction

from spiderops.alerts.checks import CHECKS
from spiderops.metrics.families import FAMILIES
from spiderops.metrics.store import write_samples
from spiderops.site import Site
from spiderops.slowdisks.models import Replacement, Verdict
from spiderops.slowdisks.replacements import queue
from tests.support.arrays import Array
from tests.support.database import component, now
from tests.support.processes import spiderops


@pytest.fixture
def array(db):
    return Array()


@pytest.fixture
def run(db, tmp_path):
    return lambda *arguments: spiderops(*arguments, "--state-dir", tmp_path, env={"DATABASE_URL": db})


def waiting(later=timedelta()):
    return [(step.replacement.disk.name, step.batch) for step in queue(Site(), now() + later)]


def act(client, action, serial, note=""):
    number = Replacement.objects.filter(disk__name=serial).latest("id").id
    return client.post(f"/api/v1/replacements/{number}/{action}", {"note": note}, "application/json")


def test_from_flagged_to_verified_with_before_and_after(array, client):
    array.work(A1=1.3)
    assert act(client, "order", "SA1", "case 17").json()["status"] == "ordered"
    array.swap("A1", "A9")
    assert Replacement.objects.get().status == "replaced"
    array.rebuilding.clear()
    array.work(range(1, 30), only=["A9"], A9=1.01)
    (done,) = client.get("/api/v1/replacements?status=verified").json()["items"]
    assert (done["disk"]["name"], done["new_disk"]["name"], done["slot"]["name"]) == ("SA1", "SA9", "ef1/tray1/slot2")
    assert (done["before"], done["after"]) == pytest.approx((0.3, 0.01), abs=0.001)
    expected = [("flagged", "SpiderOps"), ("ordered", "admin"), ("replaced", "SpiderOps"), ("verified", "SpiderOps")]
    assert [(each["status"], each["by"]) for each in done["history"]] == expected


def test_a_new_disk_that_is_slow_too_is_not_verified(array):
    array.work(A1=1.3)
    array.swap("A1", "A9")
    array.work(only=["A9"], A9=1.3)
    assert Replacement.objects.get(disk__name="SA1").status == "unimproved"


def test_the_next_batch_waits_for_the_rebuilds(array, run):
    array.work(A1=1.5, A2=1.4, B1=1.3, C1=1.2)
    assert waiting() == [("SA1", 1), ("SB1", 1), ("SA2", 2), ("SC1", 2)]
    array.swap("A1", "A9")
    assert waiting() == [("SB1", 1), ("SC1", 2), ("SA2", None)]
    assert run("recheck", "SB1").stdout == "PULL SB1 in ef1/tray1/slot8 (ef1/B): slow. Check its label.\n"
    assert run("recheck", "SA2").stdout.endswith("wait for its RAID group's rebuild to finish.\n")
    assert run("recheck", "SA1").stdout == "DO NOT PULL SA1: it is not waiting to be replaced.\n"
    array.swap("B1", "B9")
    array.rebuilding.remove("A")
    array.report()
    assert waiting() == [("SA2", 2), ("SC1", 2)]
    array.rebuilding.clear()
    array.report()
    assert waiting() == [("SA2", 1), ("SC1", 1)]


def test_failed_and_failing_disks_come_first_and_nothing_is_pulled_on_stale_news(array):
    array.disks |= {"B0": {"failure_predicted": True}, "A0": {"status": "failed"}}
    array.work(A1=1.5, C1=1.2)
    assert waiting() == [("SA0", 0), ("SB0", 0), ("SC1", 2), ("SA1", None)]
    assert {batch for _, batch in waiting(timedelta(minutes=10))} == {None}


def test_a_dismissal_needs_a_reason_and_holds_until_the_disk_is_far_worse(array, client, run, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "dana")
    array.work(A1=1.2)
    assert (act(client, "dismiss", "SA1").status_code, run("replacement", "dismiss", "SA1").returncode) == (400, 2)
    assert run("replacement", "dismiss", "SA1", "--note", "scratch space").stdout == "SA1 is dismissed\n"
    (dismissed,) = client.get("/api/v1/replacements?status=dismissed").json()["items"]
    assert dismissed["history"][-1]["by"] == "dana"
    array.report()
    assert (waiting(), CHECKS["slow-disks"](now()).status) == ([], "ok")
    array.work(only=["A1"], A1=2.8)
    assert (waiting(), CHECKS["slow-disks"](now()).status) == ([("SA1", 1)], "warning")


def test_a_disk_that_mends_is_cleared(array):
    array.work(A1=1.2)
    array.work(only=["A1"], A1=0.8)
    assert Replacement.objects.get().status == "cleared"


def test_hours_in_which_a_group_rebuilt_are_not_held_against_its_disks(array, run):
    rows = [(now() - timedelta(hours=hour), component("ef1/VA").id, None, 1) for hour in range(1, 80)]
    with transaction.atomic():
        write_samples(FAMILIES["redundancy"], rows)
    array.work(A1=1.5, B1=1.5)
    assert Verdict.objects.get(component__name="SA1").evidence["reason"] == "rebuilding"
    (found,) = json.loads(run("slowdisks", "--live", "--json").stdout)["replace"]
    assert (found["disk"], found["group"]) == ("SB1", "ef1/B")
    assert (found["latency_ms"], found["peer_latency_ms"]) == pytest.approx((15, 10), abs=0.001)
