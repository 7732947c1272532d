"""From the simulator's faults to the first reason. All are asked about afterwards, as spans of one long day."""

from datetime import timedelta

from django.db import transaction

from spiderops.inventory.models import Component
from spiderops.metrics.models import TimeTable
from spiderops.metrics.rollups import roll_up
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._misuse import culprit
from spiderops.slowdowns import _watching
from spiderops.sql import execute
from spiderops.times import iso
from spiderops.whyslow._answer import explain
from spiderops.whyslow._recording import record
from spiderops.workload.tasks import roll_up_history
from tests.support.past_site import watched_site
from tests.support.watching import Watch

SERIALS = LAYOUTS["small"].serials
# Two at a time, one in each file system: the fault, the kind of its reason, and words of that.
ROUNDS = [
    {("open-storm", "atlas1-MDT0000"): ("job", "open and close"), ("path-lost", "oss5"): ("path", "oss5 has lost")},
    {("ost-full", "atlas1-OST0002"): ("full", "OST0002"), ("drift", "oss6"): ("change", "sync_journal changed from 0")},
    {("link-degraded", "oss2"): ("link", "oss2"), ("small-io", "atlas2-OST0001"): ("job", "small I/O")},
    {("disk-replaced", SERIALS[130]): ("rebuild", "OST000d"), ("battery-failed", "ef3/A"): ("cache", "ef3")},
    {("mds-overloaded", "atlas1-MDT0000"): ("slow", "MDT0000"), ("server-down", "oss7"): ("failover", "oss7 failed")},
]


class Recording(Watch):
    """It polls only what these faults need, to be quick."""

    def __init__(self, simulator):
        site, needed = simulator.site, {"lustre", "lustre-detail", "lustre-jobs", "multipath", "infiniband"}
        servers = [
            each.model_copy(update={"sources": tuple(needed.intersection(each.sources))})
            for each in site.servers
            if not each.nodes[0].startswith("rtr")
        ]
        arrays = [site.controllers[0].model_copy(update={"nodes": ("ef2", "ef3")})]
        simulator.site = site.model_copy(update={"servers": servers, "controllers": arrays})
        super().__init__(simulator)

    def _round(self, now):
        super()._round(now)
        record(self.site, self.now)
        _watching.watch(self.now)


def test_each_kind_of_reason_comes_first_when_it_is_the_cause(client, tmp_path, monkeypatch):
    spans, jobs = [], []
    with watched_site(tmp_path, monkeypatch, Recording) as watch:
        faults = watch.simulator.faults
        # It stays for the whole day, and explains nothing.
        faults.inject("link-degraded", "oss4")
        watch.wait(900, 900)
        for together in ROUNDS:
            start = watch.now
            watch.wait(300)
            injected = [faults.inject(*each) for each in together]
            jobs += [
                culprit(watch.simulator.world.jobs, each.kind, each.subject, each.start)
                for each in injected
                if together[each.kind, each.subject][0] == "job"
            ]
            watch.wait(90, 510)
            spans.append((start, watch.now + timedelta(seconds=1)))
            for fault in together:
                faults.clear(*fault)
            watch.wait(780)
        end = watch.now
    roll_up()
    roll_up_history()

    def ask(start, end, filesystem=""):
        return client.get("/api/v1/why-slow", {"start": iso(start), "end": iso(end), "filesystem": filesystem}).json()

    def check(rounds):
        for together, span in list(zip(ROUNDS, spans, strict=True))[rounds]:
            for filesystem, (kind, words) in zip(("atlas1", "atlas2"), together.values(), strict=True):
                answer = ask(*span, filesystem)
                first, (verdict,) = answer["reasons"][0], answer["filesystems"]
                assert (answer["state"], first["kind"], first["likelihood"]) == ("slower", kind, "likely"), str(first)
                assert words in first["summary"] and first["summary"] in answer["summary"]
                assert verdict["jobs"] == ("responsible" if kind == "job" else "none")
                assert kind != "job" or any(f"job {job}" in first["summary"] for job in jobs)

    check(slice(None))
    both = ask(*spans[1])
    assert {each["kind"] for each in both["reasons"][:2] if each["likelihood"] == "likely"} == {"full", "change"}
    for reason in both["reasons"]:
        assert all(client.get(each["url"]).status_code == 200 for each in reason["evidence"] if each["url"])
    page = client.get("/why-slow", {"start": iso(spans[2][0]), "end": iso(spans[2][1])}).text
    assert "atlas1 and atlas2 were slower than usual" in page and "Tell the user of this job" in page
    filesystems = list(Component.objects.filter(kind="filesystem").order_by("name"))
    calm = explain(filesystems, spans[0][0] - timedelta(minutes=5), spans[0][0] + timedelta(seconds=1), end)
    assert (calm.state, [each.likelihood for each in calm.reasons]) == ("normal", ["possible"])
    # Job stats that stopped before it became slow clear nobody.
    with transaction.atomic():
        for table in ("workload_jobs", "workload_jobs_5m", "workload_jobs_1h"):
            execute(f"DELETE FROM {table} WHERE time > %s", [spans[4][0] + timedelta(seconds=1)])
        assert [
            each.jobs
            for each in explain(filesystems[:1], spans[4][0] - timedelta(minutes=10), spans[4][1], end).filesystems
        ] == ["unknown"]
        transaction.set_rollback(True)
    # Weeks later, only the rollups and the stored slowdowns are left.
    TimeTable.objects.exclude(name__regex="_(5m|1h)$").update(kept_from=end)
    check(slice(0, None, 2))
