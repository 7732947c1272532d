"""A ranking of many components takes whole days from their totals, and must give what the hourly rows give."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction

from spiderops.metrics import _days, queries
from spiderops.metrics.families import FAMILIES, METRICS
from spiderops.metrics.retention import expire_samples
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.site import Site
from spiderops.sql import execute

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MIDNIGHT = datetime(2025, 3, 1, tzinfo=UTC)
START, END = MIDNIGHT - 5 * HOUR, MIDNIGHT + 3 * DAY + 7 * HOUR
IDS = [1, 2, 3]
ASKED = (
    ("ost.read_bytes", "rate"),
    ("ost.read_bytes", "total"),
    ("target.used_bytes", "min"),
    ("target.used_bytes", "max"),
    ("target.used_bytes", "mean"),
    ("target.fullness", None),
)


def write(times):
    """With polls that are missed and values that are unknown."""
    draw = random.Random(times[0].timestamp())
    for family in (FAMILIES["ost"], FAMILIES["target"]):
        width = len(family.counters) + len(family.gauges)
        rows = [
            (time, number, draw.choice([10, 60]), *(draw.choice([None, *range(1, 9)]) for _ in range(width)))
            for time in times
            for number in IDS
            if draw.random() < 0.9
        ]
        with transaction.atomic():
            write_samples(family, rows)
    roll_up()


@pytest.fixture
def history(db, monkeypatch):
    monkeypatch.setattr(queries, "LARGE", 2)
    write([START + n * 3 * HOUR + timedelta(minutes=minutes) for n in range(28) for minutes in (1, 2)])


def levels(start=START, end=END):
    window = queries.choose_window(FAMILIES["ost"], start, end, 3600)
    return [pytest.approx(queries.summarise(METRICS[name], IDS, window, statistic)) for name, statistic in ASKED]


def from_hours(*span):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(queries, "LARGE", 1000)
        return [each.expected for each in levels(*span)]


def totalled_days():
    return [(time - MIDNIGHT).days for (time,) in execute("SELECT DISTINCT time FROM samples_ost_1d ORDER BY 1")]


def test_a_ranking_is_whole_at_each_step_of_catching_up_and_then_reads_no_hour_of_a_whole_day(history):
    expected, rounds = from_hours(), 0
    while not _days.catch_up(END, 0):
        rounds += 1
        assert levels() == expected
    assert rounds > 8 and totalled_days() == [-1, 0, 1, 2]
    for span in ((MIDNIGHT, MIDNIGHT + DAY), (MIDNIGHT + HOUR, END), (START, MIDNIGHT + 2 * DAY - 2 * HOUR)):
        assert levels(*span) == from_hours(*span)
    for table in ("samples_ost_1h", "samples_target_1h"):
        execute(f"DELETE FROM {table} WHERE time >= %s AND time < %s", [MIDNIGHT, MIDNIGHT + 3 * DAY])
    assert levels() == expected != from_hours()


def test_a_day_is_added_up_once_it_is_over(history):
    assert _days.catch_up(MIDNIGHT + DAY + timedelta(minutes=1), 600)
    assert totalled_days() == [-1] and levels() == from_hours()
    assert _days.catch_up(MIDNIGHT + 2 * DAY + HOUR, 600)
    assert totalled_days() == [-1, 0, 1] and levels() == from_hours()


def test_late_samples_reach_the_totals_also_from_before_the_oldest_day(history):
    assert _days.catch_up(END, 600)
    before = from_hours(START - 9 * DAY, END)
    write([MIDNIGHT + DAY + timedelta(minutes=30), START - 5 * DAY])
    assert levels(START - 9 * DAY, END) == from_hours(START - 9 * DAY, END) != before


def test_days_that_a_wrong_clock_took_for_over_are_added_up_again(history):
    assert _days.catch_up(END + 9 * DAY, 600)
    assert _days.catch_up(END, 600)
    write([END + HOUR, END + DAY])
    assert totalled_days()[-1] == 3
    assert levels(START, END + 3 * DAY) == from_hours(START, END + 3 * DAY)
    assert _days.catch_up(END + 3 * DAY, 600)
    assert totalled_days()[-1] == 4
    assert levels(START, END + 3 * DAY) == from_hours(START, END + 3 * DAY)


def test_totals_last_as_long_as_the_hourly_rows(history):
    assert _days.catch_up(END, 600)
    expire_samples(Site(), END + 400 * DAY)
    assert totalled_days() == [-1, 0, 1, 2]
    expire_samples(Site(), END + 6 * 365 * DAY)
    assert totalled_days() == []
