"""Order, retries, troubles and expiry, whatever the receiver."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from django.db import connection, transaction

from spiderops.notifications import watchdog
from spiderops.notifications._test_button import enqueue_test
from spiderops.notifications.models import Notification
from spiderops.notifications.outbox import enqueue, troubles
from spiderops.notifications.tasks import expire_notifications
from tests.support.processes import eventually
from tests.support.receivers import SECRET, Webhook, deliver, message, secret

pytestmark = pytest.mark.usefixtures("db")


def sent(server):
    return [(each.json["key"], each.json["action"]) for each in server.accepted]


def statuses():
    return list(Notification.objects.order_by("id").values_list("status", flat=True))


def test_a_failing_key_keeps_its_order_and_holds_up_no_other(hook, configure, later):
    site = configure(hook.receiver())
    hook.script = [(500, {})]
    enqueue(message("a"), ["hook", "hook"])
    enqueue(message("a", "resolve"), ["hook"])
    deliver(site)
    enqueue(message("ticket", urgency="ticket"), ["hook"])
    enqueue(message("page"), ["hook"])
    deliver(site)
    assert sent(hook) == [("page", "trigger"), ("ticket", "trigger")]
    assert troubles(later(3)) == []
    deliver(site)
    assert sent(hook)[2:] == [("a", "trigger"), ("a", "resolve")]
    assert hook.requests[0].json["id"] == hook.accepted[2].json["id"] != hook.accepted[3].json["id"]
    first = Notification.objects.earliest("id")
    assert (first.status, first.attempts, first.error) == ("delivered", 2, "")


def test_retry_after_pauses_the_receiver_and_the_page_then_goes_first(hook, configure, later):
    site = configure(hook.receiver())
    for number, (status, wait) in enumerate([(503, formatdate(time.time() + 30)), (429, "30")]):
        hook.script, hook.requests[:], hook.accepted[:] = [(status, {"Retry-After": wait})], [], []
        enqueue(message(f"page{number}"), ["hook"])
        deliver(site)
        enqueue(message(f"ticket{number}", urgency="ticket"), ["hook"])
        later(20)
        deliver(site)
        assert len(hook.requests) == 1
        later(11)
        deliver(site)
        assert sent(hook) == [(f"page{number}", "trigger"), (f"ticket{number}", "trigger")]


def test_a_refused_message_blocks_nothing_and_is_a_trouble_until_a_test_passes(hook, configure, later):
    site = configure(hook.receiver())
    hook.script = [(400, {})]
    enqueue(message(), ["hook"])
    enqueue(message(action="resolve"), ["hook"])
    deliver(site)
    assert statuses() == ["refused", "delivered"]
    ((name, text),) = troubles(later(0))
    assert name == "hook" and text.startswith("1 notification lost") and text.endswith("HTTP 400 Bad Request")
    assert troubles(later(3601)) == []
    hook.script = [(400, {})]
    enqueue(message("k2"), ["hook"])
    deliver(site)
    assert len(troubles(later(86400))) == 1
    hook.script = [(400, {})]
    enqueue(message("k3"), ["hook"])
    deliver(site)
    enqueue_test(site, ["hook"], "admin")
    deliver(site)
    assert troubles(later(0)) == []


def test_a_page_outlasts_a_wrong_address_and_no_secret_is_told(hook, configure, later, log, tmp_path):
    site = configure(hook.receiver())
    enqueue(message(), ["hook"])
    with Webhook(tmp_path) as elsewhere:
        for status in (401, 404, 307):
            hook.script = [(status, {"Location": elsewhere.url})]
            deliver(site)
            later(61)
    assert elsewhere.requests == []
    assert "1 notification undelivered for up to 3 min: HTTP 307" in troubles(later(0))[0][1]
    assert SECRET not in f"{log.getvalue()} {Notification.objects.values().get()} {troubles(later(0))}"
    deliver(site)
    assert (sent(hook), troubles(later(0))) == ([("k1", "trigger")], [])


def test_only_a_committed_message_goes_and_any_text_can_be_stored(hook, configure):
    site = configure(hook.receiver())
    with transaction.atomic():
        enqueue(message("undone"), ["hook"])
        transaction.set_rollback(True)
    enqueue(message(summary="a\0b\udcff", impact="é" * 10**6), ["hook"])
    deliver(site)
    (request,) = hook.accepted
    assert request.json["summary"] == "a\ufffdb\ufffd"
    assert request.json["impact"].endswith("é [truncated]")


def test_several_workers_send_each_row_once(hook, configure):
    site, start = configure(hook.receiver()), threading.Barrier(4)
    expected = [(f"k{number}", "trigger") for number in range(12)]
    for key, _ in expected:
        enqueue(message(key), ["hook"])

    def work(_):
        start.wait()
        while "pending" in statuses():
            deliver(site)
            time.sleep(0.01)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sent(hook) == expected


def test_a_removed_receiver_is_a_trouble_and_its_rows_are_dropped_in_time(configure, later):
    configure()
    enqueue(message(), ["gone"])
    expire_notifications()
    assert statuses() == ["pending"]
    assert "not in the site file" in dict(troubles(later(0)))["gone"]
    later(3601)
    expire_notifications()
    assert statuses() == ["dropped"]
    assert "1 notification lost" in dict(troubles(later(0)))["gone"]
    assert troubles(later(3601)) == []


def test_old_rows_expire_unless_their_alert_is_open(hook, configure, later):
    site = configure(hook.receiver())
    for each in (message("open"), message("closed"), message("closed", "resolve")):
        enqueue(each, ["hook"])
    deliver(site)
    enqueue(message("stuck"), ["hook"])
    later(29 * 86400)
    expire_notifications()
    assert statuses() == ["delivered"] * 3 + ["dropped"]
    later(2 * 86400)
    expire_notifications()
    assert {each.key for each in Notification.objects.all()} == {"open", "stuck"}


def test_the_watchdog_hears_once_an_interval_and_nothing_while_a_page_is_stuck(
    hook, configure, later, monkeypatch, tmp_path, log
):
    site = configure(hook.receiver(), watchdog={"url": secret(tmp_path, "dog", f"{hook.url}/{SECRET}")})

    def pings(*, is_due=True):
        if is_due:
            monkeypatch.setattr(watchdog, "_next_at", 0)
        before = len(hook.requests)
        watchdog.ping(site)
        for thread in [each for each in threading.enumerate() if each.name == "watchdog-ping"]:
            thread.join()
        return len(hook.requests) - before

    assert (pings(), pings(is_due=False)) == (1, 0)
    enqueue(message("ticket", urgency="ticket"), ["hook"])
    later(121)
    enqueue(message(), ["hook"])
    assert pings() == 1
    later(121)
    assert pings() == 0
    deliver(site)
    hook.script = [(500, {})]
    assert pings() == 1
    assert "not pinged: HTTP 500" in log.getvalue() and SECRET not in log.getvalue()

    hook.answering.clear()
    hook.requests.clear()
    monkeypatch.setattr(watchdog, "_next_at", 0)
    watchdog.ping(site)
    eventually(lambda: hook.requests, timeout=5)
    watchdog.ping(site)
    hook.answering.set()
    assert (pings(is_due=False), len(hook.requests)) == (0, 1)
