"""The check `raid`, on the simulated arrays of both makes, on RAID within servers, and on real captures."""

import time
from datetime import timedelta

import pytest

from collectors.captures import read_captures
from collectors.raid import FORMATS
from collectors.records import Record
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.alerts.checks import CHECKS, RULES
from spiderops.inventory import topology
from spiderops.inventory.models import Component, Source
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.ingest import ingest_captures
from spiderops.polling.poller import _poll_once
from spiderops.safety._question import answer
from spiderops.sql import execute
from spiderops.web._charts import _charts_of_what_is_told
from tests.support import raid_samples as samples
from tests.support.database import component, disk, now, poll

pytestmark = pytest.mark.usefixtures("db")


def found():
    problems = [each for each in CHECKS["raid"](now()).problems if each.rule]
    return [(each.rule, each.urgency or RULES[each.rule].urgency, each.text) for each in problems]


@pytest.fixture
def poll_site(simulator, monkeypatch):
    tick = simulator.tick
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    polls = [each for each in plan(simulator.site) if each.node in ("ef1", "ef4", "oss7", "oss8")]
    _leases.register(polls)
    _leases.rebalance("poller")
    Source.objects.update(stale_after_seconds=3600)

    def poll_site(*names, seconds=0):
        """Polls the sources or nodes of these names."""
        tick(max(simulator.world.now + 0.001, time.time()) + seconds)
        batches = [_poll_once(each) for each in polls if {each.node, each.collector} & set(names)]
        commit(batches, poller="poller")
        return [each.error for each in batches]

    return poll_site


def test_each_fault_is_one_problem_on_either_make(simulator, poll_site):
    def faults(array, first):
        serials, target = simulator.world.layout.serials, simulator.world.layout.targets[first]
        stalled = "rebuild-stalled" if array == "ef4" else "group-degraded"
        return [
            ("disk-failed", serials[first * 10], "disk-failed", "ticket", f"in {array}/tray1/slot1"),
            (
                "enclosure-path-lost",
                f"{array}/tray2",
                "enclosure-path-lost",
                "ticket",
                f"{array}/tray2 has lost a path",
            ),
            ("controller-failed", f"{array}/A", "controller-failed", "page", f"controller {array}/A has failed"),
            (
                "battery-failed",
                f"{array}/B",
                "cache-battery",
                "ticket",
                "(controller B) has failed, and the array writes",
            ),
            ("power-supply-failed", f"{array}/tray3", "array-power", "ticket", f"{array}/tray3/power_supply1"),
            ("fan-failed", f"{array}/tray3", "array-fan", "ticket", f"{array}/tray3/fan1"),
            ("overheating", f"{array}/tray4", "array-temperature", "page", f"{array}/tray4 is past its critical"),
            ("no-spares", array, "no-spares", "ticket", f"array {array} has no spare left"),
            ("rebuild-stalled", target, stalled, "ticket", "37% done"),
            ("disk-replaced", serials[first * 10 + 11], "group-degraded", "ticket", f"{array}/group02"),
        ]

    poll_site("eseries-disks", "ddn-sfa-health")
    assert CHECKS["raid"](now()).status == "ok"
    for pair in zip(faults("ef1", 0), faults("ef4", 36), strict=True):
        for kind, subject, *_ in pair:
            simulator.faults.inject(kind, subject)
        poll_site("eseries-disks", "ddn-sfa-health")
        problems = found()
        assert [each[:2] for each in problems] == [each[2:4] for each in pair]
        assert [each[4] in text for each, (*_, text) in zip(pair, problems, strict=True)] == [True, True], problems
        simulator.faults.clear()


def test_an_sfa_from_its_disks_to_its_targets(simulator, poll_site):
    def verdicts(*names):
        return [answer(component(name), now()).verdict for name in names]

    serials = simulator.world.layout.serials[360:]
    poll_site("ef4", "oss7", "oss8")
    poll_site("ef4", seconds=20)
    link_targets_to_volumes()
    assert verdicts(serials[0], "ef4/A", "ef4/tray1", "ef4", "oss7") == ["safe", "safe", "risky", "unsafe", "safe"]
    assert execute("SELECT min(forwarded_bytes) > 0, count(*) FROM samples_forwarding") == [(True, 12)]
    assert execute("SELECT max(writes_over_512kib - sized_writes), max(writes_over_1mib) FROM samples_volume_size") == [
        (0, 0)
    ]
    assert len(_charts_of_what_is_told(component("ef4/atlas2_ost000c"))) == 5

    simulator.faults.inject("disk-replaced", serials[0])
    poll_site("ef4")
    assert verdicts(serials[1], "ef4/tray5") == ["risky", "unsafe"]
    simulator.faults.inject("disk-failed", serials[2])
    poll_site("ef4")
    ((rule, urgency, text),) = found()
    assert (rule, urgency) == ("group-degraded", "page")
    assert text.startswith(f"RAID group ef4/group01 (atlas2-OST000c) has no redundancy left; disk {serials[2]} in ef4/")

    simulator.faults.inject("array-down", "ef4")
    poll_site()
    before = simulator.world.counters("ost", 36)
    assert [bool(each) for each in poll_site("eseries-volumes", "ddn-sfa-volumes", seconds=10)] == [False, True]
    assert simulator.world.counters("ost", 36) == before
    simulator.faults.clear()
    simulator.faults.inject("management-network-down")
    assert all(poll_site("ef1", "ef4"))
    simulator.faults.clear()
    assert not any(poll_site("ef1", "ef4"))


def group(status="degraded", **values):
    names = {"wwn": "600G", "name": "g", "raid_level": "raid6"}
    return Record("raid_group", "eseries-inventory", names, {"status": status} | values)


def test_a_rebuild_is_stalled_only_once_its_progress_has_stood_still_for_hours():
    def rebuilding(hours_ago, percent):
        poll("ef1", time.time() - 3600 * hours_ago, group(action="reconstructing", progress_percent=percent))
        return [rule for rule, *_ in found()]

    steps = [(9, 10), (6, 11), (5, 11), (3, 11), (0, 12)]
    assert [rebuilding(*each) for each in steps] == [["group-degraded"]] * 3 + [["rebuild-stalled"], ["group-degraded"]]


def test_a_failed_disk_and_its_stand_in_are_one_loss_and_a_second_is_a_page():
    work, spare = group(action="reconstructing"), disk("3", 3, spare=True)
    poll("ef1", time.time() - 2, work, disk("1", 1, status="failed"), disk("2", 2), spare)
    assert [each[:2] for each in found()] == [("disk-failed", "ticket")]
    poll("ef1", time.time() - 1, work, disk("1", 1, status="failed"), spare)
    assert [each[:2] for each in found()] == [("group-degraded", "page")]
    poll("ef1", time.time(), group("failed"), disk("1", 1, status="failed"))
    assert [each[:2] for each in found()] == [("group-failed", "page")]


def test_a_lost_enclosure_is_one_page():
    tray = Record("enclosure", "eseries-inventory", {"enclosure": "0E01", "tray": 1}, {"path_lost": False})
    poll("ef1", time.time() - 1, tray, group("optimal"), disk("1", 1), disk("2", 2))
    poll("ef1", time.time(), group())
    ((rule, urgency, text),) = found()
    assert (rule, urgency, "ef1/tray1 went missing" in text) == ("enclosure-path-lost", "page", True)


def test_raid_within_a_server():
    def tell(source, text, host="oss1"):
        report = SERVER_SOURCES[source].parse(CommandResult(text, "", 0))
        poll(host, time.time(), *report.records, collector=report.complete.pop())
        link_targets_to_volumes()
        return [(rule, text) for rule, _, text in found()]

    slow = samples.storcli_card(cache="RWTD")
    assert tell("storcli", slow) == [("write-through", "array oss1/c0: volume oss1/c0/v0 writes through")]
    assert tell("storcli", samples.storcli_card(cache="RWTD", battery="Learning")) == []
    assert tell("storcli", samples.storcli_card("Pdgd", ("Onln", "Rbld"))) == [
        ("group-degraded", "RAID group oss1/c0/dg0 is degraded; it is rebuilding, 40% done")
    ]
    tell("storcli", samples.storcli_card())

    assert tell("mdraid", samples.MDSTAT) == [("disk-failed", "disk oss1/mdraid/md1/sde has failed")]
    renamed = "Personalities :\nmd127 : active raid1 sda1[0] sdb1[1]\n 1024 blocks [2/2] [UU]\nunused devices: <none>\n"
    assert tell("mdraid", renamed) == []
    assert answer(component("oss1/mdraid/md127/sda1"), now()).verdict == "risky"

    names = {"target": "fs-OST0007", "filesystem": "fs", "device": "ost7/data"}
    poll("oss1", time.time(), Record("ost", "lustre", names))
    pool = "listed ost7\t42\t900\t300\n" + samples.ZPOOL
    assert tell("zfs", pool) == [("disk-failed", "disk oss1/ost7/d2 (fs-OST0007) has failed: too many errors")]
    identity = component("oss1/ost7/d2").id
    assert len(tell("zfs", pool, "oss2")) == 1
    assert identity == component("oss2/ost7/d2").id
    assert identity in topology.beneath([component("oss2").id])
    tell("zfs", pool.replace("No known data errors", "2 data errors, use '-v' for a list"), "oss2")
    assert [urgency for _, urgency, text in found() if "has lost data" in text] == ["page"]


def test_an_s2a_names_each_failed_disk():
    parse = next(each.parse for each in FORMATS if each.name == "ddn-s2a")
    poll("s2a1", time.time(), *parse(samples.S2A_FAULTS, "").records)
    assert [(each.part, each.text) for each in CHECKS["raid"](now()).problems] == [
        ("7C", "array s2a1: disk 7C has failed"),
        ("12P", "array s2a1: disk 12P has failed"),
    ]


def test_real_captures_are_ingested_device_by_device(captures, tmp_path):
    (tmp_path / "all").write_text(
        "".join(f"{host}: {line}\n" for host in ("n1", "n2") for line in samples.MDADM.splitlines())
    )
    paths = [captures / "raid", captures / "host/jc", captures / "host/check-raid", tmp_path / "all"]
    list(ingest_captures(read_captures(paths), None, now() - timedelta(seconds=1)))
    disks = Component.objects.filter(kind="disk")
    arrays = ("localstorage", "storcli-textfile-collector/c0", "storcli-netdata/c0", "perccli/c0")
    assert [disks.filter(attributes__array=each).count() for each in arrays] == [4, 4, 29, 2]
    assert sorted(text.split()[2] for _, urgency, text in found() if urgency == "page") == [
        "mdadm-query-raid1-faulty-with-spare/mdraid/md127",
        "mdstat-failed/mdraid/md0",
        "mdstat-issue43-reshape/mdraid/md0",
        "n1/mdraid/md3",
        "n2/mdraid/md3",
        "zpool-status-v2/tank/mirror-0",
    ]
    verify = "array ddn-sfa-cimxml needs attention: Subsystem verify is disabled"
    assert ("array-attention", "ticket", verify) in found()
