"""The parsers of a server's own tools, through the formats and sources that users reach them by."""

import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.captures import read_captures
from collectors.records import CollectionError
from collectors.registry import FORMATS, SERVER_SOURCES
from collectors.transports import CommandResult
from collectors.transports.local import LocalShell
from tests.support import host_samples as samples
from tests.support.host_samples import FAILED, GOOD, crm_mon, multipath, smart

TEXTS = [*samples.ALL.values(), samples.SMART_ATA, samples.SMART_SAS, samples.SMART_NVME]


def format_of(text):
    return next(each for each in FORMATS if each.recognises(text))


def parse(text):
    return format_of(text).parse(text, "file")


def last(text):
    report = parse(text)
    assert report.notices == []
    return report.records[-1]


def reply(source, stdout, status=0, stderr=""):
    return SERVER_SOURCES[source].parse(CommandResult(stdout, stderr, status))


@pytest.mark.parametrize("text", TEXTS)
def test_pdsh_prefixes_give_the_clean_result_and_tell_servers_apart(text):
    assert parse("".join(f"oss1: {line}\n" for line in text.splitlines())) == parse(text)
    both = parse("$ pdsh -w oss[1-2] it\n" + "".join(f"oss1: {x}\noss2: {x}\n" for x in text.splitlines()))
    clean = parse(text).records
    assert [(each.id["host"], each.values) for each in both.records] == [
        (host, each.values) for host in ("oss1", "oss2") for each in clean
    ]


@given(st.sampled_from(TEXTS), st.data())
def test_damage_breaks_nothing_and_gives_only_what_can_be_stored(text, data):
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('-019 \n|`:,."{}[]<>&\\u%x', max_size=12))
    report = format_of(text).parse(text[:start] + junk + text[start + data.draw(st.integers(0, 60)) :], "file")
    stored = json.dumps([[each.id, each.values] for each in report.records], allow_nan=False, ensure_ascii=False)
    assert b"\\u0000" not in stored.encode()


@pytest.mark.parametrize("text", [multipath(GOOD, GOOD, GOOD), crm_mon(), smart()])
def test_a_cut_anywhere_gives_no_wrong_value(text):
    whole = {each.kind + str(each.id.get("node")): each.values for each in parse(text).records}
    # A map cut right after its size looks just like one without paths.
    for end in range(text.find("|") + 1, len(text)):
        for record in format_of(text).parse(text[:end], "file").records:
            assert record.values.items() <= whole[record.kind + str(record.id.get("node"))].items(), text[:end]


@pytest.mark.parametrize("source", samples.ALL)
def test_a_reply_that_is_empty_or_cut_is_an_error_or_is_not_complete(source):
    text = samples.ALL[source]
    assert reply(source, text).complete == {source}
    cut = reply(source, text[: text.rindex("\n", 0, len(text) * 4 // 5) + 24])
    assert (cut.complete, bool(cut.notices), bool(cut.records)) == (set(), True, True)
    with pytest.raises(CollectionError):
        reply(source, "", 1, "sudo: a password is required")


def test_this_machine_tells_of_itself():
    report = SERVER_SOURCES["host"].collect(LocalShell(), timeout=30)
    (host,) = report.records
    assert (report.complete, host.id["kernel_version"]) == ({"host"}, os.uname().release)
    assert 0 < host.values["memory_available_bytes"] < host.values["memory_total_bytes"]


def test_an_old_kernels_meminfo_and_a_copied_tree(tmp_path):
    meminfo = (
        "MemTotal:  900 kB\nMemFree:  100 kB\nBuffers:  20 kB\nCached:  3 kB\nSwapCached:  9 kB\nHugePages_Free: 0\n"
    )
    assert last(meminfo).values == {"memory_total_bytes": 900 * 1024, "memory_available_bytes": 123 * 1024}
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/meminfo").write_text(meminfo)
    (tmp_path / "proc/uptime").write_text("12.50 3.00\n")
    (capture,) = read_captures([tmp_path])
    assert capture.report.records[0].values == last(meminfo).values | {"uptime_seconds": 12.5}


BAD_STATES = [
    FAILED,
    "failed ready running",
    "active shaky running",
    "active ready offline",
    "active i/o timeout running",
]


@given(st.lists(st.sampled_from([GOOD, "active ghost running", "active i/o pending running", *BAD_STATES]), max_size=8))
def test_any_one_of_a_paths_states_can_be_bad_and_a_standby_is_healthy(states):
    map_ = last(multipath(*states))
    working = sum(state not in BAD_STATES for state in states)
    assert (map_.values["paths"], map_.values["working_paths"]) == (len(states), working)
    assert map_.id["path_numbers"] == [f"8:{16 * number}" for number in range(1, len(states) + 1)]


def test_a_path_whose_device_is_gone_and_a_garbled_map_beside_it():
    gone = "create: " + multipath(GOOD, FAILED).replace("2:0:0:0 sdc 8:32", "#:#:#:# -   #:#")
    report = parse(gone + multipath(GOOD, "active re@dy running", alias="ost1", minor=1))
    assert [each.values.get("working_paths") for each in report.records] == [1, None]
    assert (report.records[0].id["alias"], report.records[0].id["path_devices"]) == ("ost0", ["sdb"])
    assert [notice.line for notice in report.notices] == [7]


def test_bold_type_is_read_and_a_path_that_lost_its_branch_is_not_taken_for_gone():
    text = multipath(GOOD, GOOD)
    assert parse(text.replace("ost0", "\x1b[1most0").replace("INF-01-00", "INF-01-00\x1b[0m")) == parse(text)
    report = parse(text.replace("| `- 1:0", "x 1:0"))
    assert ("paths" in report.records[0].values, len(report.notices)) == (False, 1)


def test_multipathds_json_and_path_lists_agree_with_the_tree():
    wwid = "3600a09800000000000000000000000a0"
    rows = [("sdb", "8:16", *GOOD.split()), ("sdc", "8:32", *FAILED.split())]
    groups = [{"paths": [dict(zip(("dev", "dev_t", "dm_st", "chk_st", "dev_st"), row, strict=True))]} for row in rows]
    document = {"major_version": 0, "minor_version": 1, "maps": [{"name": "ost0", "uuid": wwid, "path_groups": groups}]}
    raw = "".join(f"ost0 {wwid} {' '.join(row)}\n" for row in rows) + "[orphan] sda 8:0 undef undef running\n"
    for text in (json.dumps(document, indent=3), raw, "multipath uuid dev dev_t dm_st chk_st dev_st\n" + raw):
        map_ = last(text)
        assert map_.id.items() <= last(multipath(GOOD, FAILED)).id.items()
        assert (map_.id["path_devices"], map_.values["working_paths"]) == (["sdb", "sdc"], 1)
    assert "which map" in parse("1:0:0:0 sdb 8:16 50 active ready running XXX....... 6/20\n").notices[0].message


def test_both_of_crm_mons_layouts_and_what_is_stopped_on_purpose():
    stopped = 'role="Stopped" active="false"'
    resources = f"""
        <resource id="ost1" {stopped}/><resource id="off" {stopped} target_role="Stopped"/>
        <resource id="fence2" resource_agent="stonith:fence_ipmilan" {stopped}/>
        <group id="g"><resource id="pool" {stopped} target_role="Stopped"/><resource id="ost2" {stopped}/></group>
        <clone id="c"><resource id="ping:0" active="true"/><resource id="ping:1" {stopped}/></clone>"""
    rest = """<node_history><node name="oss1"><resource_history id="ping" fail-count="3"/></node></node_history>
        <failures><failure op_key="my_ost_migrate_to_0" node="oss1" task="migrate_to" exitstatus="error"/></failures>"""
    for root, word in (("pacemaker-result", "status"), ("crm_mon", "state")):
        fenced = f'<fence_history><fence_event target="oss2" {word}="success"/></fence_history>'
        values = last(crm_mon(root=root, second='online="false"', resources=resources, rest=rest + fenced)).values
        assert (values["stopped_resources"], values["fenced_nodes"]) == (["ost1"], ["oss2"])
        assert values["failures"] == ["my_ost on oss1: migrate_to gave error", "ping on oss1: fail count 3"]


def test_entities_and_deep_nesting_are_refused():
    entity = crm_mon(rest="&big;").replace("?>\n", '?>\n<!DOCTYPE x [<!ENTITY big "text">]>\n')
    assert "undefined entity" in parse(entity).notices[0].message
    assert "limit of 20" in parse(crm_mon(rest="<a>" * 100_000)).notices[0].message
    assert "too deeply" in parse('{"smartctl": ' + "[" * 100_000).notices[0].message


def test_a_node_without_a_running_cluster_is_no_error_but_a_refusal_is():
    assert reply("pacemaker", "", 102, "cluster is not available on this node").complete == {"pacemaker"}
    with pytest.raises(CollectionError, match="haclient"):
        reply("pacemaker", "", 102, "Could not connect: Permission denied")


def test_smartctls_text_for_each_protocol_one_after_another():
    ata, sas, nvme = parse(samples.SMART_ATA + samples.SMART_SAS + samples.SMART_NVME).records
    assert (ata.id["wwn"], sas.id["wwn"], nvme.id["serial"]) == ("5000C500499602D2", "5000C500AABBCCDD", "S64H")
    assert ata.values == {
        "failure_predicted": False,
        "failing_attributes": ["Reallocated_Sector_Ct"],
        "firmware": "SN04",
        "reallocated_sectors": 1900,
        "pending_sectors": 8,
        "temperature_celsius": 26,
        "power_on_seconds": 360_000,
        "capacity_bytes": 4_000_787_030_016,
    }
    assert sas.values == {
        "failure_predicted": True,
        "power_on_seconds": 37_800,
        "reallocated_sectors": 12,
        "uncorrected_errors": 3,
    }
    assert (nvme.values["critical_warning"], nvme.values["life_used"]) == (4, 1.04)
    assert nvme.values["power_on_seconds"] == 12_345 * 3600


def test_smartctls_exit_status_is_no_failure_and_an_absent_verdict_is_unknown():
    assert last(smart(smartctl={"exit_status": 8}, smart_status={"passed": False})).values["failure_predicted"]
    assert "failure_predicted" not in last(smart(smart_status={})).values


def test_a_sleeping_disk_is_no_fault_and_a_garbled_one_costs_only_itself():
    asleep = json.dumps({"smartctl": {"messages": [{"string": "Device is in STANDBY mode, exit(2)"}]}}) + "\n"
    report = reply("smart", asleep + smart(None))
    assert (len(report.records), report.notices, report.complete) == (1, [], set())
    report = reply("smart", smart(None)[:40] + "\n" + smart(None))
    assert ([each.id["serial"] for each in report.records], len(report.notices)) == (["Z1X2"], 1)


def sensor_row(name, value, unit, state):
    return f"{name} | {value} | {unit} | {state} | na | 500,000 | na | na | na | na\n"


@pytest.mark.parametrize(
    ("row", "subject", "status"),
    [
        (sensor_row("FAN1", "0,000", "RPM", "cr"), "fan", "critical"),
        (sensor_row("-12V", "-13.900", "Volts", "nc"), "voltage", "warning"),
        (sensor_row("CPU2 Temp", "na", "", "na"), "temperature", "absent"),
        (sensor_row("PS1 Status", "0xb", "discrete", "0x0b00"), "power", "critical"),
        (sensor_row("Power Supplies", "0x0", "discrete", "0x0280"), "power", "warning"),
        (sensor_row("Fan 3 Presence", "0x0", "discrete", "0x0280"), "fan", "unknown"),
        ("PS2 Status | 0x03 | ok\n", "power", "critical"),
        ("CPU Temp | 101 degrees C | nr\n", "temperature", "critical"),
        ("FAN4 | no reading | ns\n", "fan", "absent"),
        ("Status | 63h | ok | 10.2 | Presence detected, Power Supply AC lost\n", "power", "critical"),
        ("PSU2 Fan | 64h | lcr | 29.9 | 0 RPM\n", "power", "critical"),
        ("Fan 1 | 07h | ok | 7.1 | 19.60 percent, Transition to Degraded\n", "fan", "warning"),
        ("CPU CATERR | 09h | ok | 3.1 | State Asserted\n", "other", "critical"),
        ("VR Fault | 08h | ok | 7.1 | Predictive Failure Deasserted\n", "other", "ok"),
    ],
)
def test_sensors_of_each_listing(row, subject, status):
    sensor, _ = parse(row).records
    assert (sensor.id["subject"], sensor.values["status"]) == (subject, status)


def test_sensors_that_share_a_name_are_all_kept():
    *sensors, bmc = parse(samples.IPMI).records
    assert [each.values["temperature_celsius"] for each in sensors if each.id["name"] == "Temp"] == [58, 61]
    wanted = {"inlet_celsius": 22, "hottest_celsius": 61, "power_watts": 336, "fans": 2, "supplies": 2}
    assert (bmc.id, wanted.items() <= bmc.values.items()) == ({"firmware": "7.10"}, True)


def test_a_rail_of_one_and_a_half_volts_is_not_the_5_volt_rail():
    rows = sensor_row("P1V5 Voltage", "1.500", "Volts", "ok") + sensor_row("P5V", "5.020", "Volts", "ok")
    assert parse(rows).records[-1].values["rail_5v_volts"] == 5.02


class FakeServer:
    """Runs a command with its /sys and /dev in a folder, and a `sudo` that only notes what it was given."""

    def __init__(self, root, files, programs):
        self.root = root
        sudo = f'shift; echo "$*" >>{root}/asked; exec "$@"'
        scripts = {f"bin/{name}": f"#!/bin/sh\n{body}\n" for name, body in (programs | {"sudo": sudo}).items()}
        for name, text in (files | scripts).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            (root / name).chmod(0o755)

    def run(self, script, timeout):
        script = re.sub(r"/sys/|/dev/(?=ipmi)", lambda found: f"{self.root}{found[0]}", script)
        return LocalShell().run(f"PATH={self.root}/bin:$PATH; {script}", timeout)

    def asked(self):
        return (self.root / "asked").read_text().splitlines()


@pytest.mark.parametrize(
    ("name", "files", "program", "help_text", "used"),
    [
        ("multipath", {"sys/block/dm-0/dm/uuid": "mpath-3600a"}, "multipathd", "", slice(None)),
        ("ipmi", {"dev/ipmi0": ""}, "ipmitool", "", slice(None)),
        ("pacemaker", {}, "crm_mon", "--output-as=FORMAT", slice(0, 1)),
        ("pacemaker", {}, "crm_mon", "--as-xml", slice(1, 2)),
    ],
)
def test_only_declared_commands_run_under_sudo(tmp_path, name, files, program, help_text, used):
    body = f'[ "$1" = --help-all ] && echo "{help_text}" || cat {tmp_path}/reply'
    server = FakeServer(tmp_path, files | {"reply": samples.ALL[name]}, {program: body})
    assert SERVER_SOURCES[name].collect(server, timeout=30, sudo=True).records
    assert server.asked() == [" ".join(words) for words in SERVER_SOURCES[name].privileged[used]]


@pytest.mark.parametrize(
    ("name", "program"), [("multipath", "multipathd"), ("ipmi", "ipmitool"), ("smart", "smartctl")]
)
def test_a_server_without_the_device_gives_nothing_and_no_error(tmp_path, name, program):
    report = SERVER_SOURCES[name].collect(FakeServer(tmp_path, {}, {program: "exit 1"}), timeout=30)
    assert (report.records, report.notices, report.complete) == ([], [], {name})


def test_smart_asks_each_disk_once_by_its_type_and_no_volume(tmp_path):
    wwids = {"sda": "naa.5000a", "sdb": "naa.5000b", "sdc": "naa.5000b", "sdd": "naa.600a098"}
    files = {f"sys/block/{name}/device/wwid": wwid for name, wwid in wwids.items()}
    files |= {"sys/block/sda/device/vendor": "ATA     ", "sys/class/nvme/nvme0/model": "", "reply": smart(None)}
    server = FakeServer(tmp_path, files, {"smartctl": f"cat {tmp_path}/reply; exit 8"})
    source = SERVER_SOURCES["smart"]
    assert source.collect(server, timeout=30, sudo=True).complete == {"smart"}
    disks = ("/dev/sda", "/dev/sdb", "/dev/nvme0")
    assert server.asked() == [" ".join(words).format(each=d) for words, d in zip(source.privileged, disks, strict=True)]
    assert all("-n standby" in line for line in server.asked())


def test_real_captures(captures):
    folders = [captures / "host" / name for name in ("multipath", "smartctl", "ipmitool")]
    read = {each.path.stem: each.report for each in read_captures(folders) if each.format}
    assert (len(read), [notice for report in read.values() for notice in report.notices]) == (12, [])
    maps = read["multipath-v4-ll"].records + read["multipath-v4-ll-rhel5"].records
    assert [each.values["working_paths"] for each in maps] == [8, 8, 2, 2, 2, 2, 2, 0, 4]
    assert [each.id["wwid"] for each in maps[3:5]] == ["1IET     00080001"] * 2
    assert maps[-1].id["path_addresses"] == ["3:0:1:4", "5:0:0:4", "3:0:0:4", "5:0:1:4"]
    # Attribute 194 packs several numbers, and 128 million corrected reads are no fault.
    (exos,) = read["sat-Seagate_Exos_X16-ST16000NM001G-2KK103-sda"].records
    assert (exos.values["temperature_celsius"], exos.id["wwn"]) == (26, "5000C500499602D2")
    assert read["SEAGATE_ST373453LC_27"].records[0].values["uncorrected_errors"] == 0
    assert "power_on_seconds" not in read["HP_73.4G_MAS3735NC_25"].records[0].values
    *sensors, bmc = read["thirtyeight-sensors-ok"].records
    assert {each.values["status"] for each in sensors} == {"ok", "absent", "unknown"}
    assert (bmc.values["power_watts"], bmc.values["inlet_celsius"], bmc.values["supplies"]) == (160, 23, 2)
    assert read["twentyfive-sensors-ok"].records[0].values["upper_critical"] == 101


STATES = {
    "critical": [
        *("IERR, Presence detected", "Uncorrectable ECC", "Presence Detected, Memory Device Disabled", "Failed"),
        *("Transition to Off Line", "FRB1/BIST failure", "Presence detected, Disabled", "Parity, Presence Detected"),
        *("Memory Scrub Failed", "Critical Overtemperature", "Bus Fatal Error", "PCI SERR", "Drive Fault"),
    ],
    "warning": [
        *("Low", "Low, Presence Detected", "Configuration Error", "Correctable ECC logging limit reached"),
        *("Predictive Failure Asserted", "Transition to Non-critical from OK", "Redundancy Lost"),
    ],
    "ok": [
        *("Correctable ECC", "Drive Present, Parity Check In Progress", "Predictive Failure Deasserted", "Disabled"),
        *("Transition to On Line", "Limit Not Exceeded", "Device Disabled", "State Asserted", "EISA failsafe timeout"),
    ],
}


@pytest.mark.parametrize("spell", [str, str.lower, str.upper])
@pytest.mark.parametrize("status", STATES)
def test_the_states_of_discrete_sensors(status, spell):
    *sensors, _ = parse("".join(f"Part | 01h | ok | 7.1 | {spell(each)}\n" for each in STATES[status])).records
    assert [each.values["status"] for each in sensors] == [status] * len(STATES[status])
