"""The history of jobs: bounded, and exact in its totals in every tier."""

from datetime import timedelta

import pytest

from collectors.lustre import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.metrics.models import DirtyBucket
from spiderops.polling.commit import commit
from spiderops.site import Site
from spiderops.sql import execute
from spiderops.times import from_epoch
from spiderops.workload import _store, history
from tests.spiderops.polling.test_simulated_lustre import Site as SimulatedSite
from tests.support.database import POLLER, batch, component

pytestmark = pytest.mark.usefixtures("db")
JOBS = next(source for source in SERVER_SOURCES if source.name == "lustre-jobs")
MIDNIGHT = 1_760_054_400


def poll(time, written, target="fs-OST0000"):
    entries = (
        f"- job_id: {job}\nread_bytes:{{samples:0,unit:bytes,sum:0}}\n"
        f"write_bytes:{{samples:1,unit:bytes,sum:{amount}}}\n"
        for job, amount in written.items()
    )
    polled = batch("oss1", time, collector="lustre-jobs")
    polled.take(JOBS.parse(CommandResult(f"obdfilter.{target}.job_stats=\njob_stats:\n{''.join(entries)}", "", 0)))
    commit([polled], poller=POLLER)


def total(found, column="write_bytes"):
    return sum(each[column] for each in (*found.by_name.values(), found.remainder))


def between(start, end, **filters):
    return history.totals("jobs", from_epoch(MIDNIGHT + start), from_epoch(MIDNIGHT + end), **filters)


def test_totals_are_exact_with_100_000_ids_in_a_few_rows():
    poll(MIDNIGHT, {})
    poll(MIDNIGHT + 60, {job: job + 1 for job in range(100_000)})
    assert execute("SELECT count(*) FROM workload_jobs")[0][0] < 40
    found = between(0, 60)
    assert component("fs-OST0000").attributes == {"filesystem": "fs"}
    assert total(found) == 100_000 * 100_001 // 2
    assert found.by_name["99999"]["write_bytes"] == 100_000


def test_any_span_has_the_same_totals_before_and_after_rollup_and_retention():
    for minute in range(0, 200, 2):
        poll(MIDNIGHT + 60 * minute + 7, {"steady": 1000 * minute, **{f"j{minute}-{n}": n for n in range(30)}})
    spans = [(0, 12000), (420, 11000), (3600, 7199), (100, 200), (3590, 3900)]
    before = [total(between(*span)) for span in spans]
    assert before[0] == 99 * (2000 + 435)
    _store.roll_up()
    assert [total(between(*span)) for span in spans] == before
    step, points = history.series("jobs", "steady", from_epoch(MIDNIGHT + 600), from_epoch(MIDNIGHT + 1799), 600)
    assert (step, [each["write_bytes"] for _, each in points]) == (600, [pytest.approx(1000 / 60)] * 2)
    for days, widened in ((4, 300), (40, 0)):
        _store.expire_history(Site(), from_epoch(MIDNIGHT) + timedelta(days=days))
        assert total(between(0, 12000)) == before[0]
        assert between(420, 11000).start == from_epoch(MIDNIGHT + widened)
    assert execute("SELECT 1 FROM workload_jobs_5m") == []


def test_late_rows_are_added_to_the_rollups_and_not_dropped_before():
    poll(MIDNIGHT, {})
    poll(MIDNIGHT + 60, {"a": 5})
    later = from_epoch(MIDNIGHT) + timedelta(days=40)
    _store.expire_history(Site(), later)
    _store.roll_up()
    _store.expire_history(Site(), later)
    poll(MIDNIGHT + 120, {"a": 12})
    _store.roll_up()
    assert between(0, 3600).by_name["a"]["write_bytes"] == 12
    assert not DirtyBucket.objects.filter(family="workload_jobs").exists()


def test_a_bucket_keeps_the_heaviest_of_a_file_system_and_the_sum_of_the_rest(monkeypatch):
    monkeypatch.setattr(_store, "_KEPT", dict.fromkeys(_store._KEPT, 2))
    poll(MIDNIGHT, {})
    poll(MIDNIGHT + 60, {"a": 1, "b": 2, "c": 3, "d": 40, "e": 50})
    _store.roll_up()
    found = between(0, 7200)
    # Two by bytes, and two by their equal operations.
    assert (sorted(found.by_name), found.remainder["write_bytes"]) == (["a", "b", "d", "e"], 3)


def test_the_simulated_jobs_and_clients_add_up_to_what_the_targets_did():
    site = SimulatedSite()
    site.poll()
    start, before = from_epoch(site.world.now + 1), site.world.totals
    for _ in range(2):
        site.poll(only=("lustre-jobs", "lustre-exports"))
    end, after, atlas1 = from_epoch(site.world.now), site.world.totals, component("atlas1").id
    written = (after["ost"]["write_bytes"] - before["ost"]["write_bytes"])[:24].sum()
    metadata = (after["mdt"]["ops"] - before["mdt"]["ops"])[0]
    for subject in ("jobs", "clients"):
        found = history.totals(subject, start, end, atlas1)
        assert total(found) == pytest.approx(written, rel=1e-6)
        assert total(found, "metadata_ops") == pytest.approx(metadata, rel=5e-3)
    rows = history.intervals("jobs", start, end, [component("atlas1-MDT0000").id])
    assert sum(row.amounts["open_ops"] for row in rows) == pytest.approx(metadata * 0.31, rel=5e-3)
    assert [row.seconds for row in rows if row.name is None] == [45, 45]
