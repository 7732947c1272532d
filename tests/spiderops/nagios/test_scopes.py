import re
import threading
import time

import pytest
from django.db import OperationalError, connection

from spiderops.alerts.checks import CHECKS
from spiderops.alerts.maintenance import open_window
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check
from spiderops.inventory import topology
from spiderops.inventory.models import Heartbeat, Pause
from spiderops.nagios import _facts, _shared
from spiderops.nagios._shared import Shared
from tests.support.database import component, disk, host, now, ost, poll, source

JSON = {"accept": "application/json"}


@pytest.fixture
def ask(client):
    def ask(path):
        found = client.get(f"/nagios/{path}", headers=JSON).json()
        return found["status"], found["summary"]

    return ask


@pytest.fixture
def statuses(ask):
    return lambda check, *scopes: [ask(f"{check}/{scope}")[0] for scope in scopes]


def test_a_scope_sees_only_its_own_problems_and_its_own_staleness(ask, statuses):
    poll("oss1", time.time(), host(health="LBUG"), ost(0, recovery_status="COMPLETE"))
    poll("oss2", time.time(), host(health="healthy"), ost(1, recovery_status="RECOVERING"))
    poll("oss3", time.time() - 900, host(health="healthy"), ost(2, recovery_status="COMPLETE"))
    poll("oss2", time.time() - 900, disk(), collector="eseries-inventory")
    assert statuses("lustre-health", "oss1", "oss2", "oss3", "fs") == ["critical", "ok", "unknown", "critical"]
    assert ask("lustre-health?scope=oss3") == ("unknown", "oss3/lustre has data from 15 min ago")
    scopes = ("fs-OST0000", "fs-OST0001", "fs-OST0002", "host:oss1", "oss2", component("fs-OST0001").id)
    assert statuses("lustre-targets", *scopes) == ["ok", "warning", "unknown", "ok", "warning", "warning"]


def test_absent_data_and_unknown_scopes_are_unknown(client, ask, statuses):
    poll("oss1", time.time(), host(health="healthy"))
    poll("oss2", time.time(), host(health="healthy"))
    poll("ef1", time.time(), disk(), collector="eseries-inventory")
    topology.retire(component("oss2"), "gone", now())
    assert ask("raid/oss1") == ("unknown", "there is no data on array parts for oss1")
    assert statuses("lustre-health", "ef1", "oss2", "oss9", "nagios:oss9", "a|b", "9" * 30) == ["unknown"] * 6
    assert statuses("sources", "oss1", "S5000A") == ["ok", "unknown"]
    assert client.get("/nagios/raid?scope=").status_code == 409


def test_a_server_whose_targets_failed_over_has_none_to_worry_about(statuses):
    poll("oss1", time.time() - 5, host(health="healthy"), ost(0, recovery_status="COMPLETE"))
    poll("oss1", time.time() - 1, host(health="healthy"))
    assert statuses("lustre-targets", "oss1") == ["critical"]
    poll("oss2", time.time(), host(health="healthy"), ost(0, recovery_status="COMPLETE"))
    assert statuses("lustre-targets", "oss1", "oss2") == ["ok", "ok"]


def test_a_check_that_is_new_to_nagios_loses_no_problem(client, statuses, monkeypatch):
    poll("oss1", time.time(), host())
    poll("oss2", time.time(), host())
    poll("oss3", time.time() - 900, host())
    problems = [Problem("critical", "bad", component_id=component("oss1").id)]
    monkeypatch.setitem(CHECKS, "new", Check("new", lambda _: Result("things", 3, list(problems)), ()))
    assert statuses("new", "oss1", "oss2", "oss3", "nagios:spiderops") == ["critical", "ok", "unknown", "critical"]
    problems.append(Problem("warning", "somewhere"))
    assert statuses("new", "oss2") == ["warning"]
    assert re.search(r"service_description +new\n", client.get("/api/v1/nagios/config?passive=true").text)


def test_generated_services_show_each_problem_once_and_notice_a_new_host(client, statuses, ask):
    poll("oss1", time.time(), host(health="LBUG"))
    source("oss2")
    assert statuses("lustre-health", "nagios:oss1", "nagios:spiderops") == ["critical", "ok"]
    assert statuses("sources", "nagios:oss1", "nagios:spiderops") == ["ok", "unknown"]
    canary = re.search(r"objects-\w+", client.get("/api/v1/nagios/config?passive=true").text)[0]
    assert ask(canary)[0] == "ok"
    poll("oss2", time.time(), host(health="healthy"))
    assert ask(canary)[0] == "warning"


def test_maintenance_does_not_count_but_is_told(client, ask, statuses):
    poll("oss1", time.time() - 900, host(health="healthy"))
    poll("oss2", time.time(), host(health="healthy"))
    assert statuses("reachable", "oss1", "oss2") == ["critical", "ok"]
    open_window("oss1", by="me", reason="memory", seconds=3600, since=now())
    first, second = client.get("/nagios/sources").text.splitlines()
    assert first == "SOURCES OK: no problems but 1 in maintenance | problems=0 checked=2 in_maintenance=1"
    assert second.startswith("In maintenance: oss1 (lustre) last answered 15 min ago")
    assert ask("reachable/oss1") == ask("lustre-health/oss1") == ("ok", "no problems but 1 in maintenance")
    assert "maintenance" not in ask("sources/oss2")[1]


def test_a_paused_node_is_not_ok_and_not_down(statuses):
    for name in ("oss1", "oss2"):
        poll(name, time.time(), host(health="healthy"))
    Pause.objects.create(node="oss1", by="admin", since=now())
    for check, paused in (("lustre-health", "unknown"), ("sources", "unknown"), ("reachable", "warning")):
        assert statuses(check, "oss1", "oss2") == [paused, "ok"]


def test_being_blind_is_the_state_of_the_host_that_all_others_hang_from(ask):
    for name in ("oss1", "oss2"):
        poll(name, time.time() - 900, host())
    assert ask("reachable") == ("critical", "SpiderOps cannot see: its poller is not running")
    Heartbeat.beat("poller", "test")
    assert ask("reachable") == ("critical", "SpiderOps cannot see: 2 of 2 servers and arrays do not answer")
    poll("oss1", time.time(), host())
    assert ask("reachable")[0] == "ok"


def test_a_large_site_shares_a_result_briefly_and_never_without_its_database(client, statuses, monkeypatch):
    monkeypatch.setattr(_facts, "_LARGE_SITE", 1)
    monkeypatch.setattr(_facts, "_OF_THE_PROCESS", Shared())
    clock = type("Clock", (), {"seconds": 0, "monotonic": lambda self: self.seconds})()
    monkeypatch.setattr(_shared, "time", clock)
    poll("oss1", time.time() - 1, host(health="healthy"))
    assert statuses("lustre-health", "oss1") == ["ok"]
    poll("oss1", time.time(), host(health="LBUG"))
    assert statuses("lustre-health", "oss1") == ["ok"]
    clock.seconds = 10
    assert statuses("lustre-health", "oss1") == ["critical"]
    poll("oss2", time.time(), host(health="healthy"))
    clock.seconds = 12
    assert "there is no component" not in client.get("/nagios/lustre-health/oss2").text

    def unreachable(*_):
        raise OperationalError

    with connection.execute_wrapper(unreachable):
        assert client.get("/nagios/lustre-health/oss1", headers=JSON).status_code == 503


def test_requests_that_come_together_evaluate_once_and_a_failure_is_not_papered_over():
    shared, calls = Shared(), []
    threads = [
        threading.Thread(target=shared.get, args=("k", lambda: calls.append(time.sleep(0.05)), 600)) for _ in range(8)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert len(calls) == 1
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            shared.get("k", lambda: 1 / 0, 600, version="new")


@pytest.mark.parametrize("query", ["", "url=http://a/$(id)", "passive=true&plugin=/a;b", "passive=true&format=x"])
def test_options_that_could_not_work_are_refused(client, query):
    assert client.get(f"/api/v1/nagios/config?{query}").status_code == 400
