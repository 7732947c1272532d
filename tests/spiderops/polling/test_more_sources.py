"""Saved jobs, clients and quota; the health of an SFA's command line; and series of a server's own."""

import pytest

from collectors.captures import read_captures
from collectors.records import Record
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.alerts.checks import CHECKS
from spiderops.metrics.tallies import owner_quota, summaries
from spiderops.polling.commit import commit
from spiderops.polling.ingest import ingest_captures
from spiderops.simulator import _host_replies
from spiderops.simulator._faults import Fault
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._model import Model
from spiderops.simulator._world import World
from spiderops.slowdisks._traces import disk_trace
from spiderops.times import from_epoch
from spiderops.web._charts import component_charts
from tests.collectors.test_opt_in_sources import histogram, sfa
from tests.support import raid_samples, samples
from tests.support.database import POLLER, batch, column, component, now, ost, poll
from tests.support.sfa_summary import summary

pytestmark = pytest.mark.usefixtures("db")
T = int(now().timestamp()) - 600
TARGET = "lab-OST000a"


def jobs(written, count=1, target=TARGET):
    entry = "- job_id: dd.{}\n  read_bytes: {{ samples: 0, unit: bytes, min: 0, max: 0, sum: 0 }}\n"
    entry += "  write_bytes: {{ samples: 1, unit: bytes, min: 0, max: 0, sum: {} }}\n"
    return f"obdfilter.{target}.job_stats=\njob_stats:\n" + "".join(entry.format(n, written) for n in range(count))


def exports(clock, written):
    stats = f"snapshot_time {clock}.0 secs.nsecs\nwrite_bytes 1 samples [bytes] 1 1 {written}\n"
    return "".join(f"obdfilter.{each}.exports.10.0.0.9@tcp.stats=\n{stats}" for each in (TARGET, "lab-OST000b"))


@pytest.fixture
def ingest(tmp_path):
    def ingest(time, host=None, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        captures = list(read_captures([tmp_path / name for name in files]))
        return [outcome for _, outcome in ingest_captures(captures, host, from_epoch(time))]

    return ingest


def rates(name, table):
    found = [each.heaviest for each in summaries(component(name).id) if each.table == table]
    return {each["name"]: each["write_bytes_per_second"] for heaviest in found for each in heaviest}


@pytest.mark.parametrize("host", ["oss1", None])
def test_two_captures_of_jobs_alone_give_rates_by_their_times(ingest, host):
    ingest(T, host, monday=jobs(1000))
    ingest(T + 60, host, tuesday=jobs(7000))
    assert rates(TARGET, "jobs") == {"dd.0": 100}


@pytest.mark.parametrize("is_together", [True, False])
def test_the_captures_own_clocks_give_the_interval(ingest, is_together):
    first, second = (
        samples.oss(1700000000 + seconds, 2**20 * (1 + seconds)) + jobs(100 * seconds, 3000) + exports(9, 5 * seconds)
        for seconds in (0, 60)
    )
    if is_together:
        ingest(T, "oss1", b=second, a=first)
    else:
        ingest(T, "oss1", a=first)
        ingest(T + 2, "oss1", b=second)
    assert (set(rates(TARGET, "jobs").values()), rates("oss1", "clients")) == ({100}, {"10.0.0.9@tcp": 10})


def test_captures_without_clocks_that_are_loaded_together_give_no_rates(ingest):
    ingest(T, a=jobs(1000), b=jobs(7000))
    assert rates(TARGET, "jobs") == {}


def test_a_capture_replaces_no_table_that_is_polled_or_newer(ingest):
    ingest(T, "oss1", a=jobs(1000))
    assert ingest(T - 60, "oss1", b=jobs(400))[0].outdated == 1
    ingest(T + 60, "oss1", c=jobs(7000))
    assert rates(TARGET, "jobs") == {"dd.0": 100}
    poll("oss2", T, ost())
    assert ingest(T + 60, d=jobs(1, target="fs-OST0000"))[0].outdated == 1


@pytest.mark.parametrize("is_pushed", [False, True])
def test_saved_quota_can_be_looked_up(ingest, is_pushed):
    text = "".join(
        f"osd-zfs.{TARGET}.quota_slave.acct_{type_}=\n- id: 7\n usage: {{ inodes: 1, kbytes: {kib} }}\n"
        for type_, kib in (("user", 2), ("group", 3))
    )
    if is_pushed:
        lines = "".join(f"|{line}\n" for line in text.splitlines())
        text = f"#spiderops-capture 1 node=oss1\n#source lustre-quotas started={T}.0\n{lines}"
        text += f"#end lustre-quotas status=0 ended={T}.1\n"
    ingest(T, a=text)
    assert [owner_quota("lab", type_, 7).used_bytes for type_ in ("user", "group")] == [2048, 3072]


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({}, []),
        ({"pool": "DEGRAD", "disk": ("FAILED", "MISS")}, [("disk-failed", "ZX000017")]),
        ({"pool": "NORED (FLT)", "disk": ("GOOD", "RBLD"), "job": "RUNNING"}, [("group-degraded", "42% done")]),
        ({"pool": "DEGRAD", "disk": ("GOOD", "RBLD"), "job": "PAUSED"}, [("rebuild-stalled", "paused")]),
        ({"partner": "FALSE"}, [("controller-failed", "sfa1/B")]),
        ({"mains_lost": "TRUE"}, [("cache-battery", "no input power")]),
        ({"disk": ("FRMTING", "READY")}, [("array-attention", "FRMTING")]),
    ],
)
def test_each_fault_in_an_sfas_summary_is_one_problem(faults, expected):
    report = sfa("health", summary(**faults))
    poll("sfa1", now().timestamp(), *report.records, collector="ddn-sfa-cli-health")
    problems = CHECKS["raid"](now()).problems
    assert (report.notices, [each.rule for each in problems]) == ([], [rule for rule, _ in expected])
    assert all(words in each.text for each, (_, words) in zip(problems, expected, strict=True))


def store(name, text, time=T):
    polled = batch("oss1", time, collector=name)
    polled.take(SERVER_SOURCES[name].parse(CommandResult(text, "", 0)))
    commit([polled], poller=POLLER)


def test_voltages_paths_and_round_trips_have_series_and_charts():
    world = World(Model(LAYOUTS["small"]), T)
    world.advance(T + 1, [Fault("path-lost", "oss1", T)])
    for name in ("ipmi", "multipath"):
        store(name, "".join(f"{line}\n" for line in _host_replies.REPLIES[name](world, 0)))
    poll("oss1", T, Record("host", "reachability", {}, {"answers_ping": True, "ping_seconds": 0.002}), collector="r")
    assert column("samples_voltage", "battery_volts") == [3.07]
    assert [column("samples_multipath", name) for name in ("all_paths", "all_working_paths")] == [[24], [12]]
    assert column("samples_reachability", "ping_seconds") == [0.002]
    titles = {chart.title for chart in component_charts(component("oss1"), ["bmc"])}
    assert {"Voltage (V)", "Paths to storage", "Ping round trip"} <= titles


def test_a_real_servers_rails_are_told_from_its_other_voltages(captures):
    found = [record.values for each in read_captures([captures / "host"]) for record in each.report.records]
    (values,) = [each for each in found if "rail_12v_volts" in each]
    rails = {name: volts for name, volts in values.items() if name.endswith("_volts")}
    assert rails == {"rail_12v_volts": 12.189, "rail_5v_volts": 5.026, "rail_3v3_volts": 3.384, "battery_volts": 3.075}


def test_a_zfs_disks_latency_is_stored_with_that_disk_and_compared_with_its_peers():
    store("zfs", f"listed ost7\t42\t900\t300\n{raid_samples.ZPOOL}")
    disks = SERVER_SOURCES["zfs"].parse(CommandResult(raid_samples.ZPOOL, "", 0)).records
    name = next(each.id["reference"] for each in disks if each.kind == "disk")
    for time, bucket in ((T, None), (T + 300, 22)):
        store("zfs-latency", f"pool ost7\t42\n{histogram(name, bucket)}", time)
    assert column("samples_disk", "read_ops") == [100]
    (member,) = disk_trace(now())[1].members
    assert "raidz" in member.group
