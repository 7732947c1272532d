"""The probe, through the real sshd, on real directories. Lustre's own files and a hung mount have stand-ins."""

import os
import signal
import subprocess

import pytest

from collectors.probe import _source, probe_source
from collectors.transports import CommandResult
from collectors.transports.guard import StillRunning
from collectors.transports.local import LocalShell
from spiderops.polling._plan import plan
from spiderops.site import SiteError, load_site
from tests.support.operating import command, ssh_site_file
from tests.support.processes import eventually


@pytest.fixture
def directories(tmp_path):
    made = {"fs-MDT0000": tmp_path / "it's $(large)", "fs-MDT0001": tmp_path / "other"}
    for folder, count in zip(made.values(), (300, 5), strict=True):
        folder.mkdir()
        for name in ("-l", "two\nlines", "*", *range(count - 3)):
            (folder / str(name)).touch()
    return {target: str(folder) for target, folder in made.items()}


def site_file(tmp_path, sshd, directories, more=""):
    file = ssh_site_file(tmp_path, sshd, "login1", [])
    settings = "".join(f'probe.directories.{target} = "{path}"\n' for target, path in directories.items())
    file.write_text(file.read_text() + settings + more)
    return file


def by_target(report):
    return {record.id["target"]: record.values for record in report.records}


def test_it_times_each_directory_through_the_forced_command_and_needs_no_sudo(sshd, tmp_path, directories, capsys):
    file = site_file(tmp_path, sshd, directories)
    assert "NOPASSWD" not in command(capsys, "doctor", "--config", file, "--sudoers")[1]
    _, script, said = command(capsys, "doctor", "--config", file, "--forced-command")
    (tmp_path / "forced").write_text(script)
    line = said.splitlines()[-1].replace("/usr/local/libexec/spiderops-forced-command", str(tmp_path / "forced"))
    (sshd.folder / "authorized_keys").write_text(line)
    sshd.install("stat", f'echo $# >>{tmp_path}/stats; exec /usr/bin/stat "$@"')
    poll = plan(load_site(file))[0]
    report = poll.collect()
    found = by_target(report)
    assert (poll.collector, poll.interval, report.notices) == ("probe", 300, [])
    assert {target: values["entries"] for target, values in found.items()} == {"fs-MDT0000": 300, "fs-MDT0001": 5}
    assert all(values["listing_seconds"] > 0 and values["stat_seconds"] > 0 for values in found.values())
    # Three of the arguments are options.
    assert sorted(map(int, (tmp_path / "stats").read_text().split())) == [3 + 2, 3 + 20]


@pytest.mark.parametrize(("program", "step"), [("ls", "listing"), ("stat", "stat")])
def test_a_hang_is_a_finding_hides_no_other_mdt_and_is_not_joined_by_more(sshd, tmp_path, directories, program, step):
    stuck = tmp_path / "stuck"
    # In a session of its own it outlives the KILL, as a process that is stuck in the kernel does.
    hang = f"echo $$ >>{stuck}; exec setsid sleep 100"
    sshd.install(program, f'case "$PWD $*" in *large*) {hang} ;; esac; exec /usr/bin/{program} "$@"')
    poll = plan(load_site(site_file(tmp_path, sshd, directories, 'probe.hang_after = "2s"')))[0]
    try:
        found = by_target(poll.collect())
        assert found["fs-MDT0000"]["hung"] == step and f"{step}_seconds" not in found["fs-MDT0000"]
        assert ("listing_seconds" in found["fs-MDT0000"]) == (step == "stat")
        assert found["fs-MDT0001"].keys() == {"entries", "listing_seconds", "stat_seconds"}
        with pytest.raises(StillRunning):
            poll.collect()
        assert len(stuck.read_text().split()) == 1
    finally:
        for number in eventually(lambda: stuck.exists() and stuck.read_text().split()):
            os.kill(int(number), signal.SIGKILL)
    (sshd.bin / program).unlink()
    assert "hung" not in by_target(poll.collect())["fs-MDT0000"]


def test_a_cached_missing_or_misplaced_listing_gives_no_time_but_says_why(tmp_path, directories, monkeypatch):
    for target in directories:
        (tmp_path / f"{target}-mdc-ffff").mkdir()
        (tmp_path / f"{target}-mdc-ffff/lock_count").write_text("21\n" if target.endswith("0") else "0\n")
    (tmp_path / "lfs").write_text("#!/bin/sh\necho 0\n")
    (tmp_path / "lfs").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    line = probe_source(directories | {"fs-MDT0002": "/no/such/folder"}).command_line(sudo=False)
    reply = LocalShell().run(line.replace(_source._NAMESPACES, str(tmp_path)), 30)
    report = probe_source({}).parse(CommandResult(f"Welcome\n{reply.stdout}", "", 0))
    assert not any(values.keys() & {"listing_seconds", "stat_seconds"} for values in by_target(report).values())
    assert sorted(notice.message.partition(";")[0] for notice in report.notices) == [
        "fs-MDT0000: the listing came from the client's cache",
        "fs-MDT0001: its directory is on MDT 0",
        "fs-MDT0002: cannot list its directory",
        "not a line of the probe: 'Welcome'",
    ]


def test_a_pushing_client_runs_it_too(sshd, tmp_path, directories, capsys):
    file = site_file(tmp_path, sshd, directories, 'transport = "push"')
    (tmp_path / "push").write_text(command(capsys, "push-script", "--config", file)[1])
    capture = subprocess.run(["sh", tmp_path / "push", "--save", "-"], capture_output=True, text=True, check=True)
    assert "|fs-MDT0001 stat 0 " in capture.stdout and "#end probe status=0" in capture.stdout


@pytest.mark.parametrize(
    ("given", "cause"), [('mdt0 = "/a"', "the name of an MDT"), ('fs-MDT0000 = "probe"', "an absolute path")]
)
def test_the_site_file_says_what_is_wrong_with_a_directory(tmp_path, given, cause):
    (tmp_path / "site.toml").write_text(f'[[servers]]\nnodes = "login1"\nprobe.directories.{given}\n')
    with pytest.raises(SiteError, match=cause):
        load_site(tmp_path / "site.toml")
