import gzip
import json
import subprocess
import sys

import pytest
from pytest import approx

from spiderops.cli import main
from tests.support.processes import CHECKOUT, parsed, spiderops


@pytest.fixture
def survey(tmp_path, capsys, monkeypatch):
    """Writes the files and gives the command's JSON, with its warnings under `stderr`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def survey(files, *arguments):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        assert main(["survey", "--json", *files, *map(str, arguments)]) == 0
        output = capsys.readouterr()
        return json.loads(output.out) | {"stderr": output.err}

    return survey


def by_name(answer, field="mib_s"):
    return {unit["name"]: unit[field] for unit in answer["units"]}


def by_test(answer):
    return {unit["test"]: unit["mib_s"] for unit in answer["units"]}


def fio(*jobs, **options):
    entries = [
        {"jobname": "j", "groupid": 0, "error": error, "job options": {"filename": device}, "read": {"bw": mib * 1024}}
        for device, mib, error in jobs
    ]
    shared = {"rw": "read", "bs": "1M", "direct": "1"} | options
    return json.dumps({"fio version": "fio-3.33", "global options": shared, "jobs": entries}, indent=2) + "\n"


def test_exactly_on_a_limit_passes_and_the_limits_can_be_set(survey):
    files = {"a.csv": "target,mib_s\na,1000\nb,950\nc,949.9\nd,925\ne,924.9\n"}
    assert by_name(survey(files), "bin") == {"a": "ok", "b": "ok", "c": "watch", "d": "watch", "e": "slow"}
    strict = survey(files, "--acceptance-limit", "1%", "--production-limit", "0.05")
    assert by_name(strict, "bin") == {"a": "ok", "b": "watch", "c": "slow", "d": "slow", "e": "slow"}


def test_the_worse_shortfall_decides_and_one_name_in_two_ssus_is_two_units(survey):
    answer = survey({"a.csv": "target,ssu,mib_s\nrg0,A,1100\nrg1,A,1034\nrg0,B,933\nrg1,B,933\n"})
    assert {(u["ssu"], u["name"]): (u["below_fastest"], u["below_mean"], u["bin"]) for u in answer["units"]} == {
        ("A", "rg0"): (0, 0, "ok"),
        ("A", "rg1"): (0.06, 0, "watch"),
        ("B", "rg0"): (0, 0.067, "watch"),
        ("B", "rg1"): (0, 0.067, "watch"),
    }


def test_repeats_take_the_median_and_tests_and_rounds_stay_apart(survey):
    rows = "a,w,1000,1\na,w,200,1\na,w,990,1\nb,w,1000,1\na,r,50,1\nb,r,50,1\na,w,500,2\n"
    answer = survey({"a.csv": "target,test,mib_s,round\n" + rows})
    assert {unit["bin"] for unit in answer["units"]} == {"ok"}
    assert [(u["mib_s"], u["repeats"]) for u in answer["units"] if u["name"] == "a"] == [(990, 3), (50, 1), (500, 1)]


def test_a_bad_value_is_a_failed_run_and_stays_out_of_the_mean(survey):
    answer = survey({"a.csv": "target,mib_s\na,100\nb,0\nc,oops\nd,-5\ne,\nf,1e308\n,7\ng,80\n"})
    assert by_name(answer, "below_mean") == {"a": 0, "g": approx(1 / 9)}
    assert [(each["name"], each["line"]) for each in answer["failed"]] == list(zip("bcdef", range(3, 8), strict=True))
    assert "a.csv:4: mib_s: 'oops' is not a number" in answer["stderr"]
    assert "a.csv:8: names no target" in answer["stderr"]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffsgpdd-survey on Monday\r\n\r\nTarget;MiB/s\r\na;1.000,5\r\n;\r\nb;900,25\r\n",
        gzip.compress(b"ost\tBandwidth (MiB/s)\na\t1000.5\nb\t900.25\n"),
        "target,mib_s\na,1000.5\nb,900.25\n".encode("utf-16"),
        "target,value,unit\na,1024512,KiB/s\nb,943.980544,MB/s\n",
        "```\ntarget,test,mib_s\na,write,1000.5 MiB/s\nb\u00a0,Write,900.25\n```\n",
    ],
    ids=["spreadsheet", "gzip", "utf-16", "units", "typed"],
)
def test_a_table_as_people_save_it(survey, content):
    answer = survey({"a.csv": content})
    assert by_name(answer) == {"a": approx(1000.5), "b": approx(900.25)}
    assert (by_name(answer, "bin")["b"], answer["failed"]) == ("slow", [])


def test_fio_adds_the_jobs_of_a_device_and_a_failed_job_fails_them_all(survey):
    jobs = ("/dev/sdb", 100, 0), ("/dev/sdb", 101, 0), ("/dev/sdc", 100, 0), ("/dev/sdc", 3, 5)
    answer = survey({"a.json": "fio: io_u error on file /dev/sdc: Input/output error\n" + fio(*jobs, numjobs="2")})
    assert by_name(answer) == {"/dev/sdb": 201}
    [failed] = answer["failed"]
    assert failed["name"] == "/dev/sdc" and "io_u error" in failed["reason"]


def test_fio_compares_equal_settings_however_they_are_spelt(survey):
    sizes = {"b": "1M", "c": "1024k", "d": "4k"}
    answer = survey({f"{name}.json": fio((f"/dev/sd{name}", 100, 0), bs=size) for name, size in sizes.items()})
    assert by_name(answer, "peers") == {"/dev/sdb": 1, "/dev/sdc": 1, "/dev/sdd": 0}


def test_one_kernel_name_on_two_servers_is_two_drives_unless_the_files_are_repeats(survey):
    rates = {"oss1/run1.json": 100, "oss1/run2.json": 102, "oss2/run1.json": 70}
    files = {name: fio(("/dev/sdb", rate, 0)) for name, rate in rates.items()}
    assert by_name(survey(files)) == {"oss1:/dev/sdb": 101, "oss2:/dev/sdb": 70}
    assert by_name(survey(files, "--name-by", "device")) == {"/dev/sdb": 100}
    assert by_name(survey(files, "--name-by", "folder")) == {"oss1": 101, "oss2": 70}


def test_json_that_is_cut_short_does_not_cost_the_run_before_it(survey):
    answer = survey({"a.json": fio(("/dev/sdb", 100, 0)) + fio(("/dev/sdc", 100, 0))[:-40]})
    assert by_name(answer) == {"/dev/sdb": 100}
    assert "a.json:38: the JSON is cut short or garbled" in answer["stderr"]


def test_obdfilter_survey_is_named_by_its_file_and_an_error_voids_its_figure(survey):
    title = "Fri Sep 25 11:14:03 EDT 2015 Obdfilter-survey for case=disk from oss1\n"
    start = "ost  1 sz  8388608K rsz 1024K obj    4 thr   16 "
    answer = survey(
        {
            "obd_fs-OST000a.summary": f"{title}{start}write 1000.00 [ 900.00,1234.56] read 1200.00     SHORT\n",
            "obd_fs-OST000b.summary": f"{title}{start}write  900.00 [1234.56,1300.00] read 9999.00     ERROR\n",
        }
    )
    assert [(u["name"], u["mib_s"], u["bin"]) for u in answer["units"]] == [
        ("fs-OST000b", 900, "slow"),
        ("fs-OST000a", 1000, "ok"),
        ("fs-OST000a", 1200, "ok"),
    ]
    assert [(each["name"], each["reason"]) for each in answer["failed"]] == [("fs-OST000b", "ERROR")]


def test_sgpdd_survey_new_and_old(survey):
    text = """Mon Mar  3 10:00:00 UTC 2025 sgpdd-survey on /dev/sdb from oss1
dev  1 sz  8388608K rsz 1024K crg     1 thr     1 write 2 failed read  410.50  [  410.60,  410.60]
dev  1 sz  8388608K rsz 1024K crg   256 thr  4096 ENOMEM
total_size  8388608K rsz 1024 crg 2 thr 2 write 300.25 MB/s 2 x 150.20 = 300.40 MB/s read 350.00 MB/s 2 x 175 = 350 MB/s
"""
    answer = survey({"a.txt": text})
    assert [(u["name"], u["mib_s"]) for u in answer["units"]] == [("oss1:/dev/sdb", n) for n in (410.5, 300.25, 350)]
    assert [each["reason"] for each in answer["failed"]] == ["2 failed", "ENOMEM"]


def test_ost_survey(survey):
    text = """ost-survey: 03/14/25 OST speed survey on /mnt/fs from 10.0.0.1@o2ib
Worst  Read OST indx: 10 speed: 80.000000
Ost#  Read(MB/s)  Write(MB/s)  Read-time  Write-time
----------------------------------------------------
0     100.000       50.000        0.300      0.600
1     Inactive ost
10     80.000       49.000        0.375      0.612
"""
    answer = survey({"a.txt": text})
    assert [(u["test"], u["name"], u["mib_s"]) for u in answer["units"] if u["bin"] != "ok"] == [
        ("ost-survey read", "fs-OST000a", 80)
    ]
    assert (len(answer["units"]), [each["name"] for each in answer["failed"]]) == (4, ["fs-OST0001"])


def test_xdd_counts_each_pass_once_and_in_decimal_megabytes(survey):
    rest = "4 1048576000 1000 {} 100.0 1.0 2.0 write 1048576"
    text = f"""Target[0] Q[0], /dev/mapper/rg0
Target[1] Q[0], /dev/mapper/rg1
TARGET_PASS 1 0 {rest.format("10.000 104.858")}
TARGET_PASS 1 1 {rest.format("20.000 52.429")}
TARGET_AVERAGE 1 0 {rest.format("10.000 104.858")}
COMBINED 1 2 {rest.format("20.000 104.858")}
"""
    answer = survey({"a.txt": text})
    assert by_name(answer) == {"/dev/mapper/rg0": approx(100, abs=0.01), "/dev/mapper/rg1": approx(50, abs=0.01)}
    assert set(by_name(answer, "repeats").values()) == {1}


def test_later_ior_text_with_a_run_that_aborted(survey):
    start = """IOR-3.3.0: MPI Coordinated Test of Parallel I/O
Began               : Wed Jan 19 10:45:49 2022
TestID              : 0
Path                : /lustre/fs/me
api                 : POSIX
access              : file-per-process
tasks               : {}
xfersize            : 1048576 bytes
access    bw(MiB/s)  IOPS  Latency(s)  block(KiB) xfer(KiB)  open(s)  wr/rd(s)  close(s)  total(s)  iter
"""
    rest = """write     12346      12350  0.01  1024  1024  0.1  2.0  0.1  2.2  0
remove    -          -      -     -     -     -    -    -    0.1  0
Max Write: 12345.67 MiB/sec (12945.37 MB/sec)
"""
    answer = survey({"a.txt": start.format(8) + rest + start.format(16) + "ior ERROR: open64() failed\n"})
    assert by_test(answer) == {"IOR write POSIX file-per-process tasks=8 xfer=1M": 12345.67}
    assert [(each["name"], each["reason"]) for each in answer["failed"]] == [
        ("/lustre/fs", "ior ERROR: open64() failed")
    ]


def test_ior_json_prefers_iterations_to_the_summary(survey):
    document = {
        "tests": [{"TestID": 0, "Results": [[{"access": "write", "bwMiB": rate}] for rate in (10.5, 90.5, 100.5)]}],
        "summary": [
            {"operation": way, "TestID": 0, "numTasks": 4, "transferSize": 4096, "bwMeanMIB": 67.2}
            for way in ("write", "read")
        ],
    }
    answer = survey({"a.json": json.dumps(document)})
    assert by_test(answer) == {"IOR write tasks=4 xfer=4K": 90.5, "IOR read tasks=4 xfer=4K": 67.2}


def test_real_output(survey, captures):
    folder = captures / "benchmarks"
    drives = survey({}, *folder.glob("fio-plot/*/randread-32-1.json"))
    assert by_name(drives, "bin") == {"/dev/sda": "slow", "/dev/sdb": "ok", "/dev/sdc": "slow", "/dev/sdd": "ok"}
    old = by_test(survey({}, folder / "fio-perfkit" / "fio-2.1.4.json"))
    assert (len(old), old["fio write job=sequential_write"]) == (5, 68118 / 1024)
    ior = survey({}, folder / "ior-archer" / "ARCHER_fs3_NS.FPS_ior_res_s-1_c16_b16.txt")
    assert [(u["mib_s"], u["repeats"]) for u in ior["units"]] == [(approx(10152.49, abs=0.01), 2), (approx(2061.39), 2)]
    surveys = survey({}, *folder.glob("lustre-iokit/*-line.txt"))
    assert sorted(by_test(surveys).values()) == [613.54, 6036.79, 6720.94]


def test_the_table_keeps_names_from_steering_the_terminal_and_parse_reads_results_too(tmp_path):
    (tmp_path / "a.csv").write_text("target,mib_s\n\x1b[2Jx,80\ny,100\nz,0\n")
    result = spiderops("survey", tmp_path / "a.csv")
    assert "\x1b" not in result.stdout
    assert ["slow", r"\x1b[2Jx", "-", "80.00", "20.00%", "11.11%", "1"] in map(str.split, result.stdout.splitlines())
    assert "moved no data" in result.stdout
    assert parsed(tmp_path / "a.csv")[1]["values"] == {"bytes_per_second": 100 * 2**20}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "No such file"),
        ("", [], "is empty"),
        ("target,speed\na,1\n", [], "lacks mib_s"),
        ("target,mib_s\n", [], "holds no CSV results"),
        ("fio-3.33\nRun status group 0 (all jobs):\n", [], "--output-format=json"),
        ("target,mib_s\na,1\n", ["--acceptance-limit", "5"], "such as 0.05 or 5%"),
        ("target,mib_s\na,1\n", ["--acceptance-limit", "9%", "--production-limit", "8%"], "at most"),
    ],
)
def test_unreadable_input_and_bad_usage(tmp_path, content, options, message):
    if content is not None:
        (tmp_path / "a").write_text(content)
    result = spiderops("survey", tmp_path / "a", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_it_loads_neither_django_nor_celery(tmp_path):
    (tmp_path / "a.csv").write_text("target,mib_s\na,1\n")
    code = (
        "import sys, spiderops.cli as c; assert not c.main(sys.argv[1:]); print({'django', 'celery'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", code, "survey", tmp_path / "a.csv"]
    assert subprocess.run(command, capture_output=True, text=True, cwd=CHECKOUT).stdout.endswith("set()\n")


def test_a_log_that_mentions_a_benchmark_is_still_a_log(tmp_path):
    (tmp_path / "messages").write_text("Mar  3 10:00:00 oss1 root: starting sgpdd-survey on /dev/sdb from oss1\n")
    assert "is a log" in spiderops("parse", tmp_path / "messages").stderr
