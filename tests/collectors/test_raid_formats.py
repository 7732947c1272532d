import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.captures import read_captures
from collectors.raid import FORMATS, JOINS
from collectors.registry import FORMATS as ALL_FORMATS
from spiderops.inventory.identity import describe, display_name
from tests.support import raid_samples as samples
from tests.support.samples import DRIVE_STATISTICS

PARSERS = {each.name: each.parse for each in FORMATS}
SAMPLES = samples.ALL | {"eseries": DRIVE_STATISTICS}
each_format = pytest.mark.parametrize("name", PARSERS)


def parse(name, text=None):
    return PARSERS[name](SAMPLES[name] if text is None else text, "file")


def one(records, kind, source="", **names):
    fitting = (each for each in records if each.kind == kind and each.source.endswith(source))
    (found,) = (each for each in fitting if names.items() <= each.id.items())
    return found.values


@pytest.fixture
def read(captures):
    return lambda path: [record for each in read_captures([captures / path]) for record in each.report.records]


def test_every_real_file_is_read_without_a_flaw_and_no_other_is_claimed(captures):
    for capture in read_captures([captures / each for each in ("raid", "host", "infiniband", "logs")]):
        is_ours = "raid" in capture.path.parts or capture.path.name.startswith(("mdstat", "mdadm", "zpool"))
        assert (capture.format in PARSERS) == (is_ours and capture.path.stem not in ("LICENSE", "SOURCES")), (
            capture.path
        )
        if capture.format in PARSERS:
            assert [each for each in capture.report.notices if "holds no" not in each.message] == []


def test_real_sfa_replies(read):
    system = one(read("raid/ddn-sfa-cimxml"), "array", model="SFA400NVXE")
    assert (system["status"], system["reason"]) == ("warning", "Subsystem verify is disabled")
    assert one(read("raid/ddn-sfa-cimxml"), "enclosure", model="SS200NV")["path_lost"] is False


def test_real_s2a_replies(read):
    records = read("raid/ddn-s2a-api")
    assert one(records, "array", "rates")["write_bytes_per_second"] == 141.6 * 2**20
    assert [each.values["write_ops_per_second"] for each in records if each.kind == "host_port"] == [553, 554, 553, 554]
    delays = one(records, "array", "delays")
    assert (delays["writes_over_2s"], delays["writes_over_1500ms"], delays["reads_over_800ms"]) == (3, 5, 5)


def test_real_storcli_replies(read):
    records = JOINS["storcli"](read("raid/storcli-textfile-collector"))
    assert one(records, "disk", serial="20032656D641", slot=0, group="dg0")["temperature_celsius"] == 21
    assert one(records, "volume")["write_cache_active"] is True
    assert one(read("raid/perccli"), "volume")["write_cache_active"] is False
    # All have the serial number and WWN `REDACTED`.
    disks = {describe(each, "n").key for each in read("raid/storcli-netdata") if each.kind == "disk"}
    assert len(disks) == 29


def test_real_redfish_volumes_on_the_same_drives_are_one_group(read):
    records = JOINS["redfish"](read("raid/redfish-dmtf/localstorage"))
    assert sorted(each.id["raid_level"] for each in records if each.kind == "raid_group") == ["raid0", "raid1"]
    # Two of the four have one `DurableName`, and each is at two addresses.
    assert len({describe(each, "n").key for each in records if each.kind == "disk"}) == 4


@pytest.mark.parametrize(
    ("file", "device", "expected"),
    [
        ("node-exporter/mdstat.txt", "md6", ("degraded", "reconstructing", 0)),
        ("node-exporter/mdstat.txt", "md7", ("degraded", "none", 1)),
        ("node-exporter/mdstat.txt", "md4", ("inactive", "none", None)),
        ("node-exporter/mdstat.txt", "md10", ("optimal", "none", None)),
        ("node-exporter/mdstat.txt", "md219", (None, "none", None)),
        ("check-raid/mdstat-issue43-reshape.txt", "md0", ("degraded", "reshaping", 0)),
        ("check-raid/mdstat-pr77.txt", "md0", ("optimal", "verifying", 1)),
        ("check-raid/mdstat-pr77.txt", "md1", ("optimal", "none", 1)),
        ("jc/mdadm-query-raid1-faulty-with-spare.txt", "md127", ("degraded", "reconstructing", 0)),
        ("jc/zpool-status-v2.txt", "mirror-0", ("degraded", "none", 0)),
    ],
)
def test_real_software_groups(read, file, device, expected):
    group = one(read(f"host/{file}"), "raid_group", name=device)
    assert tuple(map(group.get, ("status", "action", "redundancy"))) == expected


def test_real_pools(read):
    advised = one(read("host/jc/zpool-status-v4.txt"), "array")
    assert (advised["status"], "reason" in advised) == ("optimal", False)
    assert one(read("host/jc/zpool-status-spares.txt"), "array")["spares"] == 1
    assert sum(each.kind == "disk" for each in read("host/jc/zpool-status-v.txt")) == 3
    assert one(read("host/jc/zpool-iostat-v.txt"), "array", pool="zint500")["read_bytes_per_second"] == 112 * 1024


def test_a_spare_that_is_still_being_filled_is_no_redundancy():
    records = parse("zpool-status").records
    group = one(records, "raid_group")
    assert (group["redundancy"], group["action"], group["progress_percent"]) == (1, "reconstructing", 9.77)
    assert (one(records, "disk", device="d2")["write_errors"], one(records, "array")["spares"]) == (1536, 1)
    filled = samples.ZPOOL.replace("  (resilvering)", "")
    assert one(parse("zpool-status", filled).records, "raid_group")["redundancy"] == 2


def test_zpools_colours_change_nothing():
    assert parse("zpool-status", samples.ZPOOL.replace("FAULTED", "\x1b[0;31mFAULTED\x1b[0m")) == parse("zpool-status")


def test_zfs_disks_are_compared_without_their_queue():
    disk = one(parse("zpool-iostat").records, "disk")
    assert (disk["read_latency_seconds"], "write_latency_seconds" in disk) == (pytest.approx(0.0009), False)


def test_sfa_counters_add_both_controllers_in_kibibytes():
    records = parse("ddn-sfa").records
    volume = one(records, "volume", "statistics", reference="vd0")
    assert (volume["read_ops"], volume["read_bytes"], volume["forwarded_bytes"]) == (3, 30 * 1024, 5 * 1024)
    assert volume["read_seconds"] == pytest.approx(0.00283 + 2 * 0.00566, rel=0.001)
    assert one(records, "controller", controller="controller1") == {"read_ops": 4, "read_bytes": 40 * 1024}


def test_sfa_edges_come_from_the_labels():
    old = samples.cim("VirtualDiskStatistics", samples.vd_statistics(edges=("<=16ms", "<=16s", ">16s")))
    tails = one(parse("ddn-sfa", old).records, "volume", "histograms")
    assert tails == {"timed_reads": 3, "reads_over_16ms": 2, "reads_over_16s": 0}
    report = parse("ddn-sfa", old.replace("<VALUE>Latency Counts &lt;=16s</VALUE>", ""))
    assert "labels" in report.notices[0].message
    assert one(report.records, "volume").keys() == {"read_ops", "read_bytes", "forwarded_bytes"}


def test_a_broken_instance_costs_only_itself_and_no_sum_is_given_without_it():
    report = parse("ddn-sfa", samples.SFA_STATISTICS.replace("</PROPERTY>", "</PROPER", 1))
    assert {each.id.get("reference") for each in report.records} == {"vd1"}
    assert [each.line for each in report.notices] == [4]


def test_an_error_under_http_200_is_told_and_entities_are_never_expanded():
    refusal = samples.cim("Job").replace("\n", '<ERROR CODE="2" DESCRIPTION="denied"/>', 1)
    assert "denied" in parse("ddn-sfa", refusal).notices[0].message
    report = parse("ddn-sfa", '<!DOCTYPE CIM [<!ENTITY a "1">]>' + samples.cim("Fan", {"Index": "&a;"}))
    assert (report.records, report.notices[0].message) == ([], "broken XML: undefined entity")


def test_sfa_jobs_and_cache_settings_reach_their_pools_and_volumes():
    job = {"Index": 1, "JobType": 9, "JobState": 1, "SubTargetType": 1, "SubTargetIndex": 4, "PercentComplete": 12}
    replies = [
        samples.cim("StoragePool", {"Index": 2, "HealthState": 1, "State": 1, "WriteBackCache": 0}),
        samples.cim("VirtualDisk", {"Index": 4, "PoolIndex": 2, "HealthState": 1, "ForcedWriteThrough": "TRUE"}),
        samples.cim("Presentation", {"Index": 0, "VirtualDiskIndex": 4, "LUN": 9}),
        samples.cim("Job", job),
    ]
    records = JOINS["ddn-sfa"]([record for each in replies for record in parse("ddn-sfa", each).records])
    pool, volume = one(records, "raid_group"), one(records, "volume", lun=9)
    assert (pool["action"], pool["progress_percent"], pool["impaired"]) == ("verifying", 12, 0)
    assert (volume["write_cache_enabled"], volume["write_cache_active"]) == (True, False)


def test_the_sfa_cli_tells_windows_and_its_average_in_either_unit():
    records = parse("ddn-sfa-cli").records
    disk = one(records, "disk", "cli", reference="pd17")
    assert (disk["read_bytes_per_second"], disk["interval_read_bytes"]) == (700 * 1024, 3500 * 1024)
    assert ("read_ops" in disk, disk["interval_read_ops"], disk["read_latency_seconds"]) == (False, 50, 0.006)
    assert one(records, "disk", "cli", reference="pd18")["read_latency_seconds"] == 0.00625
    with_unmap = samples.SFA_CLI.replace("400|", "400 7|").replace("100|", "100 7|")
    assert parse("ddn-sfa-cli", with_unmap).records == records


def test_s2a_cache_coherency_appears_only_when_broken():
    assert one(parse("ddn-s2a").records, "array")["status"] == "optimal"
    broken = samples.S2A_FAULTS.replace("@$", "@cache_coherency@not established@$")
    assert one(parse("ddn-s2a", broken).records, "array")["reason"] == "no cache coherency"


def test_a_cut_list_keeps_its_whole_members():
    (disk,) = json.loads(DRIVE_STATISTICS)
    report = parse("eseries", json.dumps([disk, disk | {"diskId": "01"}])[:-20])
    assert (report.records, len(report.notices)) == (parse("eseries").records, 1)


@each_format
def test_as_people_save_it(name, tmp_path):
    text = f"[root@oss1 ~]# the command\n{SAMPLES[name]}"
    (tmp_path / "saved").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    (capture,) = read_captures([tmp_path / "saved"])
    assert (capture.format, capture.report) == (name, parse(name))
    assert capture.report.records and not capture.report.notices


@pytest.mark.parametrize("name", ["mdstat", "mdadm", "zpool-status", "zpool-iostat"])
def test_pdsh_output_is_read_host_by_host(name):
    text = "".join(f"{host}: {line}\n" for line in SAMPLES[name].splitlines() for host in ("oss1", "oss2"))
    assert next(each.name for each in ALL_FORMATS if each.recognises(text)) == name
    records = parse(name, text).records
    assert [each for each in records if each.id.pop("host") == "oss2"] == parse(name).records


def test_a_log_that_quotes_a_tool_is_not_claimed():
    log = "Mar  4 10:00:00 oss1 kernel: hello\n" * 10
    assert [
        each.name for each in FORMATS for text in (samples.MDSTAT, samples.ZPOOL) if each.recognises(log + text)
    ] == []


@each_format
@settings(max_examples=40)
@given(data=st.data())
def test_garbling_never_crashes_a_parser_or_what_follows_it(name, data):
    text = SAMPLES[name]
    start = data.draw(st.integers(0, len(text)))
    noise = data.draw(st.text('\n\t "<>[]{}@|:/.-09aF²', max_size=6))
    report = parse(name, text[:start] + noise + text[start + data.draw(st.integers(0, 30)) :])
    for record in JOINS.get(name, list)(report.records):
        json.dumps([record.id, record.values], allow_nan=False)
        if description := describe(record, "node"):
            assert display_name(record.kind, description.key, description.attributes)


@each_format
@settings(max_examples=40)
@given(data=st.data())
def test_a_cut_reply_never_passes_a_fault_for_health_or_changes_a_count(name, data):
    def key(record):
        return record.kind, record.source, record.id.get("reference", record.id.get("controller"))

    whole = {key(each): each.values for each in parse(name).records}
    for record in parse(name, SAMPLES[name][: data.draw(st.integers(0, len(SAMPLES[name])))]).records:
        if record.values.get("status") == "optimal":
            assert whole[key(record)]["status"] == "optimal"
        for counter in record.values.keys() & {
            "read_ops",
            "read_bytes",
            "interval_read_ops",
            "write_errors",
            "members",
        }:
            assert record.values[counter] == whole[key(record)][counter]


@pytest.mark.parametrize("pair", ["spare-2", "replacing-2"])
@pytest.mark.parametrize(
    ("group", "note", "redundancy", "rebuilding"),
    [
        ("draid2:1d:4c:1s-0", "(resilvering)", 1, ["new"]),
        ("draid2:1d:4c:1s-0", "(awaiting resilver)", 0, ["sda", "new"]),
        ("raidz2-0", "(resilvering)", 0, ["sda", "new"]),
    ],
)
def test_only_a_draid_marks_healthy_disks_as_resilvering(pair, group, note, redundancy, rebuilding):
    text = f"""  pool: tank
 state: DEGRADED
  scan: resilver in progress since Mon Mar  2 10:00:00 2026
config:
\ttank DEGRADED 0 0 0
\t  {group} DEGRADED 0 0 0
\t    sda ONLINE 0 0 0 {note}
\t    sdb ONLINE 0 0 0
\t    {pair} DEGRADED 0 0 0
\t      sdc UNAVAIL 0 0 0
\t      new ONLINE 0 0 0 (resilvering)
\t    sdd ONLINE 0 0 0
errors: No known data errors
"""
    records = parse("zpool-status", text).records
    values = one(records, "raid_group")
    assert (values["status"], values["action"], values["redundancy"]) == ("degraded", "reconstructing", redundancy)
    disks = {each.id["device"]: each.values["status"] for each in records if each.kind == "disk"}
    assert disks == dict.fromkeys(("sda", "sdb", "sdd"), "optimal") | {"sdc": "failed"} | dict.fromkeys(
        rebuilding, "rebuilding"
    )
