import contextlib
import socket
from datetime import UTC, timedelta

import pytest
from django.db import connection, transaction

from spiderops.cli._product import free_port
from spiderops.events import tasks
from spiderops.events.incidents import correlate_pending
from spiderops.events.models import Incident, LineBatch
from spiderops.events.receiver import Receiver
from spiderops.events.store import Lines, store_lines
from spiderops.inventory.models import Heartbeat
from spiderops.site import Site
from spiderops.sql import execute
from tests.support.database import now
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
    store_lines(lines, UTC)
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


def test_a_batch_is_stored_and_correlated_once():
    store_lines(store("oss1"), UTC)
    for _ in range(2):
        correlate_pending(Site(), now())
    assert list(Incident.objects.values_list("suspect", "event_count", "status")) == [("oss1", 1, "open")]


def test_a_wrong_clock_does_not_hide_a_live_incident():
    store("sender", f"2001-01-01T00:00:00Z oss1 kernel: {LBUG}")
    correlate_pending(Site(), now())
    assert (Incident.objects.get().status, Incident.objects.get().start.year) == ("open", now().year)


def test_lines_that_commit_late_are_still_correlated():
    store("oss1", "only to make the partition")
    began = []

    def slow_writer(stop):
        with transaction.atomic():
            began.append(store("oss2"))
            stop.wait()
        connection.close()

    with in_thread(slow_writer):
        eventually(lambda: began)
        store("oss3")
        correlate_pending(Site(), now())
        assert Incident.objects.count() == 1
    correlate_pending(Site(), now())
    assert sorted(Incident.objects.values_list("suspect", flat=True)) == ["oss2", "oss3"]


def test_old_lines_go_once_they_are_correlated_and_their_incident_stays():
    store("oss1", ago=timedelta(days=40))
    tasks.expire_lines()
    assert len(stored()) == 1
    tasks.correlate()
    tasks.expire_lines()
    assert (stored(), LineBatch.objects.count(), Incident.objects.get().evidence[0]["text"]) == (set(), 0, LBUG)
