import contextlib
import gzip
import io
import json
import subprocess
import sys

import pytest

from spiderops.cli import main
from tests.support.processes import CHECKOUT
from tests.support.storms import score

LOG = """\
Mar  3 10:00:00 oss1 kernel: LustreError: 1:0:(a.c:1:f()) fs-OST0001: ASSERTION( x ) failed
Mar  3 10:00:00 oss1 kernel: [<0>] scsi_timeout+0x4c/0xa0

Mar  3 10:00:01 oss1 kernel: LustreError: 1:0:(a.c:1:f()) Skipped 4 previous similar messages
no header \x1b[2J
"""


def run(*arguments):
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        return main(["correlate", *map(str, arguments)]), output.getvalue(), errors.getvalue()


def incidents(*arguments):
    status, output, errors = run("--json", *arguments)
    assert status == 0, errors
    return json.loads(output)["incidents"]


@pytest.mark.parametrize(
    ("name", "suspect", "layer", "targets"),
    [
        ("ib-port-down-ost-failover", "lustre-oss1 ib0", "network", 4),
        ("oss-fenced-seen-from-mds", "lustre-oss5", "unknown", 4),
        ("client-write-hang-reconnect-loop", "localhost", "lustre", 2),
        ("client-ost-outage-eviction-v1.8", "10.149.245.3@o2ib", "unknown", 7),
        ("client-lbug-panic", "client01", "lustre", 0),
        ("oss-hung-service-thread", "localhost", "lustre", 0),
        ("ldiskfs-read-only-after-array-errors", "vm7 sfa0074", "hardware", 0),
        ("ldiskfs-error-panic", "localhost md65", "lustre", 0),
        ("mount-fails-no-osd-zfs", "localhost mgspool/mgt", "lustre", 0),
        ("cray-kfilnd-startup-failure", "localhost kfi", "network", 0),
        ("scsi-medium-error-raid6", "localhost sdg", "hardware", 0),
        ("fc-port-blackhole-multipath", "localhost host1", "hardware", 0),
        ("multipath-reinstate-race", "localhost 8:48", "hardware", 0),
        ("srp-aborts-reconnect", "localhost host4", "hardware", 0),
        ("mlx5-fatal-health", "localhost 0000:00:00.0", "network", 0),
        ("zfs-pools-suspended", "nas01 0000:08:00.0", "hardware", 0),
    ],
)
def test_each_real_log_gives_the_one_incident_that_its_source_describes(captures, name, suspect, layer, targets):
    (path,) = (captures / "logs").glob(f"*/{name}.*log")
    (incident,) = incidents(path)
    assert (incident["suspect"], incident["layer"], len(incident["targets"])) == (suspect, layer, targets)
    lines = path.read_text().split("\n")
    assert incident["evidence"] and all(lines[each["line"] - 1] == each["text"] for each in incident["evidence"])


@pytest.mark.parametrize("with_topology", [True, False])
def test_simulated_faults_give_one_incident_each_with_the_right_suspect(tmp_path, with_topology):
    results, false_alarms = score(tmp_path, 16, 1, with_topology=with_topology)
    assert ([truth.kind for truth, _, is_right in results if not is_right], false_alarms) == ([], [])


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("Mar", "\x1b[1;31mMar\x1b[0m").encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_an_incident_with_its_evidence_however_the_file_was_saved(tmp_path, saved):
    (tmp_path / "log").write_bytes(saved(LOG))
    (incident,) = incidents(tmp_path / "log", "--time", "2024-06-01")
    assert (incident["start"], incident["suspect"], incident["event_count"]) == ("2024-03-03T10:00:00Z", "oss1", 5)
    assert [(each["line"], each["text"]) for each in incident["evidence"]] == [*enumerate(LOG.split("\n")[:2], 1)]


def test_events_are_one_for_each_line_and_an_unparsed_one_is_counted(tmp_path):
    (tmp_path / "log").write_text(LOG)
    status, output, errors = run("--events", tmp_path / "log")
    rows = [json.loads(line) for line in output.splitlines()]
    assert [(row["line"], row["host"], row["kind"], row["target"], row["belongs_to"]) for row in rows] == [
        (1, "oss1", "lbug", "fs-OST0001", None),
        (2, "oss1", None, None, 1),
        (3, None, None, None, None),
        (4, "oss1", "repeats", None, 1),
        (5, None, None, None, None),
    ]
    assert (status, "log:5: has no header" in errors, rows[4]["time"]) == (0, True, None)


def test_the_table_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "log").write_text("[ 1.0] LustreError: \x1b[2J LBUG\n")
    _, output, _ = run("--evidence", "--host", "oss4", tmp_path / "log")
    assert "oss4: Lustre hit" in output and "\\x1b[2J" in output and "\x1b" not in output


def test_an_unreadable_file_does_not_cost_the_others(tmp_path):
    (tmp_path / "log").write_text(LOG)
    (tmp_path / "packed").write_bytes(b"\xfd7zXZ\0")
    status, output, errors = run("--json", tmp_path / "absent", tmp_path / "packed", tmp_path / "log")
    assert (status, len(json.loads(output)["incidents"])) == (2, 1)
    assert "absent: No such file" in errors and "packed with xz" in errors


def test_the_site_file_adds_kinds_a_zone_and_a_topology(tmp_path):
    kind = "[[syslog.kinds]]\nname = 'coolant'\npattern = 'leak at (?P<device>\\w+)'\nmeaning = 'coolant leaks'\n"
    site = f"timezone = 'Asia/Tokyo'\n[topology]\nnodes_file = 'nodes.csv'\n{kind}layer = 'hardware'\n"
    (tmp_path / "nodes.csv").write_text("Our nodes\r\nHost;NID;x\r\noss1.example.org;10.0.0.1@o2ib;two\r\n")
    (tmp_path / "log").write_text("2024-03-03T09:00:00 oss1 bmc: leak at pump2\n")
    (tmp_path / "site.toml").write_text(f"{site}sample = 'leak at pump1'")
    _, output, errors = run("--json", tmp_path / "log", "--config", tmp_path / "site.toml")
    (incident,) = json.loads(output)["incidents"]
    assert (incident["summary"], incident["start"]) == ("oss1.example.org pump2: coolant leaks", "2024-03-03T00:00:00Z")
    assert "nodes.csv:3: expected whole numbers" in errors
    (tmp_path / "site.toml").write_text(f"{site}sample = 'dry'")
    status, _, errors = run(tmp_path / "log", "--config", tmp_path / "site.toml")
    assert (status, "expected pattern to match a part of sample" in errors) == (2, True)


def test_it_loads_neither_django_nor_celery(tmp_path):
    (tmp_path / "log").write_text(LOG)
    (tmp_path / "site.toml").touch()
    arguments = ["correlate", tmp_path / "log", "--config", tmp_path / "site.toml"]
    command = [sys.executable, "-X", "importtime", "-m", "spiderops", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=CHECKOUT, check=True)
    assert "oss1" in result.stdout and " django" not in result.stderr and " celery" not in result.stderr
