"""Lustre's faults, from the simulator's replies through the parsers and the database to the checks and pages."""

import time

import pytest

from collectors.lustre import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.alerts.checks._lustre import CHECKS
from spiderops.inventory.models import Reading, Source
from spiderops.metrics import tallies_api
from spiderops.metrics.families import _lustre
from spiderops.metrics.tallies import summaries
from spiderops.polling.commit import commit
from spiderops.simulator import _lustre_replies
from spiderops.simulator._faults import Fault
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._model import Model
from spiderops.simulator._world import World
from spiderops.sql import execute
from spiderops.times import from_epoch
from tests.support.database import POLLER, batch, component

pytestmark = pytest.mark.usefixtures("db")
SOURCES = {source.name: source for source in SERVER_SOURCES}


class Site:
    """On the simulator's clock, so that minutes pass at once."""

    def __init__(self):
        self.world, self.faults = World(Model(LAYOUTS["small"]), time.time() - 7200), []

    def inject(self, kind, subject):
        self.faults[:] = [Fault(kind, subject, self.world.now)]

    def poll(self, seconds=45, only=SOURCES):
        world, batches = self.world, []
        world.advance(world.now + seconds, self.faults)
        for host, node in enumerate(world.layout.hosts):
            for name in _lustre_replies.sources(world.layout, host):
                if name in only and not world.is_down(host):
                    text = "".join(f"{line}\n" for line in _lustre_replies.REPLIES[name](world, host))
                    batches.append(batch(node, world.now, collector=name))
                    batches[-1].take(SOURCES[name].parse(CommandResult(text, "", 0 if name == "lnet-peers" else 2)))
        commit(batches, poller=POLLER)

    def problems(self):
        found = [each for check in CHECKS for each in check(from_epoch(self.world.now)).problems]
        return [each for each in found if each.status != "unknown"]


def test_each_fault_is_one_problem_that_ends_with_it():
    site, light = Site(), ("lustre", "lustre-detail")
    site.poll()
    assert {check(from_epoch(site.world.now)).status for check in CHECKS} == {"ok"}
    for kind, subject, rule, text in [
        ("changelog-backlog", "atlas2-MDT0000", "changelog-backlog", "reader cl1 of atlas2-MDT0000 is 6,0"),
        ("recovery-stuck", "atlas1-OST0002", "recovery-stuck", "after 25 min, 199 of 202 clients back"),
        ("ost-full", "atlas1-OST0003", "target-space", "atlas1-OST0003 has used 100.0% of its space"),
        ("inodes-exhausted", "atlas1-MDT0000", "target-inodes", "atlas1-MDT0000 has used 100.0% of its inodes"),
        ("router-down", "rtr2", "router-down", "router rtr2 (10.36.0.12@o2ib) is down, as seen from mds1"),
    ]:
        site.inject(kind, subject)
        site.poll(10, light)
        (problem,) = site.problems()
        assert (problem.rule, problem.component_id) == (rule, component(subject).id)
        assert text in problem.text
    site.inject("array-down", "ef2")
    site.poll(10, light)
    assert [each.text[:43] for each in site.problems()] == [
        "oss3 reports NOT HEALTHY: atlas1-OST000c, a",
        "oss4 reports NOT HEALTHY: atlas1-OST0012, a",
    ]
    site.inject("drift", "oss2")
    site.poll(10, light)
    assert site.problems() == []
    assert {each.source.node for each in Reading.objects.filter(values__setting_sync_journal=1)} == {"oss2"}


def test_an_overloaded_mds_is_one_problem_and_a_burst_is_none():
    site, found = Site(), []
    for is_overloaded in (0, 0, 0, 0, 1, 0, 1, 1, 0, 0):
        site.inject("mds-overloaded" if is_overloaded else "drift", "atlas2-MDT0000")
        site.poll(45, ["lustre"])
        found.append([(each.rule, each.component_id) for each in site.problems()])
    assert found == [[]] * 7 + [[("mds-wait", component("mds2").id)]] + [[]] * 2


def test_a_failover_is_one_ticket_until_the_targets_are_back():
    site = Site()
    site.poll(only=["lustre"])
    site.inject("server-down", "oss3")
    for _ in range(3):
        site.poll(only=["lustre"])
    assert [each.text for each in site.problems()] == [
        "oss3 has failed over to oss4: atlas1-OST000c, atlas1-OST000d, atlas1-OST000e and 3 more"
    ]
    site.faults.clear()
    for _ in range(2):
        site.poll(only=["lustre"])
    assert site.problems() == []


def test_every_source_is_stored_and_shown(client):
    site = Site()
    site.poll()
    before = site.world.totals["ost"]["write_bytes"]
    site.poll()
    assert list(Source.objects.exclude(warnings=[])) == []
    assert [each.name for each in _lustre.FAMILIES if not execute(f"SELECT 1 FROM {each.table()} LIMIT 1")] == []
    written = (site.world.totals["ost"]["write_bytes"] - before)[:6].sum()
    jobs, clients = tallies_api.list_heaviest(None, component("oss1").id)
    for summary in (jobs, clients):
        rates = [each["write_bytes_per_second"] for each in (*summary.heaviest, summary.others)]
        assert sum(rates) * summary.seconds == pytest.approx(written, rel=1e-3)
        assert tallies_api.HeaviestOut.from_orm(summary).heaviest[0]["name"] == summary.heaviest[0]["name"]
    assert [each.table for each in summaries(component("atlas1-OST0000").id)] == ["jobs", "user_usage"]
    assert jobs.heaviest[0]["name"] in client.get(f"/components/{component('oss1').id}").text

    quota = tallies_api.QuotaOut.from_orm(tallies_api.get_quota(None, "atlas1", "user", 1003))
    assert (len(quota.targets), quota.unknown_targets, quota.limits["hard_bytes"]) == (25, 0, 2**48)
    assert quota.used_inodes == quota.targets[0]["used_inodes"]
    assert quota.pools == [{"name": "flash", "hard_bytes": 2**42, "soft_bytes": 0, "granted_bytes": 2**40}]
    assert tallies_api.get_quota(None, "atlas1", "user", 100).pools == []
    page = f"/components/{component('atlas1').id}"
    text = client.get(page, {"owner": 1003}).text
    assert "On 25 targets" in text
    assert "in pool flash" in text
    assert "No target has given project usage" in client.get(page, {"owner": 1, "type": "project"}).text
