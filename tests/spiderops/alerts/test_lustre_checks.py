"""What the simulator does not play: double mounts, unseen targets, long stays, and the edges of job rates."""

import time

import pytest

from collectors.lustre import SERVER_SOURCES
from collectors.records import Record
from collectors.transports import CommandResult
from spiderops.alerts.checks import CHECKS
from spiderops.alerts.evaluation import evaluate
from spiderops.alerts.models import Evaluation
from spiderops.inventory import topology
from spiderops.inventory.models import Link
from spiderops.metrics.tallies import summaries
from spiderops.site import Site
from spiderops.times import from_epoch
from tests.support.database import component, host, ost, poll

pytestmark = pytest.mark.usefixtures("db")
SOURCES = {source.name: source for source in SERVER_SOURCES}
DAY = 86400
T = time.time() - 100 * DAY


def problems(check, at):
    return [(each.rule, each.text) for each in CHECKS[check](from_epoch(T + at)).problems if each.rule]


def serve(node, at, has_it=True, **values):
    mounted = [ost(**{"recovery_status": "COMPLETE"} | values)] * has_it
    poll(node, T + at, host(health="healthy", targets=["fs-OST0000"] * has_it), *mounted)


def reply(node, at, name, text):
    poll(node, T + at, *SOURCES[name].parse(CommandResult(text, "", 2)).records, collector=name)


def test_a_double_mount_is_told_from_a_failover():
    serve("oss1", 0)
    serve("oss2", 5)
    serve("oss2", 15)
    assert problems("lustre-targets", 15) == []
    serve("oss1", 20)
    for at, node in ((25, "oss2"), (26, "oss2"), (30, "oss1"), (35, "oss2")):
        serve(node, at)
    assert problems("lustre-targets", 35) == [("target-mounted-twice", "fs-OST0000 is mounted on both oss1 and oss2")]
    assert Link.objects.filter(relation="served_by").count() == 2
    serve("oss2", 40, has_it=False)
    serve("oss1", 41)
    assert (problems("lustre-targets", 41), topology.hosts_by_name()) == ([], {"fs-OST0000": "oss1"})


def test_a_server_that_returns_from_a_crash_may_take_its_target_back():
    for at, node in ((0, "oss1"), (100, "oss2"), (590, "oss2"), (600, "oss1")):
        serve(node, at)
    assert (problems("lustre-targets", 600), topology.hosts_by_name()) == ([], {"fs-OST0000": "oss1"})


def test_a_target_is_at_home_after_a_long_stay_and_on_its_return():
    serve("oss1", 0)
    serve("oss2", 60 * DAY)
    assert problems("lustre-failover", 66 * DAY) == [("target-failed-over", "oss1 has failed over to oss2: fs-OST0000")]
    assert problems("lustre-failover", 68 * DAY) == []
    serve("oss1", 69 * DAY)
    assert problems("lustre-failover", 69 * DAY) == []


def test_a_recovery_without_a_start_time_is_timed():
    found = []
    for at in (0, 1100, 1300):
        serve("oss1", at, recovery_status="WAITING_FOR_CLIENTS")
        found += [rule for rule, _ in problems("lustre-targets", at)]
    assert found == ["target-recovering", "target-recovering", "recovery-stuck"]


def test_what_the_mgs_lists_is_expected_until_it_is_retired():
    def listing(at, count):
        names = "".join(f"fs-OST{index:04x}\n" for index in range(count))
        reply("mgs1", at, "lustre-detail", f"mgs.MGS.filesystems=fs\nmgs.MGS.live.fs=\nfsname: fs\n{names}")
        return [text.partition(", which")[0] for _, text in problems("lustre-targets", at)]

    serve("oss1", 0)
    assert listing(1, 2) == ["the MGS lists fs-OST0001"]
    topology.retire(component("fs-OST0001"), "removed", from_epoch(T + 2))
    assert listing(3, 2) == []
    assert listing(4, 40) == ["the MGS lists fs-OST0002, fs-OST0003, fs-OST0004 and 35 more"]


def test_limits_of_space_and_of_the_queue():
    for at in (0, 60, 120):
        counters = {"requests": at, "wait_seconds": at / 100, "queue_depth_sum": at * 300}
        sizes = [
            ost(n, total_bytes=110, used_bytes=used, available_bytes=100 - used) for n, used in enumerate([89, 91, 98])
        ]
        poll("mds1", T + at, Record("service", "lustre", {"service": "mdt"}, counters), *sizes)
    found = CHECKS["lustre-capacity"](from_epoch(T + 120)).problems
    assert [(each.text[:10], each.urgency) for each in found] == [("fs-OST0002", "page"), ("fs-OST0001", None)]
    assert [rule for rule, _ in problems("lustre-metadata", 120)] == ["mds-queue"]


def test_each_limit_of_space_has_a_hysteresis_of_its_own():
    graded = []
    for at, used in enumerate((93, 93, 98, 93, 92, 93, 86, 85)):
        poll("oss1", T + at, ost(total_bytes=100, used_bytes=used, available_bytes=100 - used))
        evaluate(Site(), from_epoch(T + at))
        graded += [rule for rule, _ in Evaluation.objects.get().active if rule.startswith("target-space")][-1:]
    warning, critical = "target-space", "target-space critical"
    assert graded == [warning, warning, critical, critical, warning, warning, warning]


def test_a_node_that_is_cut_off_blames_no_router():
    routes = "routes=\nnet hops priority state router\ntcp 1 0 down 10.0.0.1@o2ib\ntcp 1 0 {} 10.0.0.2@o2ib\n"
    reply("oss1", 0, "lustre-detail", routes.format("down"))
    assert problems("lnet", 0) == [("routes-lost", "every route to tcp is down on oss1")]
    reply("oss1", 10, "lustre-detail", routes.format("up"))
    assert problems("lnet", 10) == [("router-down", "router 10.0.0.1@o2ib is down, as seen from oss1")]
    assert problems("lnet", 1000) == []


def test_a_sick_interface_and_a_disconnected_client():
    nid = "  - nid: 10.0.0.{}@tcp\n    status: up\n    health stats:\n      health value: {}\n"
    reply("login1", 0, "lnet", "net:\n- net type: tcp\n" + nid.format(1, 900) + nid.format(2, 100))
    state = "osc.fs-OST000{}-osc-ffff01.import=\nimport:\n  state: {}\n"
    reply("login1", 0, "lustre-client", state.format(0, "IDLE") + state.format(1, "CONNECTING"))
    assert [text for _, text in problems("lnet", 0)] == [
        "LNet interface 10.0.0.2@tcp of login1 has a health of 100 of 1000",
        "client login1 is not connected to fs-OST0001",
    ]


def test_job_rates_need_a_baseline_from_the_same_server(client):
    def rates(node, at, **jobs):
        entry = "- job_id: {}\n read_bytes: {{ samples: 0, unit: bytes }}\n"
        entry += " write_bytes: {{ samples: 1, unit: bytes, sum: {} }}\n"
        text = "".join(entry.format(*each) for each in jobs.items())
        reply(node, at, "lustre-jobs", f"obdfilter.fs-OST0000.job_stats=job_stats:\n{text}")
        found = summaries(component("fs-OST0000").id)
        return {each["name"]: each["write_bytes_per_second"] for each in found[0].heaviest} if found else None

    assert rates("oss1", 0, old=9000, idle=5, restarted=700) is None
    assert rates("oss1", 10, old=9100, idle=5, restarted=1, new=500) == pytest.approx({"old": 10, "new": 50})
    assert rates("oss2", 20) is None
    assert rates("oss2", 30, **{"<script>": 10}) == pytest.approx({"<script>": 1})
    assert '?id=%3Cscript%3E">&lt;script&gt;</a>' in client.get(f"/components/{component('oss2').id}").text
