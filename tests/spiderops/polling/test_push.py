"""The push script under dash, against the product's web application."""

import gzip
import os
import shutil
import subprocess
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client

from spiderops.alerts.checks import CHECKS
from spiderops.inventory.models import Heartbeat, Reading, Source
from spiderops.polling import _leases, _push, api, pauses
from spiderops.polling._plan import plan
from spiderops.polling.poller import Poller
from spiderops.site import Site, load_site
from spiderops.web.accounts import create_token
from tests.spiderops.web.test_access import routes
from tests.support import samples
from tests.support.database import component, now
from tests.support.operating import add_source, command, use_test_database_in_commands, web_server

pytestmark = pytest.mark.usefixtures("db")


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def token():
    return create_token(User.objects.create(username="root", is_staff=True), "servers", "push", "oss[1-2]")


@pytest.fixture
def install(tmp_path, capsys, token):
    """Sets up a site whose servers push some sources, and gives a function that runs oss1's script."""
    (tmp_path / "token").write_text(token + "\r\n", "utf-8-sig")
    (tmp_path / "dump").write_text(samples.oss())
    (tmp_path / "work").mkdir()
    program(tmp_path / "lctl", f"cat {tmp_path}/dump")
    program(tmp_path / "curl", f'{{ echo "$@"; env; }} >>{tmp_path}/visible; exec {shutil.which("curl")} "$@"')

    def install(url, sources, timeout=30):
        site = tmp_path / "site.toml"
        site.write_text(
            f'polling.timeout = {timeout}\n[[servers]]\nnodes = "oss1"\ntransport = "push"\nsources = {sources}'
        )
        _leases.register(plan(load_site(site)))
        (tmp_path / "push").write_text(command(capsys, "push-script", "--config", site, "--url", url)[1])
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path / "work")}
        environment |= {"SPIDEROPS_NODE": "oss1", "SPIDEROPS_TOKEN_FILE": str(tmp_path / "token")}
        return lambda *arguments: subprocess.run(
            ["dash", tmp_path / "push", *arguments], env=environment, capture_output=True, text=True, timeout=120
        )

    return install


def test_pushed_sources_are_stored_paced_paused_and_go_stale(install, tmp_path, token):
    def attempts():
        return list(Source.objects.order_by("id").values_list("last_attempt", flat=True))

    with web_server() as url:
        run = install(url, ["lustre", "diskstats"])
        assert CHECKS["sources"](now()).summary == "oss1 (diskstats, lustre) has pushed nothing yet"
        assert (run().returncode, list((tmp_path / "work").iterdir())) == (0, [])
        assert component("lab-OST000a").readings.get().values["write_bytes"] == 3145728
        assert (CHECKS["sources"](now()).status, CHECKS["lustre-health"](now()).status) == ("ok", "ok")
        first = attempts()
        assert (run().returncode, attempts()) == (0, first), "nothing is due yet"
    assert token not in (tmp_path / "visible").read_text()
    assert _push.due_sources("oss1", now() + timedelta(seconds=55)) == ["diskstats", "lustre"]

    later = now() + timedelta(minutes=5)
    (problem,) = CHECKS["sources"](later).problems
    assert (problem.rule, problem.component_id) == ("source-down", component("oss1").id)
    assert CHECKS["lustre-health"](later).status == "unknown"
    pauses.pause("oss1", by="ua1", reason="", seconds=None, now=now())
    assert _push.due_sources("oss1", later) == []
    # A poller takes only the ping of such a node.
    _leases.rebalance("poller")
    assert list(Source.objects.filter(poller="poller").values_list("collector", flat=True)) == ["reachability"]


def test_a_capture_whose_answer_was_lost_is_sent_again_and_stored_once(install, tmp_path):
    answers = []

    def lose_first_answer(application):
        def handle(environ, start):
            if environ["PATH_INFO"].endswith("/due"):
                return application(environ, start)
            answers.append(b"".join(application(environ, lambda *_: None)))
            start("502 Bad Gateway" if len(answers) == 1 else "200 OK", [])
            return [b""]

        return handle

    program(tmp_path / "sleep", "true")
    with web_server(lose_first_answer) as url:
        assert install(url, ["lustre"])().returncode == 0
    assert answers == [b'{"stored": 1}', b'{"stored": 0}']


def test_a_stuck_source_meets_its_deadline_is_not_started_again_and_delays_no_other(install, tmp_path, monkeypatch):
    wait = f"for i in $(seq 600); do [ -e {tmp_path}/release ] && break; sleep 0.1; done"
    add_source(monkeypatch, tmp_path, "stuck", f"echo >>{tmp_path}/starts; (trap '' TERM; {wait}); true")
    add_source(monkeypatch, tmp_path, "fine", "echo yes")
    try:
        with web_server() as url:
            run = install(url, ["stuck", "fine"], timeout=2)
            run()
            assert Source.objects.get(collector="stuck").error == "the command did not end in time"
            Source.objects.update(last_attempt=None)
            run()
    finally:
        (tmp_path / "release").touch()
    assert "is stuck on the server" in Source.objects.get(collector="stuck").error
    assert ((tmp_path / "starts").read_text(), Reading.objects.get().values) == ("\n", {"said": "yes"})


def test_a_saved_capture_is_parsed_and_ingested(install, tmp_path, capsys, monkeypatch):
    use_test_database_in_commands(monkeypatch)
    assert install("", ["lustre", "diskstats"])("--save", tmp_path / "oss9.txt").returncode == 0
    status, output, warnings = command(capsys, "parse", "--json", tmp_path / "oss9.txt")
    assert (status, '"write_bytes": 3145728' in output, warnings) == (0, True, "")
    assert command(capsys, "ingest", tmp_path / "oss9.txt")[0] == 0
    assert component("lab-OST000a").readings.get().source.node == "oss9"


def capture(node="oss1", source="diskstats", ended=None):
    ended = ended or time.time()
    lines = "".join(f"|{line}\n" for line in samples.DISKSTATS.splitlines())
    section = f"#source {source} started={ended}\n{lines}#end {source} status=0 ended={ended}\n"
    return f"#spiderops-capture 1 node={node}\n{section}"


@pytest.fixture
def pusher(token):
    servers = [{"nodes": "oss[1,3]", "transport": "push", "sources": ["diskstats"]}, {"nodes": "oss2"}]
    _leases.register(plan(Site.model_validate({"servers": servers})))
    return Client(headers={"host": "localhost", "authorization": f"Bearer {token}"}, enforce_csrf_checks=True)


def test_what_the_endpoint_refuses(pusher, client, monkeypatch):
    def post(node, body, sender=pusher):
        return sender.post(f"/api/v1/push/{node}", body, "application/octet-stream").status_code

    monkeypatch.setattr(api, "_MAX_PUSH_BYTES", 2000)
    monkeypatch.setattr(_push, "MAX_CAPTURE_BYTES", 10_000)
    assert [post("oss3", capture("oss3")), post("oss1", capture(), client), post("oss2", capture("oss2"))] == [
        403,
        403,
        404,
    ]
    assert [post("oss1", body) for body in (b"x" * 2001, gzip.compress(b"x" * 10_001))] == [413, 413]
    bad = (b"", b"\x1f\x8bjunk", capture("oss3"), capture(source="lustre"), capture(ended=1e9), capture() * 2)
    assert [post("oss1", body) for body in bad] == [400] * len(bad)
    assert not Reading.objects.exists()


def test_a_wrong_clock_on_the_node_does_no_harm(pusher):
    assert pusher.post("/api/v1/push/oss1?sent=1000000002", capture(ended=1e9), "text/plain").json() == {"stored": 1}
    assert 2 <= (now() - Source.objects.get(node="oss1", collector="diskstats").last_success).total_seconds() < 60


def test_after_an_outage_of_spiderops_nodes_get_time_to_push_unless_they_were_silent_before(pusher, tmp_path):
    def down(minutes_later):
        problems = CHECKS["sources"](now() + timedelta(minutes=minutes_later)).problems
        return [each.text.split()[0] for each in problems if each.rule == "source-down"]

    for node, hours in (("oss1", 1), ("oss3", 5)):
        then = now() - timedelta(hours=hours)
        Source.objects.filter(node=node, collector="diskstats").update(last_attempt=then, last_success=then)
    Heartbeat.objects.create(part="poller", instance="old", seen_at=now() - timedelta(hours=1))
    assert down(0) == ["oss3"]
    servers = [{"nodes": "oss[1,3]", "transport": "push", "sources": ["diskstats"]}]
    Poller(Site.model_validate({"servers": servers}), tmp_path)._renew()
    assert (down(1), down(5)) == (["oss3"], ["oss1", "oss3"])


def test_a_push_token_is_refused_everywhere_else(pusher):
    for send in (pusher.get, pusher.post):
        admitted = {path for path in routes() if send(path).status_code != 403}
        assert {path for path in admitted if not path.startswith("/api/v1/push/")} <= {"/healthz", "/login"}


def test_tokens_are_made_listed_and_revoked(client, capsys, monkeypatch):
    use_test_database_in_commands(monkeypatch)
    made = command(capsys, "token", "create", "nagios")[1].strip()
    command(capsys, "token", "create", "servers", "--scope", "push", "--nodes", "oss1,oss2")
    listing = command(capsys, "token", "list")[1]
    assert (made in listing, listing.split()[-3::2]) == (False, ["push", "oss[1-2]"])
    holder = Client(headers={"host": "localhost", "authorization": f"Bearer {made}"})
    assert holder.get("/nagios/").status_code == 200
    assert [command(capsys, "token", "revoke", "nagios")[0] for _ in range(2)] == [0, 2]
    assert holder.get("/nagios/").status_code == 401
    assert command(capsys, "token", "create", "unbound", "--scope", "push")[0] == 2
