import os
import select
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest
from pydantic import ValidationError

from spiderops.alerts.checks import CHECKS
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check
from spiderops.inventory.models import Heartbeat
from spiderops.nagios._passive import send
from spiderops.nagios._routes import NotSent, Submission, to_command_file
from spiderops.nagios._wording import reply
from spiderops.site import Site
from tests.support.database import host, poll
from tests.support.processes import spiderops


def send_with(**settings):
    send(Site.model_validate({"nagios": settings}).nagios)
    return {beat.instance: beat.details["error"] for beat in Heartbeat.objects.filter(part="nagios")}


@pytest.fixture
def nrdp(monkeypatch):
    """Answers as NRDP's source does."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            status, message = (0, "OK") if form["token"] == ["secret"] else (-1, "BAD TOKEN")
            if status == 0 and form["cmd"] == ["submitcheck"]:
                received.extend(ElementTree.fromstring(form["XMLDATA"][0]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<result><status>{status}</status><message>{message}</message></result>".encode())

    monkeypatch.setenv("NRDP_TOKEN", "secret")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield {"url": f"http://127.0.0.1:{server.server_port}/nrdp/", "token": {"env": "NRDP_TOKEN"}}, received
        server.shutdown()


def test_a_dead_route_or_a_broken_check_stops_no_other_and_is_recorded(db, nrdp, tmp_path, monkeypatch):
    settings, received = nrdp
    poll("oss1", time.time(), host(health="LBUG", unhealthy_devices=["</output>&\x01é"]))
    monkeypatch.setitem(CHECKS, "broken", Check("broken", lambda _: 1 / 0, ()))
    os.mkfifo(tmp_path / "cmd")
    errors = send_with(nrdp=settings, command_file=tmp_path / "cmd")
    assert (errors["nrdp"], errors["command_file"].endswith("cmd: nobody reads it")) == ("", True)
    results = {(each.findtext("hostname"), each.findtext("servicename")): each for each in received}
    assert (results["oss1", None].get("type"), results["oss1", None].findtext("state")) == ("host", "0")
    assert results["oss1", "lustre-health"].findtext("state") == "2"
    assert "LBUG: </output>& é" in results["oss1", "lustre-health"].findtext("output")
    assert results["spiderops", "broken"].findtext("state") == "3"
    monkeypatch.setenv("NRDP_TOKEN", "wrong")
    assert send_with(nrdp=settings) == {"nrdp": "results for Nagios were not sent by nrdp: HTTP 200: BAD TOKEN"}
    assert send_with() == {}


def test_a_full_pipe_holds_only_whole_commands_and_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "cmd")
    reader = os.open(tmp_path / "cmd", os.O_RDONLY | os.O_NONBLOCK)
    long = reply("raid", Result("parts", 1, [Problem("critical", "\n[1] SHUTDOWN_PROGRAM\r" + "\\" * 999)] * 50))
    with pytest.raises(NotSent, match="is full after"):
        to_command_file(tmp_path / "cmd", [Submission("h" * 90, "raid", long)] * 1000, time.monotonic() + 0.1)
    lines = os.read(reader, 2**24).splitlines(keepends=True)
    os.close(reader)
    assert {line.split()[1].split(b";")[0] for line in lines} == {b"PROCESS_SERVICE_CHECK_RESULT"}
    assert all(line.endswith(b" more\n") and len(line) <= select.PIPE_BUF for line in lines)


def test_a_plain_file_is_never_written_or_made(tmp_path):
    (tmp_path / "plain").write_text("kept")
    for name in ("plain", "absent"):
        with pytest.raises(NotSent):
            to_command_file(tmp_path / name, [Submission("h", None, reply("raid", Result("parts", 1)))], 0)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"plain": "kept"}


@pytest.mark.parametrize(
    "settings",
    [
        {"host_prefix": "a;b"},
        {"host_prefix": "a\n"},
        {"command_file": "nagios.cmd"},
        {"stale_after": "30s"},
        {"nrdp": {"url": "https://nagios/nrdp/", "token": "the secret itself"}},
        {"icinga": {"url": "http://icinga:5665", "user": "u", "password": {"env": "P"}}},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        Site.model_validate({"nagios": settings})


def test_the_command_prints_the_objects(db, tmp_path):
    poll("oss1", time.time(), host(health="healthy"))
    (tmp_path / "site.toml").write_text('url = "https://spiderops.example.org"\n[nagios]\nhost_prefix = "so-"\n')
    options = ("--format", "icinga", "--config", tmp_path / "site.toml", "--state-dir", tmp_path / "state")
    done = spiderops("nagios-config", *options, env={"DATABASE_URL": db})
    assert 'object Host "so-oss1"' in done.stdout and '"https://spiderops.example.org"' in done.stdout, done.stderr
