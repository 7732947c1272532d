"""What each type of receiver gets."""

import re
import time
import uuid
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiderops.notifications import _transports
from spiderops.notifications._transports import alertmanager, http
from spiderops.notifications._transports.mail import _mail
from spiderops.notifications._transports.parcel import DeliveryError, Parcel
from spiderops.notifications._wording import clean
from spiderops.notifications.models import Notification
from spiderops.notifications.outbox import enqueue, troubles
from spiderops.notifications.smtp import send_mail
from spiderops.site import Site, SiteError
from tests.support.processes import CHECKOUT, eventually
from tests.support.receivers import (
    SECRET,
    Alertmanager,
    PagerDuty,
    Smtp,
    Webhook,
    deliver,
    message,
    secret,
    server_tls,
)


def send(site, **fields):
    return _transports.send(site, site.receivers[0], Parcel(uuid.uuid4(), message(**fields), datetime.now(UTC)))


def failure(site):
    with pytest.raises(DeliveryError) as caught:
        send(site)
    assert SECRET not in str(caught.value)
    return caught.value


def chat(server, scheme="mmost"):
    url = secret(server.folder, "chat", f"{scheme}://127.0.0.1:{server.server_port}/{SECRET}")
    return {"name": "chat", "type": "chat", "url": url}


def test_mail_brings_a_page_and_its_resolve_in_one_thread(db, configure, tmp_path):
    with Smtp(tmp_path, "starttls") as smtp:
        site = configure(smtp.receiver(), mail=smtp.mail)
        for each in (message(), message(note="still firing"), message(action="resolve"), message("k2")):
            enqueue(each, ["mail"])
            deliver(site)
    page, repeat, resolve, other = smtp.messages
    assert page["Subject"] == "[PAGE] Spider: Both controllers of ef1 are down"
    assert resolve["Subject"] == "[RESOLVED] Spider: Both controllers of ef1 are down"
    assert all(text in page.get_content() for text in ("56 OSTs", "rack 4", "/alerts/1"))
    assert page["Message-ID"] == repeat["In-Reply-To"] == resolve["References"]
    assert len({each["Message-ID"] for each in smtp.messages}) == 4 and "References" not in other


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_mail_checks_the_certificate_and_logs_in(configure, tmp_path, monkeypatch, tls):
    with Smtp(tmp_path, tls) as smtp:
        untrusting = configure({"name": "mail", "type": "email", "to": ["a@example.org"]}, mail=smtp.mail)
        assert "CERTIFICATE_VERIFY_FAILED" in str(failure(untrusting))
        # The weekly report's way: the system's certificates.
        monkeypatch.setenv("SSL_CERT_FILE", smtp.ca_file)
        assert send_mail(untrusting, EmailMessage(), ["a@example.org"]) == {}
        secret(tmp_path, "mail-password", "wrong")
        error = failure(untrusting)
    assert "the login was refused" in str(error) and not error.is_permanent
    assert len(smtp.messages) == 1


def test_mail_is_retried_only_for_the_addresses_that_missed_it(db, configure, tmp_path, later):
    with Smtp(tmp_path) as smtp:
        site = configure(smtp.receiver(to=["a@x.org", "grey@x.org", "left@x.org"]), mail=smtp.mail)
        smtp.refusals = {"grey@x.org": "451 later", "left@x.org": "550 no such user"}
        enqueue(message(), ["mail"])
        deliver(site)
        del smtp.refusals["grey@x.org"]
        later(3)
        deliver(site)
        assert smtp.recipients == [["a@x.org"], ["grey@x.org"]]
        assert "left@x.org: 550 no such user" in troubles(later(0))[0][1]
        assert failure(configure(smtp.receiver(to=["left@x.org"]), mail=smtp.mail)).is_permanent


_HEADER_PIECES = ["\r\n", "\n", "\x85", "\u2028", "Bcc: x@y", "=?utf-8?q?a=0D=0ABcc:_x@y?=", "=", "?", "é" * 200]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(_HEADER_PIECES), max_size=6).map("".join))
def test_no_text_adds_a_mail_header(text):
    site = Site.model_validate({"receivers": [{"name": "mail", "type": "email", "to": ["a@example.org"]}]})
    parcel = Parcel(uuid.uuid4(), message(clean(text), summary=clean(text)), datetime.now(UTC))
    head = _mail(site, site.receivers[0], parcel).as_bytes().partition(b"\r\n\r\n")[0].decode("ascii")
    names = [line.partition(":")[0] for line in head.splitlines() if not line.startswith(" ")]
    assert names[:6] == ["Subject", "From", "To", "Date", "Message-ID", "Auto-Submitted"] and len(names) == 9


def test_pagerduty_gets_every_event_in_order_through_its_rate_limit(db, configure, tmp_path, later):
    with PagerDuty(tmp_path) as pagerduty:
        site, long = configure(pagerduty.receiver()), '\n"é' * 200_000
        pagerduty.allowance = 1
        enqueue(message(long, summary=long, impact=long, next_step=long, note=long, subject=long), ["pager"])
        for each in (message(long, "acknowledge"), message(long, "resolve"), message("t", urgency="ticket")):
            enqueue(each, ["pager"])
        deliver(site)
        (event,) = pagerduty.open.values()
        assert event["payload"]["summary"].endswith(" [truncated]")
        assert event["links"][0]["href"] == message().link
        pagerduty.allowance = 10
        later(50)
        deliver(site)
        assert len(pagerduty.requests) == 2
        later(11)
        deliver(site)
        actions = [each.json["event_action"] for each in pagerduty.accepted if each.json["dedup_key"] != "t"]
        assert actions == ["trigger", "acknowledge", "resolve"]
        assert [each["payload"]["severity"] for each in pagerduty.open.values()] == ["warning"]


def test_pagerduty_says_why_it_refuses(configure, tmp_path):
    with PagerDuty(tmp_path) as pagerduty:
        site = configure(pagerduty.receiver())
        pagerduty.script = [(400, {})]
        assert "[routing key]" in str(failure(site))
        secret(tmp_path, "routing-key", "short")
        error = failure(site)
    assert error.is_permanent and '"errors": ["routing_key"]' in str(error)


def test_every_real_alertmanager_gets_the_page_and_its_resolve(db, configure, tmp_path, later):
    second = Alertmanager(tmp_path)
    with Alertmanager(tmp_path) as first:
        site = configure(first.receiver() | {"urls": [second.url, first.url]})
        enqueue(message(), ["alertmanager"])
        deliver(site)
        assert Notification.objects.get().status == "delivered"
        assert eventually(lambda: first.notified) == ["firing"]
        assert second.url in dict(troubles(later(121)))["alertmanager"]
        with second:
            deliver(site)
            assert troubles(later(0)) == []
            (alert,) = second.firing
            enqueue(message(severity="warning", summary="One controller is back"), ["alertmanager"])
            deliver(site)
            (repeat,) = second.firing
            assert (repeat["labels"], repeat["annotations"]["summary"]) == (alert["labels"], "One controller is back")
            eventually(lambda: second.notified)
            # Alertmanager's clock has not moved on.
            later(-121)
            enqueue(message(action="resolve", severity="warning"), ["alertmanager"])
            deliver(site)
            eventually(lambda: first.notified == second.notified == ["firing", "resolved"], timeout=20)
            for urgency in ("ticket", "page", "ticket"):
                enqueue(message("k2", urgency=urgency, since="2199-01-01T00:00:00Z"), ["alertmanager"])
                deliver(site)
            assert [each["labels"]["urgency"] for each in first.firing] == ["page"]


def test_alertmanager_hears_again_of_a_resolve_for_five_minutes(db, hook, configure, later):
    site = configure({"name": "am", "type": "alertmanager", "urls": [hook.url]})
    for each in (message("open"), message("closed"), message("closed", "resolve")):
        enqueue(each, ["am"])
    deliver(site)
    reposts = []
    for seconds in (30, 31, 240):
        hook.requests.clear()
        later(seconds)
        deliver(site)
        reposts.append([sorted(alert["labels"]["key"] for alert in each.json) for each in hook.requests])
    assert reposts == [[], [["closed", "open"]], [["open"]]]


def test_a_hanging_member_is_not_waited_for_but_is_reported(db, hook, configure, later, tmp_path, monkeypatch):
    monkeypatch.setattr(alertmanager, "_GRACE_SECONDS", 0.05)
    with Webhook(tmp_path) as hanging:
        hanging.answering.clear()
        site = configure({"name": "am", "type": "alertmanager", "urls": [hanging.url, hook.url]})
        enqueue(message(), ["am"])
        deliver(site)
    assert Notification.objects.get().status == "delivered"
    assert f"{hanging.url}: no answer within 0.05 s of another member" in dict(troubles(later(121)))["am"]


def test_the_manual_verifies_a_webhook(hook, configure, monkeypatch):
    manual = {}
    exec(re.search(r"```python\n(.*?)```", (CHECKOUT / "docs/notifications.md").read_text(), re.S)[1], manual)
    send(configure(hook.receiver()), summary="Température")
    (request,), is_genuine = hook.accepted, manual["is_genuine"]
    assert is_genuine(SECRET.encode(), request.headers, request.body)
    assert not is_genuine(SECRET.encode(), request.headers, request.body.replace(b"trigger", b"resolve"))
    monkeypatch.setattr(time, "time", lambda: request.time + 400)
    assert not is_genuine(SECRET.encode(), request.headers, request.body)


@pytest.mark.parametrize("entry", [Webhook.receiver, lambda server: chat(server, "mmosts")], ids=["webhook", "chat"])
def test_certificates_are_verified_and_redirects_not_followed(configure, tmp_path, hook, entry, log):
    context, ca_file = server_tls(tmp_path)
    with Webhook(tmp_path, context) as server:
        assert not failure(configure(entry(server))).is_permanent
        assert server.requests == []
        site = configure(entry(server) | {"ca_file": ca_file})
        server.script = [(307, {"Location": hook.url}), (429, {}), (400, {})]
        assert "redirects are not followed" in str(failure(site))
        assert failure(site).pause_seconds == 60
        assert failure(site).is_permanent
        send(site)
    assert (len(server.accepted), hook.requests) == (1, [])
    assert SECRET not in log.getvalue()


def test_a_silent_server_and_a_bad_secret_are_passing_errors(hook, configure, monkeypatch, tmp_path):
    monkeypatch.setattr(http, "DEADLINE_SECONDS", 0.2)
    site = configure(hook.receiver())
    hook.answering.clear()
    assert str(failure(site)) == "no answer in 0.2 s"
    secret(tmp_path, "hook-url", SECRET)
    assert "expected an http or https address" in str(failure(site))
    (tmp_path / "hook-url").unlink()
    assert "is missing, empty or unreadable" in str(failure(site))


def test_mentions_in_chat_stay_text(hook, configure):
    mentions = ["@channel", "@everyone", "<!here>", "<@U123>", "<users/all>", "](http"]
    text = " 1".join(mentions) + " from 10.0.0.1@o2ib3"
    send(configure(chat(hook)), summary=text, impact=text + "x" * 9000)
    posted = hook.accepted[0].json["text"]
    assert [each for each in mentions if each in posted] == []
    assert all(each in posted for each in ("[PAGE]", "channel", "10.0.0.1@o2ib3", "[truncated]", message().link))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"type": "email"}, "expected to in a receiver of type email"),
        ({"type": "email", "to": ["a@b\nBcc: c@d"]}, "to[0]: expected an address"),
        ({"type": "email", "to": ["a@b"], "urls": ["http://127.0.0.1"]}, "expected no urls"),
        ({"type": "pagerduty", "routing_key": SECRET}, "not the secret itself"),
        ({"type": "webhook", "url": f"https://127.0.0.1/?token={SECRET}"}, "has a token is a secret"),
        ({"type": "alertmanager", "urls": [f"https://a:{SECRET}@127.0.0.1"]}, "has a token is a secret"),
        ({"type": "chat", "url": f"https://127.0.0.1/{SECRET}"}, "a chat address has a token"),
        ({"type": "chat", "url": {"envv": "A"}}, "did you mean env?"),
    ],
)
def test_a_mistake_in_a_receiver_is_named_without_the_secret(configure, keys, complaint):
    with pytest.raises(SiteError, match=re.escape(complaint)) as error:
        configure({"name": "a"} | keys)
    assert SECRET not in str(error.value)
