"""From a server's replies to the problems that its operator reads."""

import itertools
import time
from datetime import timedelta

import pytest

from collectors.captures import read_captures
from collectors.records import Record
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.alerts.checks import CHECKS
from spiderops.inventory.models import Component
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.ingest import ingest_captures
from spiderops.polling.poller import _poll_once
from tests.support import host_samples as samples
from tests.support.database import column, component, disk, now, ost, poll
from tests.support.host_samples import FAILED, GOOD, crm_mon, multipath, smart

pytestmark = pytest.mark.usefixtures("db")

HOST_CHECKS = ("block-devices", "multipath", "pacemaker", "smart", "ipmi", "hosts", "drift")
_steps = itertools.count()


def tell(node, *records, collector="lustre"):
    poll(node, time.time() + next(_steps) / 1000, *records, collector=collector)


def answer(node, source, text, status=0):
    tell(node, *SERVER_SOURCES[source].parse(CommandResult(text, "", status)).records, collector=source)


def found(*checks):
    return [(each.rule, each.text) for check in checks for each in CHECKS[check](now()).problems if each.rule]


def diskstats(**wwns):
    rows = [f"8 0 {name} 1 0 0 0 0 0 0 0 0 0 0" for name in wwns]
    rows += [f"/sys/block/{name}/device/wwid:naa.{wwn.rjust(16, '5')}" for name, wwn in wwns.items() if wwn]
    return "\n".join(rows) + "\n"


def test_a_disk_keeps_its_identity_when_its_kernel_name_changes():
    answer("oss1", "diskstats", diskstats(sda=None, sdb=None))
    answer("oss1", "diskstats", diskstats(sda="aa", sdb="bb"))
    assert found("block-devices") == []
    answer("oss1", "diskstats", diskstats(sda="bb", sdb="aa"))
    assert Component.objects.get(key="oss1/55555555555555AA").name == "oss1/sdb"
    assert found("block-devices") == []
    answer("oss1", "diskstats", diskstats(sda="aa", sdb="cc"))
    assert found("block-devices") == [("device-missing", "oss1/sda (WWN 55555555555555BB) went missing 0 s ago")]


def test_paths_that_fail_or_vanish_are_one_problem_for_the_server():
    def maps(*states):
        answer("oss1", "multipath", "".join(multipath(*states, alias=f"ost{n}", minor=n) for n in range(5)))
        return found("multipath", "block-devices")

    volumes = "ost0, ost1, ost2 and 2 more"
    map_ = "253 0 dm-0 1 0 0 0 0 0 0 0 0 0 0\n/sys/block/dm-0/dm/name:ost0\n"
    wwn = "600a09800000000000000000000000a0"
    map_ += f"/sys/block/dm-0/dm/uuid:mpath-3{wwn}\n"
    answer("oss1", "diskstats", diskstats(sdb=wwn, sdc=wwn) + map_)
    answer("oss1", "diskstats", diskstats(sdb=wwn) + map_)
    assert maps(GOOD) == maps(GOOD, GOOD) == []
    attributes = component("oss1/ost0").attributes
    assert (attributes["major"], attributes["path_addresses"]) == (253, ["1:0:0:0", "2:0:0:0"])
    lost = f"oss1 has lost paths to {volumes}: 1 of 2 left, and "
    assert maps(GOOD, FAILED) == [("paths-lost", lost + "those down are on SCSI host2")]
    assert maps(GOOD) == [("paths-lost", lost + "the rest are down or gone")]
    assert maps(FAILED) == maps() == [("no-paths", f"oss1 has no working path to {volumes}")]


def test_two_nodes_give_one_problem_for_each_fault_of_their_cluster():
    def both(**changes):
        for node in ("oss1", "oss2"):
            answer(node, "pacemaker", crm_mon(**changes))
        names = dict(Component.objects.values_list("id", "name"))
        return [(each.rule, names[each.component_id], each.urgency) for each in CHECKS["pacemaker"](now()).problems]

    stopped = '<resource id="ost1" active="false"/>'
    failure = '<failures><failure op_key="ost1_start_0" node="oss2.example.org" exitstatus="error"/></failures>'
    assert both() == both(quorum="false", options='no-quorum-policy="ignore"') == []
    assert both(second='online="true" standby="true"') == [("node-standby", "oss2", None)]
    assert both(second='online="false"') == [("node-fenced", "oss2", None)]
    assert both(second='online="false" unclean="true"', resources=stopped) == [("node-fenced", "oss2", "page")]
    assert both(second='online="false"', resources=stopped, quorum="false") == [("no-quorum", "oss1", None)]
    assert both(options='stonith-enabled="false"') == [("fencing-disabled", "oss1", None)]
    assert both(options='maintenance-mode="true"', resources=stopped) == [("node-standby", "oss1", None)]
    assert both(resources=stopped) == [("resource-failed", "oss1", None)]
    assert both(resources=stopped, rest=failure) == [("resource-failed", "oss2", None)]

    answer("oss1", "pacemaker", crm_mon(quorum="false"))
    answer("oss2", "pacemaker", crm_mon())
    assert found("pacemaker") == []
    for node in ("oss1", "oss2"):
        answer(node, "pacemaker", "", 102)
    assert found("pacemaker")[0] == ("node-fenced", "oss1 stopped running Pacemaker 0 s ago")


def test_smart_finds_a_damaged_disk_that_passes_and_knows_it_as_the_arrays():
    tell("ef1", disk("5000C500AABBCCDD"), collector="eseries-disks")
    for node in ("oss1", "oss2"):
        answer(node, "smart", smart() + smart(logical_unit_id="0x600a0980" + "1" * 24))
    assert (found("smart"), Component.objects.filter(kind="disk").count()) == ([], 1)
    answer("oss2", "smart", smart(scsi_grown_defect_list=900))
    text = "disk S5000C500AABBCCDD (/dev/sdb on oss2) in ef1/tray1/slot1 (ef1/600G) has 900 reallocated sectors"
    assert found("smart") == [("smart-failing", text)]
    assert column("samples_smart", "reallocated_sectors") == [12, 12, 900]
    answer("oss2", "smart", smart(logical_unit_id="0x5000c500aabbccde"))
    assert found("smart") == []


def test_sensors_and_memory():
    def sensors(*changes):
        text = samples.IPMI
        for old, new in changes:
            text = text.replace(old, new)
        answer("oss1", "ipmi", text)
        return found("ipmi")

    assert sensors() == []
    unplugged = ("10.2 | Presence detected", "10.2 | Presence detected, Power Supply AC lost")
    assert [rule for rule, _ in sensors(unplugged, ("ok  | 10.2 | 230", "lcr | 10.2 | 0"))] == ["server-power"]
    assert sensors(("10.2 | Presence detected", "10.2 |"), ("ok  | 29.2 | 5880 RPM", "ns | 29.2 | No Reading")) == [
        ("server-power", "oss1 has a power fault: only 1 of its 2 supplies answer"),
        ("server-fan", "oss1 has a fan fault: only 1 of its 2 fans answer"),
    ]
    assert sensors(("ok  |  7.1 | 22", "ucr | 7.1 | 48"), ("ok  |  7.1 | 3.05", "lnc | 7.1 | 2.5")) == [
        ("server-temperature", "oss1 has a temperature fault: Inlet Temp: 48 °C"),
        ("server-voltage", "oss1 has a voltage fault: VBAT: 2.5 Volts"),
    ]

    short = samples.HOST.replace("400000 kB", "20000 kB")
    arc = "/proc/spl/kstat/zfs/arcstats:c_min 4 1000\n/proc/spl/kstat/zfs/arcstats:size 4 500000000\n"
    for node, text in (("oss1", samples.HOST), ("oss2", short), ("oss3", short + arc)):
        answer(node, "host", text)
    assert found("hosts") == [("host-memory", "oss2 uses 98% of its memory, with 0.0 GB left")]
    assert CHECKS["ipmi"](now() + timedelta(hours=1)).problems[-1].status == "unknown"


def test_drift_is_one_problem_for_a_server_and_an_even_split_blames_none():
    def server(number, version="2.15.5", firmware="20.1", board="A", journal=0):
        host = Record("host", "lustre", {"lustre_version": version}, {"setting_at_max": 600})
        port = Record("port", "infiniband", {"device": "mlx5_0", "port": 1, "firmware": firmware, "board": board})
        tell(f"oss{number}", host, port, ost(number, setting_sync_journal=journal))

    for number in range(4):
        server(number)
    server(3, firmware="28.0", board="B")
    tell("router", Record("host", "lustre", {"lustre_version": "2.12.9"}))
    assert found("drift") == []
    server(0, firmware="20.0", journal=1)
    differences = "InfiniBand firmware is 20.0, but 20.1 on 2 other OSSs; sync_journal is 1, but 0 on 3 other OSSs"
    assert found("drift") == [("drift", f"oss0 differs from its peers: {differences}")]
    # A server stays an OSS while its partner has its targets.
    for number in (0, 1):
        server(number, version="2.15.6")
    tell("oss2", ost(1), ost(2))
    split = "the OSSs are evenly split on Lustre (2.15.5 on oss2, oss3; 2.15.6 on oss0, oss1)"
    assert found("drift") == [("drift", split)]


def test_real_captures_are_ingested_and_only_the_map_without_paths_is_a_problem(captures):
    folders = [captures / "host" / name for name in ("multipath", "smartctl", "ipmitool")]
    outcomes = [outcome for _, outcome in ingest_captures(read_captures(folders), None, now())]
    assert (len(outcomes), all(each.components for each in outcomes)) == (12, True)
    assert found(*HOST_CHECKS) == [("no-paths", "multipath-v4-ll has no working path to mpathc")]


def test_each_simulated_fault_is_one_problem_on_each_server_that_it_touches(simulator, monkeypatch):
    tick = simulator.tick
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    sources = ("diskstats", *samples.ALL)
    polls = [
        each for each in plan(simulator.site) if each.collector in sources and each.node in ("oss1", "oss2", "mds1")
    ]
    _leases.register(polls)
    _leases.rebalance("poller")

    def after(*fault):
        simulator.faults.clear()
        if fault:
            simulator.faults.inject(*fault)
        tick(simulator.world.now + 30)
        commit([_poll_once(each) for each in polls], poller="poller")
        return found(*HOST_CHECKS)

    assert after() == []
    assert {CHECKS[name](now()).status for name in HOST_CHECKS} == {"ok"}
    volumes = "atlas1_ost0000, atlas1_ost0001, atlas1_ost0002 and 9 more"
    lost = f"has lost paths to {volumes}: 1 of 2 left, and those down are on SCSI"
    assert after("path-lost", "oss2") == [("paths-lost", f"oss2 {lost} host2")]
    assert after("controller-failed", "ef1/A") == [("paths-lost", f"oss{n} {lost} host1") for n in (1, 2)]
    assert after("array-down", "ef1") == [("no-paths", f"oss{n} has no working path to {volumes}") for n in (1, 2)]
    assert after("target-read-only", "atlas1-OST0001") == [("no-paths", "oss1 has no working path to atlas1_ost0001")]
    supply = "oss1 has a power fault: PS2 Status: Presence detected, Failure detected; PS Redundancy: Redundancy Lost"
    assert after("server-power-supply-failed", "oss1") == [("server-power", supply)]
    failure = "Pacemaker counts a failure on oss2 of atlas1-OST0006 (monitor gave not running)"
    assert after("resource-failed", "oss2") == [("resource-failed", failure)]
    assert after("server-down", "oss1") == [("node-fenced", "oss1 was fenced, and is offline in Pacemaker")]


@pytest.mark.parametrize(("state", "status"), [("Drive Fault", "critical"), ("Predictive Failure", "warning")])
def test_a_fault_of_any_other_part(state, status):
    answer("oss1", "ipmi", f"Drive 3 | 83h | ok | 26.1 | {state}\n" + samples.IPMI)
    assert [(each.rule, each.status, each.text) for each in CHECKS["ipmi"](now()).problems] == [
        ("server-hardware", status, f"oss1 has a hardware fault: Drive 3: {state}")
    ]
