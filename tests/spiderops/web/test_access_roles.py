import os
import re
import runpy
import subprocess
import sys
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client, override_settings

from spiderops.web.access.users import add_user
from spiderops.web.models import Token
from tests.support.access import PASSWORD, holder, person, routes, visitor
from tests.support.database import component, host, now, poll

pytestmark = pytest.mark.usefixtures("quick_passwords")
JSON = "application/json"
PRODUCTION = {"SPIDEROPS_PRODUCTION": "1", "SPIDEROPS_ALLOWED_HOSTS": "ops.example.org, ops"}


def test_no_route_takes_a_change_from_a_reader(db):
    admin = add_user("admin", "admin", None)
    readers = {
        "viewer": (person("viewer"), {"/logout", "/password"}),
        "read": (holder(admin, "read"), set()),
        "viewer's full": (holder(User.objects.get(username="viewer"), "full"), set()),
    }
    paths = {*routes(), "/added-later"} - {"/healthz", "/login"}
    for name, (client, own) in readers.items():
        assert {path for path in paths - own if client.post(path).status_code != 403} == set(), name
        for method in ("PUT", "PATCH", "DELETE", "PROPFIND"):
            assert client.generic(method, "/api/v1/added-later").status_code == 403
        assert client.get("/api/v1/components").status_code == 200


def test_a_token_can_do_no_more_than_its_scope_or_its_user(db):
    poll("oss1", 1e9, host(health="healthy"))
    admin, operator = add_user("admin", "admin", None), add_user("operator1", "operator", None)

    def powers(client):
        replies = {
            "monitor": client.get("/metrics"),
            "nagios": client.get("/nagios/"),
            "read": client.get("/api/v1/sources"),
            "pause": client.post("/api/v1/pauses", {"nodes": "oss1"}, JSON),
            "retire": client.post(f"/api/v1/components/{component('oss1').id}/retire", {"reason": "x"}, JSON),
            **{name: client.get(f"/api/v1/{name}") for name in ("users", "tokens", "audit")},
            "mint": client.post("/api/v1/tokens", {"name": "x"}, JSON),
        }
        assert {each.status_code for each in replies.values()} <= {200, 201, 403}
        return " ".join(name for name, reply in replies.items() if reply.status_code != 403)

    assert powers(holder(admin, "monitor")) == "monitor nagios"
    assert powers(holder(admin, "read")) == "monitor nagios read"
    assert powers(holder(admin, "operate")) == powers(holder(operator, "full")) == "monitor nagios read pause"
    assert powers(holder(admin, "full")) == "monitor nagios read pause retire users tokens audit mint"
    assert powers(holder(admin, "of a later version")) == ""


def test_a_token_is_shown_once_and_ends_by_expiry_revocation_or_with_its_user(client):
    user = client.post("/api/v1/users", {"name": "operator1", "role": "operator"}, JSON).json()
    made = client.post("/api/v1/tokens", {"name": "cron", "user": "operator1", "expires": "1h"}, JSON).json()
    cron = visitor(authorization=f"Bearer {made['secret']}")
    assert (made["last_used_at"], cron.get("/api/v1/me").json()) == (
        None,
        {"user": "operator1", "role": "viewer", "scope": "read"},
    )
    listing = client.get("/api/v1/tokens?user=operator1")
    assert listing.json()["items"][0]["last_used_at"] and made["secret"] not in listing.text
    assert timedelta(minutes=59) < Token.objects.get(name="cron").expires_at - now() <= timedelta(hours=1)
    for status, end in {
        "disabled": lambda: client.patch(f"/api/v1/users/{user['id']}", {"active": False}, JSON),
        "expired": lambda: Token.objects.filter(name="cron").update(expires_at=now()),
        "revoked": lambda: client.delete(f"/api/v1/tokens/{made['id']}"),
    }.items():
        end()
        reply = cron.get("/api/v1/me")
        assert (reply.status_code, status in reply.json()["error"]) == (401, True)


def test_mistakes_in_accounts_are_refused_with_a_reason(client):
    add_user("viewer1", "viewer", None)
    own = f"users/{User.objects.get(username='admin').id}"
    for method, path, body, words in [
        (client.post, "users", {"name": "viewer1"}, "already exists"),
        (client.post, "users", {"name": "a b"}, "name:"),
        (client.post, "users", {"name": "new", "password": "short"}, "too short"),
        (client.patch, own, {"role": "viewer"}, "only admin"),
        (client.patch, own, {"active": False}, "only admin"),
        (client.post, "tokens", {"name": "x", "expiry": "1d"}, "expiry"),
        (client.post, "tokens", {"name": "x", "scope": "push"}, "nodes"),
        (client.post, "tokens", {"name": "x", "scope": "operate", "user": "viewer1"}, "is a viewer"),
    ]:
        reply = method(f"/api/v1/{path}", body, JSON)
        assert (reply.status_code, words in reply.json()["error"]) == (400, True), reply.text
    assert [(each["name"], each["role"]) for each in client.get("/api/v1/users").json()["items"]] == [
        ("admin", "admin"),
        ("viewer1", "viewer"),
    ]


def test_a_viewer_sees_only_their_own_account_and_may_change_its_password(client):
    viewer, elsewhere = person("viewer"), visitor()
    elsewhere.force_login(User.objects.get(username="viewer"))
    assert "<td>admin</td>" in person("admin", "admin1").get("/accounts").text
    assert "<td>admin</td>" not in viewer.get("/accounts").text
    refusal = viewer.get("/audit")
    assert (refusal.status_code, "Only an admin" in refusal.text) == (403, True)
    assert person("operator").post("/accounts", {"action": "add-user", "name": "x", "role": "admin"}).status_code == 403
    new = {"new_password1": "another long one", "new_password2": "another long one"}
    assert viewer.post("/password", {"old_password": "wrong", **new}).status_code == 400
    assert "Saved" in viewer.post("/password", {"old_password": PASSWORD, **new}, follow=True).text
    assert elsewhere.get("/api/v1/me").status_code == 401
    viewer.post("/logout")
    assert viewer.get("/api/v1/me").status_code == 401


def test_a_session_changes_nothing_without_its_csrf_token(db):
    browser = Client(headers={"host": "localhost"}, enforce_csrf_checks=True)
    browser.force_login(add_user("admin", "admin", PASSWORD))
    shown = browser.get("/accounts")
    assert "frame-ancestors 'none'" in shown["Content-Security-Policy"]
    proof = {"x-csrftoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', shown.text)[1]}
    for headers, statuses in [({}, [403, 403]), (proof | {"origin": "http://other"}, [403, 403]), (proof, [302, 201])]:
        replies = [
            browser.post("/accounts", {"action": "add-user", "name": "a", "role": "admin"}, headers=headers),
            browser.post("/api/v1/users", {"name": "b"}, JSON, headers=headers),
        ]
        assert [each.status_code for each in replies] == statuses


def test_the_deployment_check_is_clean_in_production(tmp_path):
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level=WARNING", "--state-dir", tmp_path]
    done = subprocess.run(command, env=os.environ | PRODUCTION, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "System check identified no issues (0 silenced).")


def test_production_needs_https_but_for_the_health_check(db, monkeypatch):
    def settings_with(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        found = runpy.run_path("spiderops/settings.py")
        return override_settings(**{name: found[name] for name in found if re.search("SECURE|HOSTS", name)})

    with settings_with(**PRODUCTION):
        assert visitor(host="ops.example.org").get("/login")["Location"] == "https://ops.example.org/login"
        assert visitor().get("/healthz").text.startswith("waiting")
        assert visitor(host="ops", **{"x-forwarded-proto": "https"}).get("/login").cookies["spiderops_csrf"]["secure"]
    with settings_with(SPIDEROPS_HTTPS="0"):
        assert visitor(host="ops").get("/login").status_code == 200
    with pytest.raises(ImproperlyConfigured, match="expected 0 or 1"):
        settings_with(SPIDEROPS_PRODUCTION="yes")
