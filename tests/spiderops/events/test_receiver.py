import contextlib
import gzip
import os
import shutil
import socket
from datetime import timedelta

import psycopg
import pytest
from django.db import connection

from spiderops._rates import Rate
from spiderops.cli._product import free_port
from spiderops.events import _follow, receiver, tasks
from spiderops.events._follow import Follower
from spiderops.events._surroundings import polled_facts
from spiderops.events.correlation import Topology
from spiderops.events.incidents import correlate_pending
from spiderops.events.models import FollowedFile, Incident, LineBatch
from spiderops.events.receiver import Receiver
from spiderops.events.store import Lines, LineStore
from spiderops.inventory.models import Heartbeat
from spiderops.site import Site
from spiderops.sql import execute
from tests.support.database import now, poll
from tests.support.processes import eventually
from tests.support.simulation import in_thread

pytestmark = pytest.mark.usefixtures("db")

LBUG = "LustreError: 1:0:(a.c:1:f()) LBUG"


@contextlib.contextmanager
def receiving(folder, **syslog):
    port = free_port()
    with in_thread(Receiver(Site.model_validate({"syslog": syslog}), port, folder).run):
        eventually(Heartbeat.objects.exists)
        yield ("127.0.0.1", port)


def stored():
    return set(execute("SELECT host, message FROM log_lines"))


def store(host, text=LBUG, ago=timedelta()):
    lines = Lines(received_at=(now() - ago).timestamp(), lines=[(host, text)])
    LineStore(Site()).store(lines)
    return lines


def test_udp_and_tcp_with_bytes_that_postgresql_would_refuse(tmp_path):
    with receiving(tmp_path) as address, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.sendto(b"<3>Jan  1 00:00:00 oss1 kernel: by udp", address)
        with socket.create_connection(address) as tcp:
            tcp.sendall(b"<3>1 - oss2 kernel - - - nul\0 and \xff\n26 <3>1 - oss3 k - - - a\nb cdno header")
        eventually(lambda: len(stored()) == 4)
    assert stored() == {("oss1", "by udp"), ("oss2", "nul and \ufffd"), ("oss3", "a\nb cd"), ("127.0.0.1", "no header")}


def test_only_allowed_networks_are_heard(tmp_path):
    with receiving(tmp_path, allow=["127.0.0.2"]) as address:
        for sender in ("127.0.0.3", "127.0.0.2"):
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.bind((sender, 0))
                udp.sendto(b"hello", address)
        eventually(stored)
    assert stored() == {("127.0.0.2", "hello")}


def test_past_its_rate_a_sender_loses_datagrams_and_no_other_does(tmp_path, monkeypatch):
    monkeypatch.setattr(receiver, "_RATE", Rate("lines", 0.001, 3))
    with receiving(tmp_path) as address:
        for sender, count in (("127.0.0.2", 10), ("127.0.0.3", 1)):
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.bind((sender, 0))
                for number in range(count):
                    udp.sendto(b"line %d" % number, address)
        eventually(lambda: ("127.0.0.3", "line 0") in stored())
    assert len(stored()) == 4


@pytest.mark.parametrize(("per_second", "expected"), [(0.001, 4), (4, 6)])
def test_past_its_rate_a_stream_waits(tmp_path, monkeypatch, per_second, expected):
    monkeypatch.setattr(receiver, "_RATE", Rate("lines", per_second, 1))
    with receiving(tmp_path) as address, socket.create_connection(address) as tcp:
        for turn in (1, 2, 3):
            tcp.sendall(b"a %d\nb %d\n" % (turn, turn))
            eventually(lambda turn=turn: len(stored()) >= min(2 * turn, expected))
        with socket.create_connection(address, source_address=("127.0.0.2", 0)) as other:
            other.sendall(b"hello\n")
        eventually(lambda: ("127.0.0.2", "hello") in stored())
        assert len(stored()) == expected + 1


def test_a_batch_is_stored_and_correlated_once():
    LineStore(Site()).store(store("oss1"))
    for _ in range(2):
        correlate_pending(Site(), now())
    assert list(Incident.objects.values_list("suspect", "event_count", "status")) == [("oss1", 1, "open")]


def test_a_wrong_clock_does_not_hide_a_live_incident():
    store("sender", f"2001-01-01T00:00:00Z oss1 kernel: {LBUG}")
    correlate_pending(Site(), now())
    assert (Incident.objects.get().status, Incident.objects.get().start.year) == ("open", now().year)


def test_old_lines_go_and_their_incident_stays():
    store("oss1", ago=timedelta(days=40))
    tasks.correlate()
    store("oss2", "recent")
    tasks.expire_lines()
    assert (stored(), LineBatch.objects.count()) == ({("oss2", "recent")}, 1)
    assert Incident.objects.get().evidence[0]["text"] == LBUG


def test_lines_that_were_held_up_keep_their_time_if_their_hosts_clock_was_right():
    start = now().replace(microsecond=0) - timedelta(hours=1)
    for host, logged, arrived in (("right", 0, 0), ("right", 600, 1800), ("wrong", 600, 1800)):
        text = f"{(start + timedelta(seconds=logged)).isoformat()} {host} kernel: {logged}"
        # A new store each time, as after a restart.
        LineStore(Site()).store(Lines(received_at=start.timestamp() + arrived, lines=[("relay", text)]))
    rows = execute("SELECT host, event_time FROM log_lines WHERE message = '600' ORDER BY host")
    assert [(host, (time - start).seconds) for host, time in rows] == [("right", 600), ("wrong", 1800)]


def test_silence_closes_nothing_while_lines_may_wait_on_disk():
    store("oss1")
    Heartbeat.beat("receiver", "here", stored_until=now().timestamp())
    correlate_pending(Site(), now() + timedelta(hours=1))
    assert Incident.objects.get().status == "open"
    Heartbeat.beat("receiver", "here", stored_until=now().timestamp() + 3600)
    correlate_pending(Site(), now() + timedelta(hours=1))
    assert Incident.objects.get().status == "quiet"


def test_lines_wait_on_disk_while_the_database_refuses_connections(tmp_path, db):
    server, _, name = db.rpartition("/")
    with receiving(tmp_path) as address, psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
        with socket.create_connection(address) as tcp:
            tcp.sendall(b"".join(b"<3>1 - oss1 kernel - - - %d\n" % number for number in range(3000)))
        eventually(lambda: list(tmp_path.glob("*.json.gz")))
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        connection.close()
        eventually(lambda: len(stored()) == 3000)
    assert execute("SELECT count(*) FROM log_lines") == [(3000,)]


def test_the_receiver_follows_the_files_in_the_site_file(tmp_path):
    with receiving(tmp_path / "spool", follow=[str(tmp_path / "*.log")]):
        eventually(FollowedFile.objects.exists)
        (tmp_path / "oss9.log").write_bytes(b"nul\0 and \xff\n")
        assert eventually(stored) == {("oss9", "nul and \ufffd")}


def test_a_followed_file_gives_each_line_once_through_rotations_and_restarts(tmp_path):
    log = tmp_path / "messages"

    def write(text, path=log):
        with path.open("a") as file:
            file.write(text)

    def catch_up():
        follower = Follower([f"{log}*"], "here", LineStore(Site()))
        while follower.step():
            pass

    write("before the start\n")
    catch_up()
    write("1\n2 is half")
    catch_up()
    write(" written\n")
    # Renamed, while its writer goes on for a moment.
    renamed = log.rename(tmp_path / "messages.2")
    write("")
    catch_up()
    write("3\n", renamed)
    # Twice more while nobody follows, and packed.
    (tmp_path / "messages.2.gz").write_bytes(gzip.compress(renamed.read_bytes()))
    renamed.unlink()
    os.utime(tmp_path / "messages.2.gz", (1, 1))
    write("4\n", tmp_path / "messages.1")
    write("5\n")
    catch_up()
    # Copied and truncated.
    write("6\n")
    shutil.copy(log, tmp_path / "messages-20260101")
    log.write_text("7 is longer than all that was there\n")
    catch_up()
    rows = execute("SELECT message FROM log_lines ORDER BY time, number")
    assert [text[0] for (text,) in rows] == list("1234567")
    assert rows[1] == ("2 is half written",)


def test_a_followed_file_that_vanishes_between_two_reads_loses_no_line(tmp_path, monkeypatch):
    log, read = tmp_path / "messages", _follow._read
    follower = Follower([str(log)], "here", LineStore(Site()))
    follower.step()
    log.write_text("first\n")

    def read_and_rename(path, offset, size):
        data = read(path, offset, size)
        if size == _follow._READ_BYTES:
            log.rename(tmp_path / "away")
        return data

    with monkeypatch.context() as patch:
        patch.setattr(_follow, "_read", read_and_rename)
        follower.step()
    (tmp_path / "away").rename(log)
    follower.step()
    assert execute("SELECT message FROM log_lines") == [("first",)]


def test_a_followed_file_that_was_unreadable_at_the_start_is_read_from_its_end(tmp_path):
    log = tmp_path / "messages"
    log.mkdir()
    Follower([str(log)], "here", LineStore(Site())).step()
    log.rmdir()
    log.write_text("last week\n")
    follower = Follower([str(log)], "here", LineStore(Site()))
    follower.step()
    log.write_text("last week\nnow\n")
    follower.step()
    assert execute("SELECT message FROM log_lines") == [("now",)]


def test_a_server_is_silent_although_its_reachability_is_still_probed():
    for node, error in (("oss1", "no answer"), ("oss2", "")):
        poll(node, now().timestamp(), complete=False, error=error)
        poll(node, now().timestamp(), collector="reachability")
    assert [fact.subject for fact in polled_facts(Topology(), now())] == ["oss1"]
