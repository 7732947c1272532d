import os
import threading
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from spiderops.metrics import _days, partitions, queries
from spiderops.metrics.families import FAMILIES, FIVE_MINUTE, HOURLY, METRICS, RAW, TIERS
from spiderops.metrics.models import DirtyBucket, TimeTable
from spiderops.metrics.retention import expire_samples
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.site import Site
from spiderops.sql import execute
from tests.support.database import column

pytestmark = pytest.mark.usefixtures("db")

START = datetime(2025, 3, 1, tzinfo=UTC)
OST, TARGET = FAMILIES["ost"], FAMILIES["target"]


def write(family, offset, component=1, seconds=10, **values):
    row = [values.get(name) for name in (*family.counters, *family.gauges)]
    with transaction.atomic():
        write_samples(family, [(START + timedelta(seconds=offset), component, seconds, *row)])


def read(metric, tier, groups=None, **options):
    window = queries.Window(START, START + timedelta(seconds=3599), 3600, tier)
    series = queries.read_series(METRICS[metric], groups or {1: 1}, window, **options)
    return [point.value for points in series.values() for point in points]


def test_the_tables_are_of_the_kind_that_the_server_allows():
    # CI says which server it has provided, so that neither run can silently test the other.
    expected = os.environ.get("SPIDEROPS_TEST_STORAGE") or ("timescaledb" if partitions.has_timescale() else "plain")
    kinds = {partitions.is_hypertable(table.name) for table in TimeTable.objects.all()}
    assert kinds == {expected == "timescaledb"}
    if expected == "timescaledb":
        tiered = (*(f"samples_{name}" for name in FAMILIES), "workload_jobs", "workload_clients")
        tables = {"log_lines", *(name + tier.suffix for name in tiered for tier in TIERS)}
        tables |= {FAMILIES[name].table(_days.DAILY) for name in _days.TOTALLED}
        assert {
            name for (name,) in execute("SELECT hypertable_name FROM timescaledb_information.hypertables")
        } == tables


def test_the_migrations_match_the_models_and_the_families():
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
    for family in FAMILIES.values():
        columns = execute("SELECT column_name FROM information_schema.columns WHERE table_name = %s", [family.table()])
        assert {name for (name,) in columns} == {"time", "component_id", "seconds", *family.counters, *family.gauges}
    listed = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s ORDER BY 1"
    for family in map(FAMILIES.get, _days.TOTALLED):
        assert execute(listed, [family.table(_days.DAILY)]) == execute(listed, [family.table(TIERS[-1])])


@pytest.mark.parametrize("tier", TIERS, ids=lambda tier: tier.name)
def test_every_tier_gives_the_same_answers(tier):
    write(OST, 10, read_bytes=100, read_ops=1, read_seconds=0.5)
    write(OST, 40, seconds=30, read_bytes=700, read_ops=3, read_seconds=0.5)
    write(OST, 50, write_bytes=7)
    write(OST, 400, read_bytes=200, read_ops=4, read_seconds=1)
    write(OST, 400, component=2, seconds=20, read_bytes=2000, read_ops=2, read_seconds=8)
    for offset, used in ((10, 10), (20, 20), (400, 60)):
        write(TARGET, offset, seconds=None, used_bytes=used, available_bytes=100 - used)
    roll_up()
    both = {1: 0, 2: 0}
    assert read("ost.read_bytes", tier, statistic="total") == [1000]
    # The ten seconds in which the counter was unknown do not water its rate down.
    assert read("ost.read_bytes", tier) == [20]
    assert read("ost.read_bytes", tier, both, aggregate="sum") == [120]
    assert read("ost.read_latency", tier) == [0.25]
    assert read("ost.read_latency", tier, both, aggregate="mean") == [1]
    assert read("ost.other_ops", tier) == []
    assert [read("target.used_bytes", tier, statistic=each) for each in ("min", "mean", "max")] == [[10], [30], [60]]
    assert read("target.fullness", tier) == [pytest.approx(0.3)]


def test_every_metric_can_be_read_from_every_tier():
    for family in FAMILIES.values():
        write(family, 10, **dict.fromkeys((*family.counters, *family.gauges), 10))
    roll_up()
    for name in METRICS:
        assert read(name, RAW) == read(name, FIVE_MINUTE) == read(name, HOURLY) != []


def test_a_commit_that_lands_after_a_rollup_is_not_skipped():
    write(OST, 10, read_bytes=1)
    written, may_commit = threading.Event(), threading.Event()

    def slow_writer():
        with transaction.atomic():
            write(OST, 20, read_bytes=10)
            written.set()
            may_commit.wait(30)
        connection.close()

    thread = threading.Thread(target=slow_writer)
    thread.start()
    written.wait(30)
    write(OST, 30, read_bytes=100)
    roll_up()
    assert column("samples_ost_1h", "read_bytes") == [101]
    may_commit.set()
    thread.join()
    roll_up()
    assert column("samples_ost_1h", "read_bytes") == [111]
    assert not DirtyBucket.objects.exists()


def test_retention_drops_each_tier_in_its_time_and_never_what_awaits_its_rollup():
    def counts(days):
        expire_samples(Site(), START + timedelta(days=days))
        return [len(column(OST.table(tier), "time")) for tier in TIERS]

    write(OST, 10, read_bytes=1)
    assert counts(4) == [1, 0, 0]
    roll_up()
    assert [counts(2), counts(4), counts(32), counts(6 * 365)] == [[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("days", [4, 32])
def test_data_that_arrives_after_its_partition_was_dropped_adds_to_history(days):
    write(OST, 10, read_bytes=100)
    write(TARGET, 10, used_bytes=30)
    roll_up()
    expire_samples(Site(), START + timedelta(days=days))
    for offset in (20, 30):
        write(OST, offset, read_bytes=10)
        write(TARGET, offset, used_bytes=offset - 10)
        roll_up()
    assert read("ost.read_bytes", HOURLY) == [4]
    assert [read("target.used_bytes", HOURLY, statistic=each) for each in ("min", "mean", "max")] == [[10], [20], [30]]


@pytest.mark.parametrize(
    ("hours_back", "step", "expected"),
    [
        (1, None, (RAW, 10)),
        (24, None, (FIVE_MINUTE, 300)),
        (24, 450, (RAW, 450)),
        (24, 7200, (HOURLY, 7200)),
        (100, 60, (FIVE_MINUTE, 300)),
        (1000, 600, (HOURLY, 3600)),
    ],
)
def test_a_query_chooses_its_tier(hours_back, step, expected):
    expire_samples(Site(), START)
    window = queries.choose_window(OST, START - timedelta(hours=hours_back), START, step)
    assert (window.tier, window.step) == expected
