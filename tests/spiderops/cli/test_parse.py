import subprocess
import sys

import pytest

from tests.support import samples
from tests.support.processes import COMMAND, parsed, spiderops


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "any name").write_text(samples.oss())
    return tmp_path / "any name"


def test_json_lines(dump):
    host, ost, _ = parsed(dump)
    values = {"health": "healthy", "healthy": True}
    assert host == {"kind": "host", "id": {"lustre_version": "2.15.5"}, "values": values, "file": str(dump)}
    assert ost["values"]["write_bytes"] == 3145728


def test_the_table_keeps_escape_codes_off_the_terminal(dump):
    dump.write_text(samples.oss().replace("2.15.5", "\x1b[2J"))
    output = spiderops("parse", dump).stdout
    assert "\x1b" not in output
    assert ["write_bytes", "3,145,728"] in [line.split() for line in output.splitlines()]


def test_a_skipped_part_warns_with_file_and_line_and_exits_0(dump):
    dump.write_text(samples.oss().replace("kbytesfree=400", "kbytesfree=lots"))
    (dump.parent / "notes").write_text("nothing to see")
    result = spiderops("parse", dump.parent)
    assert result.returncode == 0
    assert result.stderr.splitlines() == [
        f"warning: {dump}:4: osd-ldiskfs.lab-OST000a.kbytesfree: not a count: 'lots'",
        f"warning: {dump.parent}/notes: not in a format that SpiderOps reads",
    ]


def test_a_missing_file_exits_2_and_costs_no_other(dump):
    result = spiderops("parse", "--json", dump.parent / "absent", dump)
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 3)
    assert "absent: No such file" in result.stderr


@pytest.mark.parametrize("content", [b"", b"\x1f\x8b broken", bytes(range(256)), b'[{"driveRef": '])
def test_nothing_readable_exits_2(dump, content):
    dump.write_bytes(content)
    result = spiderops("parse", dump)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_it_loads_neither_django_nor_celery(dump):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND[1], "parse", dump], capture_output=True, text=True
    )
    assert "collectors.lustre" in imports.stderr
    assert not any(name in imports.stderr for name in ("django", "celery", "paramiko"))
