"""State folders on Lustre, the private database's port, and the commands that containers run."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from spiderops.cli._product import free_port
from spiderops.inventory.models import Heartbeat
from spiderops.stack import StackError, StateFolder, Supervisor, _state, set_postgres_port, start_postgres
from tests.support.processes import spiderops


def test_a_state_folder_on_lustre_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    (tmp_path / "mounts").write_text(
        "/dev/vda / ext4 rw 0 0\n"
        f"10.0.0.1@o2ib:/atlas {tmp_path}/my\\040fs lustre rw,flock 0 0\n"
        f"/dev/vdb {tmp_path}/my\\040fs/local xfs rw 0 0\n"
    )
    monkeypatch.setattr(_state, "_MOUNTS", tmp_path / "mounts")
    (tmp_path / "link").symlink_to(tmp_path / "my fs")
    for name in ("my fs", "my fs/a/b", "link/a"):
        with pytest.raises(StackError, match="is on Lustre"), StateFolder(tmp_path / name).locked():
            pass
    assert not (tmp_path / "my fs").exists()
    for name in ("my fs2", "my fs/local/a"):
        with StateFolder(tmp_path / name).locked() as is_alone:
            assert is_alone


def test_the_private_database_opens_its_port_only_if_asked_and_starts_even_if_that_is_taken(tmp_path):
    state, port, said = StateFolder(tmp_path), free_port(), []

    def listens_on():
        with (
            Supervisor(state.folder("logs"), said.append) as supervisor,
            psycopg.connect(start_postgres(state, supervisor)) as server,
        ):
            return server.execute("SELECT current_setting('listen_addresses'), current_setting('port')").fetchone()

    assert listens_on()[0] == ""
    set_postgres_port(state, port)
    assert listens_on() == ("127.0.0.1", str(port))
    with socket.create_server(("127.0.0.1", port)):
        assert listens_on()[0] == ""
    assert f"port {port} is in use" in said[-1]


def test_prepare_makes_the_first_login_and_healthy_follows_the_heartbeat(db, tmp_path):
    environment = {"DATABASE_URL": db, "SPIDEROPS_STATE_DIR": str(tmp_path), "SPIDEROPS_PRODUCTION": "1"}
    result = spiderops("prepare", env=environment)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "first-password").read_text() not in result.stdout
    assert (tmp_path / "token").exists()
    Heartbeat.beat("poller", "one")
    assert [spiderops("healthy", part, env=environment).returncode for part in ("poller", "worker")] == [0, 1]


def test_parts_that_start_together_get_one_secret(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        for number in range(20):
            assert len(set(threads.map(StateFolder(tmp_path).secret, [f"key{number}"] * 8))) == 1
