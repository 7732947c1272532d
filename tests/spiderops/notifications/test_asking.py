"""The page, REST, and `notify-test` by itself."""

from django.contrib.auth.models import User
from django.test import Client

from spiderops.notifications.outbox import enqueue
from tests.support.processes import spiderops
from tests.support.receivers import SECRET, PagerDuty, deliver, message


def test_the_test_button_pages_and_resolves_a_minute_later(client, hook, configure, later):
    site = configure(hook.receiver())
    assert client.get("/api/v1/receivers").json()["items"][0]["status"] == "untried"
    assert client.post("/api/v1/receivers/other/test").status_code == 404
    assert client.post("/api/v1/receivers/hook/test").status_code == 202
    deliver(site)
    rows = client.get("/api/v1/notifications?receiver=hook").json()["items"]
    assert [(each["action"], each["status"]) for each in rows] == [("resolve", "pending"), ("trigger", "delivered")]
    assert rows[0]["message"]["note"] == "sent by admin"
    later(61)
    deliver(site)
    assert [each.json["action"] for each in hook.accepted] == ["trigger", "resolve"]
    assert client.get("/api/v1/receivers").json()["items"][0]["status"] == "ok"

    browser = Client(headers={"host": "localhost"})
    browser.force_login(User.objects.create(username="viewer"))
    assert "<button id" not in browser.get("/notifications").text
    assert browser.post("/notifications", {"receiver": "hook"}).status_code == 403
    assert browser.post("/api/v1/receivers/hook/test").status_code == 403
    browser.force_login(User.objects.get(username="admin"))
    assert "Test of SpiderOps" in browser.post("/notifications", {"receiver": "hook"}, follow=True).text
    assert client.get("/api/v1/notifications?status=pending").json()["count"] == 2


def test_the_page_shows_what_is_stuck_as_text(client, hook, configure, later):
    site = configure(hook.receiver(), watchdog={"url": hook.url})
    hook.script = [(502, {})]
    enqueue(message(summary="<img src=x>"), ["hook", "gone"])
    deliver(site)
    later(121)
    text = client.get("/notifications").text
    for expected in ("HTTP 502 Bad Gateway", "not in the site file", "watchdog not pinged", "&lt;img src=x&gt;"):
        assert expected in text
    assert "<img src=x>" not in text and SECRET not in text


def test_notify_test_tries_a_site_file_without_the_product(hook, configure, tmp_path):
    with PagerDuty(tmp_path) as pagerduty:
        configure(pagerduty.receiver(), hook.receiver())
        hook.script = [(403, {})]
        result = spiderops("notify-test", "pager", "hook", "--resolve-at-once", "--config", tmp_path / "site.toml")
    assert (result.returncode, result.stdout.splitlines()) == (
        1,
        ["pager: trigger delivered", "hook: trigger failed: HTTP 403 Forbidden", "pager: resolve delivered"],
    )
    assert (len(pagerduty.accepted), pagerduty.open) == (2, {})
