"""Grafana's role and views, and the command that sets them up."""

from datetime import timedelta

import psycopg
import pytest
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db.migrations import Migration

from spiderops.grafana.reader import ReaderError, set_up_reader
from spiderops.metrics.retention import expire
from spiderops.sql import execute
from tests.support.database import now, ost, poll
from tests.support.processes import spiderops


def test_the_command_gives_a_role_that_reads_the_views_and_nothing_else(db, tmp_path):
    result = spiderops("grafana", "--state-dir", tmp_path, "--console-url", "https://mon/", env={"DATABASE_URL": db})
    assert result.returncode == 0, result.stderr
    lines = (tmp_path / "grafana.env").read_text().splitlines()
    given = dict(line.removeprefix("SPIDEROPS_GRAFANA_").split("=", 1) for line in lines)
    assert given["PASSWORD"] not in result.stdout + result.stderr
    with psycopg.connect(db, user=given["USER"], password=given["PASSWORD"], autocommit=True) as reader:
        assert reader.execute("SELECT url FROM grafana.console").fetchall() == [("https://mon",)]
        reader.execute("SET default_transaction_read_only = off")
        tables = [name for (name,) in execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        assert "auth_user" in tables
        writes = ["DELETE FROM grafana.console", "CREATE TABLE grafana.own ()", "CREATE TABLE public.own ()"]
        for statement in [*(f"SELECT * FROM public.{name}" for name in tables), *writes]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(statement)
    execute("GRANT SELECT (password) ON auth_user TO PUBLIC")
    with pytest.raises(ReaderError, match="rights on the table auth_user"):
        set_up_reader("secret", None)


def test_the_views_hold_up_no_migration_and_no_retention(db):
    role, old = set_up_reader("secret", None), now() - timedelta(days=9)
    poll("oss1", old.timestamp(), ost(write_bytes=0))
    poll("oss1", old.timestamp() + 10, ost(write_bytes=5))
    emit_pre_migrate_signal(0, False, "default", plan=[(Migration("later", "inventory"), False)])
    execute("ALTER TABLE inventory_component ALTER COLUMN name TYPE varchar(500)")
    emit_post_migrate_signal(0, False, "default")
    with psycopg.connect(db, user=role, password="secret", autocommit=True) as reader:
        query = "SELECT name, write_bytes FROM grafana.ost_samples JOIN grafana.targets ON id = component_id"
        assert reader.execute(query).fetchall() == [("fs-OST0000", 5)]
        expire("samples_ost", now(), lambda _: False)
        assert reader.execute(query).fetchall() == []
