import os
import time

import pytest
from django import db as django_db

from collectors.records import Record
from spiderops.inventory.models import Reading, Source
from spiderops.polling._writer import WriterProcess
from spiderops.polling.batch import Batch
from tests.support.database import source


class Deadly:
    def __reduce__(self):
        return os._exit, (1,)


def test_the_writer_process_commits_passes_errors_on_and_is_restarted(db):
    source("oss1", "lustre")
    Source.objects.update(poller="me")
    writer = WriterProcess("me")

    def batch(health):
        records = [Record("host", "lustre", {}, {"health": health})]
        return [Batch(node="oss1", collector="lustre", time=time.time(), records=records).to_json()]

    writer.commit(batch("healthy"))
    with pytest.raises(django_db.DataError):
        writer.commit(batch("nul \0"))
    writer._process.kill()
    writer.commit(batch("LBUG"))
    with pytest.raises(RuntimeError, match="ended the writer process 3 times"):
        writer.commit([Deadly()])
    writer.close()
    assert Reading.objects.get().values == {"health": "LBUG"}


def test_a_writer_that_cannot_start_leaves_the_batches_waiting(db, monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(django_db.OperationalError, match="the writer process ended"):
        WriterProcess("me").commit([{}])
