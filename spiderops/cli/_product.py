"""`spiderops up` and `prepare`, and the steps that `demo` shares with it."""

import contextlib
import http.client
import os
import socket
import sys
from argparse import Namespace
from collections.abc import Iterator

import redis

from spiderops.cli._console import CommandError, UsageError, say
from spiderops.cli._database import check_rules, checked_site, database, open_database, stack_errors, state_folder
from spiderops.cli._serve import DEFAULT_SYSLOG_PORT, bracketed
from spiderops.server_urls import redis_url
from spiderops.site import SITE_FILE_VARIABLE, Site
from spiderops.stack import Child, StateFolder, Supervisor, start_redis


def up(arguments: Namespace) -> int:
    site = checked_site(arguments.config, check_secrets=True)
    with running(state_folder(arguments.state_dir), arguments) as product:
        syslog_port = _syslog_port(site)
        product.start_services(simulated_site="")
        product.start_parts(syslog_port)
        product.serve(f"Syslog:    {bracketed(site.syslog.listen)}:{syslog_port}, UDP and TCP")
    return 0


def prepare(arguments: Namespace) -> int:
    """What `up` does before it starts the parts."""
    if not os.environ.get("DATABASE_URL"):
        raise UsageError("`prepare` needs DATABASE_URL; `spiderops up` prepares its private database by itself")
    state = state_folder(arguments.state_dir)
    with database(state):
        _claim_database(simulated_site="")
        print(f"The database is ready. Login: {_first_login(state)}")
    return 0


@contextlib.contextmanager
def running(state: StateFolder, arguments: Namespace) -> Iterator["Product"]:
    with stack_errors(), state.locked() as is_alone:
        if not is_alone:
            raise CommandError(
                f"SpiderOps is already running on {state.path} (process {state.read('lock')}); "
                "stop it, or choose another --state-dir"
            )
        if problem := _bind_problem(arguments.listen, arguments.port):
            raise CommandError(f"cannot listen on port {arguments.port}: {problem}; choose another --port")
        with Supervisor(state.folder("logs"), say) as supervisor:
            try:
                yield Product(state, supervisor, arguments.listen, arguments.port)
            except KeyboardInterrupt:
                say("stopping")
                raise


class Product:
    def __init__(self, state: StateFolder, supervisor: Supervisor, listen: str, port: int) -> None:
        self.state, self.supervisor = state, supervisor
        self._listen, self._port = listen, port

    def start_services(self, simulated_site: str) -> None:
        if url := os.environ.get("REDIS_URL"):
            _check_redis(url)
        else:
            os.environ["REDIS_URL"] = start_redis(self.state, self.supervisor)
        open_database(self.state, self.supervisor)
        _claim_database(simulated_site)
        check_rules()
        from spiderops.inventory.models import Heartbeat

        # Signs of life from the last run must not pass for readiness. Other pollers keep their leases.
        Heartbeat.objects.update(details={"ready": False})
        self.state.publish({name: os.environ[name] for name in ("DATABASE_URL", "REDIS_URL", SITE_FILE_VARIABLE)})

    def start_parts(self, syslog_port: int) -> None:
        # For the links in notifications. Whoever gets one is on another machine.
        host = socket.getfqdn() if self._listen in ("0.0.0.0", "::") else bracketed(self._listen)
        os.environ.setdefault("SPIDEROPS_URL", f"http://{host}:{self._port}")
        say("starting the poller, the syslog receiver and the Celery worker")
        for part in ("poller", "receiver", "worker", "beat"):
            self._start(part, "--syslog-port", str(syslog_port))

    def serve(self, *notes: str) -> None:
        """Start the web server, say where it is, and keep everything running."""
        login = _first_login(self.state)
        # Only now, so that whoever waits for /healthz finds the token there.
        say("starting the web server")
        self._start("web", "--listen", self._listen, "--port", str(self._port))
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._listen, self._listen)
        self.supervisor.wait_until(lambda: _is_healthy(address, self._port), "the product to be ready")
        lines = [
            f"SpiderOps is ready at http://{bracketed(address)}:{self._port}/",
            f"Login:     {login}",
            f"API token: {self.state.path / 'token'}",
            *notes,
            "Press Ctrl-C to stop.",
        ]
        print("\n  ".join(lines), flush=True)
        self.supervisor.watch()

    def _start(self, part: str, *options: str) -> None:
        config = ["--config", path] if (path := os.environ[SITE_FILE_VARIABLE]) else []
        command = [
            sys.executable,
            "-P",
            "-m",
            "spiderops",
            "serve",
            part,
            "--state-dir",
            str(self.state.path),
        ]
        self.supervisor.start(Child(part, [*command, *config, *options]))


def _claim_database(simulated_site: str) -> None:
    from spiderops.inventory.models import Installation

    installation, _ = Installation.objects.get_or_create(id=1, defaults={"simulated_site": simulated_site})
    if (held := installation.simulated_site) != simulated_site:
        contents = f"the simulated site `{held}`" if held else "a real site"
        raise CommandError(f"this database holds {contents}; choose another --state-dir or DATABASE_URL")


def _first_login(state: StateFolder) -> str:
    """Make sure of the admin and the token file, and say how to log in."""
    from django.db import connection

    from spiderops.web.accounts import ensure_admin

    login = ensure_admin(state.read("first-password"), state.read("token"))
    connection.close()
    state.write("token", login.token)
    if not login.password:
        (state.path / "first-password").unlink(missing_ok=True)
        return f"{login.user} / (the password that you set)"
    file = state.write("first-password", login.password)
    # A service's output goes to a journal that others can read.
    is_secret = os.environ.get("SPIDEROPS_PRODUCTION") == "1"
    return f"{login.user} / {f'(the password in {file})' if is_secret else login.password}"


def free_port(address: str = "127.0.0.1") -> int:
    """A port that is free for both TCP and UDP."""
    for _ in range(100):
        with socket.socket(_family(address)) as probe:
            probe.bind((address, 0))
            port = int(probe.getsockname()[1])
        if not _bind_problem(address, port, socket.SOCK_DGRAM):
            return port
    raise CommandError(f"found no free port on {address}")


def _syslog_port(site: Site) -> int:
    address, port = site.syslog.listen, site.syslog.port or DEFAULT_SYSLOG_PORT
    problem = _bind_problem(address, port) or _bind_problem(address, port, socket.SOCK_DGRAM)
    if not problem:
        return port
    if site.syslog.model_fields_set:
        raise CommandError(
            f"cannot listen for syslog on {address} port {port}: {problem}; see [syslog] in the site file"
        )
    # Nobody asked for this port, so a second installation on one machine may use another.
    say(f"port {port} is in use, so syslog is received on another")
    return free_port(address)


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _bind_problem(address: str, port: int, kind: socket.SocketKind = socket.SOCK_STREAM) -> str | None:
    try:
        with socket.socket(_family(address), kind) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
            probe.bind((address, port))
    except OSError as error:
        return str(error.strerror or error).lower()
    return None


def _check_redis(url: str) -> None:
    try:
        with redis.Redis.from_url(redis_url(url), socket_connect_timeout=10, socket_timeout=10) as server:
            server.ping()
    except (redis.RedisError, ValueError) as error:
        raise CommandError(f"cannot connect to REDIS_URL: {error}") from error


def _is_healthy(address: str, port: int) -> bool:
    try:
        with contextlib.closing(http.client.HTTPConnection(address, port, timeout=5)) as connection:
            # The address need not be among the allowed hosts.
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
