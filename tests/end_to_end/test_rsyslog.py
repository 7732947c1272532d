"""The forwarding rule in the manual, run by a real rsyslog."""

import re
import shutil
import socket
import subprocess

import pytest

from spiderops.cli._product import free_port
from spiderops.events.models import Incident
from spiderops.events.receiver import Receiver
from spiderops.events.tasks import correlate
from spiderops.inventory.models import Heartbeat
from spiderops.site import Site
from tests.support.processes import CHECKOUT, eventually
from tests.support.simulation import in_thread


def test_a_line_through_rsyslog_becomes_an_incident(db, tmp_path):
    program = shutil.which("rsyslogd") or shutil.which("rsyslogd", path="/usr/sbin")
    if not program:
        pytest.skip("rsyslog is not installed")
    inlet, port = free_port(), free_port()
    rule = re.search(r"```rsyslog\n(.*?)```", (CHECKOUT / "docs/sources.md").read_text(), re.S)[1]
    (tmp_path / "rsyslog.conf").write_text(
        f'module(load="imudp")\ninput(type="imudp" address="127.0.0.1" port="{inlet}")\n'
        + rule.replace("spiderops.example.org", "127.0.0.1").replace("5514", str(port))
    )
    command = [program, "-n", "-f", tmp_path / "rsyslog.conf", "-i", tmp_path / "pid"]

    def has_incident():
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.sendto(b"<3>Jan  1 00:00:00 oss7 kernel: Disk failure on sdq, disabling device.", ("127.0.0.1", inlet))
        correlate()
        return Incident.objects.first()

    with in_thread(Receiver(Site(), port, tmp_path / "spool").run):
        eventually(Heartbeat.objects.exists)
        with subprocess.Popen(command) as rsyslog:
            try:
                assert eventually(has_incident, timeout=30).suspect == "oss7 sdq"
            finally:
                rsyslog.terminate()
