"""The question asked of a site that is polled over real SSH and HTTPS, while things break in it."""

import json
import time
from datetime import timedelta

import pytest
from django.db.models import F

from spiderops.inventory.models import Component, Reading, Source
from spiderops.inventory.raid_groups import group_states
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import _poll_once
from spiderops.simulator import FaultBook
from spiderops.simulator._model import Model
from spiderops.simulator._world import World
from tests.support.database import component, now
from tests.support.processes import spiderops

pytestmark = pytest.mark.usefixtures("db")


@pytest.fixture
def poll_site(simulator, monkeypatch):
    """The first SSU and the metadata servers, polled once. Each call moves the simulator's clock and polls again."""
    tick = simulator.tick
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    polls = [poll for poll in plan(simulator.site) if poll.node in ("ef1", "oss1", "oss2", "mds1", "mds2")]
    _leases.register(polls)
    _leases.rebalance("poller")
    # A slow test machine must not make the data stale.
    Source.objects.update(stale_after_seconds=3600)

    def poll_site(seconds=10):
        tick(max(simulator.world.now, time.time()) + seconds)
        commit([_poll_once(poll) for poll in polls], poller="poller")
        link_targets_to_volumes()

    poll_site(1)
    return poll_site


@pytest.fixture
def ask(client):
    def ask(name):
        reply = client.get(f"/api/v1/components/{component(name).id}/safe-offline").json()
        return reply | {"text": "\n".join(reason["text"] for reason in reply["reasons"])}

    return ask


@pytest.fixture
def command(db, tmp_path):
    def command(*arguments, **env):
        return spiderops("safe-offline", *arguments, "--state-dir", tmp_path / "state", env={"DATABASE_URL": db} | env)

    return command


def test_oak_ridge_2010(simulator, poll_site, ask, command, client):
    serials = simulator.world.layout.serials

    def verdicts():
        return [ask(name)["verdict"] for name in (serials[9], "ef1/A", "ef1/tray4", "ef1")]

    # Two members of each group share an enclosure, so even a healthy one is all the redundancy there is.
    assert verdicts() == ["safe", "safe", "risky", "unsafe"]
    assert "12 RAID groups would have no redundancy left" in ask("ef1/tray4")["text"]

    simulator.faults.inject("disk-replaced", serials[0])
    poll_site()
    assert verdicts() == ["risky", "risky", "unsafe", "unsafe"]
    worst = ask("ef1/tray4")["reasons"][0]
    assert (worst["groups"], worst["targets"]) == (["ef1/group01"], ["atlas1-OST0000"])

    simulator.faults.inject("enclosure-path-lost", "ef1/tray2")
    poll_site()
    assert verdicts() == ["risky", "unsafe", "unsafe", "unsafe"]
    assert "2 on a single path + 1 already lost or rebuilding" in ask("ef1/B")["text"]
    assert ask("ef1")["rebuilds"] == [{"group": "ef1/group01", "targets": ["atlas1-OST0000"]}]

    printed, page = command("ef1"), client.get("/safe-offline?name=ef1")
    assert (printed.returncode, page.status_code) == (0, 200)
    assert printed.stdout.startswith("UNSAFE: Do not take ef1 offline.")
    for words in (
        "Do not take ef1 offline",
        "The rebuild of 1 RAID group would be cut short",
        "ef1/group01 (atlas1-OST0000)",
        "12 targets would lose service",
        "A path is already lost to ef1/tray2",
    ):
        assert words in printed.stdout
        assert words in page.text
    checked = command("ef1/A", "--check", "--json")
    assert (checked.returncode, json.loads(checked.stdout)["verdict"]) == (5, "unsafe")

    simulator.faults.clear("enclosure-path-lost")
    poll_site(180)
    assert verdicts() == ["safe", "safe", "risky", "unsafe"]
    assert ask("ef1")["rebuilds"] == []


def test_a_failed_disk_may_be_pulled_and_its_replacement_mends_the_group(simulator, poll_site, ask, client):
    serials, group = simulator.world.layout.serials, component("ef1/group01").id
    poll_site(60)
    simulator.faults.inject("disk-failed", serials[0])
    poll_site()
    assert [ask(name)["verdict"] for name in (serials[0], serials[1], serials[10])] == ["safe", "risky", "safe"]

    simulator.faults.inject("disk-replaced", serials[0])
    poll_site()
    new = ask("ef1/tray1/slot1")["component"]["name"]
    assert component(new).key != component(serials[0]).key
    assert f"replaced by {new}" in client.get(f"/safe-offline?name={serials[0]}").text
    state = group_states([group], now())[group]
    assert (state.status, state.rebuilding) == ("degraded", True)
    counters = Reading.objects.filter(values__has_key="write_ops").values_list("values__write_ops", flat=True)
    assert counters.get(component__name=new) < counters.get(component__name=serials[1])

    # The second of two rebuilds leaves nothing to spare, though the array calls every disk optimal.
    simulator.faults.inject("disk-replaced", serials[2])
    poll_site()
    assert ask(serials[5])["verdict"] == "unsafe"

    simulator.faults.clear()
    poll_site()
    assert group_states([group], now())[group].is_whole
    assert ask("ef1/tray1/slot1")["component"]["name"] == new


def test_a_failed_controller_leaves_its_partner_indispensable(simulator, poll_site, ask):
    simulator.faults.inject("controller-failed", "ef1/A")
    poll_site()
    assert (ask("ef1/A")["verdict"], ask("ef1/B")["verdict"]) == ("safe", "unsafe")
    assert "ef1/A is failed" in ask("ef1/B")["text"]
    assert "12 targets would lose service" in ask("ef1/B")["text"]
    simulator.faults.inject("controller-failed", "ef1/B")
    poll_site()
    assert "the last poll failed" in ask("ef1/A")["text"]
    assert ask("ef1/A")["verdict"] == "unknown"


def test_a_server_is_as_safe_as_the_partner_that_sees_its_volumes(simulator, poll_site, ask):
    assert ask("oss1")["verdict"] == "safe"
    assert "6 targets would fail over to oss2" in ask("oss1")["text"]
    simulator.faults.inject("target-read-only", "atlas1-OST0006")
    poll_site()
    assert (ask("oss1")["verdict"], ask("oss2")["verdict"]) == ("unsafe", "safe")
    assert "oss2 reports NOT HEALTHY" in ask("oss1")["text"]

    simulator.faults.clear()
    poll_site()
    simulator.faults.inject("server-down", "oss2")
    poll_site(30)
    assert (ask("oss1")["verdict"], ask("oss2")["verdict"]) == ("unknown", "unknown")
    assert "12 targets would depend on oss2" in ask("oss1")["text"]

    simulator.faults.clear()
    poll_site(5)
    assert ask("oss1")["verdict"] == "risky"
    assert "6 targets on oss2 would still be in recovery" in ask("oss1")["text"]
    poll_site(30)
    assert ask("oss1")["verdict"] == "safe"


def test_a_partner_is_unknown_until_it_is_named_or_has_taken_over(simulator, poll_site, ask, command, tmp_path):
    assert ask("mds1")["verdict"] == "unknown"
    assert "No failover partner is known" in ask("mds1")["text"]
    (tmp_path / "site.toml").write_text('topology.failover_pairs = ["mds[1-2]"]')
    named = command("mds1", "--check", SPIDEROPS_CONFIG=str(tmp_path / "site.toml"))
    assert (named.returncode, "would fail over to mds2" in named.stdout) == (0, True)

    simulator.faults.inject("server-down", "mds1")
    poll_site(30)
    simulator.faults.clear()
    poll_site()
    poll_site(30)
    assert (ask("mds1")["verdict"], ask("mds2")["verdict"]) == ("safe", "unknown")


def test_nothing_is_safe_on_stale_data(simulator, poll_site, ask):
    names = (simulator.world.layout.serials[0], "ef1/A", "oss1")
    assert {ask(name)["verdict"] for name in names} == {"safe"}
    Reading.objects.update(seen_at=F("seen_at") - timedelta(hours=2))
    assert {ask(name)["verdict"] for name in (*names, "ef1/tray1", "ef1")} == {"unknown"}


def test_a_disk_is_found_by_serial_wwn_or_slot(simulator, poll_site, client):
    disk = Component.objects.get(name=simulator.world.layout.serials[3])
    for name in (disk.name.lower(), disk.key, f"0x{disk.key.lower()}", disk.key + "0" * 16, " ef1/tray2/slot2 "):
        assert f"{disk.name} can be taken offline" in client.get("/safe-offline", {"name": name}).text


def test_a_new_disk_is_healthy_outlasts_a_restart_and_can_be_replaced_in_turn(simulator, tmp_path):
    layout = simulator.world.layout
    book, slow = FaultBook(tmp_path, layout), next(iter(Model(layout).slow_disks))
    book.inject("disk-replaced", layout.serials[slow])
    book.clear()
    world = World(Model(layout), time.time())
    world.fit_disks(book.all())
    first = world.serials[slow]
    assert first not in layout.serials
    assert slow not in world.model.slow_disks
    with pytest.raises(ValueError, match="needs a subject"):
        book.inject("disk-failed", layout.serials[slow])
    book.inject("disk-failed", first)
    book.inject("disk-replaced", first)
    world.advance(world.now + 1, book.all())
    assert world.serials[slow] not in (first, *layout.serials)
    assert world.failed_disks() == set()
