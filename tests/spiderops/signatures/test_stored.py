"""Signatures from polled samples and a posted job list, through REST, the page and the command."""

import json

import pytest
from django.contrib.auth.models import User
from django.test import Client

from spiderops.metrics.families import FAMILIES
from spiderops.metrics.models import TimeTable
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.signatures._types import Span
from spiderops.times import from_epoch, iso, parse_time
from spiderops.workload.models import Run
from tests.support.database import component, now, ost, poll
from tests.support.operating import command, use_test_database_in_commands

NAME = "<b>xgc</b>"


@pytest.fixture
def runs(client):
    """Four OSTs. Each run writes 100 GB every 3 minutes. The last still runs, and one OST's polls now and then slip."""
    first = now().timestamp() // 3600 * 3600 - 3 * 3600
    starts = [first + offset for offset in (600, 1900, 3400, 4700, 5800)]
    poll("oss1", first, *(ost(index) for index in range(4)))
    family, rows = FAMILIES["ost"], []
    for index in range(4):
        target = component(f"fs-OST{index:04x}").id
        for time in range(int(first), int(first) + 7000, 10):
            is_bursting = any(0 <= time - start < 900 and 100 <= (time - start) % 180 < 150 for start in starts)
            written = dict.fromkeys(family.counters, 0.0) | {"write_bytes": 1e10 + 5e9 * is_bursting}
            if index or time % 70:
                rows.append((from_epoch(time + index), target, 10, *written.values()))
    write_samples(family, rows)
    times = [(iso(from_epoch(start)), iso(from_epoch(start + 900))) for start in starts]
    listed = [{"id": f"81{at}", "name": NAME, "user": "ada", "start": x, "end": y} for at, (x, y) in enumerate(times)]
    del listed[-1]["end"]
    assert client.post("/api/v1/jobs", listed, "application/json").json()["added"] == 5
    return ["/".join(each) for each in times[:-1]]


def test_the_route_and_the_command_find_it_by_name_or_by_times(client, runs, capsys, monkeypatch):
    [listed] = client.get("/api/v1/signatures/applications").json()["items"]
    assert (listed["name"], listed["user"], listed["runs"]) == (NAME, "ada", 4)
    answer = client.get("/api/v1/signatures", {"filesystem": "fs", "name": NAME}).json()
    write, read = answer["traffic"]
    assert [each["label"] for each in answer["runs"]] == ["810", "811", "812", "813"]
    assert write["summary"] == "5 bursts a run, every 180 s, typically 100 GB at a peak of 2 GB/s"
    assert (read["summary"], read["signature"]) == ("no shared bursts", None)
    by_times = client.get("/api/v1/signatures", {"filesystem": "fs", "runs": ",".join(runs)}).json()
    assert by_times["traffic"][0]["summary"] == write["summary"]
    use_test_database_in_commands(monkeypatch)
    assert json.loads(command(capsys, "signature", "--name", NAME, "--user", "ada", "--json")[1]) == answer

    def refusal(**asked):
        reply = client.get("/api/v1/signatures", {"filesystem": "fs"} | asked)
        assert reply.status_code == 400
        return reply.content.decode()

    assert "either a job name or the times" in refusal()
    assert "no job named" in refusal(name=NAME, user="bob")
    assert "name one of the file systems: fs" in refusal(name=NAME, filesystem="other")
    assert "since: expected a time" in refusal(name=NAME, since="then")
    assert "known for only 0%" in refusal(runs="1/900,1000/1900")
    roll_up()
    TimeTable.objects.filter(name="samples_ost").update(kept_from=now())
    assert "shorter than 20 steps of the throughput, which are 5 min" in refusal(name=NAME)


def test_the_page_offers_the_application_and_draws_its_signature_beside_each_run(runs):
    browser = Client(headers={"host": "localhost"})
    browser.force_login(User.objects.get())
    offer = browser.get("/signatures").content.decode()
    assert "&lt;b&gt;xgc&lt;/b&gt; of ada" in offer and NAME not in offer
    page = browser.get("/signatures", {"name": NAME}).content.decode()
    assert (page.count('class="burst"'), page.count('class="seen"')) == (5, 20)
    assert "Reads: no shared bursts" in page and "100<small> GB</small>" in page and NAME not in page
    refused = browser.get("/signatures", {"runs": "<b>"})
    assert refused.status_code == 400 and "&lt;b&gt;&#x27;: expected START/END" in refused.content.decode()


def test_a_run_from_before_the_job_list_began_is_not_taken_for_another_job(client, runs, monkeypatch):
    Run.objects.filter(job="810").delete()
    asked = []
    monkeypatch.setattr("spiderops.signatures._answer.extract", lambda *arguments: asked.append(arguments))
    client.get("/api/v1/signatures", {"filesystem": "fs", "name": NAME})
    trace, _, also_running = asked[0]
    unlisted = Span(*(parse_time(each, now()).timestamp() for each in runs[0].split("/")))
    assert trace.within([unlisted], 0).any() and trace.within(also_running, 0)[trace.within([unlisted], 0)].all()
