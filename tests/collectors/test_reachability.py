"""Only loopback is ever pinged."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from collectors.reachability import Pinger, collect_reachability
from collectors.transports import ping
from collectors.transports.ssh import SshOptions, SshShell

_IN_A_NETWORK_OF_ITS_OWN = """
import fcntl, socket, struct
from collectors.transports.ping import ping
open("/proc/sys/net/ipv4/ping_group_range", "w").write("0 0")
down = ping("127.0.0.1")
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
print(down, 0 < ping("127.0.0.1") < 3)
"""


@pytest.fixture
def options(tmp_path):
    (tmp_path / "config").write_text("Host behind\n ProxyJump gateway\nHost *\n HostName 127.0.0.1\n")
    return SshOptions(config_file=tmp_path / "config")


@pytest.fixture
def no_icmp_socket(monkeypatch):
    monkeypatch.setitem(ping._ICMP, socket.AF_INET, (socket.IPPROTO_TCP, 0, 0))


def test_by_an_icmp_socket():
    if subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    command = [shutil.which("unshare"), "-rn", sys.executable, "-c", _IN_A_NETWORK_OF_ITS_OWN]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], env={"PATH": ""})
    assert done.stdout == "None True\n", done.stderr


def test_by_the_program_at_the_address_that_ssh_would_use(no_icmp_socket, options):
    if not shutil.which("ping"):
        pytest.skip("ping is not installed")
    values = Pinger().values("oss1", options)
    assert values["answers_ping"] is True and 0 <= values["ping_seconds"] < 3
    assert Pinger().values("behind", options) == {}


def test_silence_is_a_value_and_no_permission_is_said_once(no_icmp_socket, options, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "ping").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "ping").chmod(0o755)
    pinger = Pinger()
    assert pinger.values("oss1", options) == {"answers_ping": False}
    (tmp_path / "ping").write_text("#!/bin/sh\necho 'ping: socket: Operation not permitted' >&2; exit 2\n")
    assert [pinger.values(f"oss{number}", options) for number in range(3)] == [{}] * 3
    assert [record.message for record in caplog.records] == [pinger.trouble]


def test_ssh(sshd):
    def probe(known_hosts):
        options = SshOptions(port=sshd.port, key_file=sshd.key, known_hosts=known_hosts, config_file=Path(os.devnull))
        shell = SshShell("127.0.0.1", options)
        (record,) = collect_reachability("127.0.0.1", options, shell, None, 30).records
        shell.close()
        return record.values

    assert probe(sshd.known_hosts).keys() == {"answers_ssh", "ssh_seconds"}
    assert probe(Path(os.devnull)) == {"answers_ssh": False}
