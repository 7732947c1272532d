"""PostgreSQL and Redis, private to a state folder: sockets that other users cannot reach, and no port unasked."""

import contextlib
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg

from spiderops.stack._programs import Postgres, choose_postgres, choose_redis
from spiderops.stack._state import StackError, StateFolder
from spiderops.stack._supervisor import Child, Supervisor

_SETTINGS = {
    "shared_buffers": "512MB",
    "work_mem": "32MB",
    "max_wal_size": "2GB",
    "max_locks_per_transaction": "512",
    # Compiling a query over many partitions takes longer than running it.
    "jit": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
}
_TIMESCALE_SETTINGS = {
    "shared_preload_libraries": "timescaledb",
    "timescaledb.telemetry_level": "off",
}
# PostgreSQL refuses to run as root. The first of these accounts that exists runs it instead.
_ACCOUNTS = ("spiderops", "postgres", "nobody")
_SHORT_PATH = 75


def postgres_port(state: StateFolder) -> int | None:
    """The port of 127.0.0.1 that was opened for Grafana."""
    return int(state.read("services/postgres-port") or 0) or None


def set_postgres_port(state: StateFolder, port: int) -> None:
    """It takes effect at the next start. 0 is none."""
    state.write("services/postgres-port", str(port))


def start_postgres(state: StateFolder, supervisor: Supervisor) -> str:
    """Start the state folder's PostgreSQL, making it if need be, and return its URL."""
    home = state.folder("services") / "postgres"
    as_user = _prepare_home(home)
    made_with = _made_with(state, home)
    postgres = choose_postgres(made_with, as_user, supervisor.say)
    with_timescale = (made_with or postgres).has_timescale
    record = {"folder": str(postgres.folder), "timescale": with_timescale}
    state.write("services/postgres.json", json.dumps(record))
    password = state.secret("services/postgres-password")
    # The server reaches its folder through an open descriptor. So the folders above it can stay closed to
    # its account (root's home, for one), and the path of its socket is short.
    descriptor = os.open(home, os.O_RDONLY)
    supervisor.callback(os.close, descriptor)
    inside = f"/proc/self/fd/{descriptor}"
    options = {"pass_fds": [descriptor], "cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}, **as_user}
    supervisor.say(f"starting PostgreSQL {postgres.major}{' with TimescaleDB' if with_timescale else ''}")
    if not made_with:
        _initialise(postgres, home, inside, password, options)
    port = _usable_port(state, supervisor)
    sockets = {"unix_socket_directories": inside, "listen_addresses": "127.0.0.1" if port else "", "port": port or 5432}
    settings = _SETTINGS | sockets | (_TIMESCALE_SETTINGS if with_timescale else {})
    command = [
        str(postgres.folder / "postgres"),
        "-D",
        f"{inside}/data",
        *(f"--{k}={v}" for k, v in settings.items()),
    ]
    supervisor.start(Child("postgres", command, options, signal.SIGINT, is_service=True))
    url = f"postgresql://spiderops:{password}@{quote(str(_short(home, supervisor)), safe='')}:{port or 5432}/"
    supervisor.wait_until(lambda: _ensure_database(url), "PostgreSQL", timeout=600)
    return url + "spiderops"


def start_redis(state: StateFolder, supervisor: Supervisor) -> str:
    home = state.folder("services")
    program = choose_redis(supervisor.say)
    supervisor.say("starting Redis")
    command = [
        str(program),
        "--port",
        "0",
        "--unixsocket",
        "redis.sock",
        "--unixsocketperm",
        "600",
        "--save",
        "",
    ]
    supervisor.start(Child("redis", command, {"cwd": home}, is_service=True))
    path = _short(home, supervisor) / "redis.sock"
    supervisor.wait_until(lambda: _accepts(path), "Redis")
    return f"unix://{path}"


def _usable_port(state: StateFolder, supervisor: Supervisor) -> int | None:
    """Monitoring matters more than Grafana, so a port that is taken does not stop the start."""
    if not (port := postgres_port(state)):
        return None
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        supervisor.say(f"warning: port {port} is in use, so Grafana cannot reach the database")
        return None
    return port


def _prepare_home(home: Path) -> dict[str, Any]:
    """Make PostgreSQL's folder, and return the subprocess options for the account that owns it."""
    home.mkdir(mode=0o700, exist_ok=True)
    if os.geteuid() != 0:
        return {}
    if home.stat().st_uid == 0:
        accounts = {account.pw_name: account for account in pwd.getpwall()}
        account = next((accounts[name] for name in _ACCOUNTS if name in accounts), None)
        if not account:
            raise StackError("PostgreSQL cannot run as root; create an account named spiderops for it")
        # All of it, since a copy of the folder that root made belongs to root.
        for path in (*home.rglob("*"), home):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
    return {"user": home.stat().st_uid, "group": home.stat().st_gid, "extra_groups": []}


def _made_with(state: StateFolder, home: Path) -> Postgres | None:
    version = home / "data" / "PG_VERSION"
    if not version.exists():
        return None
    record = json.loads(state.read("services/postgres.json") or "{}")
    return Postgres(Path(record.get("folder", "/")), int(version.read_text()), record.get("timescale", False))


def _initialise(postgres: Postgres, home: Path, inside: str, password: str, options: dict[str, Any]) -> None:
    # Under another name until it is whole, so that an interrupted start leaves nothing half made.
    shutil.rmtree(home / "new", ignore_errors=True)
    (home / "password").write_text(password)
    (home / "password").chmod(0o644)
    arguments = [
        "-U",
        "spiderops",
        "--auth=scram-sha-256",
        f"--pwfile={inside}/password",
        "-E",
        "UTF8",
        "--locale=C",
    ]
    command = [str(postgres.folder / "initdb"), "-D", f"{inside}/new", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, **options)
    (home / "password").unlink()
    if result.returncode:
        raise StackError(f"initdb failed: {result.stderr.strip()}")
    (home / "new").rename(home / "data")


def _short(folder: Path, supervisor: Supervisor) -> Path:
    """A path to the folder that fits in a socket address of 107 bytes, and in a URL."""
    if len(os.fsencode(folder)) <= _SHORT_PATH and quote(str(folder)) == str(folder):
        return folder
    link = Path(supervisor.enter_context(tempfile.TemporaryDirectory(prefix="spiderops-", dir="/tmp"))) / "s"
    link.symlink_to(folder)
    return link


def _ensure_database(server_url: str) -> bool:
    try:
        with psycopg.connect(server_url + "postgres", autocommit=True, connect_timeout=5) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = 'spiderops'").fetchone():
                connection.execute("CREATE DATABASE spiderops")
    except psycopg.OperationalError:
        return False
    return True


def _accepts(path: Path) -> bool:
    with contextlib.closing(socket.socket(socket.AF_UNIX)) as probe:
        return probe.connect_ex(str(path)) == 0
