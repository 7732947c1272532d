import time
from datetime import timedelta

import pytest

from collectors.records import Record
from spiderops.alerts.checks import CHECKS, open_problems
from spiderops.inventory import topology
from spiderops.inventory.models import Heartbeat
from tests.support.database import component, disk, host, now, ost, poll, source

pytestmark = pytest.mark.usefixtures("db")


def run(name, minutes_later=0):
    result = CHECKS[name](now() + timedelta(minutes=minutes_later))
    return result.status, result.summary


def port(state="ACTIVE", number=1, **values):
    return Record("port", "infiniband", {"device": "mlx5_0", "port": number}, {"state": state, **values})


@pytest.mark.parametrize("name", CHECKS)
def test_nothing_is_ok_without_data(name):
    assert run(name)[0] != "ok"


@pytest.mark.parametrize("name", ["lustre-health", "lustre-targets", "raid", "block-devices", "infiniband", "sources"])
def test_stale_is_not_ok(name):
    device = Record("block_device", "diskstats", {"device": "sda"}, {"read_ops": 1})
    poll("node", time.time(), host(health="healthy"), ost(recovery_status="INACTIVE"), disk(), port(), device)
    assert (run(name)[0], run(name, minutes_later=5)[0]) == ("ok", "unknown")


def test_a_fault_stays_critical_when_its_data_goes_stale():
    poll("oss1", time.time(), host(health="NOT HEALTHY", unhealthy_devices=["fs-OST0000"]))
    assert run("lustre-health") == ("critical", "oss1 reports NOT HEALTHY: fs-OST0000")
    assert run("lustre-health", 10) == (
        "critical",
        "oss1 reports NOT HEALTHY: fs-OST0000 (as of 10 min ago) (and 1 more)",
    )


def test_what_was_seen_is_expected_until_it_is_retired():
    poll("oss1", time.time() - 10, ost(0), ost(1))
    poll("oss1", time.time(), ost(0))
    assert run("lustre-targets") == ("critical", "fs-OST0001 is mounted nowhere; oss1 had it until 0 s ago")
    topology.retire(component("fs-OST0001"), "drained", now())
    assert run("lustre-targets")[0] == "ok"


def test_a_degraded_target_warns_whatever_its_recovery_state():
    poll("oss1", time.time(), ost(recovery_status="COMPLETE", degraded=1))
    assert run("lustre-targets") == ("warning", "fs-OST0000 on oss1 is marked degraded")


def test_only_a_port_that_was_seen_up_may_not_be_down():
    poll("oss1", time.time() - 10, port("ACTIVE", 1), port("DOWN", 2))
    assert run("infiniband")[0] == "ok"
    poll("oss1", time.time(), port("DOWN", 1), port("DOWN", 2))
    assert run("infiniband") == ("critical", "port oss1/mlx5_0/1 is DOWN")


def test_errors_at_first_sight_are_history_but_a_saturated_counter_is_not_healthy():
    poll("oss1", time.time() - 10, port(symbol_errors=9000))
    assert run("infiniband")[0] == "ok"
    poll("oss2", time.time(), port(symbol_errors=65535, saturated=["symbol_errors"]))
    assert run("infiniband") == (
        "warning",
        "port oss2/mlx5_0/1 has stopped counting symbol errors at the counter's maximum",
    )


@pytest.mark.parametrize(
    ("values", "status", "words"),
    [
        ({"status": "failed"}, "critical", "has failed"),
        ({"status": "novel"}, "warning", "is in state novel"),
        ({"failure_predicted": True}, "warning", "predicts its own failure"),
    ],
)
def test_a_disk_is_named_with_its_slot(values, status, words):
    poll("ef1", time.time(), disk(**values))
    assert run("raid") == (status, f"disk S5000A in ef1/tray1/slot1 (ef1/600G) {words}")


def test_a_server_that_stopped_answering_is_one_open_problem():
    for part in Heartbeat.PARTS:
        Heartbeat.beat(part, "test")
    poll("oss1", time.time() - 100, host(health="healthy"), ost(), port())
    poll("oss1", time.time(), complete=False, error="no route")
    assert [(name, each.status) for name, each in open_problems(now())] == [("sources", "critical")]


def test_a_source_that_was_never_polled_is_unknown():
    source("oss1")
    assert run("sources") == ("unknown", "oss1 (lustre) has not been polled yet")


def test_the_endpoint_suits_check_http_and_keeps_hostile_text_on_its_line(client):
    poll("oss1", time.time(), host(health="LBUG", unhealthy_devices=["a|b=1\nOK", "é" * 9000]))
    assert client.get("/nagios/").json() == {"checks": list(CHECKS)}
    reply = client.get("/nagios/lustre-health")
    first, detail = reply.text.splitlines()
    assert first.startswith("LUSTRE-HEALTH CRITICAL: oss1 reports LBUG: a/b=1 OK, é")
    assert (reply.status_code, first.split("|")[1:], "|" in detail) == (503, [" problems=1 checked=1"], False)
    assert len(reply.content) < 1000
    assert [client.get(f"/nagios/{name}").status_code for name in ("sources", "raid", "nothing")] == [200, 409, 404]


def test_a_server_that_never_answered_keeps_its_checks_from_ok():
    poll("oss1", time.time(), host(health="healthy"))
    source("oss2")
    assert run("lustre-health") == ("unknown", "oss2/lustre has never answered")


def test_a_flapping_link_warns():
    poll("oss1", time.time() - 10, port(link_downs=0))
    poll("oss1", time.time(), port(link_downs=9))
    assert run("infiniband") == ("warning", "port oss1/mlx5_0/1 had 9 link downs in the last hour")


def test_a_port_that_was_uncabled_on_purpose_can_be_retired():
    poll("oss1", time.time() - 10, port("ACTIVE", 1), port("ACTIVE", 2))
    topology.retire(component("oss1/mlx5_0/2"), "uncabled", now() - timedelta(seconds=5))
    poll("oss1", time.time(), port("ACTIVE", 1), port("DOWN", 2))
    assert run("infiniband")[0] == "ok"
