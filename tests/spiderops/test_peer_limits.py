"""The limits on what servers, arrays, Nagios and syslog send."""

import re
import socket
import time

import pytest

from collectors import text
from collectors.lustre._parameters import _TIMES, guess_name
from collectors.records import CollectionError
from collectors.transports.https import HttpsClient
from collectors.transports.local import LocalShell
from spiderops.cli._product import free_port
from spiderops.events import receiver
from spiderops.nagios import _routes
from spiderops.site import Site
from tests.support.operating import add_source
from tests.support.processes import eventually
from tests.support.receivers import Webhook, server_tls
from tests.support.simulation import in_thread


def test_a_servers_reply_has_a_limit_of_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_MAX_LINES", 100)
    with pytest.raises(CollectionError, match="limit of 100 lines"):
        add_source(monkeypatch, tmp_path, "long", "seq 101").collect(LocalShell(), timeout=30)


def test_an_array_may_not_pack_its_reply_twice(tmp_path):
    tls, ca_file = server_tls(tmp_path)
    with Webhook(tmp_path, tls) as array:
        array.script = [(200, {"Content-Encoding": "gzip, gzip"})]
        client = HttpsClient([array.url], user="monitor", password="secret", ca_file=ca_file)
        with pytest.raises(CollectionError, match="gzipped once"):
            client.get("/", time.monotonic() + 30)


def test_the_reply_of_nagios_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(_routes, "_MAX_REPLY_BYTES", 10)
    with Webhook(tmp_path) as nagios, _routes._client(None) as client:
        nagios.script = [(200, {})]
        with pytest.raises(_routes.NotSent, match="passed the limit"):
            _routes._post(client, f"{nagios.url}/repeated-in-the-reply", time.monotonic() + 30)


def test_a_sender_of_syslog_has_a_limit_of_connections(db, tmp_path, monkeypatch):
    monkeypatch.setattr(receiver, "_MAX_CONNECTIONS", 1)
    address = ("127.0.0.1", free_port())
    running = receiver.Receiver(Site(), address[1], tmp_path)
    with in_thread(running.run), socket.socket() as first:
        eventually(lambda: first.connect_ex(address) == 0)
        eventually(running._connections.total)
        with socket.create_connection(address, timeout=30) as second:
            assert second.recv(1) == b""
        first.close()
        eventually(lambda: not running._connections.total())
    assert running._status()["refused"] == 1


def test_a_bare_lustre_value_may_have_any_spaces_after_its_time():
    for gap in (" ", ": ", "  :  ", " " * 8000):
        text = f"snapshot_time{gap}1660281546.8 secs.nsecs\nread | write\n"
        assert guess_name(text, "file") == ("obdfilter.?.brw_stats", 0)
    # With backtracking this would not end for hours.
    assert not re.match(_TIMES, "snapshot_time" + " " * 2_000_000 + "!")
