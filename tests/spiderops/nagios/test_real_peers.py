"""The generated objects and the plugin in a real Nagios and Icinga 2, on the simulated site."""

import ssl
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from django.db.models import F

from nagios_checks.bundle import build
from spiderops.cli._product import free_port
from spiderops.inventory.models import Heartbeat, Reading, Source
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.nagios._passive import send
from spiderops.nagios.configuration import Options, generate
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import _poll_once
from spiderops.site import Site
from tests.spiderops.nagios.peers import Icinga, Nagios, program, running, web_server
from tests.support.database import disk, host, now, poll
from tests.support.processes import eventually

pytestmark = pytest.mark.usefixtures("db")

HOSTILE = ('a b;c\n}\ndefine "x" $(id) é', "a-b-c", "a b c", "a;b;c", "spiderops", "null", "-rf", "é" * 300)


@pytest.fixture
def folder():
    """Short, since a socket's path has a limit."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def poll_site(simulator, monkeypatch):
    tick = simulator.tick
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    polls = plan(simulator.site)
    _leases.register(polls)
    _leases.rebalance("poller")

    def poll_site(*nodes):
        tick(simulator.world.now + 10)
        commit([_poll_once(each) for each in polls if each.node in nodes or not nodes], poller="poller")

    poll_site()
    link_targets_to_volumes()
    # A slow machine must not make the data stale.
    Source.objects.update(stale_after_seconds=600)
    for part in Heartbeat.PARTS:
        Heartbeat.beat(part, "test")
    return poll_site


def silence(node):
    Source.objects.filter(node=node).exclude(collector="reachability").update(
        last_success=F("last_success") - timedelta(hours=1), error="timed out"
    )
    Reading.objects.filter(source__node=node).update(seen_at=F("seen_at") - timedelta(hours=1))


def errors():
    return [beat.details["error"] for beat in Heartbeat.objects.filter(part="nagios")]


def test_a_simulated_site_in_nagios_and_icinga(simulator, poll_site, client, folder):
    """One test, since polling the site takes most of its time."""
    (folder / "token").write_text(client.defaults["HTTP_AUTHORIZATION"].split()[1])
    plugin = folder / "check_spiderops"
    plugin.write_bytes(build(sys.executable))
    plugin.chmod(0o755)
    with web_server() as port:
        options = {"url": f"http://127.0.0.1:{port}", "plugin": plugin, "token_file": folder / "token"}
        objects = client.get("/api/v1/nagios/config", options).text
        assert "address" not in objects and "ping" not in objects
        active_checks_follow_a_fault(Nagios(folder / "active", objects), simulator, poll_site, port, folder)
    for_icinga = client.get("/api/v1/nagios/config", options | {"format": "icinga"}).text
    assert "Dependencies" in Icinga(folder / "icinga", for_icinga).verify()
    passive = Nagios(folder / "passive", client.get("/api/v1/nagios/config", {"passive": True}).text)
    a_dead_array_and_a_dead_server_each_notify_once(passive, simulator, poll_site)


def active_checks_follow_a_fault(nagios, simulator, poll_site, port, folder):
    def check_http(path):
        token = f"Authorization: Bearer {(folder / 'token').read_text()}"
        command = [program("check_http"), "-I", "127.0.0.1", "-p", str(port), "-u", f"/nagios/{path}", "-k", token]
        return subprocess.run(command, capture_output=True).returncode

    nagios.verify()
    with nagios.running():
        serial = simulator.faults.inject("disk-failed").subject
        poll_site("ef1")
        nagios.force("ef1", "raid")
        assert f"RAID CRITICAL - disk {serial}" in nagios.wait_for("SERVICE ALERT: ef1;raid;CRITICAL")
        scopes = ("ef1", "ef2", "atlas1", "atlas2", "atlas1-OST0000", "atlas1-OST0001", "ef1/tray2", "nothing")
        assert [check_http(f"raid/{scope}") for scope in scopes] == [2, 0, 2, 0, 2, 0, 2, 1]
        simulator.faults.clear()
        poll_site("ef1")
        nagios.force("ef1", "raid")
        assert "no problems" in nagios.wait_for("SERVICE ALERT: ef1;raid;OK")


def a_dead_array_and_a_dead_server_each_notify_once(nagios, simulator, poll_site):
    settings = Site.model_validate({"nagios": {"command_file": nagios.pipe}}).nagios

    def send_until_hard():
        for _ in range(3):
            send(settings)
        assert errors() == [""]
        count = len(nagios.logged("end of round"))
        nagios.pipe.write_text("[1] ADD_HOST_COMMENT;spiderops;0;test;end of round\n")
        eventually(lambda: len(nagios.logged("end of round")) > count, timeout=30)
        return [each.split(";")[1:4] for each in nagios.logged("NOTIFICATION")]

    nagios.verify()
    with nagios.running():
        assert send_until_hard() == []
        simulator.faults.inject("target-read-only", "atlas1-OST0000")
        poll_site("oss1")
        silence("ef1")
        silence("oss5")
        assert send_until_hard() == [["ef1", "DOWN", "tell"], ["oss5", "DOWN", "tell"]]
        assert nagios.logged("SERVICE ALERT: oss1;lustre-health;CRITICAL;HARD")
        # The array is back, and the symptom stays.
        poll_site("ef1")
        assert ["oss1", "lustre-health", "CRITICAL"] in send_until_hard()
        assert nagios.logged("Warning") + nagios.logged("Error") == []


@pytest.fixture
def hostile_site():
    for name in HOSTILE:
        poll(name, now().timestamp(), host(health="healthy"))
    poll("a-b-c", now().timestamp(), disk(), collector="eseries-inventory")
    devices = ["x\n[1] SHUTDOWN_PROGRAM\n|y=1;\\n" + "\\" * 9000]
    poll("oss1", now().timestamp(), host(health="LBUG", unhealthy_devices=devices))
    return {"host_prefix": "so-", "stale_after": "2m"}


def test_nagios_takes_untrusted_names_and_notices_when_results_stop(hostile_site, folder):
    site = Site.model_validate({"nagios": hostile_site | {"command_file": folder / "nagios.cmd"}})
    objects = generate(site, Options(passive=True))
    assert objects.count("define host {") == len(HOSTILE) + 4
    nagios = Nagios(folder, objects.replace(" 240\n", " 1\n"), service_freshness_check_interval=1)
    nagios.verify()
    with nagios.running():
        send(site.nagios)
        assert "oss1 reports LBUG: x [1] SHUTDOWN_PROGRAM /y=1" in nagios.wait_for("ALERT: so-oss1;lustre-health;CRIT")
        assert "has sent no result" in nagios.wait_for("ALERT: so-oss1;lustre-health;UNKNOWN")
        assert nagios.logged("could not be found") == []


def test_icinga_takes_results_through_its_api(hostile_site, folder, monkeypatch):
    icinga = Icinga(
        folder, generate(Site.model_validate({"nagios": hostile_site}), Options(format="icinga", passive=True))
    )
    port = free_port()
    api = {"url": f"https://127.0.0.1:{port}", "user": "spiderops", "ca_file": icinga.add_api(port)}
    settings = Site.model_validate({"nagios": hostile_site | {"icinga": api | {"password": {"env": "ICINGA"}}}}).nagios
    monkeypatch.setenv("ICINGA", "secret")
    with running(icinga.command, folder / "output"):
        eventually(lambda: send(settings) or errors() == [""], timeout=30)
        trust = ssl.create_default_context(cafile=api["ca_file"])
        with httpx.Client(verify=trust, auth=("spiderops", "secret"), trust_env=False) as http:
            found = {
                each["name"]: each["attrs"] for each in http.get(f"{api['url']}/v1/objects/services").json()["results"]
            }
        assert all(each["last_check_result"] for each in found.values())
        result = found["so-oss1!lustre-health"]["last_check_result"]
        assert (result["state"], result["performance_data"]) == (2, ["problems=1", "checked=1"])
        assert found["so-a-b-c!lustre-health"]["state"] == 0

        poll("oss2", now().timestamp(), host(health="healthy"))
        send(settings)
        assert "may be outdated" in errors()[0]
        monkeypatch.setenv("ICINGA", "wrong")
        send(settings)
        assert errors() == ["results for Nagios were not sent by icinga: HTTP 401 Unauthorized"]
