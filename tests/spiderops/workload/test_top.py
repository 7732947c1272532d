"""Top jobs, users and clients: over REST, on pages and in the terminal."""

import gzip
import json
import os
import pty
import signal
import subprocess
import sys
import time

import pytest
from django.contrib.auth.models import User
from django.test import Client

from spiderops.cli import main
from spiderops.inventory.models import Source
from spiderops.site import Site
from spiderops.web.accounts import create_token
from spiderops.workload import _nodes, _store
from tests.support.database import component, ost, poll
from tests.support.jobs import exports, job_stats, run, squeue

HOSTILE = "<script>x</script>\x1b[31m"


@pytest.fixture
def now(db):
    now = int(time.time()) - 5
    poll("oss1", now - 7300, ost(0), ost(1))
    return now


@pytest.fixture
def busy(now):
    """In the last minute: 600 B by job 1, 300 by job 2, 100 by a process of job 1's user, and 20 by nobody known."""
    squeue(now - 60, run(1, now - 900, "cn[1-2]"), run(2, now - 900, "cn3", "bilal", HOSTILE, uid=1002, label="5_2"))
    for turn in (0, 1):
        written = {"1:1001:cn1": 250 * turn, "1:1001:cn2": 350 * turn, "2": 300 * turn, "dd.1001": 100 * turn}
        job_stats(now - 60 + 60 * turn, written | {"bash": 20 * turn})
        counts = {"1": {"open": 6 * turn}, "2": {"open": 60 * turn, "unlink": 120 * turn}}
        job_stats(now - 60 + 60 * turn, counts, "fs-MDT0000", "mds1")
        exports(now - 60 + 60 * turn, {"cn1@tcp": (1020 * turn, 5 * turn)})
    return now


def top(client, **query):
    reply = client.get("/api/v1/jobs/top", query)
    assert reply.status_code == 200, reply.content
    return reply.json()


def amounts(found, column="write_bytes", of="total"):
    rows = [*found["items"], found["remainder"] | {"name": None}]
    return {row["name"]: pytest.approx(row[of][column]) for row in rows}


def test_every_ranking_adds_up_with_its_remainder(busy, client):
    assert amounts(top(client, start="-10m")) == {"1": 600, "2": 300, "dd.1001": 100, "bash": 20, None: 0}
    assert amounts(top(client, limit=1), of="per_second") == {"1": 10, None: 7}
    assert amounts(top(client, start="-10m", group="users")) == {"ada": 700, "bilal": 300, None: 20}
    assert amounts(top(client, start="-10m", group="accounts")) == {"ada-project": 600, "bilal-project": 300, None: 120}
    assert amounts(top(client, start="-10m", user="ada")) == {"1": 600, "dd.1001": 100, None: 320}
    assert amounts(top(client, start="-10m", by="unlink", where="fs"), "unlink_ops") == {"2": 120, None: 0}
    assert amounts(top(client, start="-10m", by="ops", where="oss1"), "metadata_ops")["2"] == 0
    by_open = top(client, by="open")["items"][0]
    assert (by_open["job"]["label"], by_open["share"]) == ("5_2", pytest.approx(60 / 66))
    (heaviest,) = top(client, group="clients")["items"]
    assert (heaviest["name"], heaviest["jobs"], heaviest["per_second"]["write_bytes"]) == ("cn1@tcp", ["1"], 17)
    _store.roll_up()
    assert amounts(top(client, start="-7d", group="users")) == {"ada": 700, "bilal": 300, None: 20}
    assert top(client, start="-3h", end="-2h")["remainder"] is None
    for query, status in (({"where": "nowhere"}, 404), ({"start": "now", "end": "-1h"}, 400), ({"by": "x"}, 400)):
        assert client.get("/api/v1/jobs/top", query).status_code == status
    Source.objects.filter(node="oss1").update(stale_after_seconds=1)
    stale = top(client)
    assert (stale["items"], stale["stale_sources"]) == ([], 1)


def test_a_job_has_its_work_and_places_also_from_before_it_was_listed(now, client):
    for minute in range(4):
        job_stats(now - 240 + 60 * minute, {"7:1001:cn1": 600 * minute, "7:1001:cn2": 60 * minute, "70": minute})
        if minute == 1:
            squeue(now - 170, run(7, now - 300))
    found = client.get("/api/v1/jobs/job?id=7").json()
    assert (found["job"]["user"], found["total"]["write_bytes"]) == ("ada", 1980)
    assert [(each["name"], each["server"]) for each in found["targets"]] == [("fs-OST0000", "oss1")]
    assert [each["name"] for each in found["servers"]] == ["oss1"]
    assert amounts(top(client, start="-10m")) == {"7": 1980, "70": 3, None: 0}
    for query in ("id=7", "top=1"):
        (line,) = client.get(f"/api/v1/jobs/series?{query}&by=write&start=-10m").json()["series"]
        assert (line["name"], [value for _, value in line["points"]]) == ("7 xgc", [11, 11, 11])
    assert client.get("/api/v1/jobs/job?id=8").status_code == client.get("/jobs/job?id=8").status_code == 404


def test_without_job_stats_every_clients_work_goes_to_its_jobs(now, client, tmp_path, monkeypatch):
    (tmp_path / "nodes.csv").write_text("host,nid\n" + "".join(f"cn{n}.lab,10.0.0.{n}@o2ib\n" for n in range(1, 103)))
    monkeypatch.setattr(_nodes, "current_site", lambda: Site(topology={"nodes_file": tmp_path / "nodes.csv"}))
    wide, cray = run(1, now - 900, "cn[1-100]"), run(4, now - 900, "nid00007")
    squeue(now - 60, wide, run(2, now - 900, "cn101"), run(3, now - 100, "cn101"), cray)
    job_stats(now - 310, {})
    for turn in (0, 1):
        counters = {f"10.0.0.{n}@o2ib": (turn * (10 if n <= 100 else 400), turn) for n in range(1, 103)}
        exports(now - 300 + 300 * turn, counters | {"7@gni": (7 * turn, turn)})
    job_stats(now - 10, {})
    assert amounts(top(client, start="-10m")) == {"1": 1000, "2": 300, "3": 100, "4": 7, None: 400}
    assert amounts(top(client), of="per_second")["1"] == 1000 / 300
    marks = {
        each["id"]: (each["by_client"], each["shared_nodes"]) for each in client.get("/api/v1/jobs").json()["items"]
    }
    assert marks == {"1": (True, False), "2": (True, True), "3": (True, True), "4": (True, False)}
    assert "by client, shared" in client.get("/jobs").text
    assert "these figures are an estimate" in client.get("/jobs/job?id=2").text
    assert [each["name"] for each in client.get("/api/v1/jobs/job?id=1").json()["servers"]] == ["oss1"]
    assert [each["id"] for each in client.get("/api/v1/jobs?nodes=10.0.0.101@o2ib").json()["items"]] == ["3", "2"]


@pytest.mark.parametrize("job_stats_come_first", [True, False])
def test_work_that_both_count_is_counted_once(now, client, job_stats_come_first):
    squeue(now - 60, run(1, now - 900, "cn1"))
    job_stats(now - 70, {})
    exports(now - 300, {"cn1@tcp": (0, 1)})
    polls = [lambda at: job_stats(at, {"1": 500}), lambda at: exports(at, {"cn1@tcp": (500, 2)})]
    for at, each in zip((now - 10, now), polls if job_stats_come_first else polls[::-1], strict=True):
        each(at)
        _store.roll_up()
    found = top(client, start="-1d")
    assert amounts(found) == {"1": 500, None: 0}
    assert not found["items"][0]["job"]["by_client"]


def test_an_operator_posts_jobs(client):
    def post(body, query="", by=client):
        return by.post(f"/api/v1/jobs{query}", body, content_type="application/x-www-form-urlencoded")

    jobs = [
        {"id": "1", "user": "ada", "nodes": "n[1-9999]x[1-9999]"},
        {"id": "2.pbs", "user": "ada", "nodes": "n[1-3]"},
    ]
    stored = post(json.dumps(jobs), "?complete=true").json()
    assert stored["added"] == 2 and "at most 50,000 nodes" in stored["warnings"][0]
    text = "id;user;name;start\r\n2.pbs;ada;wrf;2026-01-31 14:00\r\n"
    assert post(gzip.compress(text.encode("utf-16")), "?complete=true").json()["updated"] == 1
    (running,) = client.get("/api/v1/jobs?running=true&q=WR").json()["items"]
    assert (running["id"], running["node_count"], running["start"]) == ("2.pbs", 3, "2026-01-31T14:00:00Z")
    assert post('[{"id": "3", "start": 60, "end": 90}]').json()["added"] == 1
    assert client.get("/jobs/job?id=3").status_code == 200
    assert "packed with bzip2" in post(b"BZh91AY").json()["error"]
    assert "found no header" in post("nonsense").json()["error"]
    assert post(gzip.compress(bytes(17 * 2**20))).status_code == 413
    token = create_token(User.objects.create(username="viewer"), "test")
    assert post("[]", by=Client(headers={"host": "localhost", "authorization": f"Bearer {token}"})).status_code == 403


def test_pages_and_the_search_lead_to_jobs_whose_names_stay_text(busy, client):
    target = component("fs-OST0000").id
    for page in (
        *("/jobs", "/jobs/top", "/jobs/busiest?where=fs", "/jobs/runs?q=bilal", "/jobs/job?id=5_2"),
        *(f"/components/{target}", "/search?q=bil", "/search?q=script&suggest"),
    ):
        text = client.get(page).text
        assert "5_2" in text and "&lt;script&gt;" in text and "<script>x" not in text, page
    for page, where in (("/", ""), (f"/components/{component('fs').id}", "fs")):
        assert f'hx-get="/jobs/busiest?where={where}"' in client.get(page).text
    assert "Unlink" in client.get("/jobs/job/work?id=2").text
    assert "/jobs?user=ada" in client.get("/jobs/top?group=users").text
    assert "no file system, server or target" in client.get("/jobs?where=x&by=x&group=x&range=x").text
    assert "expected a node set" in client.get("/jobs/runs?nodes=n[").text
    for text, job in (("5_2", "2"), ("1:1001:cn2", "1"), ("dd.1001", "dd.1001")):
        assert client.get("/search", {"q": text}).url.startswith(f"/jobs/job?id={job}")
    assert client.get("/search?q=1.2.3.4@tcp").status_code == 200
    assert client.get("/search?q=oss1").url == f"/components/{component('oss1').id}"


def test_the_command_prints_once_into_a_pipe_and_refreshes_in_a_terminal(busy, db, tmp_path, capsys):
    command = [sys.executable, "-m", "spiderops", "top", "--state-dir", tmp_path, "--start", "10m"]
    environment = os.environ | {"DATABASE_URL": db}
    piped = subprocess.run([*command, "--by", "unlink"], env=environment, capture_output=True, text=True, check=True)
    assert piped.stdout.splitlines()[3].split()[:3] == ["5_2", "bilal", "bilal-project"]
    assert "\x1b" not in piped.stdout and "(remainder)" in piped.stdout
    ours, theirs = pty.openpty()
    with subprocess.Popen([*command, "--interval", "1", "users"], env=environment, stdout=theirs) as live:
        os.close(theirs)
        shown = b""
        while shown.count(b"Ctrl-C") < 2:
            shown += os.read(ours, 4096)
        live.send_signal(signal.SIGINT)
    assert live.returncode == 0 and shown.count(b"ada ") == 2
    assert os.read(ours, 4096).endswith(b"\x1b[?1049l")
    os.close(ours)
    assert main(["top", "--start", "tomorrow"]) == 2 and "expected a time" in capsys.readouterr().err
