"""Lustre's formats beyond the counters of targets, whole and damaged."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors import text as text_module
from collectors.captures import read_captures
from collectors.lustre import looks_like_lustre, parse_lustre
from collectors.lustre._reader import stream_lustre
from spiderops.inventory.identity import describe
from tests.support import samples

JOBS = "obdfilter.fs-OST0000.job_stats=\njob_stats:\n"


def job(name, written=4096):
    return f"""\
- job_id:          {name}
  snapshot_time:   1700000000.5 secs.nsecs
  start_time:      1600000000.5 secs.nsecs
  read_bytes:      {{ samples:  0, unit: bytes, min:  0, max:  0, sum:  0, sumsq:  0, hist: {{  }} }}
  write_bytes:     {{ samples:  2, unit: bytes, min:  1, max:16777216, sum:  {written}, sumsq:  9, hist: {{ 4K: 2 }} }}
  write:           {{ samples:  2, unit: usecs, min:  1, max:  9, sum:  10, sumsq:  82 }}
  punch:           {{ samples:  0, unit: usecs, min:  0, max:  0, sum:  0, sumsq:  0 }}
"""


# Values as they are saved without their names: the text, a kind of record, and some of the first one's values.
BARE = {
    "jobs": ("job_stats:\n" + job("a") + job("b", 7), "job", {"write_bytes": 4096, "write_seconds": 1e-5}),
    "brw_stats": (
        "snapshot_time: 1.5 (secs.nsecs)\n  read | write\nI/O time (1/1000s) ios % cum % | ios % cum %\n"
        "1K:\t5 50 50 | 1 100 100\n2K:\t5 50 100 | 0 0 100\n  read | write\ndisk I/O size ios % cum % | ios % cum %\n"
        "4K:\t3 30 30 | 0 0 0\n1M:\t7 70 100 | 1 100 100\n",
        "ost",
        {"read_ios": 10, "small_read_ios": 3, "slow_read_ios": 5, "read_io_sizes": ["4K: 3", "1M: 7"]},
    ),
    "changelog": (
        "current_index: 50\nID index (idle) mask\ncl1 48 (2)\ncl2-audit 10 (900) MARK,CREAT\n",
        "mdt",
        {"changelog_backlog": 40, "changelog_slowest_reader": "cl2-audit"},
    ),
    "usage": (
        "usr_accounting:\n- id: 7\n  usage: { inodes: 3, kbytes: 2 }\n- id: 8\n  usage: { inodes: 1, kbytes: 1 }\n",
        "quota",
        {"used_bytes": 2048, "used_inodes": 3},
    ),
    "limits": (
        "global_pool0_md_usr\n- id: 7\n  limits: { hard: 9, soft: 8, granted: 4, time: 281474976710656 }\n",
        "quota_limit",
        {"hard_inodes": 9, "grace_ends": None},
    ),
    "routes": (
        "Routing disabled\nnet hops priority state router\no2ib1 -1 0 down 10.0.0.1@o2ib\n"
        "o2ib1 -1 0 up 10.0.0.2@o2ib\ntcp 1 0 down fe80::1@o2ib\n",
        "lnet",
        {"routers": 3, "routers_down": ["10.0.0.1@o2ib", "fe80::1@o2ib"], "unreachable_networks": ["tcp"]},
    ),
    "old routers": (
        "ref rtr_ref alive_cnt state last_ping ping_sent deadline down_ni router\n4 1 2 down 9 1 NA 0 10.0.0.1@tcp\n",
        "lnet",
        {"routers_down": ["10.0.0.1@tcp"]},
    ),
    "routers": ("ref rtr_ref alive router\n4 1 down 10.0.0.1@tcp\n", "lnet", {"routers_down": ["10.0.0.1@tcp"]}),
    "buffers": (
        "pages count credits min\n0 512 512 500\n256 128 100 -3\n256 128 128 90\n",
        "lnet",
        {"buffers_large": 256, "free_buffers_large": 228, "min_free_buffers_large": -3},
    ),
    "peers": (
        "nid refs state last max rtr min tx min queue\n10.0.0.1@tcp 1 up 5 8 8 7 -2 -9 4096\n",
        "peer",
        {"min_router_credits": 7, "credits": -2, "min_credits": -9},
    ),
    "lnetctl": (
        "net:\n-     net type: o2ib\n      local NI(s):\n      -     nid: 10.0.0.1@o2ib\n            status: down\n"
        "            health stats:\n                  health value: 300\n",
        "nid",
        {"status": "down", "health_value": 300},
    ),
    "lnetctl routes": (
        "route:\n    - net: tcp1\n      gateway: 10.0.0.9@tcp\n      hop: -1\n      state: down\n",
        "lnet",
        {"unreachable_networks": ["tcp1"]},
    ),
    "import": (
        "import:\n    name: fs-OST0001-osc-ffff01\n    state: DISCONN\n    rpcs:\n       timeouts: 3\n",
        "client",
        {"disconnected_targets": ["fs-OST0001"], "rpc_timeouts": 3},
    ),
    "devices": ("  0 UP mgs MGS MGS 5\n  1 ST ost OSS OSS_uuid 3\n", "host", {"lustre_devices_not_up": ["OSS"]}),
    "registered": (
        "fsname: 2fs\nflags: 0x20 gen: 7\n2fs-MDT0000\n2fs-OST000a\n\nSecure RPC Config Rules:\n",
        "mgt",
        {"registered_targets": ["2fs-MDT0000", "2fs-OST000a"]},
    ),
    "df -i": (
        "UUID Inodes IUsed IFree IUse% Mounted on\nfs-OST0000_UUID 10 4 6 40% /fs[OST:0] DN\n"
        "OST0001 : inactive device\n\nfilesystem_summary: 10 4 6 40% /fs\n",
        "ost",
        {"used_inodes": 4, "degraded": 1, "no_create": 1, "total_bytes": None},
    ),
}


def records(text, kind):
    return [record for record in parse_lustre(text).records if record.kind == kind]


def written(report):
    return {each.id["job"]: each.values.get("write_bytes") for each in report.records}


@pytest.mark.parametrize("name", BARE)
def test_a_bare_value_is_read_however_it_was_saved(name):
    text, kind, values = BARE[name]
    clean = parse_lustre(text)
    assert (looks_like_lustre(text), clean.notices) == (True, [])
    assert {key: records(text, kind)[0].values.get(key) for key in values} == values
    prefixed = "".join(f"oss1: {line}\n" for line in text.splitlines())
    for saved in (f"[root@oss1 ~]# cat it\n{text}[root@oss1 ~]# ", f"Monday's output\n{text}", prefixed):
        assert looks_like_lustre(saved)
        assert parse_lustre(saved).records == clean.records


@pytest.mark.parametrize("name", BARE)
@settings(max_examples=20)
@given(st.data())
def test_damage_breaks_nothing(name, data):
    text = BARE[name][0]
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('-0123456789 \n=:."{}[]@%|K/é٣', max_size=12))
    for record in parse_lustre(text[:start] + junk + text[start + data.draw(st.integers(0, 40)) :]).records:
        json.dumps([record.id, record.values], allow_nan=False)
        describe(record, "node")


@pytest.mark.parametrize("name", BARE)
@settings(max_examples=20)
@given(st.data())
def test_damage_costs_no_other_parameter(name, data):
    text = BARE[name][0]
    cut = text[: data.draw(st.integers(0, len(text)))]
    assert records(samples.oss(), "service") == records(f"{cut}\n{samples.oss()}", "service")


def test_each_host_of_a_pdsh_run_is_a_device_of_its_own(tmp_path):
    dumps = {"oss1": samples.oss(), "oss2": samples.oss(written=2**20, target="lab-OST000b")}
    lines = zip(*([f"{host}: {line}\n" for line in dump.splitlines()] for host, dump in dumps.items()), strict=True)
    (tmp_path / "all").write_text("".join(line for pair in lines for line in pair))
    found = [(each.device_path.name, each.report.records[1]) for each in read_captures([tmp_path / "all"])]
    assert [(name, ost.id["host"], ost.values["write_bytes"]) for name, ost in found] == [
        ("oss1", "oss1", 3145728),
        ("oss2", "oss2", 1048576),
    ]


def test_empty_files_and_unsupported_quota_are_no_flaw():
    report = parse_lustre("obdfilter.fs-OST0000.stats=\nosd-zfs.fs-OST0000.quota_slave.acct_project=not supported\n")
    assert (report.records, report.notices) == ([], [])


def test_cache_figures_are_the_sums():
    (ost,) = records("osd-ldiskfs.fs-OST0000.stats=\ncache_hit 3 samples [pages] 1 256 300\n", "ost")
    assert ost.values == {"cache_hit_pages": 300}


def test_clients_are_counted_on_the_mdt_without_the_servers():
    exports = {"mdt.fs-MDT0000": "a-1\na-2\nfs-MDT0000-lwp-OST0000_UUID", "obdfilter.fs-OST0000": "a-1"}
    text = "".join(f"{name}.exports.fe80::1@tcp.uuid=\n{uuids}\n" for name, uuids in exports.items())
    assert [(each.kind, each.values) for each in parse_lustre(text).records] == [("mdt", {"clients": 2})]


def test_usage_whose_owner_was_lost_is_nobodys():
    report = parse_lustre(BARE["usage"][0].replace("- id: 8", "- i#"))
    assert ([each.id["owner"] for each in report.records], report.notices[0].line) == ([7], 4)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8), unique=True, max_size=4))
def test_any_job_id_comes_back_as_it_was(names):
    quoted = ['"' + "".join(f"\\x{byte:02X}" for byte in name.encode()) + '"' for name in names]
    assert list(written(parse_lustre(JOBS + "".join(map(job, quoted))))) == names


@pytest.mark.parametrize("name", ["kworker/86:1.0", ".0", "a b", "{[", "x=1", "a: b #", "samples: 0,", "$ ", '"'])
def test_job_ids_that_are_no_yaml(name):
    report = parse_lustre(JOBS + job(name) + job("next", 1))
    assert (written(report), report.notices) == ({name.strip(): 4096, "next": 1}, [])


def test_unindented_times_and_lines_of_a_later_release_are_tolerated():
    report = parse_lustre(JOBS + job("a").replace("  snapshot_time:", "colour: red\nsnapshot_time   :"))
    assert (written(report), report.notices) == ({"a": 4096}, [])


@given(st.integers(0, 1500))
def test_a_cut_dump_gives_no_wrong_value(length):
    text = job("a") + job("b", 123456) + job("c", 7)
    found = written(parse_lustre(JOBS + text[:length]))
    assert all(amount in (None, {"a": 4096, "b": 123456, "c": 7}.get(name)) for name, amount in found.items())
    assert length < len(job("a")) or found["a"] == 4096


def test_a_lost_job_line_does_not_give_its_work_to_the_job_before():
    report = parse_lustre(JOBS + job("a") + job("b", 1).replace("- job_id", "- j#b") + job("c", 2))
    assert (written(report), report.notices[0].line) == ({"a": 4096, "c": 2}, 10)


def test_a_negative_sum_costs_one_value_of_one_job():
    report = parse_lustre(JOBS + job("a", -5) + job("b"))
    assert (written(report), [each.line for each in report.notices]) == ({"a": None, "b": 4096}, [7])


@given(st.integers(1, 900))
def test_where_the_pieces_end_changes_nothing(size):
    text = samples.oss() + JOBS + job("a") + job("b", "x") + job("a") + samples.oss(target="lab-OST000b")
    ((_, report),) = stream_lustre([text[at : at + size] for at in range(0, len(text), size)], "lctl")
    assert report == parse_lustre(text)


@pytest.mark.parametrize("name", ["dump.gz", "proc/fs/lustre/obdfilter/fs-OST0000/job_stats"])
def test_a_large_dump_comes_in_parts_past_the_limit_of_other_files(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_module, "MAX_FILE_BYTES", 3 * 2**20)
    text = JOBS + job("x?") + "".join(job(number, number) for number in range(12_000)) + job("x?")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    data = text.replace("\n", "\r\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(data, 1) if name.endswith("gz") else data.partition(b"\n")[2])
    reports = [capture.report for capture in read_captures([tmp_path])]
    assert [notice for each in reports for notice in each.notices] == []
    assert max(len(each.records) for each in reports) < 3000
    found = {name: amount for each in reports for name, amount in written(each).items()}
    assert found == {str(number): number for number in range(12_000)} | {"x?": 8192}


def test_a_large_archive_that_is_cut_keeps_its_beginning(tmp_path):
    packed = gzip.compress((JOBS + "".join(job(number) for number in range(9000))).encode(), 1)
    (tmp_path / "dump").write_bytes(packed[:-2000])
    reports = [capture.report for capture in read_captures([tmp_path])]
    assert 7000 < sum(len(each.records) for each in reports) < 9000
    assert "the rest is left out" in reports[-1].notices[0].message


def test_an_endless_line_is_refused():
    *_, (_, report) = stream_lustre(iter(lambda: "x" * 2**18, None), "dump")
    assert "line longer than" in report.notices[0].message
