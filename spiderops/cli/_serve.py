"""`spiderops serve PART`: one of the processes that `up` supervises."""

import ipaddress
import os
import resource
import signal
import threading
from argparse import Namespace
from typing import Any

from spiderops.cli._console import CommandError, UsageError
from spiderops.cli._database import checked_site, set_up_django, state_folder
from spiderops.site import Site
from spiderops.stack import StateFolder

DEFAULT_SYSLOG_PORT = 5514


def serve(arguments: Namespace) -> int:
    for variable in ("DATABASE_URL", *(["REDIS_URL"] if arguments.part in ("worker", "beat") else [])):
        if not os.environ.get(variable):
            raise UsageError(f"`serve {arguments.part}` needs {variable}; `spiderops up` runs all parts without it")
    site = checked_site(arguments.config, check_secrets=arguments.part == "poller")
    state = state_folder(arguments.state_dir)
    state.folder("")
    state.secret("secret-key")
    if not _is_loopback(arguments.listen):
        os.environ.setdefault("SPIDEROPS_ALLOWED_HOSTS", "*")
    os.environ.setdefault("SPIDEROPS_ALLOWED_HOSTS", f"localhost,127.0.0.1,[::1],{arguments.listen}")
    # Hundreds of servers each have a connection.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
    set_up_django(state)
    parts = {"poller": _poller, "receiver": _receiver, "worker": _worker, "beat": _beat, "web": _web}
    parts[arguments.part](site, state, arguments)
    return 0


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def _stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From a thread: the handler may interrupt a wait that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def _poller(site: Site, state: StateFolder, _: Namespace) -> None:
    from spiderops.polling.poller import Poller

    try:
        poller = Poller(site, state.folder("poller"))
    except (RuntimeError, OSError) as error:
        raise CommandError(str(error)) from error
    poller.run(_stop_on_signal())


def _receiver(site: Site, state: StateFolder, arguments: Namespace) -> None:
    from spiderops.events.receiver import Receiver

    port = arguments.syslog_port or site.syslog.port or DEFAULT_SYSLOG_PORT
    Receiver(site, port, state.folder("receiver")).run(_stop_on_signal())


def _worker(*_: object) -> None:
    from spiderops.celery import app

    # The tasks mostly wait for PostgreSQL, so threads do, and a long rollup never holds up correlation.
    app.worker_main(["--quiet", "worker", "--pool=threads", "--concurrency=6", "--without-gossip", "--without-mingle"])


def _beat(*_: object) -> None:
    from spiderops.celery import app

    app.start(["--quiet", "beat", "--scheduler=celery.beat.Scheduler"])


def _web(_site: Site, _state: StateFolder, arguments: Namespace) -> None:
    from django.core.wsgi import get_wsgi_application
    from django.urls import get_resolver
    from gunicorn.app.base import BaseApplication

    settings = {
        "bind": f"{bracketed(arguments.listen)}:{arguments.port}",
        "workers": 2,
        "threads": 4,
        "preload_app": True,
        "graceful_timeout": 2,
        "control_socket_disable": True,
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name in settings.keys() & self.cfg.settings.keys():
                self.cfg.set(name, settings[name])

        def load(self) -> Any:
            # Before the workers fork, so that each does not import the views again.
            _ = get_resolver().url_patterns
            return get_wsgi_application()

    Server().run()
