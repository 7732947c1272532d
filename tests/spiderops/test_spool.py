import gzip
import os
import resource

import psycopg
import pytest

from spiderops import spool
from spiderops.spool import Outbox


class Database:
    def __init__(self):
        self.is_up, self.stored = True, []

    def deliver(self, items):
        if not self.is_up:
            raise psycopg.OperationalError("down")
        self.stored += [int(item["number"]) for item in items]


@pytest.fixture
def database(monkeypatch):
    monkeypatch.setattr(spool, "_RETRY_SECONDS", 0)
    return Database()


def send(outbox, *numbers, **fields):
    for number in numbers:
        outbox.put({"number": number, **fields})
        outbox.flush()


def test_batches_wait_on_disk_through_a_restart_and_keep_their_order(database, tmp_path):
    database.is_up = False
    send(Outbox(tmp_path, database.deliver, group_size=5), *range(25))
    database.is_up = True
    restarted = Outbox(tmp_path, database.deliver, group_size=5)
    send(restarted, 25, 26, 27)
    assert (database.stored, restarted.is_idle, list(tmp_path.iterdir())) == (list(range(28)), True, [])


def test_a_bad_batch_and_a_damaged_file_cost_only_themselves(database, tmp_path):
    (tmp_path / "000000000000.json.gz").write_text("damaged")
    outbox = Outbox(tmp_path, database.deliver, group_size=5)
    for number in (1, "bad", 3):
        outbox.put({"number": number})
    outbox.flush()
    assert (database.stored, outbox.dropped) == ([1, 3], 1)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["000000000000.json.unreadable", "refused"]


def test_a_full_spool_gives_up_its_oldest_and_counts_them(database, tmp_path):
    database.is_up = False
    outbox = Outbox(tmp_path, database.deliver, group_size=5, max_bytes=3000)
    send(outbox, *range(5), filler=os.urandom(1000).hex())
    database.is_up = True
    outbox.flush()
    assert (database.stored, outbox.dropped) == ([3, 4], 3)


def test_a_read_only_database_is_waited_for(tmp_path):
    def refuse(items):
        raise psycopg.errors.ReadOnlySqlTransaction

    outbox = Outbox(tmp_path, refuse, group_size=5)
    send(outbox, 1, 2)
    assert (outbox.dropped, len(list(tmp_path.glob("*.gz")))) == (0, 2)


def test_a_lack_of_file_descriptors_does_not_set_a_good_file_aside(tmp_path, monkeypatch):
    monkeypatch.setattr("spiderops.spool._RETRY_SECONDS", 0)
    (tmp_path / "000000000000.json.gz").write_bytes(gzip.compress(b'{"format": 1, "items": [{"id": "a"}]}'))
    delivered = []
    outbox = Outbox(tmp_path, delivered.extend, group_size=5)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        outbox.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    outbox.flush()
    assert delivered == [{"id": "a"}]
