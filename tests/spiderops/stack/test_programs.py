"""Which PostgreSQL a state folder gets."""

import pytest

from spiderops.stack import StackError, _programs
from spiderops.stack._programs import Postgres, choose_postgres


@pytest.fixture
def choose(tmp_path, monkeypatch):
    def fake(name, major, timescale=False):
        folder = tmp_path / name / "bin"
        (folder.parent / "share/extension").mkdir(parents=True)
        folder.mkdir()
        (folder / "initdb").touch()
        (folder / "postgres").write_text(f"#!/bin/sh\necho 'postgres (PostgreSQL) {major}.1'\n")
        (folder / "postgres").chmod(0o755)
        if timescale:
            (folder.parent / "share/extension/timescaledb.control").touch()
        return folder

    def choose(local, *, online, made_with=None, bundled=None):
        def install(name, spec, say):
            return fake("conda", name.rpartition("-")[2]).parent if online else None

        monkeypatch.setenv("PATH", ":".join(str(fake(f"local{each[0]}", *each)) for each in local))
        monkeypatch.setattr(_programs, "_PACKAGED_FOLDERS", ())
        monkeypatch.setattr(_programs, "_install", install)
        monkeypatch.setattr(_programs, "_bundled_programs", lambda: fake("bundle", bundled) if bundled else tmp_path)
        chosen = choose_postgres(made_with and Postgres(tmp_path / "gone", *made_with), {}, print)
        return chosen.folder.parent.name, chosen.major

    return choose


@pytest.mark.parametrize(
    ("local", "online", "made_with", "expected"),
    [
        ([(18,), (16, True)], True, None, ("local16", 16)),
        ([(18,)], True, None, ("conda", 17)),
        ([(14, True), (15,), (16,)], False, None, ("local16", 16)),
        ([(15,), (17, True)], True, (15, False), ("local15", 15)),
        ([(17, True)], True, (16, False), ("conda", 16)),
    ],
)
def test_the_order_of_choice(choose, local, online, made_with, expected):
    assert choose(local, online=online, made_with=made_with) == expected


@pytest.mark.parametrize(
    ("local", "online", "made_with", "message"),
    [
        ([(14,)], False, None, "install PostgreSQL 15 or later"),
        ([(17,)], False, (16, False), "made by PostgreSQL 16 and"),
        ([(17,)], True, (17, True), "made by PostgreSQL 17 with TimescaleDB"),
    ],
)
def test_no_fitting_server_is_a_clear_error(choose, local, online, made_with, message):
    with pytest.raises(StackError, match=message):
        choose(local, online=online, made_with=made_with)


@pytest.mark.parametrize(
    ("local", "made_with", "expected"),
    [
        ((18,), None, "bundle"),
        ((16, True), None, "local16"),
        ((17,), (17, False), "bundle"),
        ((16,), (16, False), "local16"),
    ],
)
def test_a_bundles_server_is_used_where_it_fits(choose, local, made_with, expected):
    assert choose([local], online=True, made_with=made_with, bundled=17)[0] == expected
