"""The drivers and server sources, against stand-ins on loopback."""

import contextlib
import json
import os
import socket
import threading
from dataclasses import replace

import paramiko
import pytest

from collectors.raid import CONTROLLER_DRIVERS
from collectors.records import CollectionError, Report
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult, DeadlineExceeded, RefusedRequest, backoff
from collectors.transports.local import LocalShell
from spiderops.polling._controllers import controller_polls
from spiderops.simulator._setup import _write_ssh_key
from spiderops.site import Site
from tests.support import raid_samples as samples


def polls(tmp_path, password="secret", ssh=None, **group):
    (tmp_path / "password").write_text(password)
    group = {"nodes": "a1", "user": "monitor", "password": {"file": tmp_path / "password"}} | group
    site = Site.model_validate({"controllers": [group], "ssh": ssh or {}})
    return {poll.collector: poll for poll in controller_polls(site, site.controllers[0])}


@contextlib.contextmanager
def serving(handle):
    def accept():
        with contextlib.suppress(OSError):
            while True:
                handle(listener.accept()[0])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def test_the_paces_of_an_sfa(tmp_path):
    intervals = [poll.interval for poll in polls(tmp_path, driver="ddn-sfa", interval="2s").values()]
    assert intervals == [60, 2, 60, 900]


def test_the_sfa_cli_asks_for_no_counters_unless_the_site_allows_their_reset(tmp_path):
    assert list(polls(tmp_path, driver="ddn-sfa-cli")) == ["ddn-sfa-cli-health"]


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"driver": "ddn-s2a", "urls": ["https://a1"]}, "tcp://"),
        ({"driver": "ddn-s2a", "fingerprints": ["ab" * 32]}, "does not use TLS"),
        ({"driver": "ddn-sfa", "allow_counter_reset": True}, "resets no counter"),
        ({"driver": "redfish", "fingerprints": ["AB:CD"]}, "SHA-256"),
    ],
)
def test_a_setting_that_does_not_suit_the_driver(tmp_path, group, message):
    with pytest.raises(ValueError, match=message):
        polls(tmp_path, **group)


def test_an_s2a_is_asked_through_the_controller_that_answers(tmp_path):
    asked = []

    def answer(connection):
        with connection:
            asked.append(connection.recv(100))
            connection.sendall(samples.S2A_FAULTS.encode())

    with serving(answer) as port, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        urls = [f"tcp://127.0.0.1:{each}" for each in (dead.getsockname()[1], port)]
        report = polls(tmp_path, driver="ddn-s2a", urls=urls)["ddn-s2a-health"].collect()
    assert asked == [b"1600@monitor@secret@0@0@$"]
    assert report.records[0].values["failed_disk_names"] == ["7C", "12P"]


class SfaCli(paramiko.ServerInterface):
    def __init__(self, key):
        self.key, self.logins, self.commands, self.transports = key, 0, [], []

    def __call__(self, connection):
        self.transports.append(paramiko.Transport(connection))
        self.transports[-1].add_server_key(self.key)
        self.transports[-1].start_server(threading.Event(), self)

    def check_auth_password(self, username, password):
        self.logins += 1
        is_right = (username, password) == ("monitor", "secret")
        return paramiko.common.AUTH_SUCCESSFUL if is_right else paramiko.common.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.common.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        self.commands.append(command)
        channel.sendall(samples.SFA_CLI.replace("\n", "\r\n").encode())
        channel.shutdown_write()
        return True


def test_the_windows_of_the_sfa_cli_add_up_and_a_wrong_password_is_sent_once(tmp_path):
    public = _write_ssh_key(tmp_path / "key")
    cli = SfaCli(paramiko.PKey.from_path(tmp_path / "key"))
    with serving(cli) as port:
        (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {public}\n")
        (tmp_path / "config").touch()
        ssh = {"known_hosts": tmp_path / "known", "config_file": tmp_path / "config"}
        group = {"driver": "ddn-sfa-cli", "urls": [f"ssh://127.0.0.1:{port}"], "ssh": ssh, "allow_counter_reset": True}
        collect = polls(tmp_path, **group)["ddn-sfa-cli-disks"].collect
        first, second = collect().records[0], collect().records[0]
        for poll in polls(tmp_path, password="wrong", **group).values():
            with pytest.raises(CollectionError, match="check the user and password"):
                poll.collect()
    for transport in cli.transports:
        transport.close()
    assert (cli.commands, cli.logins) == ([b"show subsystem summary", b"show pd c all"] * 2, 2)
    assert (first.values["read_ops"], second.values["read_ops"], second.clock - first.clock) == (50, 100, 5)
    assert second.values["read_seconds"] / 100 == pytest.approx(0.006, rel=0.05)


def test_only_the_pinned_certificate_is_trusted(simulator, tmp_path):
    group = simulator.site.controllers[1]
    with pytest.raises(CollectionError, match=f"it offers {group.fingerprints[0]}"):
        wrong = group.model_copy(update={"fingerprints": ("ab" * 32,)})
        next(controller_polls(simulator.site, wrong)).collect()
    assert next(controller_polls(simulator.site, group)).collect().complete == {"ddn-sfa-inventory"}


class Replies:
    """A Redfish service from a copy of one, or an SFA from its replies by class."""

    def __init__(self, replies):
        self.replies, self.asked = replies, []

    def get(self, path, deadline):
        self.asked.append(path)
        if (reply := self.replies(path)) is None:
            raise RefusedRequest(f"{path}: HTTP 404", 404)
        return reply

    def post(self, body, headers, deadline):
        return self.get(body.rpartition('"DDN_SFA')[2].partition('"')[0], deadline)


def test_redfish_is_walked_by_its_links(captures):
    root = captures / "raid/redfish-dmtf/localstorage"
    web = Replies(lambda path: (root / path.removeprefix("/redfish/v1/") / "index.json").read_text())
    report = CONTROLLER_DRIVERS["redfish"][0].collect(web, 0, None)
    kinds = [each.kind for each in report.records]
    assert [kinds.count(each) for each in ("array", "controller", "disk", "raid_group", "volume")] == [1, 1, 4, 2, 3]
    assert (len(web.asked), len(set(web.asked)), report.complete) == (13, 13, {"redfish-inventory"})


def test_redfish_links_stay_on_the_service_and_come_to_an_end():
    def page(path):
        links = ["https://other.invalid/redfish/v1", "//other.invalid/redfish/v1", "/redfish/../x", "/redfish/v1/drive"]
        if path.endswith("drive"):
            return samples.REDFISH_DRIVE
        members = [{"@odata.id": each} for each in links if path == "/redfish/v1/"]
        return json.dumps({"Members": members, "Members@odata.nextLink": f"/redfish/v1/more?skip={len(web.asked)}"})

    web = Replies(page)
    report = CONTROLLER_DRIVERS["redfish"][0].collect(web, 0, None)
    assert (len(web.asked), {each[:12] for each in web.asked}) == (2000, {"/redfish/v1/"})
    assert (len(report.records), len(report.notices), report.complete) == (1, 4, set())


def test_an_sfa_class_that_fails_costs_only_itself_and_one_that_a_model_lacks_costs_nothing():
    replies = {"UPS": samples.cim("UPS").replace("\n", '<ERROR CODE="5"/>', 1), "Fan": samples.cim("Fan", {"Index": 1})}
    collect = CONTROLLER_DRIVERS["ddn-sfa"][0].collect
    web = Replies(lambda name: replies.get(name, samples.cim(name)))
    assert collect(web, 0, None).complete == {"ddn-sfa-inventory"}
    replies["DiskDrive"] = None
    report = collect(web, 0, None)
    assert (len(report.records), len(report.notices), report.complete) == (1, 1, set())


@pytest.mark.parametrize(
    ("outcome", "seconds", "expected"),
    [
        (CollectionError("connection refused"), 0, list(range(0, 200, 10))),
        (DeadlineExceeded("late"), 0, [0, 10, 30, 70, 150]),
        (RefusedRequest("busy", 503), 0, [0, 10, 30, 70, 150]),
        (None, 8, list(range(0, 200, 16))),
    ],
)
def test_only_a_struggling_controller_is_asked_less_often(monkeypatch, outcome, seconds, expected):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    def collect():
        asked.append(clock.now)
        clock.sleep(seconds)
        if outcome:
            raise outcome
        return Report()

    clock, asked, poll = Clock(), [], backoff.Backoff(collect, 10, 20)
    monkeypatch.setattr(backoff, "time", clock)
    for turn in range(0, 200, 10):
        clock.now = max(clock.now, turn)
        with contextlib.suppress(CollectionError):
            poll()
    assert [each for each in asked if each < 200] == expected


def run(name, tmp_path, monkeypatch, script, **paths):
    """Run a source's real command, with a stand-in for its program."""
    program = tmp_path / "zpool"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    command = SERVER_SOURCES[name].command("")
    for old, new in paths.items():
        command = command.replace(old, str(new))
    source = replace(SERVER_SOURCES[name], command=lambda _: command, lock_path=str(program))
    return source.collect(LocalShell(), timeout=20)


@pytest.mark.parametrize("name", ["mdraid", "zfs", "zfs-latency", "storcli", "perccli"])
def test_a_server_without_it_has_no_parts_and_no_error(name, tmp_path, monkeypatch):
    absent = dict.fromkeys(("/proc/mdstat", "/sys/module/zfs", "/opt/MegaRAID"), tmp_path / "absent")
    report = run(name, tmp_path, monkeypatch, "exit 1", **absent)
    assert (report.records, report.notices, len(report.complete)) == ([], [], 1)


def test_a_pool_is_known_by_its_guid_on_a_release_without_exact_numbers(tmp_path, monkeypatch):
    (tmp_path / "status").write_text(samples.ZPOOL)
    script = f'case "$*" in list*) printf "ost7\\t42\\t900\\t300\\n";; status) cat {tmp_path}/status;; *) exit 2;; esac'
    report = run("zfs", tmp_path, monkeypatch, script, **{"/sys/module/zfs": tmp_path})
    pool = report.records[0]
    assert (pool.id["guid"], pool.values["capacity_bytes"], report.complete) == ("42", 900, {"zfs-inventory"})


def test_storcli_runs_just_what_it_declares(tmp_path, monkeypatch):
    source = SERVER_SOURCES["storcli"]
    (tmp_path / "reply").write_text(samples.storcli(None))
    script = f'echo "$@" >>{tmp_path}/calls; cat {tmp_path}/reply; exit 1'
    report = run("storcli", tmp_path, monkeypatch, script, **{source.programs[0][0]: tmp_path / "zpool"})
    assert (tmp_path / "calls").read_text().splitlines() == [" ".join(each[1:]) for each in source.privileged]
    assert report.complete == {"storcli-inventory"}


@pytest.mark.parametrize(
    ("name", "text"), [("mdraid", samples.MDSTAT), ("zfs", samples.ZPOOL), ("storcli", samples.storcli_card())]
)
def test_a_cut_or_empty_reply_is_never_complete(name, text):
    parse = SERVER_SOURCES[name].parse
    assert parse(CommandResult(text, "", 0)).complete
    for length in range(0, len(text) - 30, 7):
        with contextlib.suppress(CollectionError):
            report = parse(CommandResult(text[:length], "", 0))
            assert (report.complete, bool(report.notices)) == (set(), True)
