"""Queries over many components take short cuts, which must give what the samples give."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction

from spiderops.inventory.models import Component
from spiderops.metrics import _sums, queries
from spiderops.metrics.families import FAMILIES, METRICS
from spiderops.metrics.models import CohortSum, TimeTable
from spiderops.metrics.retention import expire_samples
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.site import Site
from spiderops.sql import execute

START = datetime(2025, 3, 1, tzinfo=UTC)
END = START + timedelta(minutes=135)
ASKED = (
    ("ost.write_bytes", "sum"),
    ("ost.write_bytes", "mean"),
    ("ost.write_latency", "mean"),
    ("target.fullness", "mean"),
)


@pytest.fixture
def osts(db):
    """Two file systems, with polls that are missed and values that are unknown."""
    made = [
        Component.objects.create(kind="ost", key=n, name=n, attributes={"filesystem": n[0]}, first_seen=START)
        for n in ("a1", "a2", "a3", "b1", "b2")
    ]
    write([each.id for each in made], range(0, 8000, 10))
    return {each.id: 1 if each.name < "b" else 2 for each in made}


def write(ids, offsets):
    draw = random.Random(offsets[0])
    for family in (FAMILIES["ost"], FAMILIES["target"]):
        width = len(family.counters) + len(family.gauges)
        rows = [
            (
                START + timedelta(seconds=offset + number),
                number,
                10,
                *(draw.choice([None, *range(1, 30)]) for _ in range(width)),
            )
            for offset in offsets
            for number in ids
            if draw.random() < 0.9
        ]
        with transaction.atomic():
            write_samples(family, rows)


def lines(groups, step):
    found = []
    for name, aggregate in ASKED:
        window = queries.choose_window(METRICS[name].family, START + timedelta(seconds=70), END, step)
        for group, points in queries.read_series(METRICS[name], groups, window, aggregate=aggregate).items():
            found += [
                each
                for point in points
                for each in (group, point.time.timestamp() % 1e5, point.value, point.components)
            ]
    return found


def as_if_large(monkeypatch):
    monkeypatch.setattr(_sums, "LARGE", 2)
    monkeypatch.setattr(queries, "LARGE", 2)


def test_stored_sums_give_the_samples_own_series_also_before_the_next_rollup(osts, monkeypatch):
    roll_up()
    assert _sums.catch_up(END, 600)
    write(osts, range(8000, 8090, 10))
    selections = (osts, dict.fromkeys(osts, 0), dict(list(osts.items())[:3]), dict(list(osts.items())[1:]))
    direct = [lines(groups, step) for groups in selections for step in _sums.STEPS]
    as_if_large(monkeypatch)
    assert [pytest.approx(lines(groups, step)) for groups in selections for step in _sums.STEPS] == direct
    CohortSum.objects.update(level=0)
    assert lines(osts, 10) != pytest.approx(direct[0])
    assert lines(selections[-1], 10) == pytest.approx(direct[-4])


def test_history_from_before_sums_were_kept_is_whole_while_they_catch_up(osts, monkeypatch):
    roll_up()
    direct = lines(osts, 10)
    CohortSum.objects.all().delete()
    as_if_large(monkeypatch)
    rounds = 0
    while not _sums.catch_up(END, 0):
        rounds += 1
        assert rounds % 9 or lines(osts, 10) == pytest.approx(direct)
    assert rounds > 20 and lines(osts, 10) == pytest.approx(direct)
    expire_samples(Site(), END + timedelta(days=5))
    assert set(CohortSum.objects.values_list("step", flat=True)) == {300, 3600}


def test_a_ranking_from_mixed_tiers_is_that_of_the_raw_samples(osts, monkeypatch):
    roll_up()
    write(osts, range(8000, 8090, 10))

    def levels():
        asked = (
            ("ost.read_bytes", "rate"),
            ("ost.read_bytes", "total"),
            ("target.used_bytes", "max"),
            ("target.used_bytes", "mean"),
            ("target.fullness", None),
        )
        window = queries.choose_window(FAMILIES["ost"], START - timedelta(seconds=70), END, 10)
        return [queries.summarise(METRICS[name], list(osts), window, statistic) for name, statistic in asked]

    direct = levels()
    as_if_large(monkeypatch)
    execute("DELETE FROM samples_ost WHERE time < %s", [START + timedelta(hours=2)])
    assert [pytest.approx(each) for each in levels()] == direct


def test_every_raw_table_has_the_small_index_and_no_other_on_components(db):
    for name in TimeTable.objects.filter(name__in=[family.table() for family in FAMILIES.values()]).values_list("name"):
        indexes = [each for (each,) in execute("SELECT indexdef FROM pg_indexes WHERE tablename = %s", name)]
        assert sorted(each.partition(" USING ")[2].partition(" WITH")[0] for each in indexes) == [
            'brin ("time")',
            "btree (component_id)",
        ]
