"""Sources, site files and servers for the tests of doctor, push and pacing."""

import contextlib
import signal
import threading
from dataclasses import replace

from collectors.records import Record, Report
from collectors.registry import SERVER_SOURCES
from collectors.sources import ServerSource
from spiderops.cli import main


def _parse(result):
    result.require_status(0)
    return Report([Record("host", "made-up", {}, {"said": result.stdout.strip()})] if result.stdout else [])


def add_source(monkeypatch, folder, name, command, **fields):
    """Registers a source whose reading is whatever `command` prints. `{sudo}` in it is the prefix."""
    (folder / f"{name}.lock").touch()
    source = ServerSource(name, lambda sudo: command.replace("{sudo}", sudo), str(folder / f"{name}.lock"), _parse)
    monkeypatch.setitem(SERVER_SOURCES, name, replace(source, **fields))
    return SERVER_SOURCES[name]


def ssh_site_file(folder, sshd, nodes, sources, ssh=""):
    """Every name leads to the test's own sshd."""
    (folder / "ssh_config").write_text("Host *\n HostName 127.0.0.1\n UserKnownHostsFile /dev/null\n")
    (folder / "site.toml").write_text(
        f'[ssh]\nport = {sshd.port}\nkey_file = "{sshd.key}"\nknown_hosts = "{sshd.known_hosts}"\n'
        f'config_file = "ssh_config"\n{ssh}\n[polling]\nping = false\n'
        f'[[servers]]\nnodes = "{nodes}"\nsources = {sources!r}\n'
    )
    return folder / "site.toml"


def command(capsys, *arguments):
    """Runs `spiderops` in this process, where it sees the sources that the test has added."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        status = main(list(map(str, arguments)))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return status, *capsys.readouterr()


def use_test_database_in_commands(monkeypatch):
    monkeypatch.setattr("spiderops.cli._database._joined_or_opened", lambda *_: contextlib.nullcontext())


@contextlib.contextmanager
def web_server(wrap=lambda application: application):
    """The product's web application on a loopback port. Gives its URL."""
    from django.core.handlers.wsgi import WSGIHandler
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler

    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(wrap(WSGIHandler()))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
