"""Every query of every committed dashboard, run as Grafana's role on the simulated site and its history."""

import functools
import json
import re
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import psycopg
import pytest
from psycopg.rows import dict_row

from spiderops.alerts.models import Alert
from spiderops.events.store import Lines, LineStore
from spiderops.events.tasks import correlate
from spiderops.grafana.reader import set_up_reader
from spiderops.inventory.models import Component, Pause, Source
from spiderops.metrics import _days, _sums
from spiderops.metrics.families import FAMILIES, METRICS
from spiderops.metrics.families.summed import LARGE
from spiderops.metrics.queries import choose_window, read_series
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.tallies import Growth
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import _poll_once
from spiderops.simulator import _history
from spiderops.simulator._capacity import write_capacity
from spiderops.simulator._job_history import write_job_history
from spiderops.simulator._model import Model
from spiderops.slowdisks import binning, replacements
from spiderops.slowdisks.models import SlowPart
from spiderops.sql import execute
from spiderops.times import floor_time
from spiderops.workload._store import write_growths
from spiderops.workload.tasks import roll_up_history
from tests.support.database import component, now
from tests.support.grafana import expand

BOARDS = {file.stem: json.loads(file.read_text()) for file in (Path(__file__).parents[2] / "dashboards/json").iterdir()}
RANGES = {"raw": timedelta(minutes=50), "5m": timedelta(hours=20), "1h": timedelta(days=6)}
NUMBER = (int, float, Decimal)


@pytest.fixture
def reader(db):
    with psycopg.connect(db, user=set_up_reader("secret", None), password="secret", autocommit=True) as connection:
        yield connection


@pytest.fixture
def demo(db, simulator, monkeypatch):
    """The demo's history, with something wrong for each table of problems to show."""
    tick, layout = simulator.tick, simulator.world.layout
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    polls = plan(simulator.site)
    _leases.register(polls)
    _leases.rebalance("poller")
    simulator.faults.inject("disk-failed")
    simulator.faults.inject("link-errors", "oss1")
    for _ in range(2):
        tick(simulator.world.now + 10)
        commit([_poll_once(poll) for poll in polls], poller="poller")
    model, end = Model(layout), now().timestamp() - 30
    model.growth = functools.cache(model.growth)
    for name, keys in _history._keys(layout).items():
        if execute("SELECT to_regclass(%s)", [f"grafana.{name}_samples"])[0][0]:
            known = dict(Component.objects.filter(kind__in=FAMILIES[name].kinds).values_list("key", "id"))
            _history._write_family(model, FAMILIES[name], np.array([known.get(key, 0) for key in keys]), end)
    first = int(end) // 3600 * 3600 - 3 * 3600
    write_job_history(model, first, first + 3600, int(end) // 300 * 300 - 900, end)
    clients = Growth(
        "clients", component("oss1").id, ["atlas1-OST0000"], end - 900, 300, ["write_bytes"], {"7@gni": [9]}
    )
    write_growths([clients, replace(clients, targets=["atlas1-MDT0000"], columns=["ops"])])
    roll_up_history()
    roll_up()
    execute("ANALYZE inventory_component, inventory_link")
    binning.bin_components(simulator.site, now())
    replacements.track(simulator.site, now())
    write_capacity(model, simulator.site, now())
    LineStore(simulator.site).store(Lines(received_at=now().timestamp(), lines=[("oss2", "LustreError: LBUG")]))
    correlate()
    about = {"rule": "incident", "urgency": "page", "severity": "critical", "summary": "LBUG", "advice": "Reboot it."}
    Alert.objects.create(key="lbug", subject="oss2", since=now(), raised_at=now(), **about)
    # The simulator has no slow enclosure, and a source takes a minute to go stale.
    SlowPart.objects.create(kind="enclosure", name="ef1/tray1", slower_by=0.2, disks=24)
    Source.objects.filter(node="oss8").update(last_success=now() - timedelta(days=1))


def run(reader, sql, variables, span):
    end = now()
    cursor = reader.execute(expand(sql, variables, end - span, end))
    return [column.name for column in cursor.description], cursor.fetchall()


def first_choices(reader, board):
    variables = {}
    for variable in board["templating"]["list"]:
        values = [value for (value,) in run(reader, variable["query"], variables, RANGES["raw"])[1]]
        variables[variable["name"]] = values if variable.get("includeAll") else values[:1]
    return variables


def check_shape(panel, columns, rows):
    assert rows
    if panel["type"] == "timeseries":
        assert columns == ["time", "metric", "value"]
        times, names, values = zip(*rows, strict=True)
        assert isinstance(times[0], datetime) and list(times) == sorted(times)
        assert all(isinstance(name, str) for name in names) and len(set(zip(times, names, strict=True))) == len(rows)
        known = [value for value in values if value is not None]
        assert known and all(isinstance(value, NUMBER) and value >= 0 for value in known)
    elif panel["type"] == "stat":
        ((value,),) = rows
        assert isinstance(value, NUMBER)
    else:
        overrides = panel["fieldConfig"]["overrides"]
        named = {each["matcher"]["options"] for each in overrides if each["matcher"]["id"] == "byName"}
        assert named | set(re.findall(r"__data\.fields\.(\w+)", json.dumps(panel))) <= set(columns)
        assert all(any(value is not None for value in column) for column in zip(*rows, strict=True))


def test_every_query_gives_rows_of_its_panels_shape(demo, reader, subtests):
    for name, board in BOARDS.items():
        variables = first_choices(reader, board)
        assert all(variables.values())
        columns, rows = run(reader, board["annotations"]["list"][0]["target"]["rawSql"], variables, RANGES["raw"])
        assert columns == ["time", "timeend", "text", "tags"] and rows[0][0] <= rows[0][1]
        for panel in board["panels"]:
            for tier, span in RANGES.items():
                with subtests.test(board=name, panel=panel["title"], tier=tier):
                    check_shape(panel, *run(reader, panel["targets"][0]["rawSql"], variables, span))
    for tier, span in RANGES.items():
        with subtests.test("bandwidth is the API's, from the tier of the range", tier=tier):
            check_bandwidth(reader, tier, span)
    with subtests.test("stored sums give the same lines without reading a sample"):
        check_sums(reader)
    with subtests.test("rankings are the same from daily totals"):
        check_days(reader)
    with subtests.test("an array's disk latency is the API's"):
        check_disk_latency(reader)
    with subtests.test("a short range that retention has taken comes from a coarser tier"):
        end = now() - timedelta(days=3)
        assert tiers_read(reader, bandwidth_query(reader, end - timedelta(hours=2), end)) == {"1h"}
    with subtests.test("a past range's rates are of the whole buckets that it touches"):
        check_job_rates(reader)
    with subtests.test("a sum's steps are no shorter than its slowest source's interval"):
        Source.objects.filter(node="oss1", collector="lustre").update(interval_seconds=300)
        rows = reader.execute(bandwidth_query(reader, now() - RANGES["raw"], now())).fetchall()
        first, second = sorted({time for time, _, _ in rows})[:2]
        assert second - first == timedelta(seconds=300)
    with subtests.test("a paused node is not stale"):
        (panel,) = (each for each in BOARDS["overview"]["panels"] if each["title"] == "Stale sources")
        count = functools.partial(reader.execute, panel["targets"][0]["rawSql"])
        (before,) = count().fetchone()
        Pause.objects.create(node="oss8", by="me", since=now())
        assert before - count().fetchone()[0] == Source.objects.filter(node="oss8").count()


def check_job_rates(reader):
    start = floor_time(now() - timedelta(minutes=40), 300)
    panel = next(each for each in BOARDS["jobs"]["panels"] if '"User"' in each["targets"][0]["rawSql"])
    sql = expand(
        panel["targets"][0]["rawSql"], first_choices(reader, BOARDS["jobs"]), start, start + timedelta(minutes=1)
    )
    rows = reader.cursor(row_factory=dict_row).execute(sql.replace("LIMIT 50", "")).fetchall()
    written = execute("SELECT sum(write_bytes) FROM workload_jobs_5m WHERE time = %s", [start])[0][0]
    assert sum(row["Write"] for row in rows) == pytest.approx(written / 300)


def bandwidth_query(reader, start, end):
    (panel,) = (each for each in BOARDS["overview"]["panels"] if each["title"] == "Bandwidth")
    return expand(panel["targets"][0]["rawSql"], first_choices(reader, BOARDS["overview"]), start, end)


def tiers_read(reader, sql):
    """By the tables whose scans really ran."""
    plan = [line for (line,) in reader.execute(f"EXPLAIN (ANALYZE) {sql}") if "never executed" not in line]
    children = "pg_inherits JOIN pg_class ON oid = inhrelid WHERE relkind = 'r'"
    tables = dict(execute(f"SELECT inhrelid::regclass::text, inhparent::regclass::text FROM {children}"))
    parents = {
        parent for child, parent in tables.items() if any(f" on {child.split('.')[-1]} " in each for each in plan)
    }
    return {parent.removeprefix("samples_ost").lstrip("_") or "raw" for parent in parents}


def check_bandwidth(reader, tier, span):
    end = now()
    sql = bandwidth_query(reader, end - span, end)
    assert tiers_read(reader, sql) == {tier}
    written = [(time, value) for time, name, value in reader.execute(sql) if name == "write"]
    window = choose_window(FAMILIES["ost"], end - span, end, (written[1][0] - written[0][0]).total_seconds())
    osts = dict.fromkeys(Component.objects.filter(kind="ost").values_list("id", flat=True), 0)
    series = read_series(METRICS["ost.write_bytes"], osts, window, aggregate="sum")[0]
    expected = {point.time: point.value for point in series}
    assert dict(written[1:-2]) == pytest.approx({time: expected[time] for time, _ in written[1:-2]})


def check_sums(reader):
    assert _sums.catch_up(now(), 600)
    end, variables = now() - timedelta(minutes=5), first_choices(reader, BOARDS["oss"])
    panels = {
        each["title"]: each["targets"][0]["rawSql"] for name in ("overview", "oss") for each in BOARDS[name]["panels"]
    }
    for title in ("Bandwidth", "Bandwidth by file system", "Fullness", "Latency"):
        for span in RANGES.values():
            sql = expand(panels[title], variables, end - span, end)
            as_if_large = sql.replace(f">= {LARGE}", ">= 1")
            assert tiers_read(reader, as_if_large) == set()
            summed, direct = ([row[2] for row in reader.execute(each)][2:-2] for each in (as_if_large, sql))
            assert summed == pytest.approx(direct) and any(summed)
    one_server = expand(panels["Latency"], variables | {"oss": ["oss1"]}, end - RANGES["raw"], end)
    assert tiers_read(reader, one_server.replace(f">= {LARGE}", ">= 1")) == {"raw"}


def check_days(reader):
    end, asked = now(), []
    for board in BOARDS.values():
        variables = first_choices(reader, board)
        queries = (each["targets"][0]["rawSql"] for each in board["panels"])
        asked += [expand(sql, variables, end - RANGES["1h"], end) for sql in queries if "daily_spans" in sql]

    def numbers(sql):
        return sorted(cell for row in reader.execute(sql) for cell in row if isinstance(cell, float))

    from_hours = list(map(numbers, asked))
    assert _days.catch_up(end, 600)
    assert [pytest.approx(numbers(sql)) for sql in asked] == from_hours and all(from_hours)
    place = next(n for n, sql in enumerate(asked) if '"Write"' in sql and "ost_totals" in sql)
    execute("UPDATE samples_ost_1d SET write_seconds = 2 * write_seconds")
    assert numbers(asked[place]) != pytest.approx(from_hours[place])


def check_disk_latency(reader):
    end, variables = now(), first_choices(reader, BOARDS["arrays"])
    disks = reader.execute("SELECT id, 0 FROM grafana.disks WHERE array_name = ANY(%s)", [variables["array"]])
    disks = dict(disks.fetchall())
    # One disk tells no latency, and another told it for half of each bucket.
    silent, halved, *_ = disks
    execute("UPDATE samples_disk_5m SET read_seconds = NULL WHERE component_id = %s", [silent])
    execute("UPDATE samples_disk_5m SET read_seconds_missing = 150 WHERE component_id = %s", [halved])
    (panel,) = (each for each in BOARDS["arrays"]["panels"] if each["title"] == "Disk latency")
    rows = reader.execute(expand(panel["targets"][0]["rawSql"], variables, end - RANGES["5m"], end))
    drawn = [(time, value) for time, name, value in rows if name == "read"][1:-2]
    window = choose_window(FAMILIES["disk"], end - RANGES["5m"], end, (drawn[1][0] - drawn[0][0]).total_seconds())
    expected = {point.time: point.value for point in read_series(METRICS["disk.read_latency"], disks, window)[0]}
    assert dict(drawn) == pytest.approx({time: expected[time] for time, _ in drawn})


def test_no_query_fails_on_a_new_installation(reader):
    for board in BOARDS.values():
        variables = first_choices(reader, board)
        for panel in board["panels"]:
            _, rows = run(reader, panel["targets"][0]["rawSql"], variables, RANGES["raw"])
            assert len(rows) == (panel["type"] == "stat")
