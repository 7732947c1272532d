"""`spiderops serve PART`: one of the processes that `up` supervises."""

import ipaddress
import os
import signal
import socket
import struct
import threading
from argparse import Namespace
from typing import Any

from spiderops.cli._console import CommandError, UsageError
from spiderops.cli._database import check_rules, checked_site, set_up_django, stack_errors, state_folder
from spiderops.site import Site
from spiderops.stack import StateFolder
from spiderops.tuning import allow_many_files, collect_garbage_seldom, share_one_heap, tune_for_many_threads

DEFAULT_SYSLOG_PORT = 5514
_SILENCE_SECONDS = 10


def serve(arguments: Namespace) -> int:
    for variable in ("DATABASE_URL", *(["REDIS_URL"] if arguments.part in ("worker", "beat") else [])):
        if not os.environ.get(variable):
            raise UsageError(f"`serve {arguments.part}` needs {variable}; `spiderops up` runs all parts without it")
    site = checked_site(arguments.config, check_secrets=arguments.part == "poller")
    state = state_folder(arguments.state_dir)
    with stack_errors():
        state.refuse_lustre()
    state.folder("")
    state.secret("secret-key")
    if not _is_loopback(arguments.listen):
        os.environ.setdefault("SPIDEROPS_ALLOWED_HOSTS", "*")
    os.environ.setdefault("SPIDEROPS_ALLOWED_HOSTS", f"localhost,127.0.0.1,[::1],{arguments.listen}")
    allow_many_files()
    share_one_heap()
    set_up_django(state)
    if arguments.part in ("poller", "receiver", "worker") and site.receivers:
        from spiderops.alerts._sentinel import stand_watch

        stand_watch(site, state.path / "sentinel")
    if arguments.part == "poller":
        _poller(site, state)
    elif arguments.part == "receiver":
        _receiver(site, state, arguments.syslog_port or site.syslog.port or DEFAULT_SYSLOG_PORT)
    elif arguments.part == "web":
        _web(f"{bracketed(arguments.listen)}:{arguments.port}")
    else:
        check_rules()
        _celery(arguments.part)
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


def _poller(site: Site, state: StateFolder) -> None:
    from spiderops.polling.poller import Poller

    try:
        poller = Poller(site, state.folder("poller"))
    except (RuntimeError, OSError) as error:
        raise CommandError(str(error)) from error
    tune_for_many_threads()
    poller.run(_stop_on_signal())


def _receiver(site: Site, state: StateFolder, port: int) -> None:
    from spiderops.events.receiver import Receiver

    Receiver(site, port, state.folder("receiver")).run(_stop_on_signal())


def _celery(part: str) -> None:
    # Django's checks would load every page and route, which takes as long as the rest of the start.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    from spiderops.celery import app

    options = {
        # The tasks mostly wait for PostgreSQL, so threads do, and a long rollup never holds up correlation.
        "worker": ["--pool=threads", "--concurrency=6", "--without-gossip", "--without-mingle"],
        # The schedule is in the code, so beat needs no file of its own.
        "beat": ["--scheduler=spiderops.stack._beat:Scheduler"],
    }
    app.start(["--quiet", part, *options[part]])


def _web(address: str) -> None:
    from django.core.wsgi import get_wsgi_application
    from django.urls import get_resolver
    from gunicorn.app.base import BaseApplication

    settings = {
        "bind": address,
        "workers": 2,
        "threads": 4,
        "preload_app": True,
        "graceful_timeout": 2,
        "control_socket_disable": True,
        "when_ready": _hang_up_on_silence,
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name in settings.keys() & self.cfg.settings.keys():
                self.cfg.set(name, settings[name])

        def load(self) -> Any:
            # Before the workers fork, so that each does not import the views again.
            _ = get_resolver().url_patterns
            application = get_wsgi_application()
            collect_garbage_seldom()
            return application

    Server().run()


def _hang_up_on_silence(server: Any) -> None:
    """gunicorn waits for ever on a client that dies in mid-request. Accepted sockets inherit these options."""
    for listener in server.LISTENERS:
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _SILENCE_SECONDS, 0))
