"""`spiderops backup` and `restore`, on real servers."""

import io
import json
import os
import random
import shutil
import subprocess
import threading
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from spiderops.backup._archive import BadArchive, Reader, Writer
from spiderops.backup._save import save
from spiderops.backup._state_files import stage_file, staging
from spiderops.metrics import retention
from spiderops.site import Site
from spiderops.stack import StateFolder, Supervisor, start_postgres
from spiderops.stack._programs import _local_postgres
from tests.support import releases
from tests.support.database import column, now, ost, poll
from tests.support.operating import command
from tests.support.processes import COMMAND, spiderops

TIMESCALEDB = "/var/cache/spiderops-timescaledb/usr/lib/postgresql/17/bin"
# A restore records itself, and an upgrade its time.
OWN_TRACES = ("web_auditentry", "django_migrations")


def succeeds(*arguments, **options):
    result = spiderops(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def without_traces(tables):
    return {name: rows for name, rows in tables.items() if name not in OWN_TRACES}


def definitions(url):
    """Of all that a restore takes away for a while."""
    query = """
        SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal AND tgname NOT LIKE 'ts%'
        UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1
    """
    with psycopg.connect(url) as server:
        return server.execute(query).fetchall()


def repacked(data, change):
    """A sound archive, with each heading passed through `change`. None drops a section."""
    reader, stream = Reader(io.BytesIO(data)), io.BytesIO()
    writer = Writer(stream)
    writer.add(change(reader.manifest))
    for heading, blocks in reader.sections():
        if changed := change(heading):
            writer.add(changed, blocks)
    writer.finish()
    return stream.getvalue()


def poll_twice(time):
    poll("oss1", time.timestamp() - 10, ost(epoch=str(time), write_bytes=0))
    poll("oss1", time.timestamp(), ost(epoch=str(time), write_bytes=7))


@pytest.fixture
def saved(db, tmp_path):
    """The bytes of a backup of `db`, which has changed since."""
    poll_twice(now() - timedelta(hours=1))
    (tmp_path / "secret-key").write_text("then")
    save(stream := io.BytesIO(), tmp_path, lambda *_: None)
    poll_twice(now())
    (tmp_path / "secret-key").write_text("now")
    connection.close()
    return stream.getvalue()


def test_an_old_release_goes_from_the_private_server_into_timescaledb_and_back(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", plain := os.pathsep.join(each for each in os.get_exec_path() if each != TIMESCALEDB))
    if not Path(TIMESCALEDB).exists() or any(each.has_timescale for each in _local_postgres({})):
        pytest.skip("needs TimescaleDB from .ci/install-timescaledb, and no other")
    old, large, back = (StateFolder(tmp_path / name) for name in ("old", "large", "back"))
    release = releases.RELEASES[0]
    shutil.copytree(release / "poller", old.path / "poller")
    key, spooled = old.secret("secret-key"), next((release / "poller").iterdir())
    with Supervisor(old.folder("logs"), print) as supervisor:
        releases.load_database(release, url := start_postgres(old, supervisor))
        original = releases.contents(url)
    succeeds("backup", tmp_path / "first", "--state-dir", old.path)
    assert (tmp_path / "first").stat().st_mode & 0o777 == 0o600
    with (tmp_path / "first").open("rb") as file:
        assert len(Reader(file).manifest["migrations"]) == len(original["django_migrations"]), "it was migrated"

    with Supervisor(large.folder("logs"), print) as supervisor:
        monkeypatch.setenv("PATH", f"{plain}:{TIMESCALEDB}")
        named = {"DATABASE_URL": (url := start_postgres(large, supervisor))}
        monkeypatch.setenv("PATH", plain)
        succeeds("restore", tmp_path / "first", "--state-dir", large.path, env=named)
        upgraded = releases.contents(url)
        assert releases.lost(original, upgraded) == []
        with psycopg.connect(url) as server:
            hypertables = server.execute("SELECT count(*) FROM timescaledb_information.hypertables").fetchone()
            assert hypertables == (len(upgraded["metrics_timetable"]),)
            assert server.execute("SELECT count(*) FROM grafana.ost_samples").fetchone()[0] > 0
        piped = [*COMMAND, "backup", "-", "--state-dir", large.path]
        with subprocess.Popen(piped, stdout=subprocess.PIPE, env=os.environ | named) as backup:
            subprocess.run([*COMMAND, "restore", "-", "--state-dir", back.path], stdin=backup.stdout, check=True)
        assert backup.returncode == 0

    assert not json.loads(back.read("services/postgres.json"))["timescale"]
    assert back.read("secret-key") == key and (back.path / "secret-key").stat().st_mode & 0o777 == 0o600
    assert (back.path / "poller" / spooled.name).read_bytes() == spooled.read_bytes()
    with Supervisor(back.folder("logs"), print) as supervisor:
        url = start_postgres(back, supervisor)
        assert without_traces(releases.contents(url)) == without_traces(upgraded)
        with psycopg.connect(url) as server:
            next_id = server.execute("SELECT nextval('inventory_component_id_seq')").fetchone()[0]
            assert next_id > max(row["id"] for row in original["inventory_component"])
            with pytest.raises(psycopg.errors.ForeignKeyViolation):
                server.execute("UPDATE metrics_tally SET component_id = -component_id")


def test_a_backup_is_one_moment_and_holds_up_neither_polls_nor_retention(db, tmp_path):
    poll_twice(now() - timedelta(days=400))
    with psycopg.connect(db) as server:
        server.execute("DELETE FROM metrics_dirtybucket")
        server.execute("CREATE TABLE notes AS SELECT 'an admin made this' AS text")
    before, made, done = releases.contents(db), definitions(db), []

    def product():
        poll_twice(now())
        retention.expire_samples(Site(), now())
        connection.close()
        done.append(True)

    def after_a_table(*_):
        if not done:
            (thread := threading.Thread(target=product)).start()
            thread.join()
            assert done

    with (tmp_path / "backup").open("wb") as file:
        save(file, tmp_path, after_a_table)
    assert column("samples_ost", "write_bytes") == [7, 7]
    retention.expire_samples(Site(), now())
    assert column("samples_ost", "write_bytes") == [7]
    connection.close()
    result = succeeds("restore", tmp_path / "backup", "--replace", "--state-dir", tmp_path, env={"DATABASE_URL": db})
    assert "the table notes is left out" in result.stderr and before.pop("notes")
    assert definitions(db) == made
    after = releases.contents(db)
    assert without_traces(after) == without_traces(before)
    assert [row["action"] for row in after["web_auditentry"]] == ["spiderops restore"]


def test_a_restore_that_is_refused_or_fails_late_changes_nothing(db, saved, tmp_path):
    before = releases.contents(db)

    def refused(data, *options):
        arguments = [*COMMAND, "restore", "-", "--state-dir", tmp_path, *options]
        result = subprocess.run(arguments, input=data, capture_output=True, env=os.environ | {"DATABASE_URL": db})
        assert releases.contents(db) == before
        assert (tmp_path / "secret-key").read_text() == "now" and not (tmp_path / "restoring").exists()
        return f"{result.returncode} {result.stderr.decode()}"

    assert refused(saved).startswith("1 spiderops: the database has data, in ")
    assert refused(saved[:-1], "--replace").startswith("2 spiderops: standard input is incomplete")
    newer = repacked(saved, lambda each: each | {"migrations": [["metrics", "9999_later"]]})
    assert "2 spiderops: standard input is from a newer release" in refused(newer, "--replace")
    with psycopg.connect(db):
        assert "1 spiderops: the database has other connections" in refused(saved, "--replace")
    with StateFolder(tmp_path).locked():
        assert "1 spiderops: SpiderOps is running on" in refused(saved, "--replace")


@pytest.fixture
def empty_db(postgres):
    with releases.empty_database(postgres) as url:
        yield url


def test_another_programs_database_is_never_replaced(empty_db, tmp_path):
    with psycopg.connect(empty_db) as server:
        server.execute("CREATE TABLE payroll AS SELECT 1 AS id")
    with (tmp_path / "backup").open("wb") as file:
        (writer := Writer(file)).add({"made_at": "", "migrations": []})
        writer.finish()
    options = {"env": {"DATABASE_URL": empty_db}}
    result = spiderops("restore", tmp_path / "backup", "--replace", "--state-dir", tmp_path, **options)
    assert result.returncode == 1 and "it has the table payroll" in result.stderr
    assert releases.contents(empty_db) == {"payroll": [{"id": 1}]}
    result = spiderops("backup", tmp_path / "backup", "--replace", "--state-dir", tmp_path, **options)
    assert result.returncode == 1 and "nothing to back up" in result.stderr
    assert [each.name for each in tmp_path.glob("backup*")] == ["backup"]
    assert Reader(io.BytesIO((tmp_path / "backup").read_bytes())).manifest["migrations"] == []


def small_archive():
    writer = Writer(stream := io.BytesIO())
    writer.add({"made_at": "2026-01-31T14:00:00Z"})
    writer.add({"table": "one"}, [b"some", b" rows"])
    writer.add({"table": "two"}, [b"more rows"])
    writer.finish()
    return stream.getvalue()


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("kind", [io.BytesIO, Pipe])
def test_every_cut_and_every_changed_byte_is_found(kind):
    def read(data):
        return [b"".join(blocks) for _, blocks in Reader(kind(data)).sections()]

    data = small_archive()
    assert read(data) == [b"some rows", b"more rows"]
    for at in range(len(data)):
        for spoiled in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], data + data[: at + 1]):
            with pytest.raises(BadArchive):
                read(spoiled)


def test_a_large_table_passes_in_blocks():
    rows = random.Random(1).randbytes(3 * 2**20 + 5)
    writer = Writer(stream := io.BytesIO())
    writer.add({})
    writer.add({}, [rows[:100], rows[100:]])
    writer.finish()
    [blocks] = [list(blocks) for _, blocks in Reader(Pipe(stream.getvalue())).sections()]
    assert b"".join(blocks) == rows and max(map(len, blocks)) == 2**20


@pytest.mark.parametrize("name", ["../outside", "/etc/outside", "poller/../../outside", "services/postgres.json"])
def test_a_backup_cannot_write_outside_its_part_of_the_state_folder(tmp_path, name):
    with pytest.raises(BadArchive, match="no part of a state folder"):
        stage_file(tmp_path / "staged", name.replace("/etc", str(tmp_path)), [b"text"])
    assert list(tmp_path.iterdir()) == []


def test_a_spool_that_outlived_the_database_is_kept(tmp_path):
    (tmp_path / "poller").mkdir()
    (tmp_path / "poller/name").write_text("newer")
    with staging(tmp_path) as staged:
        for name in ("poller/name", "receiver/0.json.gz"):
            stage_file(staged, name, [b"older"])
    assert [(tmp_path / name).read_text() for name in ("poller/name", "receiver/0.json.gz")] == ["newer", "older"]


def test_mistakes_are_named_before_any_server_starts(tmp_path, capsys):
    (tmp_path / "whole").write_bytes(small_archive())
    (tmp_path / "cut").write_bytes(small_archive()[:-9])
    (tmp_path / "other").write_bytes(b"PGDMP")
    assert command(capsys, "restore", tmp_path / "whole", "--check")[:2] == (
        0,
        "The backup of 2026-01-31T14:00:00Z is whole, with 2 tables.\n",
    )
    for (action, name), words in {
        ("restore", "cut"): "cut is incomplete",
        ("restore", "other"): "other is not a SpiderOps backup",
        ("restore", "absent"): "No such file",
        ("backup", "whole"): "whole exists; name a new file, or add --replace",
        ("backup", "absent/new"): "cannot write",
        ("backup", "new"): "holds no database",
    }.items():
        status, _, errors = command(capsys, action, tmp_path / name, "--state-dir", tmp_path / "state")
        assert status == 2 and words in errors
    assert sorted(each.name for each in tmp_path.iterdir()) == ["cut", "other", "whole"]
