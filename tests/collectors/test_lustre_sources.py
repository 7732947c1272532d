"""The polls' own commands, run by a real shell on real captures: through a stand-in for lctl, and without one."""

import os
import re
import shlex
import subprocess

import pytest

from collectors.captures import read_captures
from collectors.lustre import SERVER_SOURCES, _tallies, parse_lustre
from collectors.lustre._counters import total_operations
from collectors.records import CollectionError
from collectors.text import decode
from collectors.transports import CommandResult
from tests.support import samples

SOURCES = {source.name: source for source in SERVER_SOURCES}
OLD_TREE, NEW_TREE = "lustre/hpe-lustre_exporter/2.10.1-zfs", "lustre/ziyht-lustre_exporter/2.12.5-ldiskfs-mds"


def run(command, **options):
    done = subprocess.run(["sh", "-c", command], capture_output=True, **options)
    return CommandResult(decode(done.stdout), decode(done.stderr), done.returncode)


def from_files(name, tree):
    command = SOURCES[name].command("").replace("/sys/module/lnet", "/").replace("command -v lctl", "false")
    return SOURCES[name].parse(run(re.sub(r" (/proc|/sys)/", rf" {tree}\1/", command)))


@pytest.fixture
def lctl(tmp_path):
    def lctl(name, text, status=2, edit=lambda command: command):
        (tmp_path / "dump").write_text(text)
        (tmp_path / "lctl").write_text(f"#!/bin/sh\ncat {tmp_path}/dump; exit {status}\n")
        (tmp_path / "lctl").chmod(0o755)
        path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return SOURCES[name].parse(run(edit(SOURCES[name].command("")), env=path))

    return lctl


def table(report, name, **names):
    (record,) = [each for each in report.records if each.id == {"table": name, **names}]
    cells = (row.split(" ", len(record.values["columns"])) for row in record.values["rows"])
    return {name: list(map(int, amounts[:3])) for *amounts, name in cells}


def activity(record):
    return [record.values["read_bytes"], record.values["write_bytes"], total_operations(record.values)]


@pytest.mark.parametrize("tree", [OLD_TREE, NEW_TREE, "lustre/lmt/2.15.4-zfs"])
@pytest.mark.parametrize("name", ["lustre", "lustre-detail"])
def test_a_host_without_lctl_gives_what_its_files_hold(captures, tree, name):
    report = from_files(name, captures / tree)
    (copied,) = read_captures([captures / tree])
    whole = {each.id["target"]: each.values for each in copied.report.records if each.kind in ("ost", "mdt")}
    polled = [each for each in report.records if each.kind in ("ost", "mdt")]
    assert report.complete == {name}
    assert [each for each in report.notices if "debugfs" not in each.message] == []
    assert polled
    for record in polled:
        shared = {key: value for key, value in record.values.items() if key != "imports"}
        assert shared.items() <= whole[record.id["target"]].items()


def test_the_heavy_sources_work_without_lctl_too(captures):
    (copied,) = read_captures([captures / OLD_TREE])
    ost = {"target": "lustrefs-OST0000"}
    jobs = [each for each in copied.report.records if each.kind == "job" and ost.items() <= each.id.items()]
    assert table(from_files("lustre-jobs", captures / OLD_TREE), "jobs", **ost) == {
        each.id["job"]: activity(each) for each in jobs
    }
    assert table(from_files("lustre-exports", captures / OLD_TREE), "clients")["172.20.20.4@o2ib"][1] > 10**12
    assert table(from_files("lustre-quotas", captures / NEW_TREE), "user_bytes_limits", filesystem="public1")["1024"]
    assert from_files("lustre-client", captures / NEW_TREE).records[0].values["imports"] == 3


def test_the_job_filter_loses_nothing_that_is_kept(captures, lctl):
    text = (captures / "lustre/lustrefs-exporter/jobstats-ost-histograms.txt").read_text()
    text += '\n- job_id: "samples: 0, a=b"\n  read_bytes: { samples: 1, unit: bytes, min: 5, max: 5, sum: 5 }\n'
    text += "  write_bytes: { samples: 0, unit: bytes, min: 0, max: 0, sum: 0 }\n"
    report = lctl("lustre-jobs", text)
    found = {
        (its.id["target"], job): row
        for its in report.records
        for job, row in table(report, "jobs", target=its.id["target"]).items()
    }
    assert found == {(each.id["target"], each.id["job"]): activity(each) for each in parse_lustre(text).records}
    assert (report.notices, len(found) > 10) == ([], True)


def test_too_many_jobs_for_a_reply_are_a_warning_and_the_rest_is_kept(captures, lctl):
    text = (captures / "lustre/lustrefs-exporter/jobstats-ost-histograms.txt").read_text()
    report = lctl("lustre-jobs", text, edit=lambda command: re.sub(r"size > [0-9]+", "size > 600", command))
    assert "too many jobs" in report.notices[0].message
    assert (report.records[0].values["whole"], len(report.records[0].values["rows"]) > 1) == (False, True)


def test_each_client_is_summed_over_the_servers_targets(captures, lctl):
    text = (captures / "lustre/lustrefs-exporter/server-2.14.0_ddn194.txt").read_text()
    sums = {}
    for each in parse_lustre(text).records:
        if each.kind == "export" and total_operations(each.values):
            sums[each.id["nid"]] = [
                a + b for a, b in zip(activity(each), sums.get(each.id["nid"], [0] * 3), strict=True)
            ]
    assert table(lctl("lustre-exports", text), "clients") == sums != {}


def test_an_mds_tells_each_clients_operations_apart(lctl):
    counts = {"open": 7, "mknod": 2, "mkdir": 1, "rename": 4, "samedir_rename": 4}
    lines = "".join(f"{name} {count} samples [usecs] 1 1 1 1\n" for name, count in counts.items())
    report = lctl("lustre-exports", f"mdt.fs-MDT0000.exports.10.0.0.1@o2ib.stats=\n{lines}")
    (values,) = (each.values for each in report.records if each.kind == "tally")
    made = {column: int(count) for column, count in zip(values["columns"], values["rows"][0].split(), strict=False)}
    assert {column: count for column, count in made.items() if count} == {
        "ops": 14,
        "open_ops": 7,
        "create_ops": 3,
        "rename_ops": 4,
    }


def test_only_the_heaviest_of_too_many_are_kept(lctl, monkeypatch):
    monkeypatch.setattr(_tallies, "_MAX_ROWS", 2)
    usage = "".join(
        f"- id: {n}\n usage: {{ inodes: {a}, kbytes: {b} }}\n" for n, a, b in [(1, 1, 1), (2, 90, 1), (3, 1, 9)]
    )
    report = lctl("lustre-quotas", f"osd-zfs.fs-OST0000.quota_slave.acct_user=\n{usage}")
    assert (set(table(report, "user_usage", target="fs-OST0000")), report.records[0].values["whole"]) == (
        {"2", "3"},
        False,
    )


def test_a_client_that_cannot_read_debugfs_says_so(lctl):
    assert "sudo = true" in lctl("lustre", "version=2.15.5\nmemused=5\n").notices[0].message


def test_a_failure_is_not_lost_in_the_filter(lctl):
    with pytest.raises(CollectionError, match="status 1"):
        lctl("lustre-jobs", "", status=1)


@pytest.mark.parametrize("stdout", ["", samples.oss().replace("obdfilter.lab", "obdfi lter.lab")])
def test_an_empty_or_garbled_reply_warns_and_makes_nothing_missing(stdout):
    report = SOURCES["lustre"].parse(CommandResult(stdout, "", 0))
    assert (report.complete, bool(report.notices)) == (set(), True)


@pytest.mark.parametrize("name", SOURCES)
def test_a_host_without_lustre_has_nothing_and_no_error(name):
    report = SOURCES[name].parse(run(SOURCES[name].command("").replace("/sys/module/lnet", "/absent")))
    assert (report.records, report.notices, report.complete) == ([], [], {name})


@pytest.mark.parametrize("name", SOURCES)
def test_all_that_runs_under_sudo_is_declared(name):
    command, declared = SOURCES[name].command("sudo -n "), SOURCES[name].privileged
    assert [command.count(f"sudo -n {shlex.join(words)}") for words in declared] == [1] * command.count("sudo")
    assert not set("\n!") & set(command)


def test_limits_in_a_pool_are_kept_apart_and_end_with_the_pool(lctl):
    def limits(pool, hard):
        entry = f"- id: 7\n  limits: {{ hard: {hard}, soft: 0, granted: 1, time: 0 }}"
        return f"qmt.fs-QMT0000.dt-{pool}.glb-usr=\nglobal_index_copy:\n{entry}\n"

    report = lctl("lustre-quotas", limits("0x0", 8) + limits("ssd", 2) + limits("hdd", 0))
    assert table(report, "user_bytes_limits", filesystem="fs") == {"7": [8192, 0]}
    assert table(report, "user_pool_limits", filesystem="fs") == {"7 ssd": [2048, 0, 1024]}
    assert table(lctl("lustre-quotas", limits("0x0", 8)), "user_pool_limits", filesystem="fs") == {}
