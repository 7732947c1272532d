"""From polls to the alert, the page and REST, for what the simulator's scenes do not play."""

import time
from collections import Counter, defaultdict

import pytest

from collectors.lustre import SERVER_SOURCES
from collectors.lustre._counters import OPERATION_KINDS
from collectors.probe import probe_source
from collectors.records import Record
from collectors.transports import CommandResult
from spiderops.alerts.checks import CHECKS
from spiderops.alerts.evaluation import evaluate
from spiderops.inventory.models import Heartbeat
from spiderops.metrics.models import TimeTable
from spiderops.metrics.rollups import roll_up
from spiderops.polling.commit import commit
from spiderops.slowdowns._attribution import attribute
from spiderops.slowdowns._watching import watch
from spiderops.slowdowns.models import Slowdown
from spiderops.slowdowns.suspects import Review, findings
from spiderops.sql import execute
from spiderops.times import from_epoch, iso
from spiderops.workload import _store
from tests.support.database import POLLER, batch, component, host, ost, poll
from tests.support.jobs import exports, polled, run, squeue
from tests.support.watching import sent, site_with

pytestmark = pytest.mark.usefixtures("db")
JOBS = next(source for source in SERVER_SOURCES if source.name == "lustre-jobs")
T = (time.time() // 3600 - 6) * 3600
USUAL = {"giant": {"getattr": 6000}, "a": {"open": 500, "close": 500}, "b": {"getattr": 1000}}
ROGUE = "<b>x.1007"
STORM = {"giant": {"getattr": 2500}, "a": {"open": 200, "close": 200}, ROGUE: {"open": 3500, "close": 3500}}


class Mds:
    """One MDS with its jobs, and a client that probes it."""

    def __init__(self, *, jobs=USUAL):
        self.now, self.service, self.jobs = T, Counter(), defaultdict(Counter)
        for seconds in (1, 299, 300, 300, 60):
            self.run(seconds, jobs=jobs, listing=0.2, judge=False)

    def run(self, seconds, wait=50e-6, jobs=USUAL, listing=None, judge=True):
        """With `jobs=None`, job stats do not answer."""
        self.now += seconds
        self.service.update(requests=8000 * seconds, wait_seconds=8000 * seconds * wait, queue_depth_sum=1)
        mdt = Record("mdt", "lustre", {"target": "fs-MDT0000", "filesystem": "fs"}, {"recovery_status": "COMPLETE"})
        service = Record("service", "lustre", {"service": "mdt"}, dict(self.service))
        batches = [batch("mds1", self.now, host(health="healthy"), mdt, service)]
        if jobs is not None:
            self.count(jobs, seconds)
            batches.append(batch("mds1", self.now, collector="lustre-jobs"))
            batches[-1].take(JOBS.parse(CommandResult(self._job_stats(), "", 0)))
        if listing:
            batches.append(batch("login1", self.now, collector="probe"))
            batches[-1].take(probe_source({}).parse(CommandResult(f"fs-MDT0000 listing 0 0.0 {listing} 9 0 1", "", 0)))
        commit(batches, poller=POLLER)
        if judge:
            for part in Heartbeat.PARTS:
                Heartbeat.beat(part, POLLER)
            watch(from_epoch(self.now))
            evaluate(site_with(), from_epoch(self.now))

    def count(self, jobs, seconds):
        for job, rates in jobs.items():
            self.jobs[job].update({name: rate * seconds for name, rate in rates.items()})

    def _job_stats(self):
        lines = ["mdt.fs-MDT0000.job_stats=", "job_stats:"]
        for job, counts in self.jobs.items():
            lines += [f"- job_id: {job}", *(f"{way}_bytes:{{samples:0,unit:bytes,sum:0}}" for way in ("read", "write"))]
            lines += [f"{name}:{{samples:{count},unit:usecs,sum:1}}" for name, count in counts.items()]
        return "\n".join([*lines, ""])


def told():
    return [(x["urgency"], x["summary"]) for x in sent("trigger") if x["rule"].startswith(("mds-", "slowdown"))]


def span(start, end):
    return component("fs").id, from_epoch(T + start), from_epoch(T + end)


def suspects(*asked):
    return Review(*asked).suspects()


def test_the_ticket_waits_for_late_job_stats_and_page_and_rest_tell_the_same(client):
    mds = Mds()
    mds.run(60, 0.5, STORM)
    for seconds in (60, 60, 125):
        mds.run(seconds, 0.5, None)
    assert told() == [] and CHECKS["lustre-metadata"](from_epoch(mds.now)).status == "warning"
    mds.count(STORM, 245)
    mds.run(10, 0.5, STORM)
    summary = (
        f"fs metadata is slow: job {ROGUE} (uid 1007, <b>x) makes 67% of the load (open and close storm); "
        "requests to mds1 (mdt) wait 500 ms (usually 50 µs)"
    )
    assert told() == [("ticket", summary)]
    assert CHECKS["slowdowns"](from_epoch(mds.now)).summary == summary

    query = {"start": iso(from_epoch(T + 900)), "end": iso(from_epoch(mds.now))}
    (stored,) = client.get("/api/v1/slowdowns", {"open": True}).json()["items"]
    (suspect,) = client.get("/api/v1/slowdowns/suspects", query).json()["items"]
    assert (stored["summary"], stored["culprits"][0]["job"], suspect["job"]) == (summary, ROGUE, ROGUE)
    signals = client.get("/api/v1/slowdowns/signals", query).json()["items"]
    assert [(x["signal"], x["is_degraded"]) for x in signals] == [("mds-wait", True), ("listing", False)]
    assert client.get("/api/v1/slowdowns/signals", {"filesystem": "other"}).status_code == 404
    assert client.get("/api/v1/slowdowns/suspects", {"start": "now", "end": "-1h"}).status_code == 400
    page = client.get("/slowdowns", query).content.decode()
    assert "Job &lt;b&gt;x.1007" in page and ROGUE not in page and "broadcast it" in page


def test_the_check_is_not_ok_once_its_data_is_stale():
    mds = Mds()
    assert [CHECKS["slowdowns"](from_epoch(mds.now + later)).status for later in (0, 3600)] == ["ok", "unknown"]


def test_a_critical_wait_pages_without_waiting_for_a_name():
    mds = Mds()
    for seconds in (60, 60, 125):
        mds.run(seconds, 8, None)
    assert [urgency for urgency, _ in told()] == ["page"]


@pytest.mark.parametrize(
    ("before", "during", "verdict"),
    [
        (USUAL, {"giant": {"getattr": 3000}, "b": {"getattr": 300}}, "no job is responsible, as together they do 42%"),
        (None, None, "there are no job statistics"),
    ],
)
def test_without_a_culprit_the_one_ticket_says_so(before, during, verdict):
    mds = Mds(jobs=before)
    for seconds in (60, 60, 15, 125):
        mds.run(seconds, 0.5, during)
    ((_, summary),) = told()
    assert verdict in summary and suspects(*span(900, 1300)) == []


def test_a_job_with_a_small_share_is_not_to_be_stopped():
    mds = Mds()
    for seconds in (60, 60, 15, 125):
        mds.run(seconds, 0.5, USUAL | {"7": {"getattr": 1400}})
    (ticket,) = (x for x in sent("trigger") if x["rule"] == "slowdown-by-job")
    assert "job 7 makes 15% of the load (stat storm), which may be chance" in ticket["summary"]
    assert ticket["next_step"].startswith("Look at the storage of fs-MDT0000") and "suspend" not in ticket["next_step"]


def test_without_job_stats_the_job_is_named_by_its_clients():
    squeue(T, run(1, T - 600, "cn1"), run(2, T - 600, "cn2", "bilal"))
    mds, opens = Mds(jobs=None), {"cn1@tcp": 5000, "cn2@tcp": 100}

    def poll_clients(at, stormed):
        rows = ["exports_summed=", "fs-MDT0000"]
        for nid, rate in opens.items():
            count = int(rate * (at - T) + 9000 * stormed * (nid == "cn2@tcp"))
            rows.append(" ".join(map(str, [nid, 0, 0, count, *(count * (x == "open_ops") for x in OPERATION_KINDS)])))
        polled("mds1", "lustre-exports", at, "\n".join([*rows, ""]))

    onset = mds.now
    for before in (800, 500, 200):
        poll_clients(onset - before, 0)
    for seconds, is_polled in ((100, True), (60, False), (210, False), (30, True)):
        if is_polled:
            poll_clients(mds.now + seconds, mds.now + seconds - onset)
        mds.run(seconds, 0.5, None)
    assert told() == []
    mds.run(90, 0.5, None)
    ((_, summary),) = told()
    assert "job 2 (bilal, xgc) makes 65% of the load (open and close storm)" in summary
    (suspect,) = suspects(*span(900, 1500))
    assert suspect.component_id == component("fs-MDT0000").id and "on mds1, by its nodes' traffic" in suspect.evidence


def test_small_writes_are_known_by_client_too():
    poll("oss1", T, ost(0))
    squeue(T, run(1, T - 600, "cn1"), run(2, T - 600, "cn2"))
    for turn in range(6):
        small = 600_000 * max(turn - 3, 0)
        exports(T + 300 * turn, {"cn1@tcp": (2**20 * 9000 * turn, 9000 * turn), "cn2@tcp": (4096 * small, small)})
    found = attribute(component("fs").id, "data", [component("fs-OST0000").id], (T + 900, T + 1500), (), T + 900)
    assert [(x.job, x.pattern) for x in found.suspects] == [("2", "small I/O")]


def test_the_probe_alone_shows_a_slowdown_once_two_runs_agree():
    mds = Mds()
    for listing in (3.0, 0.2, 3.0):
        mds.run(300, jobs=USUAL, listing=listing)
    assert not Slowdown.objects.exists()
    mds.run(300, jobs=STORM, listing=3.0)
    mds.run(15, jobs=STORM)
    ((_, summary),) = told()
    assert ROGUE in summary and summary.endswith("fs-MDT0000 from login1 takes 3 s (usually 200 ms)")


def test_any_past_span_is_judged_also_from_the_rollups():
    mds = Mds()
    for wait, jobs in [(50e-6, USUAL)] * 2 + [(0.5, STORM)] * 3 + [(50e-6, USUAL)] * 3:
        mds.run(300, wait, jobs, judge=False)
    roll_up()
    _store.roll_up()
    for _ in ("raw", "rolled up"):
        for start in (0, 1500, 2100):
            assert [(x.job, x.pattern) for x in suspects(*span(start, 3300))] == [(ROGUE, "open and close storm")]
        assert suspects(*span(600, 1400)) == suspects(*span(2800, 3300)) == []
        worst = Review(*span(1200, 3300)).degradation()[0]
        assert (worst.is_degraded, worst.value, worst.baseline) == (True, pytest.approx(0.5), pytest.approx(50e-6))
        for table in ("workload_jobs", "samples_service", "samples_probe"):
            execute(f"DELETE FROM {table}")
            TimeTable.objects.filter(name=table).update(kept_from=from_epoch(T + 7200))


def test_diluted_writes_and_uneven_routers_are_found(client):
    # The share of small disk writes, and the size of the clients' writes.
    osts = {0: (0.05, 2**20), 1: (0.6, 2**20), 2: (0.9, 4096)}
    routers = {"r1": (1e9, "o2ib1"), "r2": (1.1e9, "o2ib1"), "r3": (3e9, "o2ib1"), "r4": (0.9e9, "o2ib1")}
    routers |= {"r5": (1e7, "o2ib1"), "wan1": (5e7, "tcp"), "wan2": (6e7, "tcp")}
    for at in (1, 61):
        records = []
        for index, (small, size) in osts.items():
            names = {"target": f"fs-OST000{index}", "filesystem": "fs"}
            values = {"write_ios": 100 * at, "small_write_ios": 100 * at * small, "sync_journal": 1}
            records.append(Record("ost", "lustre", names, values | {"write_ops": at, "write_bytes": at * size}))
        poll("oss1", T + at, *records)
        for name, (rate, network) in routers.items():
            nids = Record("host", "lustre", {"nids": [f"{name}@o2ib", f"{name}@{network}"]})
            poll(name, T + at, nids, Record("lnet", "lustre", {}, {"routed_bytes": rate * at}))
    found = findings([component("fs").id], *span(0, 100)[1:])
    assert [each.text for each in found] == [
        "60% of the disk writes of fs-OST0001 are under 1 MiB, though clients write 1.0 MiB at a time",
        "r3 routes 3.0 GB/s, and others between its networks 950 MB/s",
        "r5 routes 10 MB/s, and others between its networks 1.1 GB/s",
    ]
    assert "sync_journal=0" in found[0].advice
    query = {"start": T, "end": T + 100}
    assert client.get("/api/v1/slowdowns/findings", query).json()["count"] == 3
    assert "r3 routes 3.0 GB/s" in client.get("/slowdowns", query).content.decode()
