"""SpiderOps as `serve` runs it, on a PostgreSQL and a Redis of its own. Nothing starts again unless it is told to."""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import sys

import psycopg
import redis
from celery import Celery
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from spiderops.alerts.models import Evaluation
from spiderops.cli._product import free_port
from spiderops.inventory.models import Source
from spiderops.sql import execute
from spiderops.stack import StateFolder, Supervisor, start_postgres, start_redis
from tests.faults.truth import Truth, small_site
from tests.support.database import use_database
from tests.support.processes import CHECKOUT, COMMAND, descendants, eventually
from tests.support.receivers import Webhook
from tests.support.simulation import running_simulator

#: Each rule has a least hold, which then applies.
SHORT_HOLDS = "".join(
    f'[[alerts.overrides]]\nrule = "spiderops-{rule}"\nhold = 1\n' for rule in ("database-down", "alerting-stopped")
)
#: The small disk would page by itself.
QUIET_DISK = '[[alerts.overrides]]\nrule = "spiderops-disk-full"\nurgency = "ticket"\n'
# As on a large site, where a second process commits.
_WITH_WRITER = """
import django, runpy
django.setup()
from spiderops.polling import poller
poller._MANY_POLLS = 0
runpy.run_module("spiderops", run_name="__main__")
"""


class Fleet(contextlib.ExitStack):
    """A process is named by its part and its state folder, as in `poller-a`."""

    def __init__(self, folder, site=small_site, holds="", disk="32m"):
        super().__init__()
        self.folder, self._site, self._holds, self._disk_size = folder, site, holds, disk
        self.processes, self.lines_sent = {}, 0
        self.syslog_port, self.web_port = free_port(), free_port()

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._set_up()
            on_failure.pop_all()
        return self

    def _set_up(self):
        self.simulator = self.enter_context(running_simulator(self.folder / "simulator"))
        self.truth, self.hook = self.enter_context(Truth(self.simulator)), self.enter_context(Webhook(self.folder))
        self._has_own_disk = self._mount(self.folder / "disk")
        services = StateFolder(self.folder / "services")
        self._supervisor = self.enter_context(Supervisor(services.folder("logs"), lambda _: None))
        self.url, self.redis_url = start_postgres(services, self._supervisor), start_redis(services, self._supervisor)
        self.redis = self.enter_context(redis.Redis.from_url(self.redis_url))
        use_database(self.url)
        self.callback(connection.close)
        # No test here cuts the power.
        execute("ALTER SYSTEM SET fsync = off")
        execute("SELECT pg_reload_conf()")
        call_command("migrate", verbosity=0)
        hook = self.hook.receiver()
        receiver = "".join(f'{key} = {{ file = "{hook[key]["file"]}" }}\n' for key in ("url", "signing_key"))
        self.site_file = self.simulator.folder / "fleet.toml"
        self.site_file.write_text(
            f'{self._site(self.simulator)}\n[[receivers]]\nname = "hook"\ntype = "webhook"\n{receiver}{self._holds}'
        )
        self.callback(lambda: self.kill(*self.processes))

    def _mount(self, disk):
        disk.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={self._disk_size}", "tmpfs", disk]
        if subprocess.run(command, capture_output=True).returncode:
            return False
        self.callback(subprocess.run, ["umount", "--lazy", disk])
        return True

    def start(self, *names, with_writer=False):
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment |= {"DATABASE_URL": self.url, "REDIS_URL": self.redis_url}
        for name in names:
            part, _, state = name.partition("-")
            command = [sys.executable, "-c", _WITH_WRITER] if with_writer else COMMAND
            options = ["--state-dir", self.folder / "disk" / state, "--config", self.site_file]
            options += ["--syslog-port", self.syslog_port, "--port", self.web_port]
            with (self.folder / f"{name}.log").open("a") as log:
                self.processes[name] = subprocess.Popen(
                    [*command, "serve", part, *map(str, options)],
                    stdout=log,
                    stderr=log,
                    env=environment,
                    cwd=CHECKOUT,
                    start_new_session=True,
                )

    def kill(self, *names):
        for name in names:
            process = self.processes.pop(name)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def wait_until_shared(self):
        holders = Source.objects.values_list("poller", flat=True)
        count = sum(name.startswith("poller") for name in self.processes)
        eventually(lambda: len(found := set(holders.all())) == count and "" not in found)

    def wait_for_evaluation(self):
        times = Evaluation.objects.values_list("finished_at", flat=True)
        before = times.first()
        eventually(lambda: times.first() != before)

    def ask_for(self, task):
        """Without waiting for its turn in beat's schedule."""
        with Celery(set_as_current=False, broker=self.redis_url.replace("unix://", "redis+socket://")) as app:
            app.send_task(task, queue=settings.CELERY_TASK_DEFAULT_QUEUE)

    def pages(self, rule=""):
        """What the receiver was sent."""
        sent = [request.json for request in self.hook.accepted]
        return [each for each in sent if each["urgency"] == "page" and rule in each["rule"]]

    def spooled(self, folder):
        return list((self.folder / "disk" / folder).glob("*.json.gz"))

    def send_lines(self, count):
        """Numbered lines over TCP. It returns once the receiver has read them all, and hung up."""
        numbers = range(self.lines_sent, self.lines_sent + count)
        with eventually(self.syslog_connection) as stream:
            stream.sendall(b"".join(b"<6>1 - oss1 numbered - - - %d\n" % number for number in numbers))
            stream.shutdown(socket.SHUT_WR)
            assert stream.recv(1) == b""
        self.lines_sent += count

    def syslog_connection(self):
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", self.syslog_port), timeout=60)

    def assert_each_line_is_stored_once(self):
        query = "SELECT message::int FROM log_lines WHERE program = 'numbered' ORDER BY 1"
        self.send_lines(1)
        eventually(lambda: execute(f"{query} DESC LIMIT 1") == [(self.lines_sent - 1,)])
        assert [number for (number,) in execute(query)] == list(range(self.lines_sent))

    def _service(self, name):
        return next(child for child in self._supervisor._children if child.name == name).process

    @contextlib.contextmanager
    def without(self, service):
        """Both end abruptly: PostgreSQL has to replay its log, and Redis forgets all."""
        connection.close()
        self._service(service).send_signal(signal.SIGQUIT if service == "postgres" else signal.SIGKILL)
        self._service(service).wait()
        try:
            yield
        finally:
            self._supervisor.wait_until(self._both_answer, service)

    def _both_answer(self):
        with contextlib.suppress(psycopg.OperationalError, redis.RedisError), psycopg.connect(self.url):
            return self.redis.ping()

    @contextlib.contextmanager
    def frozen_database(self):
        """It keeps its connections and says nothing, like a server whose storage hangs."""
        server = self._service("postgres").pid
        os.kill(server, signal.SIGSTOP)
        pids = [server, *descendants(server)]
        try:
            _signal_all(pids, signal.SIGSTOP)
            yield
        finally:
            _signal_all(pids, signal.SIGCONT)

    @contextlib.contextmanager
    def full_disk(self):
        """Where no tmpfs may be mounted, the kernel is told to refuse every write of these processes to a file."""
        filler, pids = self.folder / "disk" / "filler", [each.pid for each in self.processes.values()]
        if self._has_own_disk:
            with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(4096))
        else:
            _limit_files(pids, 0)
        try:
            yield
        finally:
            filler.unlink(missing_ok=True)
            _limit_files(pids, resource.RLIM_INFINITY)

    @contextlib.contextmanager
    def caught_writing(self, table):
        """Gives a function that waits until so many transactions have got as far as writing to the table."""
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
        with psycopg.connect(self.url) as blocker:
            blocker.execute(f"LOCK TABLE {table} IN SHARE MODE")
            yield lambda count=1: eventually(lambda: execute(waiting, [table])[0][0] >= count)


def _signal_all(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _limit_files(pids, size):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
