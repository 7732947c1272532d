import pytest
from django.contrib.auth.models import User
from django.test import Client

from spiderops.inventory.models import Heartbeat, Installation
from spiderops.web.accounts import create_token, ensure_admin, token_user
from spiderops.web.models import Token
from tests.support.access import routes
from tests.support.database import component, host, poll

pytestmark = pytest.mark.usefixtures("db")


def browser(**headers):
    return Client(headers={"host": "localhost", **headers}, enforce_csrf_checks=True)


@pytest.mark.parametrize(
    "headers",
    [{}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer"}, {"cookie": "spiderops_session=" + "a" * 32}],
)
def test_only_the_health_check_and_the_login_answer_a_stranger(headers):
    assert "/api/v1/openapi.json" in set(routes())
    answered = set()
    for method in ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"):
        stranger = browser(**headers)
        for path in {*routes(), "/static/../metrics", "/healthz/../metrics", "/login/", "/nowhere"}:
            reply = stranger.generic(method, path)
            if reply.status_code != 401 and not reply.get("Location", "").startswith("/login?"):
                answered.add(path)
    assert answered == {"/healthz", "/login"}
    assert browser(**headers).get("/static/web/charts.js").status_code == 200


def test_healthz_waits_for_every_part():
    Heartbeat.beat("worker", "a")
    Heartbeat.beat("poller", "a", ready=False)
    assert (browser().get("/healthz").status_code, browser().get("/healthz").text) == (
        503,
        "waiting for the poller, receiver\n",
    )
    Heartbeat.beat("poller", "a", ready=True)
    Heartbeat.beat("receiver", "a")
    assert browser().get("/healthz").status_code == 200


def test_the_first_login_lasts_until_it_is_changed_and_tokens_are_stored_hashed():
    first = ensure_admin(None, None)
    assert ensure_admin(first.password, first.token) == first
    assert first.token not in str(Token.objects.values().get())
    admin = User.objects.get()
    admin.set_password("my own password")
    admin.save()
    assert ensure_admin(first.password, first.token).password is None
    User.objects.update(is_active=False)
    assert token_user(first.token) is None


def test_retiring_needs_an_admin_and_with_a_session_a_csrf_token(client):
    poll("oss1", 1e9, host(health="healthy"))
    request = (f"/api/v1/components/{component('oss1').id}/retire", {"reason": "sold"}, "application/json")
    viewer = browser(authorization=f"Bearer {create_token(User.objects.create(username='viewer'), 'test')}")
    session = browser()
    session.force_login(User.objects.get(username="admin"))
    assert [each.post(*request).status_code for each in (viewer, session)] == [403, 403]
    assert client.post(*request).json() == {"retired": 1}
    assert component("oss1").retired_reason == "sold (admin)"


def test_the_login_page_too_says_whether_the_site_is_simulated():
    assert "simulated" not in browser().get("/login").text
    Installation.objects.create(simulated_site="small")
    assert "This site is simulated" in browser().get("/login").text
