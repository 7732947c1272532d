"""Sources that sum on the server: their own commands, run by a real shell with stand-ins for the programs."""

import contextlib
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.lustre import parse_lustre, tally_capture
from collectors.lustre._histograms import RPC_TOTALS
from collectors.raid import CONTROLLER_DRIVERS
from collectors.records import CollectionError
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from tests.support import raid_samples
from tests.support.sfa_summary import summary

DF = """\
UUID 1K-blocks Used Available Use% Mounted on
fs-MDT0000_UUID 100 10 80 11% /fs[MDT:0]
fs-OST0000_UUID 900 600 200 75% /fs[OST:0] D
fs-OST0001_UUID : Cannot send after transport endpoint shutdown
OST0002 : inactive device

filesystem_summary: 900 600 200 75% /fs

UUID Inodes IUsed IFree IUse% Mounted on
fs-MDT0000_UUID 50 5 45 10% /fs[MDT:0]

filesystem_summary: 50 5 45 10% /fs
"""
PEER = """\
    - primary nid: 10.9.0.{0}@o2ib
      peer ni:
        - nid: 10.9.0.{0}@o2ib
          state: {1}
          available_tx_credits: {2}
          health stats:
              health value: {3}
              dropped: 2
              timeout: 3
              error: 5
              network timeout: 7
"""


def histogram(name, bucket=None):
    """A hundred reads in one bucket, whose time in the queue was far longer."""
    rows = (f"{2 ** (n + 1) - 1}\t{100 * (n == 30)}\t0\t{100 * (n == bucket)}\t0\t9\t9\n" for n in range(37))
    return f"\n{name}\n{''.join(rows)}"


HISTOGRAMS = histogram("ost7") + histogram("raidz2-0") + histogram("d0", 22) + histogram("d1", 24)


@pytest.fixture
def run(tmp_path):
    def run(name, program, text, script="cat $OUT"):
        (tmp_path / "out").write_text(text)
        (tmp_path / "mounts").write_text("10.0.0.1@o2ib:/fs /fs lustre rw 0 0\n")
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
        command = SERVER_SOURCES[name].command("").replace("/proc/mounts", f"{tmp_path}/mounts")
        command = command.replace("/sys/module/lnet", "/").replace("/sys/module/zfs", "/")
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "OUT": f"{tmp_path}/out"}
        done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, env=env)
        return SERVER_SOURCES[name].parse(CommandResult(done.stdout, done.stderr, done.returncode))

    return run


@pytest.mark.parametrize("tree", ["hpe-lustre_exporter/2.10.1-zfs", "ziyht-lustre_exporter/2.12.5-ldiskfs-mds"])
def test_rpcs_summed_on_the_client_are_those_of_its_files(captures, run, tree):
    files = sorted((captures / "lustre" / tree).glob("proc/fs/lustre/[om][sd]c/*/*"))
    text = "".join(
        f"{'.'.join(each.parts[-3:])}=\n{each.read_text()}\n" for each in files if each.name in ("rpc_stats", "state")
    )
    (whole,) = [each.values for each in parse_lustre(text).records if each.kind == "client"]
    report = run("lustre-rpcs", "lctl", text)
    (client,) = report.records
    assert {name: client.values.get(name) for name in RPC_TOTALS} == {name: whole.get(name) for name in RPC_TOTALS}
    assert (report.notices, client.values["write_rpcs"] > 0, "imports" in client.values) == ([], True, False)


def test_a_capture_of_an_mds_gives_the_clients_table_of_a_poll(run):
    text = "mdt.fs-MDT0000.exports.10.0.0.1@tcp.stats=\nopen 5 samples [reqs]\nmkdir 2 samples [reqs]\n"
    text += "mdt.fs-MDT0001.exports.10.0.0.1@tcp.stats=\nmknod 1 samples [reqs]\n"
    text += "obdfilter.fs-OST0000.exports.10.0.0.2@tcp.stats=\ncreate 9 samples [reqs]\n"
    (polled,) = [each.values for each in run("lustre-exports", "lctl", text).records if each.kind == "tally"]
    (saved,) = [each.values for each in tally_capture(parse_lustre(text))]
    assert (saved["columns"], set(saved["rows"])) == (polled["columns"], set(polled["rows"]))
    assert saved["rows"][0] == "0 0 8 5 0 3 0 0 0 0 0 10.0.0.1@tcp"


def test_small_rpcs_depth_and_evictions(run):
    stats = "pages per rpc rpcs % cum % | rpcs % cum %\n128: 0 0 0 | 3 0 0\n256: 0 0 0 | 7 0 0\n"
    stats += "rpcs in flight rpcs % cum % | rpcs % cum %\n1: 0 0 0 | 4 0 0\n8: 0 0 0 | 6 0 0\n"
    text = "".join(f"osc.fs-OST000{n}-osc-ff00.rpc_stats=\n{stats}" for n in (0, 1))
    text += "osc.fs-OST0001-osc-ff00.state=\ncurrent_state: FULL\nstate_history:\n - [ 1700000000, EVICTED ]\n"
    values = run("lustre-rpcs", "lctl", text).records[0].values
    assert (values["write_rpcs"], values["small_write_rpcs"], values["write_in_flight_sum"]) == (20, 6, 104)
    assert values["latest_evictions"] == ["fs-OST0001 at 2023-11-14T22:13:20Z"]


def test_peers_summed_on_the_router_are_those_of_its_list(captures, run):
    text = (captures / "lustre/datadog/lnetctl-peer-show.txt").read_text().rstrip() + "\n"
    text += PEER.format(1, "down", 8, 0) + PEER.format(2, "up", -4, 1000)
    (whole,) = [each.values for each in parse_lustre(text).records if each.kind == "lnet"]
    (summed,) = run("lnet-peers", "lnetctl", text).records
    assert summed.values == whole
    assert (whole["some_peers_unhealthy"], whole["some_peers_congested"]) == (["10.9.0.1@o2ib"], ["10.9.0.2@o2ib"])


def test_of_many_peers_in_trouble_all_are_counted_and_few_are_named(run):
    text = "peer:\n" + "".join(PEER.format(n, "up", 8, 900) for n in range(200))
    values = run("lnet-peers", "lnetctl", text).records[0].values
    assert (values["peers_unhealthy"], len(values["some_peers_unhealthy"]), values["peer_timeouts"]) == (200, 20, 2000)


@pytest.mark.parametrize("script", ["cat $OUT; exit 1", "echo usage"])
def test_a_list_of_peers_that_broke_off_gives_no_sums(run, script):
    with pytest.raises(CollectionError, match="lnetctl peer show"):
        run("lnet-peers", "lnetctl", "peer:\n" + PEER.format(1, "up", 8, 1000), script)


def test_lfs_df_never_waits_and_a_silent_target_costs_only_itself(run):
    script = 'case "$*" in "df --lazy") head -8 $OUT;; "df --lazy -i") tail -4 $OUT;; esac; exit 5'
    report = run("lustre-df", "lfs", DF, script)
    assert (report.complete, report.records[0].id) == ({"lustre-df"}, {"filesystem": "fs"})
    assert report.records[0].values == {
        "total_bytes": 900 * 1024,
        "used_bytes": 600 * 1024,
        "available_bytes": 200 * 1024,
        "total_inodes": 50,
        "used_inodes": 5,
        "free_inodes": 45,
        "answering_targets": 2,
        "degraded_targets": ["fs-OST0000"],
        "silent_targets": ["fs-OST0001"],
        "inactive_targets": ["fs-OST0002"],
    }


def test_each_zfs_disk_has_its_own_latency_without_the_queue(run):
    script = 'case "$*" in list*) printf "ost7\\t42\\n";; "iostat -H -p -v -w ost7") cat $OUT;; esac'
    disks = run("zfs-latency", "zpool", HISTOGRAMS, script).records
    assert [(each.id["guid"], each.id["reference"], each.values["read_ops"]) for each in disks] == [
        ("42", "d0", 100),
        ("42", "d1", 100),
    ]
    assert [each.values["read_seconds"] / 100 for each in disks] == pytest.approx([0.00593, 0.0237], rel=0.01)


def test_a_zfs_without_histograms_says_so(run):
    with pytest.raises(CollectionError, match="invalid option"):
        run("zfs-latency", "zpool", "", 'case "$1" in list) printf "p\\t1\\n";; *) echo invalid option >&2;; esac')


class Console:
    def __init__(self, text):
        self.text = text

    def ask(self, command, deadline):
        return "a", self.text if command == "show subsystem summary" else raid_samples.SFA_CLI


def sfa(name, text):
    (source,) = [each for each in CONTROLLER_DRIVERS["ddn-sfa-cli"] if each.name.endswith(name)]
    return source.collect(Console(text), 0, None)


def test_an_sfa_disk_is_one_component_in_its_health_and_its_counters():
    (listed,) = [each for each in sfa("health", summary()).records if each.id.get("reference") == "pd17"]
    assert (listed.id["wwn"], listed.id["serial"], listed.id["slot"]) == ("5000C50000000011", "ZX000017", 18)
    assert sfa("disks", summary()).records[0].id == listed.id
    assert sfa("disks", "Invalid command\n").records[0].id == {"reference": "pd17"}


@pytest.mark.parametrize(("state", "status"), [("NORM L", "optimal"), ("NORM*R", "optimal"), ("RBLD R", "rebuilding")])
def test_a_controllers_letter_is_no_part_of_a_disks_state(state, status):
    (disk,) = [each for each in sfa("health", summary(disk=("GOOD", state))).records if each.id.get("slot") == 18]
    assert disk.values["status"] == status


def test_a_cut_summary_makes_no_disk_pool_or_enclosure_missing():
    text = summary()
    whole = sum(each.kind != "battery" for each in sfa("health", text).records)
    for length in range(0, len(text), 5):
        with contextlib.suppress(CollectionError):
            report = sfa("health", text[:length])
            assert (
                sum(each.kind != "battery" for each in report.records) == whole if report.complete else report.notices
            )


REPLIES = {
    "lustre-df": DF,
    "lnet-peers": "peers_summed=\ndown 10.0.0.1@tcp\nsums 9 1 0 1 4 5 6\n",
    "zfs-latency": f"pool ost7\t42\n{HISTOGRAMS}",
    "sfa": summary(job="RUNNING"),
}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(REPLIES)), st.floats(0, 1), st.integers(0, 40), st.text(max_size=8))
def test_a_garbled_reply_gives_records_or_a_clear_error(name, place, length, noise):
    at = int(place * len(REPLIES[name]))
    text = REPLIES[name][:at] + noise + REPLIES[name][at + length :]
    with contextlib.suppress(CollectionError):
        report = sfa("health", text) if name == "sfa" else SERVER_SOURCES[name].parse(CommandResult(text, "", 0))
        assert report.records
