"""PostgreSQL, Redis and the state disk fail under one running product. The tests go in order."""

from datetime import timedelta

import pytest

from spiderops.alerts._vital_signs import VitalSigns
from spiderops.inventory.models import Heartbeat
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, RAW
from spiderops.metrics.retention import expire_samples
from spiderops.metrics.rollups import roll_up
from spiderops.site import Site
from spiderops.sql import execute
from tests.faults.fleet import QUIET_DISK, SHORT_HOLDS, Fleet
from tests.faults.truth import site_with_jobs
from tests.support.database import now
from tests.support.processes import eventually

pytestmark = pytest.mark.database


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet"), site_with_jobs, holds=SHORT_HOLDS + QUIET_DISK) as fleet:
        fleet.start("poller-a", "poller-b", "receiver-a", "worker-a", "beat-a")
        fleet.wait_until_shared()
        fleet.truth.begin()
        fleet.wait_for_evaluation()
        fleet.truth.wait_for_polls(2)
        # On a busy machine, the start itself may outlast the short hold.
        files = [fleet.folder / "disk" / name / "sentinel" for name in "ab"]
        eventually(lambda: all('"alerts": []' in file.read_text() for file in files))
        yield fleet


@pytest.fixture(autouse=True)
def no_earlier_pages(fleet):
    fleet.hook.accepted.clear()


def one_alert_from_each_folder(fleet, rule):
    """Its trigger. The two state folders stand for two hosts, whose copies differ in nothing that identifies them."""
    eventually(lambda: len(fleet.pages(rule)) >= 4)
    pages = fleet.pages(rule)
    assert [each["action"] for each in pages] == ["trigger", "trigger", "resolve", "resolve"]
    assert (len({each["key"] for each in pages}), len({each["id"] for each in pages})) == (1, 2)
    return pages[0]


def test_postgresql_stops_and_the_disk_fills_yet_the_operator_is_paged_and_every_poll_and_line_arrives_once(fleet):
    truth = fleet.truth
    with truth.settled():
        roll_up()
        missed = truth.polls_without_an_interval()
    with fleet.without("postgres"):
        fleet.send_lines(3000)
        eventually(lambda: all(map(fleet.spooled, ("a/poller", "b/poller", "a/receiver"))))
        with fleet.full_disk():
            fleet.send_lines(3000)
            eventually(lambda: len(fleet.pages("database-down")) == 2)
            truth.wait_for_polls(2)
        fleet.send_lines(3000)
    with truth.settled():
        assert truth.polls_without_an_interval() == missed
        fleet.assert_each_line_is_stored_once()
        # The buckets were rolled up before this data came.
        roll_up()
        assert truth.differences(FIVE_MINUTE) == truth.differences(HOURLY) == []
        eventually(truth.jobs_add_up)
    page = one_alert_from_each_folder(fleet, "database-down")
    assert "cannot write to its database: PostgreSQL is not running" in page["summary"]
    assert [each["rule"] for each in fleet.pages()] == ["spiderops-database-down"] * 4
    assert not any(beat.details.get("dropped") for beat in Heartbeat.objects.all())
    eventually(lambda: not list((fleet.folder / "disk").glob("*/*/*.gz")))


def test_postgresql_freezes_and_the_processes_that_paged_are_killed(fleet):
    with fleet.frozen_database():
        fleet.send_lines(3000)
        eventually(lambda: all(map(fleet.spooled, ("a/poller", "b/poller", "a/receiver"))))
        eventually(lambda: len(fleet.pages("database-down")) == 2)
        eventually(lambda: '"hook": 1' in (fleet.folder / "disk/b/sentinel").read_text())
        fleet.kill("poller-b", "receiver-a")
        fleet.start("poller-b", "receiver-a")
    with fleet.truth.settled():
        fleet.assert_each_line_is_stored_once()
    assert "PostgreSQL does not answer" in one_alert_from_each_folder(fleet, "database-down")["summary"]


def test_redis_is_flushed_and_then_dies_which_pages_and_costs_nothing(fleet):
    fleet.redis.flushall()
    fleet.wait_for_evaluation()
    with fleet.without("redis"):
        fleet.send_lines(100)
        eventually(lambda: len(fleet.pages("alerting-stopped")) == 2)
    page = one_alert_from_each_folder(fleet, "alerting-stopped")
    assert page["summary"] == "SpiderOps has stopped evaluating alerts: Redis does not answer"
    with fleet.truth.settled():
        fleet.assert_each_line_is_stored_once()


def test_a_database_that_answers_but_has_no_room_for_samples_pages_too(fleet):
    execute(
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN RAISE disk_full USING MESSAGE = 'could not extend file'; END$$;"
        "CREATE TRIGGER no_room BEFORE INSERT ON polling_receipt EXECUTE FUNCTION no_room()"
    )
    eventually(fleet.pages)
    execute("DROP FUNCTION no_room CASCADE")
    assert "cannot write to its database: could not extend file" in fleet.pages()[0]["summary"]


def test_a_dead_worker_is_told_from_a_dead_beat(fleet, monkeypatch):
    monkeypatch.setenv("REDIS_URL", fleet.redis_url)
    signs = VitalSigns(())
    fleet.kill("worker-a")
    eventually(lambda: signs.why_unevaluated() == ("no worker takes the tasks", "worker"))
    fleet.kill("beat-a")
    fleet.redis.flushall()
    assert signs.why_unevaluated() == ("beat sends no tasks", "beat")


def test_retention_waits_for_the_rollups_of_all_that_came_late(fleet):
    truth, later = fleet.truth, now() + timedelta(days=10)
    truth.wait_for_polls(1)
    with truth.settled():
        fleet.kill("poller-a", "poller-b")
        expire_samples(Site(), later)
        assert truth.differences(RAW) == []
        roll_up()
        expire_samples(Site(), later)
        assert not any(truth.stored("ost", RAW))
        assert truth.differences(FIVE_MINUTE) == truth.differences(HOURLY) == []
