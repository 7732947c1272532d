import gzip
import json
import random
import subprocess
import sys

import pytest

from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._weeks import simulate_week, write_csv
from tests.support.processes import COMMAND, spiderops


def rows(hours=96, minutes=60):
    noise = random.Random(1)
    return [
        f"{1767571200 + 60 * minute},g1,d{disk},{(12.5 if disk == 3 else 10) * noise.uniform(0.98, 1.02):.2f}"
        for minute in range(0, hours * 60, minutes)
        for disk in range(10)
    ]


@pytest.fixture
def run(tmp_path):
    def run(content, *options):
        (tmp_path / "trace.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return spiderops("slowdisks", tmp_path / "trace.csv", *options)

    return run


CLEAN = "\n".join(["time,group,disk,latency_ms", *rows()])


def test_a_simulated_week_through_the_command(tmp_path):
    week = simulate_week(LAYOUTS["small"], 201)
    write_csv(week.trace, tmp_path / "week.csv")
    command = [sys.executable, "-X", "importtime", COMMAND[1], "slowdisks", "--json", tmp_path / "week.csv"]
    result = subprocess.run(command, capture_output=True, text=True)
    found = json.loads(result.stdout)
    assert {each["disk"] for each in found["replace"]} == set(week.slow)
    assert {(each["kind"], each["ssu"], each["name"]) for each in found["shared"]} == week.shared
    assert ("django" in result.stderr, "warning:" in result.stderr) == (False, False)


@pytest.mark.parametrize(
    "content",
    [
        ("Export\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n")).encode("utf-8-sig"),
        gzip.compress(CLEAN.encode()),
        "\n".join(["Time,Group,Disk,Latency (ms)", *reversed(rows())]),
    ],
    ids=["from a spreadsheet", "gzipped", "in another order"],
)
def test_a_variant_gives_the_clean_result(run, content):
    clean, saved = run(CLEAN, "--json"), run(content, "--json")
    assert (saved.stdout, saved.stderr) == (clean.stdout, "")
    assert [each["disk"] for each in json.loads(clean.stdout)["replace"]] == ["d3"]


@pytest.mark.parametrize("minutes", [5, 15, 24 * 60])
def test_other_intervals(run, minutes):
    table = run("\n".join(["time,group,disk,latency_ms", *rows(7 * 24, minutes)])).stdout.splitlines()
    assert (table[0], table[3].split()[:2]) == ("10 disks: 1 replace, 0 watch, 0 undecided", ["d3", "g1"])


def test_bad_rows_are_named_and_cost_nothing_else(run):
    bad = [
        "01/02/2026 10:00,g1,d1,10",
        "1767571200,g1,d1,fast",
        "1767571200,g1,d1,-1",
        "1767571200,g1,,10",
        "0,g1,d1,10",
    ]
    result = run("\n".join([CLEAN, *bad]), "--json")
    assert (result.returncode, result.stdout) == (0, run(CLEAN, "--json").stdout)
    assert [line.partition("trace.csv")[2][:22] for line in result.stderr.splitlines()] == [
        *(": 1 rows lie outside t", ":962: time: '01/02/202", ":963: latency_ms: 'fas", ":964: latency_ms: '-1'"),
        ":965: disk is empty",
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "no header"), ("time,group,disk\n1,a,b", "lacks latency_ms"), ("time,group,disk,latency_ms\n", "no row")],
)
def test_an_unusable_file_exits_2(run, content, words):
    result = run(content)
    assert (result.returncode, words in result.stderr) == (2, True)


def test_one_row_is_undecided_and_the_limits_are_settings(run, tmp_path):
    assert len(json.loads(run("time,group,disk,latency_ms\n2026-01-01,g,d,5", "--json").stdout)["undecided"]) == 1
    (tmp_path / "site.toml").write_text("[slow_disks]\nproduction_limit = 0.4")
    assert run(CLEAN, "--config", tmp_path / "site.toml").stdout.startswith("10 disks: 0 replace, 1 watch")
