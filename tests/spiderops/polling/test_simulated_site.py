"""The poller against the simulator over real SSH and HTTPS, compared with the simulator's ground truth."""

import time

import pytest

from spiderops.alerts.checks import CHECKS
from spiderops.inventory import topology
from spiderops.inventory.models import Component, Source
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.inventory.whereabouts import locate_disks
from spiderops.metrics.families import FAMILIES
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import Poller, _poll_once
from spiderops.simulator._history import _keys
from spiderops.sql import execute
from tests.support.database import component, now
from tests.support.processes import eventually
from tests.support.simulation import in_thread

pytestmark = pytest.mark.usefixtures("db")


@pytest.fixture
def poll_site(simulator, monkeypatch):
    """Stops the simulator's own clock. Each call moves it on, and then polls every source once."""
    tick = simulator.tick
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    polls = plan(simulator.site)
    _leases.register(polls)
    _leases.rebalance("poller")

    def poll_site(seconds=10):
        tick(simulator.world.now + seconds)
        commit([_poll_once(poll) for poll in polls], poller="poller")

    return poll_site


def test_the_whole_topology_is_discovered(simulator, poll_site):
    poll_site()
    link_targets_to_volumes()
    counts = {"ost": 48, "mdt": 2, "filesystem": 2, "host": 14, "port": 14, "array": 4, "controller": 8}
    counts |= {"raid_group": 48, "volume": 48, "enclosure": 20, "slot": 480, "disk": 482}
    assert {kind: Component.objects.filter(kind=kind).count() for kind in counts} == counts
    assert list(Source.objects.exclude(error="", warnings=[])) == []
    last = component(simulator.world.layout.serials[-1]).id
    assert str(locate_disks([last])[last]) == "in ef4/tray5/slot24 (atlas2-OST0017)"
    assert topology.hosts_by_name()["10.36.0.3@o2ib"] == topology.hosts_by_name()["atlas1-OST000c"] == "oss3"


def test_stored_totals_are_what_the_simulator_did(simulator, poll_site):
    poll_site()
    before = simulator.world.totals
    poll_site()
    poll_site()
    for family, keys in _keys(simulator.world.layout).items():
        for name, totals in simulator.world.totals.get(family, {}).items():
            query = (
                f"SELECT key, sum({name}) FROM {FAMILIES[family].table()} JOIN inventory_component ON id = component_id"
            )
            stored = dict(execute(f"{query} GROUP BY 1"))
            # Devices print whole operations, sectors and milliseconds, and an MDT's total adds up twelve counters.
            rounding = 512 if name.endswith("bytes") else 0.002 if name.endswith("seconds") else 12
            done = (totals - before[family][name]).tolist()
            if family in ("volume", "controller", "disk"):
                # The last quarter are in an SFA, which counts whole KiB and tells time only in buckets.
                first = len(keys) * 3 // 4
                rough = {"rel": 0.1, "abs": 0.1} if name.endswith("seconds") else {"abs": 24 * rounding}
                assert [stored[key] for key in keys[first:]] == pytest.approx(done[first:], **rough), (family, name)
                done[first:] = [stored[key] for key in keys[first:]]
            assert [stored.get(key, 0) for key in keys] == pytest.approx(done, abs=rounding), (family, name)


def test_a_failover_is_followed_and_the_dead_server_is_one_problem(simulator, poll_site):
    poll_site()
    simulator.faults.inject("server-down", "oss3")
    poll_site(30)
    assert topology.hosts_by_name()["atlas1-OST000c"] == "oss4"
    assert [each.text.partition(" (")[0] for each in CHECKS["sources"](now()).problems] == ["oss3"]
    assert "atlas1-OST000c on oss4 is RECOVERING" in CHECKS["lustre-targets"](now()).summary
    poll_site(30)
    assert CHECKS["lustre-targets"](now()).status == "ok"
    assert execute("SELECT min(write_bytes) >= 0 FROM samples_ost") == [(True,)]


def test_a_failed_disk_and_a_bad_cable_are_each_one_problem(simulator, poll_site):
    poll_site()
    link_targets_to_volumes()
    serial = simulator.faults.inject("disk-failed").subject
    simulator.faults.inject("link-errors", "oss1")
    poll_site()
    assert CHECKS["raid"](now()).summary == f"disk {serial} in ef1/tray2/slot1 (atlas1-OST0000) has failed"
    assert "between oss1/mlx5_0/1 and leaf1/1 had 250 symbol errors" in CHECKS["infiniband"](now()).summary


def test_a_hung_source_delays_no_other(simulator, tmp_path):
    def source(collector):
        return Source.objects.filter(node="oss1", collector=collector).first() or Source()

    simulator.faults.inject("lctl-hang", "oss1")
    eventually(lambda: simulator.world.faults)
    polling = simulator.site.polling.model_copy(update={"interval": 1, "timeout": 4})
    site = simulator.site.model_copy(update={"polling": polling, "controllers": ()})
    with in_thread(Poller(site, tmp_path / "poller").run):
        eventually(lambda: "stuck" in str(source("lustre").error))
        since = time.time()
        eventually(lambda: source("diskstats").last_success.timestamp() > since)
    assert source("lustre").last_success is None


def test_two_pollers_cannot_share_a_folder_and_a_restart_keeps_the_name(simulator, tmp_path):
    first = Poller(simulator.site, tmp_path / "poller")
    with pytest.raises(RuntimeError, match="another poller"):
        Poller(simulator.site, tmp_path / "poller")
    name = first.name
    first._name_file.close()
    assert Poller(simulator.site, tmp_path / "poller").name == name
