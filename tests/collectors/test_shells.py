"""The SSH transport against a real OpenSSH server, and the local one beside it."""

import contextlib
import gc
import os
import socket
import subprocess
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from collectors import transports
from collectors.lustre import LUSTRE
from collectors.records import CollectionError
from collectors.transports import CommandResult, DeadlineExceeded
from collectors.transports.guard import StillRunning, run_exclusively
from collectors.transports.local import LocalShell
from collectors.transports.ssh import SshOptions, SshShell
from tests.support import samples
from tests.support.processes import eventually
from tests.support.sshd import make_key


@pytest.fixture
def connect(sshd, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    with contextlib.ExitStack() as shells:

        def connect(host="127.0.0.1", **changes):
            options = {"port": sshd.port, "key_file": sshd.key, "known_hosts": sshd.known_hosts} | changes
            return shells.enter_context(contextlib.closing(SshShell(host, SshOptions(**options))))

        yield connect


@pytest.fixture(params=["local", "ssh"])
def shell(request):
    return LocalShell() if request.param == "local" else request.getfixturevalue("connect")()


def test_output_and_status(shell):
    assert shell.run('echo "it\'s"; echo b >&2; exit 3', 30) == CommandResult("it's\n", "b\n", 3)


@pytest.mark.parametrize("script", ["sleep 3", "for i in 1 2 3 4 5 6; do echo x; sleep 0.5; done"])
def test_a_command_that_hangs_or_trickles_meets_its_deadline(shell, script):
    shell.run("true", 30)
    with pytest.raises(DeadlineExceeded):
        shell.run(script, 0.7)
    assert shell.run("echo next", 30).stdout == "next\n"


@pytest.mark.parametrize("redirect", ["", ">&2"])
def test_a_flood_of_output_is_refused(shell, monkeypatch, redirect):
    monkeypatch.setattr(transports, "MAX_REPLY_BYTES", 2**20)
    with pytest.raises(CollectionError, match="limit"):
        shell.run(f"head -c 5000000 /dev/zero {redirect}", 30)


def test_long_replies_stay_whole_while_the_keys_are_renewed(sshd, connect, monkeypatch):
    # Left to paramiko's own limit, the renewal often deadlocks.
    monkeypatch.setattr("paramiko.Packetizer.REKEY_BYTES", 300_000)
    shell, numbers = connect(), [str(number) for number in range(1, 200_001)]
    for _ in range(10):
        assert shell.run("seq 200000", 30).stdout.split() == numbers
    transport = shell._connection._transport
    assert (sshd.logins, transport.remote_cipher) == (1, "aes128-gcm@openssh.com")
    assert transport.session_id != transport.H


def test_one_connection_serves_many_commands_and_outlives_a_slow_one(sshd, connect):
    shell = connect()
    for _ in range(15):
        shell.run("true", 30)
    with pytest.raises(DeadlineExceeded):
        shell.run("sleep 2", 0.5)
    shell.run("true", 30)
    assert sshd.logins == 1


def test_a_kept_connection_holds_nothing_of_commands_that_have_ended(connect):
    shell = connect()

    def held_after(commands):
        for _ in range(commands):
            shell.run("true", 30)
        gc.collect()
        ours = [tracemalloc.Filter(True, pattern) for pattern in ("*/paramiko/*", "*/collectors/transports/*")]
        return sum(each.size for each in tracemalloc.take_snapshot().filter_traces(ours).traces)

    tracemalloc.start()
    try:
        before = held_after(5)
        assert held_after(200) - before < 5000
    finally:
        tracemalloc.stop()


def test_commands_at_once_each_get_their_own_output(connect):
    shell = connect()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda n: shell.run(f"seq {n} 150000; echo {n} >&2; exit {n}", 60), range(12)))
    assert results == [CommandResult("".join(f"{x}\n" for x in range(n, 150_001)), f"{n}\n", n) for n in range(12)]


def test_output_that_follows_the_status_is_waited_for(connect):
    assert connect().run("(sleep 0.3; echo late) & echo early", 30) == CommandResult("early\nlate\n", "", 0)


def test_a_server_that_asks_for_signs_of_life_gets_them_during_a_command(sshd, connect):
    sshd.restart_with("ClientAliveInterval 1\nClientAliveCountMax 1\n")
    assert connect().run("sleep 3.5; echo still here", 30).stdout == "still here\n"


def test_a_refused_session_is_told_at_once_and_keeps_the_connection(sshd, connect):
    sshd.restart_with("MaxSessions 0\n")
    shell = connect()
    for _ in range(2):
        with pytest.raises(CollectionError, match="open failed"):
            shell.run("true", 30)
    assert sshd.logins == 1


def test_a_connection_that_ends_in_mid_reply_gives_no_result(connect, tmp_path):
    shell, began = connect(), tmp_path / "began"
    with ThreadPoolExecutor(1) as threads:
        result = threads.submit(shell.run, f"echo half; touch {began}; sleep 3", 30)
        eventually(began.exists)
        shell._connection._transport.sock.shutdown(socket.SHUT_RDWR)
        with pytest.raises(CollectionError, match=r"cut off|closed"):
            result.result()


def test_a_lost_connection_is_a_failure_and_is_made_again(sshd, connect):
    shell = connect()
    shell.run("true", 30)
    shell._connection._transport.sock.shutdown(socket.SHUT_RDWR)
    with contextlib.suppress(CollectionError):
        shell.run("true", 30)
    assert (shell.run("echo again", 30).stdout, sshd.logins) == ("again\n", 2)


def test_nothing_piles_up_behind_a_stuck_command_even_from_another_connection(connect, tmp_path):
    starts, release, lock = tmp_path / "starts", tmp_path / "release", tmp_path / "lock"
    lock.touch()
    command = f"echo >>{starts}; for i in $(seq 300); do [ -e {release} ] && break; sleep 0.1; done"
    first, second = connect(), connect()
    first.run("true", 30)
    try:
        with pytest.raises(DeadlineExceeded):
            run_exclusively(first, command, str(lock), 1)
        first.close()
        with pytest.raises(StillRunning):
            run_exclusively(second, command, str(lock), 30)
        assert starts.read_text() == "\n"
    finally:
        release.touch()
    assert run_exclusively(second, command, str(lock), 30).status == 0


def test_a_server_that_never_speaks_meets_the_deadline(connect):
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(DeadlineExceeded):
        connect(port=mute.getsockname()[1]).run("true", 0.5)


@pytest.mark.parametrize(
    ("known", "complaint"),
    [
        ("", "is not known"),
        ("{name} {other}", "has changed"),
        ("{name} {ed25519}@revoked * {ed25519}", "revoked"),
        ("*,!{name} {ed25519}", "is not known"),
    ],
)
def test_host_keys_are_strict(sshd, connect, tmp_path, known, complaint):
    other = make_key(tmp_path / "other")
    sshd.known_hosts.write_text(known.format(name=f"[127.0.0.1]:{sshd.port}", other=other, **sshd.host_keys))
    with pytest.raises(CollectionError, match=complaint):
        connect().run("true", 30)
    assert sshd.logins == 0


@pytest.mark.parametrize("form", ["pattern", "hashed", "another key type"])
def test_forms_of_known_hosts(sshd, connect, form):
    if form == "hashed":
        subprocess.run(["ssh-keygen", "-H", "-f", sshd.known_hosts], check=True, capture_output=True)
    else:
        key = sshd.host_keys["ed25519" if form == "pattern" else "ecdsa"]
        sshd.known_hosts.write_text(f"@cert-authority * {key}[127.0.0.?]:* {key}")
    assert connect().run("true", 30).status == 0


def test_the_users_ssh_config_with_an_include_and_a_shared_jump_host(sshd, connect, tmp_path):
    (tmp_path / ".ssh/config").write_text(f"Include cluster\nHost *\n HostName 127.0.0.1\n Port {sshd.port}\n")
    (tmp_path / ".ssh/cluster").write_text(f"IdentityFile {sshd.key}\nHost oss*\n ProxyJump gateway\n")
    (tmp_path / ".ssh/known_hosts").write_text(sshd.known_hosts.read_text())
    shells = [connect(host, port=None, key_file=None, known_hosts=None) for host in ("oss1", "oss2")]
    assert [shell.run("echo hello", 30).stdout for shell in shells] == ["hello\n"] * 2
    assert sshd.logins == 3


def test_a_key_with_a_passphrase(sshd, connect, tmp_path):
    (sshd.folder / "authorized_keys").write_text(make_key(tmp_path / "locked", "rsa", "open sesame"))
    with pytest.raises(CollectionError, match="cannot load"):
        connect(key_file=tmp_path / "locked").run("true", 30)
    assert connect(key_file=tmp_path / "locked", passphrase="open sesame").run("true", 30).status == 0


def test_a_key_in_the_agent(sshd, connect, tmp_path_factory, monkeypatch):
    address = str(tmp_path_factory.mktemp("agent") / "socket")
    monkeypatch.setenv("SSH_AUTH_SOCK", address)
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(lambda: os.path.exists(address))
            subprocess.run(["ssh-add", "-q", sshd.key], check=True)
            assert connect(key_file=None).run("true", 30).status == 0
        finally:
            agent.terminate()


def test_lustre_is_read_through_sudo_with_its_patterns_unexpanded(sshd, connect, tmp_path):
    (tmp_path / "dump").write_text(samples.oss())
    sshd.install("sudo", f'printf "%s\\n" "$@" >{tmp_path}/arguments; shift; exec "$@"')
    sshd.install("lctl", f"cat {tmp_path}/dump; exit 2")
    report = LUSTRE.collect(connect(), timeout=30, sudo=True)
    arguments = (tmp_path / "arguments").read_text().split()
    assert arguments[:3] == ["-n", "lctl", "get_param"]
    assert "obdfilter.*.stats" in arguments
    assert [record.kind for record in report.records] == ["host", "ost", "service"]
