"""The plugins for NRPE, with their real commands. Only /sys, /proc and the programs are stand-ins."""

import fcntl
import os
import re
import shutil
import time

import pytest

from collectors.transports.local import LocalShell
from nagios_checks import _server, check_hca, check_lustre, check_multipath, check_raid
from tests.nagios_checks.helpers import run


class Server:
    def __init__(self, root):
        self.root = root

    def write(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def program(self, name, output):
        self.write(f"bin/{name}", f"#!/bin/sh\ncat {self.write(f'{name}.txt', output)}\n").chmod(0o755)

    def port(self, number=1, **files):
        usual = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "100 Gb/sec (4X EDR)", "symbol_error": 0}
        for name, text in (usual | files).items():
            folder = "counters/" if name == "symbol_error" else ""
            self.write(f"/sys/class/infiniband/mlx5_0/ports/{number}/{folder}{name}", f"{text}\n")

    def paths(self, *states):
        rows = [
            f"  |- {index}:0:0:1 sd{'bcd'[index]} 8:{16 * index} {each} running" for index, each in enumerate(states)
        ]
        rows[-1] = rows[-1].replace("|-", "`-")
        head = "ost0 (3600a098000aaaaaa0000000000000001) dm-0 NETAPP,INF-01-00\nsize=10T features='0' wp=rw\n"
        self.write("/sys/block/dm-0/dm/uuid", "mpath-36\n")
        self.program(
            "multipathd", head + "`-+- policy='service-time 0' prio=50 status=active\n" + "\n".join(rows) + "\n"
        )


@pytest.fixture
def server(tmp_path, monkeypatch):
    real = LocalShell.run

    def rooted(shell, script, timeout):
        script = re.sub(r"exec 9</proc/\w+", f"exec 9<{tmp_path}/lock", script)
        return real(shell, re.sub(r"(?<= )/(sys|proc|opt)/", rf"{tmp_path}\g<0>", script), timeout)

    (tmp_path / "lock").touch()
    monkeypatch.setattr(LocalShell, "run", rooted)
    monkeypatch.setattr(_server, "_STATE_ROOT", tmp_path)
    monkeypatch.setattr(check_lustre, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return Server(tmp_path)


def said(plugin, *arguments):
    code, text = run(plugin.main, *arguments)
    assert len(text.encode()) < 1024
    return code, text.partition(" - ")[2].partition(" | ")[0]


def test_a_server_with_nothing_to_check_is_never_ok(server):
    assert [said(each)[0] for each in (check_hca, check_multipath, check_raid, check_lustre)] == [3, 3, 3, 2]
    assert said(check_raid, "-w", "5")[0] == said(check_raid, "--source", "zfs")[0] == 3


def test_a_port_that_was_up_is_expected_at_its_rate(server):
    server.port(1)
    server.port(2, state="1: DOWN", phys_state="2: Polling")
    assert said(check_hca) == (0, "ports: 1 checked, no problems")
    assert said(check_hca, "--port", "mlx5_0/2") == (2, "port mlx5_0/2 is DOWN (Polling)")
    server.port(1, rate="25 Gb/sec (1X EDR)")
    assert said(check_hca) == (1, "port mlx5_0/1 runs at 25 Gb/sec (1X EDR), but had 100 Gb/sec")
    assert said(check_hca, "--forget")[0] == 0
    shutil.rmtree(server.root / "sys")
    assert said(check_hca) == (2, "port mlx5_0/1 is gone")


def test_errors_count_by_their_growth_in_an_hour(server, monkeypatch):
    start = time.time()

    def at(minute, errors):
        monkeypatch.setattr(time, "time", lambda: start + 60 * minute)
        server.port(symbol_error=errors)
        return said(check_hca)

    assert (at(0, 5000)[0], at(5, 5100)[0]) == (0, 0)
    assert at(10, 5200) == at(11, 5200) == (1, "port mlx5_0/1 had 200 symbol errors in the last hour")
    assert (at(66, 5200)[0], at(70, 3)[0], at(670, 1000)[0]) == (0, 0, 0)
    assert "can count no more symbol errors" in at(9e6, 65535)[1]


def test_a_state_file_that_cannot_be_used_is_not_ok_and_hides_no_fault(server):
    server.port()
    assert said(check_hca, "--state-file", server.write("state", "{broken"))[0] == 3
    assert said(check_hca, "--state-file", server.root / "state")[0] == 0
    (server.root / f"spiderops-plugins-{os.geteuid()}").symlink_to(server.root)
    assert "not this user's own folder" in said(check_hca)[1]
    server.port(state="1: DOWN")
    assert said(check_hca)[0] == 2


def test_paths_that_fail_or_vanish(server):
    server.paths("active ready", "active ghost")
    assert said(check_multipath)[0] == 0
    server.paths("active ready", "failed faulty")
    assert said(check_multipath) == (1, "ost0 has 1 of 2 paths; down: 1:0:0:1 sdc")
    server.paths("active ready")
    assert (said(check_multipath), said(check_multipath, "--paths", 1)[0]) == ((1, "ost0 has 1 of 2 paths"), 0)
    server.paths("failed faulty")
    assert said(check_multipath)[0] == 2
    server.program("multipathd", "permission denied\n")
    assert said(check_multipath)[0] == 3
    shutil.rmtree(server.root / "sys")
    assert said(check_multipath)[1].startswith("ost0 is gone")


def test_lustres_health_targets_and_mounts(server):
    target = "obdfilter.fs-OST0000.recovery_status=\nstatus: {}\n"
    target += "ost.OSS.ost_io.stats=\nreq_waittime 1 samples [usec] 1 1 1 1\n"
    server.program("lctl", "health_check=healthy\n" + target.format("COMPLETE"))
    server.write("mounts", "10.0.0.1@o2ib:/fs /mnt/my\\040fs lustre rw 0 0\n/dev/sda /scratch ext4 rw 0 0\n")
    assert said(check_lustre, "--target", "fs-OST0000", "--mount", "/mnt/my fs/", "--min-targets", 1)[0] == 0
    assert said(check_lustre, "--mount", "/scratch") == (2, "Lustre is not mounted on /scratch")
    assert said(check_lustre, "--min-targets", 2) == (2, "1 of 2 targets are mounted")
    many = [f"--target=fs-OST{index:04x}" for index in range(200)]
    assert said(check_lustre, *many) == (2, "fs-OST0001 is not mounted here (and 198 more)")
    server.program("lctl", "health_check=healthy\n" + target.format("RECOVERING\nconnected_clients: 3/9"))
    assert said(check_lustre) == (1, "fs-OST0000 is RECOVERING, 3 of 9 clients back")
    server.program("lctl", "health_check=hea")
    assert said(check_lustre)[0] == 3


def test_a_read_that_hangs_is_critical_and_is_not_started_again(server):
    server.write("bin/lctl", f"#!/bin/sh\necho >> {server.root}/starts\nsleep 60\n").chmod(0o755)
    assert "did not end within" in said(check_lustre, "-t", 0.5)[1]
    (server.root / "starts").unlink(missing_ok=True)
    with (server.root / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        code, text = said(check_lustre, "-t", 1.5)
    assert (code, "stuck" in text, (server.root / "starts").exists()) == (2, True, False)


def test_raid_names_the_disk_first(server):
    mdstat = (
        "Personalities : [raid1]\nmd0 : active raid1 sdb1[1]{} sda1[0]\n  1024 blocks {}\n\nunused devices: <none>\n"
    )
    server.write("/proc/mdstat", mdstat.format("", "[2/2] [UU]"))
    assert said(check_raid) == (0, "RAID parts: 3 checked, no problems")
    server.write("/proc/mdstat", mdstat.format("(F)", "[2/1] [U_]"))
    assert said(check_raid) == (2, "mdraid disk sdb1 (group md0) is failed (and 1 more)")
    server.write("/proc/mdstat", mdstat.format("", "[2/2] [UU]")[:-25])
    assert said(check_raid)[0] == 3


def test_real_output(server, captures):
    server.program("lctl", (captures / "lustre/lustrefs-exporter/server-unhealthy-devices.txt").read_text())
    server.write("/proc/mdstat", (captures / "host/check-raid/mdstat-failed.txt").read_text())
    assert said(check_lustre)[1].startswith("Lustre reports NOT HEALTHY: ")
    assert said(check_raid)[0] == 2
