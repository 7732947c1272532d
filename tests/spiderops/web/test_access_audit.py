import io
import json

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from spiderops.web.accounts import create_token
from spiderops.web.models import AuditEntry
from tests.support.access import PASSWORD, person, visitor
from tests.support.database import host, poll
from tests.support.operating import command, use_test_database_in_commands

pytestmark = pytest.mark.usefixtures("quick_passwords")
JSON = "application/json"


def trail(*fields):
    return list(AuditEntry.objects.order_by("id").values_list(*fields))


def test_changes_and_refusals_are_recorded_and_reading_is_not(client):
    poll("oss1", 1e9, host(health="healthy"))
    client.get("/api/v1/sources")
    client.post("/api/v1/pauses", {"nodes": "oss1", "reason": "new <b>cable"}, JSON)
    client.post("/api/v1/pauses", {"nodes": "oss["}, JSON)
    person("viewer").post("/reports")
    person("operator").post("/benchmarks", {"files": SimpleUploadedFile("a.csv", b"target,mib_s\na,80\n")})
    visitor().post("/api/v1/pauses")
    push = create_token(User.objects.get(username="admin"), "servers", "push", "oss1")
    visitor(authorization=f"Bearer {push}").post("/api/v1/push/oss1/due")
    assert trail("user", "via", "token", "action", "outcome", "details") == [
        ("admin", "rest", "test (1)", "POST /api/v1/pauses", "done", {"nodes": "oss1", "reason": "new <b>cable"}),
        ("admin", "rest", "test (1)", "POST /api/v1/pauses", "failed", {"status": 400}),
        ("viewer", "page", "", "POST /reports", "refused", {"status": 403}),
        ("operator", "page", "", "POST /benchmarks", "done", {"files": ["a.csv"]}),
    ]
    for query, ids in {
        "search=CABLE": [1],
        "user=viewer": [3],
        "via=rest": [2, 1],
        "end=-1h": [],
        "after=3": [2, 1],
    }.items():
        assert [each["id"] for each in client.get(f"/api/v1/audit?{query}").json()["items"]] == ids
    shown = person("admin", "admin1").get("/audit?outcome=done").text
    assert "new &lt;b&gt;cable" in shown and "POST /reports" not in shown


def test_no_secret_reaches_the_trail(client):
    poll("oss1", 1e9, host(health="healthy"))
    admin, secret = person("admin", "admin1"), client.post("/api/v1/tokens", {"name": "x"}, JSON).json()["secret"]
    new = {"new_password1": PASSWORD + "2", "new_password2": PASSWORD + "2"}
    replies = [
        client.post("/api/v1/users", {"name": "a", "password": PASSWORD}, JSON),
        # As `curl -d` sends it.
        client.post(
            "/api/v1/users", json.dumps({"name": "b", "password": PASSWORD}), "application/x-www-form-urlencoded"
        ),
        client.post("/api/v1/users", {"name": "c", "pw": PASSWORD}, JSON),
        client.post("/api/v1/pauses", {"nodes": "oss1", "reason": f"{secret} https://chat.example/horse"}, JSON),
        admin.post("/accounts", {"action": "add-user", "name": "d", "role": "viewer", "password": PASSWORD}),
        admin.post("/password", {"old_password": PASSWORD, **new}),
    ]
    assert [each.status_code for each in replies] == [201, 201, 400, 200, 302, 302]
    kept = str(list(AuditEntry.objects.values()))
    assert (AuditEntry.objects.count(), "horse" in kept, secret[4:] in kept) == (7, False, False)


def test_commands_manage_users_and_are_recorded_if_they_write(db, capsys, monkeypatch):
    def run(line):
        monkeypatch.setattr("sys.argv", ["spiderops", *line.split()])
        return command(capsys, *line.split())

    def can_log_in(password):
        return visitor().post("/login", {"username": "operator1", "password": password}).status_code == 302

    use_test_database_in_commands(monkeypatch)
    monkeypatch.setenv("SUDO_USER", "admin1")
    made_up = run("user add operator1 --role operator")[1].strip()
    assert can_log_in(made_up)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{PASSWORD}\r\n"))
    run("user password operator1 --password-stdin")
    assert [can_log_in(each) for each in (PASSWORD, *[made_up] * 5, PASSWORD)] == [True, *[False] * 6]
    run("user unlock operator1")
    assert can_log_in(PASSWORD)
    run("user add sso1 --sso")
    run("user role sso1 --role admin")
    run("user disable operator1")
    assert [line.split()[:4] for line in run("user list")[1].splitlines()[1:]] == [
        ["operator1", "operator", "disabled", "password"],
        ["sso1", "admin", "active", "sso"],
    ]
    assert [run(line)[0] for line in ("user role sso1", "user enable nobody", "user disable sso1")] == [2, 2, 2]
    entries = AuditEntry.objects.filter(via="command", user="admin1", action="spiderops user").order_by("id")
    assert [(each.details["arguments"].split()[0], each.outcome) for each in entries] == [
        *((action, "done") for action in ("add", "password", "unlock", "add", "role", "disable")),
        ("disable", "failed"),
    ]
