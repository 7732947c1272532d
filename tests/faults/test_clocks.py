"""Clocks jump, and daylight saving begins and ends."""

import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from celery import Celery

from spiderops.alerts.engine import Condition, Memory, Place, advance
from spiderops.events.store import Lines, LineStore
from spiderops.inventory.models import Heartbeat, Source
from spiderops.notifications.models import Notification
from spiderops.notifications.outbox import enqueue
from spiderops.polling.poller import Poller
from spiderops.site import Site
from spiderops.sql import execute
from spiderops.stack._beat import Scheduler
from tests.support.database import now
from tests.support.receivers import Webhook, deliver, message
from tests.support.simulation import in_thread


def test_the_pollers_clock_and_the_devices_jump_both_ways(truth, tmp_path, monkeypatch):
    real, offsets = time.time, {"poller": 0, "devices": 0}
    monkeypatch.setattr(time, "time", lambda: real() + offsets["poller"])
    tick = truth.tick

    def tick_on_own_clock(_):
        if step := offsets.pop("step", 0):
            with truth.world.lock:
                offsets["devices"] += step
                truth.world.now += step
        tick(real() + offsets["devices"])

    truth.tick = tick_on_own_clock
    with in_thread(Poller(truth.site, tmp_path / "poller").run):
        truth.begin()
        started = real()
        # The last leaves the poller's clock behind all that is stored.
        for clock, step in (("step", 7200), ("step", -7200), ("poller", -30), ("poller", -7200)):
            offsets[clock] = offsets.get(clock, 0) + step
            truth.wait_for_polls(2)
        with truth.settled():
            ((covered,),) = execute(
                "SELECT sum(seconds) FROM samples_ost JOIN inventory_component ON id = component_id "
                "WHERE key = 'atlas1-OST0000'"
            )
            assert covered == pytest.approx(real() - started, abs=(real() - started) / 2)
        offsets["poller"] += 3000
        truth.wait_for_polls(2)
        with truth.settled():
            pass
    assert Source.objects.get(node="oss1", collector="lustre").last_success.timestamp() <= time.time()


def test_after_a_long_silence_of_the_database_a_poller_leaves_the_others_their_nodes(truth, tmp_path):
    first, second = (Poller(truth.site, tmp_path / name) for name in "ab")
    for poller in (first, second, first, second):
        poller._renew()
    shares = dict(Source.objects.values_list("id", "poller"))
    Heartbeat.objects.update(seen_at=now() - timedelta(minutes=5))
    first._beaten_at -= 300
    first._renew()
    first._renew()
    assert dict(Source.objects.values_list("id", "poller")) == shares
    # Which excuses the nodes that could not push.
    began, ended = Heartbeat.objects.get(instance=first.name).details["outage"]
    assert ended - began >= 300


def test_a_fault_that_was_seen_before_the_clock_was_set_back_still_becomes_an_alert():
    memory, fault = (
        Memory(),
        Condition(
            key="k", rule="r", check="c", status="critical", urgency="page", hold=0, text="", advice="", place=Place()
        ),
    )
    for moment in (5000, 1000, 1011):
        (episode,) = advance(memory, [fault], moment, unjudged_checks=(), preference=str, new_key=lambda: "alert")
    assert episode.key == "alert"


def test_beat_goes_on_after_the_clock_is_set_back():
    app, clock, sent = Celery(set_as_current=False, broker="memory://"), [now()], []
    app.now = lambda: clock[0]
    app.conf.update(beat_schedule={"evaluate": {"task": "evaluate", "schedule": 3}}, result_expires=None)
    scheduler = Scheduler(app)
    scheduler.apply_entry = lambda entry, producer: sent.append(entry.task)
    for seconds in (0, 4, -3600, 4, 4):
        clock[0] += timedelta(seconds=seconds)
        scheduler.tick()
    assert sent == ["evaluate"] * 3


def test_beat_keeps_the_slow_tasks_apart_and_at_their_periods():
    app, start, sent = Celery(set_as_current=False, broker="memory://"), now(), {}
    clock = [start]
    app.now = lambda: clock[0]
    periods = {"a": 60, "b": 60, "c": 600, "d": 60, "e": 300}
    app.conf.beat_schedule = {name: {"task": name, "schedule": period} for name, period in periods.items()}
    app.conf.result_expires = None
    scheduler = Scheduler(app)
    scheduler.apply_entry = lambda entry, producer: sent.setdefault(entry.task, []).append(clock[0] - start)
    for second in range(1, 1210):
        clock[0] = start + timedelta(seconds=second)
        scheduler.populate_heap()
        scheduler.tick()
    assert {name: len(times) for name, times in sent.items()} == {name: 1200 // each for name, each in periods.items()}
    times = sorted(time for each in sent.values() for time in each)
    assert min(later - earlier for earlier, later in pairwise(times)) >= timedelta(seconds=5)


def test_a_page_that_was_stored_before_the_clock_was_set_back_leaves_at_once(db, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    enqueue(message(), ["hook"])
    later = now() + timedelta(hours=1)
    Notification.objects.update(created_at=later, due_at=later)
    with Webhook(tmp_path) as hook:
        deliver(Site.model_validate({"receivers": [hook.receiver()]}, context={"folder": tmp_path}))
    assert len(hook.accepted) == 1


@pytest.mark.parametrize("night", ["2026-03-08", "2026-11-01"])
def test_lines_without_a_zone_keep_their_times_as_daylight_saving_changes(db, night):
    store, zone = LineStore(Site(timezone="America/New_York")), ZoneInfo("America/New_York")
    start = datetime.fromisoformat(night).replace(hour=4, tzinfo=UTC)
    moments = [start + timedelta(minutes=30 * number) for number in range(9)]
    for moment in moments:
        text = f"{moment.astimezone(zone):%b %e %H:%M:%S} oss1 kernel: at {moment}"
        store.store(Lines(received_at=moment.timestamp() + 2, lines=[("relay", text)]))
    assert execute("SELECT logged_at, event_time FROM log_lines ORDER BY time") == [(each, each) for each in moments]
