"""The corners of a full disk that the running product in test_services.py does not reach."""

import errno
import os
import sys

import psycopg

from spiderops import spool
from spiderops.alerts.checks import CHECKS
from spiderops.inventory.models import Heartbeat
from spiderops.stack import Child, Supervisor
from tests.support.database import now


def test_the_supervisor_still_restarts_a_child(tmp_path):
    def say(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "child.pid").symlink_to("/dev/full")
    with Supervisor(tmp_path, say) as supervisor:
        child = supervisor.start(Child("child", [sys.executable, "-c", "import time; time.sleep(99)"]))
        first = child.process
        first.kill()
        supervisor.wait_until(lambda: child.process is not first, "the restart")
        assert child.process.poll() is None


def test_what_waits_in_memory_is_bounded_and_the_newest_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(spool, "_MAX_MEMORY_BYTES", 3000)
    stored = None

    def deliver(items):
        if stored is None:
            raise psycopg.OperationalError("down")
        stored.extend(item["number"] for item in items)

    outbox = spool.Outbox(tmp_path, deliver, group_size=5)
    for number in range(6):
        outbox.put({"number": number, "filler": os.urandom(1000).hex()})
        outbox.flush()
        if not number:
            (tmp_path / "partial").symlink_to("/dev/full")
    stored = []
    outbox.flush()
    assert (stored, outbox.dropped, outbox.has_backlog) == ([0, 4, 5], 3, False)


def test_a_disk_that_is_nearly_full_is_a_problem(db):
    Heartbeat.beat("poller", "a", host="mon1", free_bytes=300 * 2**20)
    Heartbeat.beat("poller", "b", host="mon2", free_bytes=2**31)
    texts = [each.text for each in CHECKS["spiderops"](now()).problems if each.rule == "spiderops-disk-full"]
    assert texts == ["the disk of SpiderOps' state folder on mon1 has 300 MiB left"]
