"""Two pollers and two workers share the site, and each process gets SIGKILL in the middle of a transaction."""

import contextlib
import os
import signal
import threading

import httpx
import pytest
from django.contrib.auth.models import User

from spiderops.alerts.engine import INCIDENT
from spiderops.alerts.models import Alert
from spiderops.events.models import Incident
from spiderops.inventory.models import Pause, Source
from spiderops.metrics.families import FIVE_MINUTE, HOURLY
from spiderops.web.accounts import create_token
from tests.faults.fleet import QUIET_DISK, Fleet
from tests.faults.truth import site_with_jobs
from tests.support.processes import descendants, eventually

pytestmark = pytest.mark.database
_ROLL_UP = "spiderops.metrics.tasks.roll_up"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet"), site_with_jobs, holds=QUIET_DISK) as fleet:
        fleet.start("poller-a", with_writer=True)
        fleet.start("poller-b", "receiver-a", "worker-a", "beat-a", "web-a")
        fleet.wait_until_shared()
        fleet.truth.begin()
        fleet.truth.wait_for_polls(2)
        yield fleet


def test_the_pollers_writer(fleet):
    with fleet.truth.settled():
        missed = fleet.truth.polls_without_an_interval()
    # By then its samples are copied.
    with fleet.caught_writing("metrics_dirtybucket") as wait:
        wait(2)
        (writer,) = descendants(fleet.processes["poller-a"].pid)
        os.kill(writer, signal.SIGKILL)
    with fleet.truth.settled():
        assert fleet.truth.polls_without_an_interval() == missed


def test_a_poller_whose_nodes_the_other_takes_over(fleet):
    """The takeover goes on during the next tests, and the last one checks it."""
    with fleet.caught_writing("metrics_dirtybucket") as wait:
        wait(2)
        assert len(set(Source.objects.values_list("poller"))) == 2
        fleet.kill("poller-b")


def test_the_receiver_loses_no_line_that_it_has_read(fleet):
    fleet.send_lines(10)
    with fleet.caught_writing("events_linebatch") as wait:
        fleet.send_lines(5000)
        wait()
        fleet.send_lines(10)
        fleet.kill("receiver-a")
    fleet.start("receiver-a")
    fleet.assert_each_line_is_stored_once()
    eventually(lambda: not list((fleet.folder / "disk/a/receiver").glob("*.lines")))


def test_a_worker_and_beat_and_the_fault_is_still_one_incident_and_one_page(fleet):
    with fleet.caught_writing("alerts_alert") as wait:
        with eventually(fleet.syslog_connection) as stream:
            stream.sendall(b"<0>1 - oss2 kernel - - - LustreError: 1:0:(a.c:1:f()) LBUG\n")
        wait()
        fleet.kill("worker-a", "beat-a")
    assert not Alert.objects.exists()
    fleet.start("worker-a", "worker-b", "beat-a")
    eventually(fleet.pages)
    fleet.kill("worker-a")
    fleet.wait_for_evaluation()
    assert len({each["id"] for each in fleet.pages()}) == 1
    assert "oss2" in fleet.pages()[0]["summary"]
    assert list(Incident.objects.values_list("suspect", "event_count")) == [("oss2", 1)]


def test_the_web_server_stores_all_of_a_request_or_nothing(fleet):
    token = create_token(User.objects.create(username="admin", is_staff=True), "test")
    url, headers = f"http://127.0.0.1:{fleet.web_port}/api/v1/pauses", {"Authorization": f"Bearer {token}"}

    def pause():
        with contextlib.suppress(httpx.TransportError):
            return httpx.post(url, json={"nodes": "mds[1-2]"}, headers=headers, trust_env=False, timeout=60)

    with fleet.caught_writing("inventory_pause") as wait:
        threading.Thread(target=pause).start()
        wait()
        fleet.kill("web-a")
    fleet.wait_for_evaluation()
    assert Pause.objects.count() in (0, 2)


def test_after_all_that_nothing_is_counted_twice_and_a_killed_rollup_is_made_good(fleet):
    fleet.wait_until_shared()
    with fleet.caught_writing("samples_ost_1h") as wait:
        fleet.ask_for(_ROLL_UP)
        wait()
        fleet.kill("worker-b")
    with fleet.truth.settled():
        assert fleet.truth.differences(FIVE_MINUTE)
        fleet.start("worker-a")
        fleet.ask_for(_ROLL_UP)
        eventually(lambda: fleet.truth.differences(FIVE_MINUTE) == fleet.truth.differences(HOURLY) == [])
        eventually(fleet.truth.jobs_add_up)
    assert list({each["id"]: each["rule"] for each in fleet.pages()}.values()) == [INCIDENT]
