"""The output of the InfiniBand diagnostic tools, saved and in a sweep."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.captures import read_captures
from collectors.infiniband import FORMATS
from collectors.infiniband._sweep import SWEEP
from collectors.records import CollectionError
from collectors.transports import CommandResult
from collectors.transports.local import LocalShell
from tests.support import fabric_samples as samples
from tests.support.samples import INFINIBAND


def parse(text):
    return next(each for each in FORMATS if each.recognises(text)).parse(text, "file")


def find(report, source=None, **names):
    (record,) = [each for each in report.records if names.items() <= each.id.items() and source in (None, each.source)]
    return record


def counted(report, switch, port):
    records = [each for each in report.records if each.source == "infiniband"]
    return next((each.values for each in records if (each.id["lid"], each.id["port"]) == (switch, port)), {})


@pytest.fixture
def real(captures):
    return lambda path: next(read_captures([captures / "infiniband" / path])).report


def test_every_real_capture_is_read(captures):
    found = [
        each for each in read_captures([captures / "infiniband"]) if each.path.name not in ("SOURCES.md", "LICENSE.txt")
    ]
    assert [each.path.name for each in found if not each.report.records] == ["0x506b4b0300cc02a6.out"]
    warnings = sorted(notice.message[:17] for each in found for notice in each.report.notices)
    assert warnings == ["ibstat complained", "is empty"]


def test_no_other_subjects_capture_is_claimed(captures):
    files = [path for path in captures.rglob("*") if path.is_file() and "infiniband" not in path.parts]
    heads = {path: path.read_bytes()[:4096].decode(errors="replace") for path in files}
    assert [path for path, head in heads.items() if any(each.recognises(head) for each in FORMATS)] == []


def test_every_count_of_the_real_perfquery_output_arrives(captures):
    for capture in read_captures((captures / "infiniband/infiniband-exporter").glob("perfquery*/*")):
        blocks = capture.path.read_text().split("#")[1:]
        for block, record in zip(blocks, capture.report.records, strict=True):
            counts = re.findall(r"^(?!\w+Select)(\w+):\.+(\d+)$", block, re.MULTILINE)
            assert list(record.values.values()) == [int(n) * (4 if "Data" in label else 1) for label, n in counts]
            assert f"Lid {record.id['lid']} port {record.id['port']}" in block


def test_real_ibqueryerrors_leaves_out_the_sum_and_knows_a_full_counter(real):
    adapter, switch = real("ibsim/ibqueryerrors-r.txt").records
    assert (adapter.kind, adapter.id["port_guid"]) == ("port", "0x0000000000100001")
    assert (adapter.values["saturated"], adapter.id["peer_description"]) == (["symbol_errors"], "Switch1")
    assert (switch.kind, switch.id["port"], switch.values["link_downs"]) == ("switch_port", 3, 7)


def test_real_iblinkinfo_gives_the_speed_of_all_lanes_and_each_peers_guid(real):
    report = real("ibsim/iblinkinfo.txt")
    port = find(report, description="Switch2", port=1)
    assert (port.values["rate"], port.values["supported_rate"]) == ("10 Gb/sec (4X SDR)", "120 Gb/sec (12X QDR)")
    assert (port.id["peer_port_guid"], port.id["peer_kind"]) == ("0x0000000000100004", "port")
    assert find(report, description="Switch2", port=4).values == {"state": "DOWN", "physical_state": "Polling"}


def test_real_ibnetdiscover_gives_no_rate_without_a_peer_and_reads_unquoted_names(real):
    report = real("infiniband-exporter/ibnetdiscover/test.out")
    assert find(report, lid=134).values["rate_bytes_per_second"] == 100e9 / 8
    assert find(report, port=80).values == find(report, port=37).values == {"connected": False}
    (port,) = real("infiniband-exporter/ibnetdiscover/test3.out").records
    assert port.id["description"] == "Infiniscale-IV Mellanox Technologies"


def test_real_ibstat_keeps_the_adapters_before_a_panic_and_no_rate_of_a_down_port(real):
    assert len(real("gpud/ibstat/ibstat.39.0.a100.failed.ibpanic.exit-255.0.txt").records) == 8
    ports = real("gpud/ibstat/ibstat.47.0.h100.some.down.with.polling.1.txt").records
    assert sorted(str(each.values) for each in ports if each.values["state"] != "ACTIVE") == [
        "{'state': 'DOWN', 'physical_state': 'Disabled'}",
        "{'state': 'DOWN', 'physical_state': 'Polling'}",
    ]


def test_real_hw_counters_are_read_but_not_their_cache_setting(real, captures):
    folder = captures / "infiniband/sysfs-procfs/sys/class/infiniband/mlx5_0/ports/1/hw_counters"
    files = {path.name: int(path.read_text()) for path in folder.iterdir()}
    values = find(real("sysfs-procfs/sys"), device="mlx5_0").values
    assert {name: values.get(name) for name in files} == files | {"lifespan": None}


@pytest.mark.parametrize(
    ("link", "hints", "rate", "supported"),
    [
        ("4X 14.0625 Gbps", " ", "56 Gb/sec (4X FDR)", "56 Gb/sec (4X FDR)"),
        ("4X 10.0 Gbps (FDR10)", " Could be 14.0625 Gbps", "40 Gb/sec (4X FDR10)", "56 Gb/sec (4X FDR)"),
        ("2X 106.25 Gbps", "Could be 4X ", "200 Gb/sec (2X NDR)", "400 Gb/sec (4X NDR)"),
        ("4X 25.78125 Gbps", " Could be undefined (4)", "100 Gb/sec (4X EDR)", None),
        ("4X undefined (4)", " ", None, None),
    ],
)
def test_the_rates_of_each_generation(link, hints, rate, supported):
    line = f'  1  1[  ] ==( {link} Active/  LinkUp)==>  2  1[  ] "a (b)" ({hints})'
    (port,) = parse(f"Switch: 0x00a1 MF0;sw:SX6036/U1:\n{line}\n").records
    assert (port.values.get("rate"), port.values.get("supported_rate")) == (rate, supported)
    assert (port.id["description"], port.id["peer_description"]) == ("MF0;sw:SX6036/U1", "a (b)")


def test_the_ports_under_a_lost_header_are_not_given_to_the_switch_before():
    line = '  {}  1[  ] ==(  Down/ Polling)==>  [  ] "" ( )\n'
    report = parse(f"Switch: 0xa1 leaf1:\n{line.format(1)}{line.format(2)}")
    assert ([each.id["lid"] for each in report.records], [each.line for each in report.notices]) == ([1], [3])


def test_extended_counters_replace_full_basic_ones_and_port_255_is_no_port():
    extended = "# Port extended counters: Lid 3 port 1 (CapMask: 0x1400)\nPortXmitData:....5000000000\n"
    report = parse(f"{extended}{samples.PERFQUERY}# Port counters: Lid 1 port 255\nLinkDowned:....3\n")
    expected = {"symbol_errors": 65535, "transmit_bytes": 20_000_000_000, "saturated": ["symbol_errors"]}
    assert find(report, lid=3).values == expected
    assert [(each.id, each.values) for each in report.records if each.kind != "port"] == [
        ({"lid": 1}, {"link_downs": 3})
    ]


def test_a_64_bit_counter_is_not_full_at_the_basic_maximum():
    text = samples.IBQUERYERRORS.replace("== 12]", "== 65535 (63.999K)]")
    assert find(parse(text), port=1).values == {"symbol_errors": 65535, "transmit_bytes": 10 * 2**20}


@pytest.mark.parametrize("name", samples.ALL)
def test_output_that_was_coloured_or_pasted_reads_the_same(name):
    text = samples.ALL[name]
    assert parse(text.replace(" ", "\xa0").replace("0x", "\x1b[01;31m\x1b[K0x\x1b[m")) == parse(text)


@pytest.mark.parametrize("text", [samples.IBSTAT, INFINIBAND])
def test_interleaved_hosts_of_pdsh_are_told_apart(text):
    report = parse("".join(f"{host}: {line}\n" for line in text.splitlines() for host in ("oss1", "oss2")))
    expected = [(each.id | {"host": host}, each.values) for host in ("oss1", "oss2") for each in parse(text).records]
    assert ([(each.id, each.values) for each in report.records], report.notices) == (expected, [])


@pytest.mark.parametrize("name", samples.ALL)
@given(st.data())
def test_a_lost_line_changes_no_value_that_is_still_given(name, data):
    lines = samples.ALL[name].splitlines()
    format_ = next(each for each in FORMATS if each.name == name)
    at = data.draw(st.integers(0, len(lines) - 1))
    kept = data.draw(
        st.sampled_from([lines[:at], lines[:at] + lines[at + 1 :], [*lines[:at], "?#!", *lines[at + 1 :]]])
    )

    def facts(text):
        records = format_.parse(text, "file").records
        return {
            (each.id.get("port_guid") or each.id.get("lid"), each.id["port"], value_name, str(value))
            for each in records
            for value_name, value in each.values.items()
            # ibstat names a port after its state, and ibnetdiscover stands in for a lost line of iblinkinfo.
            if (name != "ibstat" or "port_guid" in each.id) and value_name not in ("connected", "saturated")
        }

    assert facts("\n".join(kept)) <= facts(samples.ALL[name])


@given(st.integers(0, 2**64 - 2), st.integers(1, 254))
def test_any_count_of_words_comes_back_as_bytes(words, port):
    perfquery = parse(f"# Port extended counters: Lid 9 port {port}\nPortRcvData:....{words}\n")
    queried = parse(f"   GUID 0x9 port {port}: [PortRcvData == {words} (1.000B)]\n")
    assert [find(each, port=port).values["receive_bytes"] for each in (perfquery, queried)] == [4 * words] * 2


def test_a_sweep_takes_what_is_not_listed_for_zero_and_names_an_adapter_by_its_node_guid():
    report = parse(samples.sweep())
    assert (report.notices, report.complete) == ([], {"infiniband-links"})
    assert find(report, "infiniband-links", lid=1, port=1).id["peer_guid"] == "0x0000000000000010"
    assert [counted(report, 1, 1)[name] for name in ("symbol_errors", "peer_symbol_errors")] == [0, 12]
    assert (counted(report, 1, 3)["link_downs"], counted(report, 2, 1)["peer_link_downs"]) == (7, 0)


def test_a_node_that_did_not_answer_is_unknown_and_no_warning():
    errors = samples.IBQUERYERRORS + "##          1 PMA query failures\n"
    complaint = "ibwarn: [7] print_errors: IB_GSI_PORT_COUNTERS query failed on node7 HCA-1, Lid 4 port 1\n"
    report = parse(samples.sweep(errors=errors + complaint))
    assert (report.notices, "peer_link_downs" in counted(report, 2, 1)) == ([], False)
    assert counted(report, 2, 1)["link_downs"] == 0
    (notice,) = parse(samples.sweep(errors=errors + complaint.replace("Lid 4", "Lid 2"))).notices
    assert notice.message == "switch 'leaf2' did not answer for its counters"


@pytest.mark.parametrize(
    "errors",
    [
        samples.IBQUERYERRORS.partition("##")[0],
        samples.IBQUERYERRORS.replace("4 nodes", "3 nodes"),
        samples.IBQUERYERRORS + "##          1 PMA query failures\n",
    ],
)
def test_nothing_is_taken_for_zero_unless_it_was_surely_asked(errors):
    report = parse(samples.sweep(errors=errors))
    assert (counted(report, 2, 1), counted(report, 1, 3)["link_downs"]) == ({}, 7)


def test_a_garbled_counter_is_unknown_and_a_cut_sweep_is_not_complete():
    garbled = parse(samples.sweep(errors=samples.IBQUERYERRORS.replace("== 12]", "== 1x]")))
    assert ("peer_symbol_errors" in counted(garbled, 1, 1), len(garbled.notices)) == (False, 1)
    cut = parse(samples.sweep()[:-200])
    assert (cut.complete, cut.notices[0].message) == (set(), "the reply lacks the end of iblinkinfo")


def test_a_sweep_that_may_not_run_says_why():
    reply = "# fabric sweep: ibnetdiscover\nsudo: a password is required\n# fabric sweep: status 1\n"
    with pytest.raises(CollectionError, match="ibnetdiscover failed with status 1: 'sudo: a password is required'"):
        SWEEP.parse(CommandResult(reply, "", 0))


def test_a_host_without_the_tools_gives_nothing(tmp_path):
    report = SWEEP.parse(LocalShell().run(f"PATH={tmp_path}; {SWEEP.command('')}", 30))
    assert (report.records, report.notices, report.complete) == ([], [], set())


def test_sudo_runs_only_the_declared_commands():
    run = re.findall(r"sudo -n (.*?) 2>", SWEEP.command("sudo -n "))
    assert [tuple(each.split()) for each in run] == list(SWEEP.privileged)
