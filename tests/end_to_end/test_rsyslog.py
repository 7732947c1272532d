"""The configuration in deploy/rsyslog, run by a real rsyslog."""

import contextlib
import shutil
import socket
import ssl
import subprocess

import pytest

from spiderops.cli._product import free_port
from spiderops.events.models import Incident
from spiderops.events.receiver import Receiver
from spiderops.events.tasks import correlate
from spiderops.inventory.models import Heartbeat
from spiderops.site import Site
from spiderops.sql import execute
from tests.support.processes import CHECKOUT, eventually
from tests.support.simulation import in_thread

LINE = "<3>Jan  1 00:00:00 {} kernel: Disk failure on sdq, disabling device.\n"


@contextlib.contextmanager
def rsyslog(folder, name, replacements, inlet=None):
    program = shutil.which("rsyslogd") or shutil.which("rsyslogd", path="/usr/sbin")
    if not program:
        pytest.skip("rsyslog is not installed")
    text = (CHECKOUT / "deploy/rsyslog" / name).read_text()
    places = {"/etc/pki/rsyslog": folder, "/var/spool/rsyslog": folder, "0.0.0.0": "127.0.0.1"}
    for old, new in (places | {'target="spiderops.example.org"': 'target="127.0.0.1"'} | replacements).items():
        text = text.replace(old, str(new))
    # rsyslog refuses a configuration whose default ruleset does nothing.
    own = f'module(load="imtcp")\ninput(type="imtcp" address="127.0.0.1" port="{inlet}")' if inlet else "*.* /dev/null"
    (folder / name).write_text(f"{own}\n{text}")
    with subprocess.Popen([program, "-n", "-f", folder / name, "-i", folder / f"{name}.pid"]) as process:
        try:
            yield
        finally:
            process.kill()


def connect(port):
    def attempt():
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port))

    return eventually(attempt, timeout=30)


@contextlib.contextmanager
def receiver(folder, port):
    with in_thread(Receiver(Site(), port, folder / "spool").run):
        eventually(Heartbeat.objects.exists)
        yield


def suspects():
    correlate()
    return set(Incident.objects.values_list("suspect", flat=True))


def test_a_line_sent_directly_becomes_an_incident(db, tmp_path):
    inlet, port = free_port(), free_port()
    with receiver(tmp_path, port), rsyslog(tmp_path, "direct.conf", {"5514": port}, inlet):
        with connect(inlet) as connection:
            connection.sendall(LINE.format("oss7").encode())
        assert eventually(suspects, timeout=30) == {"oss7 sdq"}


def test_relp_and_tls_end_at_the_relay_which_holds_lines_until_spiderops_is_up(db, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=spiderops.example.org"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    shutil.copy(certificate, tmp_path / "ca.pem")
    inlet, port, relp, tls = (free_port() for _ in range(4))
    ports = {'"5514"': f'"{port}"', '"2514"': f'"{relp}"', '"6514"': f'"{tls}"'}
    context = ssl.create_default_context(cafile=certificate)
    context.load_cert_chain(certificate, key)
    with rsyslog(tmp_path, "relay.conf", ports), rsyslog(tmp_path, "node.conf", ports, inlet):
        with connect(inlet) as connection:
            connection.sendall("".join(LINE.format("oss1").replace(".\n", f" {n}\n") for n in range(500)).encode())
        with (
            context.wrap_socket(connect(tls), server_hostname="spiderops.example.org") as connection,
            receiver(tmp_path, port),
        ):

            def has_all():
                # rsyslog leaves what came with the handshake unread until more follows.
                connection.sendall(LINE.format("oss2").encode())
                return execute("SELECT count(DISTINCT (host, message)) FROM log_lines WHERE host LIKE 'oss%'") == [
                    (501,)
                ]

            eventually(has_all, timeout=60)
    assert suspects() == {"oss1 sdq", "oss2 sdq"}
