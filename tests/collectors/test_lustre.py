import pytest

from collectors.lustre import LUSTRE, parse_lustre
from collectors.records import CollectionError
from collectors.transports import CommandResult
from tests.support import samples


def only(text, kind):
    (record,) = [record for record in parse_lustre(text).records if record.kind == kind]
    return record


def test_an_ost_is_one_record_in_bytes_and_seconds():
    record = only(samples.oss(), "ost")
    assert record.id == {"target": "lab-OST000a", "filesystem": "lab", "index": 10}
    assert record.values == {
        "total_bytes": 1024000,
        "free_bytes": 409600,
        "available_bytes": 358400,
        "used_bytes": 614400,
        "write_ops": 3,
        "write_bytes": 3145728,
        "write_seconds": 0.0015,
        "punch_ops": 7,
        "other_ops": 7,
        "read_ops": 0,
        "read_bytes": 0,
        "read_seconds": 0,
        "recovery_status": "INACTIVE",
    }
    assert (record.clock, record.epoch) == (1700000000.25, "1690000000")


def test_a_missing_file_is_unknown_not_zero():
    assert only("osd-zfs.fs-OST0000.kbytestotal=1\n", "ost").values == {"total_bytes": 1024}


def test_untimed_releases_have_unknown_service_time():
    values = only("obdfilter.fs-OST0000.stats=\nread_bytes 2 samples [bytes] 4 4 8\n", "ost").values
    assert values["read_bytes"] == 8
    assert "read_seconds" not in values


def test_old_microseconds_are_not_a_decimal():
    assert only("obdfilter.fs-OST0000.stats=snapshot_time 100.91844 secs.usecs", "ost").clock == 100.091844


def test_a_negative_value_costs_only_itself():
    report = parse_lustre(samples.oss().replace("900 1500", "900 -1500"), "dump")
    values = next(record for record in report.records if record.kind == "ost").values
    assert "write_seconds" not in values
    assert values["write_bytes"] == 3145728
    assert [(notice.file, notice.line) for notice in report.notices] == [("dump", 10)]


def test_a_garbled_line_is_not_taken_for_a_counter_at_zero():
    values = only("obdfilter.fs-OST0000.stats=\nread_by#!s 2 sam\nwrite_bytes 1 samples [bytes] 1 1 1\n", "ost").values
    assert values == {"write_ops": 1, "write_bytes": 1}


def test_the_metadata_total_counts_each_request_once():
    lines = [
        "rename 5",
        "samedir_rename 4",
        "crossdir_rename 1",
        "parallel_rename_file 4",
        "rename_trylocks 9",
        "open 2",
    ]
    text = "mdt.fs-MDT0000.md_stats=\n" + "".join(f"{line} samples [reqs]\n" for line in lines)
    values = only(text + "read_bytes 3 samples [bytes] 1 1 3\nread 3 samples [usecs] 1 1 3\n", "mdt").values
    assert (values["ops"], values["rename_ops"], values["mkdir_ops"]) == (10, 5, 0)


def test_a_service_counts_requests_and_their_wait():
    values = only(samples.oss(), "service").values
    assert (values["requests"], values["wait_seconds"], values["queue_depth_sum"]) == (40, 0.002, 12)


@pytest.mark.parametrize(
    ("text", "health"),
    [
        ("health_check=healthy", "healthy"),
        ("health_check=LBUG", "LBUG"),
        ("health_check=device fs-OST0000 reported unhealthy\nNOT HEALTHY", "NOT HEALTHY"),
        ("health_check=NOT HEALTHY\nhealth_check=healthy", "NOT HEALTHY"),
        ("health_check=healthy\nhealth_check=\ndevice fs-OST0000 reported unhealthy", "NOT HEALTHY"),
    ],
)
def test_the_worst_health_verdict_stands(text, health):
    assert only(text, "host").values["health"] == health


def test_a_view_of_a_target_is_not_a_target():
    views = ("osp.fs-OST0000-osc-MDT0000.kbytestotal", "mdt.fs-MDT0000.exports.10.1.2.3@o2ib1.num_exports")
    assert parse_lustre("".join(f"{name}=5\n" for name in views)).records == []


def test_job_ids_are_opaque_and_those_that_print_alike_are_added():
    def job(name, written):
        return f"- job_id: {name}\n  write_bytes: {{ samples: 1, unit: bytes, min: 1, max:16777216, sum: {written} }}\n"

    jobs = job("1.10", 1) + job('"a\\x20b=c"', 2) + job("", 3) + job("x?", 4) + job("x?", 5)
    records = parse_lustre("obdfilter.fs-OST0000.job_stats=job_stats:\n" + jobs).records
    assert {each.id["job"]: each.values["write_bytes"] for each in records} == {"1.10": 1, "a b=c": 2, "": 3, "x?": 9}


def test_nids_are_listed_once():
    text = "nis=\nnid status alive\n0@lo up 0\n10.0.0.1@o2ib up 0\n10.0.0.1@o2ib up 0\n"
    assert only(text, "host").id["nids"] == ["10.0.0.1@o2ib"]


def test_patterns_that_do_not_apply_are_no_warning():
    report = LUSTRE.parse(CommandResult(samples.oss(), "error: get_param: param_path 'mdt/*': No such file", 2))
    assert (report.notices, report.complete) == ([], {"lustre"})


def test_a_refused_sudo_is_a_failure_not_an_empty_server():
    with pytest.raises(CollectionError, match="a password is required"):
        LUSTRE.parse(CommandResult("", "sudo: a password is required", 1))


def test_a_killed_lctl_gives_no_false_zeros():
    report = LUSTRE.parse(CommandResult(samples.oss().partition("write_bytes")[0], "", 137))
    assert "write_bytes" not in next(record for record in report.records if record.kind == "ost").values
    assert report.complete == set()


def test_unreadable_debugfs_is_reported():
    report = LUSTRE.parse(CommandResult(samples.oss().partition("ost.OSS")[0], "", 2))
    assert "sudo = true" in report.notices[0].message


@pytest.mark.parametrize("end", ["[bytes]", "[bytes] 1048576 1048576 3145"])
def test_a_file_cut_inside_a_counter_gives_no_wrong_value(end):
    report = parse_lustre(samples.oss().partition("[bytes]")[0] + end)
    assert not {"write_bytes", "read_bytes"} & report.records[-1].values.keys()
    assert "cut short" in report.notices[0].message
