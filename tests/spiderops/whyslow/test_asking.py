"""Spans, gaps and mistakes, through REST, the page and the command."""

import time

from collectors.records import Record
from spiderops.alerts.maintenance import open_window
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.metrics.rollups import roll_up
from spiderops.site import Site
from spiderops.times import from_epoch
from spiderops.whyslow._recording import record
from spiderops.whyslow.models import PastValue
from tests.support.database import host, ost, poll
from tests.support.jobs import job_stats
from tests.support.processes import spiderops

HOUR = 3600


class Site8:
    """Two servers with four OSTs each, and no job stats. OST 0 lies on a volume of an array."""

    def __init__(self, ago, timed_by="lustre"):
        self.now, self.timed_by = time.time() - ago, timed_by
        self.ops, self.busy = 0, [0.0] * 8
        self.run(0)
        link_targets_to_volumes()

    def run(self, *steps, slow=(), action="none", version="2.15.4", servers=(0, 1), **of_ost0):
        for seconds in steps:
            self.now, self.ops = self.now + seconds, self.ops + 10 * seconds
            self.busy = [busy + seconds * (0.25 if n in slow else 0.05) for n, busy in enumerate(self.busy)]
            counters = [{"write_ops": self.ops, "write_seconds": busy} for busy in self.busy]
            osts = [ost(n, **(counters[n] if self.timed_by == "lustre" else {})) for n in range(8)]
            osts[0].id["device"] = "/dev/mapper/lun0"
            osts[0].values |= of_ost0
            device = Record("block_device", "diskstats", {"device": "dm-0", "alias": "lun0", "wwn": "600A"}, {})
            for server in servers:
                itself = host(health="healthy")
                itself.id["lustre_version"] = version if server else "2.15.4"
                poll(f"oss{server}", self.now, itself, device, *osts[4 * server : 4 * server + 4])
            names = {"wwn": "600A", "name": "lun0", "raid_group": "600G", "controller": "01"}
            volume = Record("volume", "eseries-inventory", names, {"status": "optimal", "action": action} | counters[0])
            poll("ef1", self.now, volume, collector="eseries-health")
            record(Site(), from_epoch(self.now))


def ask(client, **query):
    roll_up()
    return client.get("/api/v1/why-slow", query).json()


def first(answer):
    return answer["state"], *(answer["reasons"][0][name] for name in ("kind", "likelihood", "summary"))


def test_a_verify_on_a_lustre_that_times_no_io_and_keeps_no_job_stats(client):
    site = Site8(2700, timed_by="array")
    site.run(*[420] * 5)
    site.run(60, 240, 300, slow=[0], action="verifying")
    answer = ask(client)
    assert first(answer) == ("slower", "verify", "likely", "ef1/lun0 is verifying, under fs-OST0000")
    (verdict,) = answer["filesystems"]
    assert verdict["summary"].endswith("OST writes, at the array took 25 ms (usually 5 ms) on fs-OST0000.")
    assert verdict["jobs"] == "unknown" and "cannot be known" in verdict["jobs_summary"]


def test_an_upgrade_weeks_ago_is_found_in_a_month_and_in_its_own_day(client, db, tmp_path):
    site, hostile = Site8(484 * HOUR + 9000), "<b>2.16\x1b[2J"
    site.run(*[3000] * 7)
    site.run(60, *[3000] * 3, slow=range(4, 8), version=hostile)
    site.run(60, 3000)
    expected = ("slower", "change", "likely", f"Lustre changed from 2.15.4 to {hostile} on oss1")
    day = {"start": "-484h", "end": "-476h"}
    assert first(ask(client, **day)) == expected
    assert first(ask(client, start="-484h")) == expected
    assert "Only 2" in ask(client, start="-5y")["notes"][0]
    page = client.get("/why-slow", day).text
    assert "&lt;b&gt;2.16" in page and "<b>2.16" not in page
    arguments = ("fs", "--last", "484h", "--end=-476h", "--state-dir", tmp_path / "s")
    printed = spiderops("why-slow", *arguments, env={"DATABASE_URL": db}).stdout
    assert printed.startswith("fs was slower than usual. Most likely: Lustre changed from 2.15.4 to <b>2.16\\x1b[2J")


def test_a_slow_ost_then_maintenance_then_a_recovery(client):
    site = Site8(5400)
    site.run(*[600] * 4)
    site.run(300, 300, slow=[5])
    span = {"start": f"{site.now - 900}", "end": f"{site.now + 1}"}
    assert first(ask(client, **span)) == ("slower", "slow", "likely", "fs-OST0005 was slow, for no reason on record")
    open_window("fs-OST0005", by="me", reason="fsck", seconds=60, since=from_epoch(site.now - 400))
    assert first(ask(client, **span))[1:] == ("change", "likely", "maintenance on fs-OST0005: fsck")
    site.run(*[600] * 3)
    site.run(300, recovery_status="RECOVERING")
    site.run(300, recovery_status="COMPLETE")
    assert first(ask(client)) == ("slower", "outage", "likely", "fs-OST0000 was recovering")


def test_a_job_that_slows_the_disks_without_a_queue_and_not_the_larger_steady_one(client):
    site, written = Site8(1800), {"steady": 0, "new": 0}
    for minute in range(0, 30, 3):
        is_slow = minute >= 21
        site.run(180, slow=[0] * is_slow)
        written = {"steady": written["steady"] + 10**10, "new": written["new"] + is_slow * 8 * 10**9}
        job_stats(site.now, written, node="oss0")
    expected = ("slower", "job", "likely", "job new: heavy I/O on fs-OST0000")
    assert first(ask(client)) == expected
    # With nothing before it, the span is its own baseline.
    assert ask(client, start="-1h")["state"] == "slower"


def test_unknown_is_not_normal(client):
    assert ask(client)["summary"] == "No file system has been seen."
    site = Site8(3000)
    site.run(*[300] * 6)
    assert "no baseline" in ask(client, start="-1h", end=f"{site.now + 1}")["filesystems"][0]["summary"]
    assert "no timings" in ask(client, end="-2d")["filesystems"][0]["summary"]
    assert ask(client, start="-30m", end=f"{site.now + 1}")["summary"] == "fs was no slower than usual."
    site.run(*[300] * 4, servers=[0])
    answer = ask(client, start="-30m")
    assert answer["state"] == "unknown" and "nothing was heard from fs-OST0004" in answer["filesystems"][0]["summary"]


def test_a_value_is_recorded_once_and_a_gap_is_no_change(db):
    site = Site8(600)
    site.run(60, 60, setting_brw_size=4)
    site.run(60)
    site.run(60, setting_brw_size=4)
    site.run(60, 60, setting_brw_size=1)
    kept = PastValue.objects.filter(name="setting_brw_size").order_by("id")
    assert [(each.before, each.value, each.until is None) for each in kept] == [(None, "4", False), ("4", "1", True)]


def test_mistakes_are_explained(client):
    Site8(0)
    for query, status, words in (
        ({"start": "yesterday"}, 400, "expected a time such as"),
        ({"start": "-1h", "end": "-2h"}, 400, "start must be before end"),
        ({"start": "2199-01-01", "end": "2199-01-02"}, 400, "in the past"),
        ({"filesystem": "scratch"}, 404, "expected one of fs"),
    ):
        reply = client.get("/api/v1/why-slow", query)
        assert (reply.status_code, words in reply.json()["error"]) == (status, True)
        assert words in client.get("/why-slow", query).text
    for query in ({"start": "0"}, {"end": "1"}, {"start": "-1s"}):
        assert client.get("/api/v1/why-slow", query).json()["state"] == "unknown"
