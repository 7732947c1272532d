from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db.models import F

from spiderops.site import Site, current_site
from spiderops.web.access.users import add_user, change_user
from spiderops.web.models import AuditEntry, LoginAttempt
from tests.support.access import PASSWORD, use_site_file, visitor

pytestmark = pytest.mark.usefixtures("quick_passwords")
PROXY, STRANGER = "127.0.0.2", "127.0.0.3"
SIGN_ON = 'user_header = "X-User"\n'
GROUPS = SIGN_ON + 'groups_header = "X-Groups"\nadmin_groups = ["root"]\noperator_groups = ["noc"]\n'


@pytest.fixture
def configure(db, monkeypatch, tmp_path):
    yield lambda text: use_site_file(monkeypatch, tmp_path, f'[access]\ntrusted_proxies = ["{PROXY}"]\n{text}')
    current_site.cache_clear()


def log_in(name, password, address="127.0.0.1", **headers):
    return visitor(address, **headers).post("/login", {"username": name, "password": password})


def signed_on(name, groups="", address=PROXY, **headers):
    reply = visitor(address, **{"x-user": name, "x-groups": groups}, **headers).get("/api/v1/me")
    return reply.json().get("role", reply.status_code)


def test_guessing_is_stopped_for_a_while_but_does_not_lock_out_the_owner(db):
    add_user("admin1", "admin", PASSWORD)
    # The form takes each of these for the same name.
    for spelling in ("admin1", " admin1", "admin1 ", "\N{FULLWIDTH LATIN SMALL LETTER A}dmin1", "admin1"):
        assert "Wrong user name" in log_in(spelling, "guess", STRANGER).text
    stopped = log_in("admin1", PASSWORD, STRANGER, **{"x-forwarded-for": "127.0.0.9"})
    assert (stopped.status_code, "Try again in 15 minutes" in stopped.text) == (429, True)
    assert 800 < int(stopped["Retry-After"]) <= 900
    assert log_in("admin1", PASSWORD).status_code == 302
    assert log_in("admin1", PASSWORD, STRANGER).status_code == 429
    LoginAttempt.objects.update(time=F("time") - timedelta(minutes=15))
    assert log_in("admin1", PASSWORD, STRANGER).status_code == 302


def test_many_names_from_one_address_and_one_name_from_many_are_stopped(configure):
    configure("login_attempts = 1")
    admin1 = add_user("admin1", "admin", PASSWORD)
    assert [log_in(f"user{n}", "guess", STRANGER).status_code for n in range(6)] == [200] * 5 + [429]
    # The client wrote the first address, and the proxy the second.
    forwarded = [{"x-forwarded-for": f"127.0.0.9, 127.0.1.{n}"} for n in range(21)]
    assert [log_in("admin1", "guess", PROXY, **each).status_code for each in forwarded] == [200] * 20 + [429]
    change_user(admin1, password="a new long one")
    assert log_in("admin1", "a new long one").status_code == 302


def test_logins_are_recorded_without_what_was_typed(db):
    add_user("admin1", "admin", PASSWORD)
    for name, password in [(PASSWORD, "admin1"), ("admin1", "guess"), ("a\0", "x"), ("admin1", PASSWORD)]:
        log_in(name, password, STRANGER)
    assert list(AuditEntry.objects.order_by("id").values_list("user", "action", "outcome", "address")) == [
        ("(unknown)", "login", "refused", STRANGER),
        ("admin1", "login", "refused", STRANGER),
        ("(unknown)", "login", "refused", STRANGER),
        ("admin1", "login", "done", STRANGER),
    ]
    assert PASSWORD not in str([*AuditEntry.objects.values(), *LoginAttempt.objects.values()])


def test_the_header_counts_only_if_it_is_set_up_and_comes_from_the_proxy(configure):
    configure("")
    assert signed_on("sso1") == 401
    configure(SIGN_ON)
    assert signed_on("sso1", address=STRANGER, **{"x-forwarded-for": PROXY}) == signed_on("(null)") == 401
    assert not User.objects.exists()
    assert signed_on("sso1", "root") == signed_on("sso1", address=f"::ffff:{PROXY}") == "viewer"
    change_user(User.objects.get(), role="operator")
    assert signed_on("sso1") == "operator"
    assert list(AuditEntry.objects.values_list("user", "details")) == [("sso1", {"by": "proxy", "role": "viewer"})]


def test_roles_follow_the_groups_at_once(configure):
    configure(GROUPS + 'default_role = "none"')
    assert [signed_on("sso1", groups) for groups in ("staff, root", "noc;staff", "rooted")] == [
        "admin",
        "operator",
        403,
    ]
    browser = visitor(PROXY)
    assert browser.get("/accounts", headers={"x-user": "sso1", "x-groups": "noc"}).status_code == 200
    assert browser.get("/accounts").status_code == 302


def test_the_proxy_cannot_name_a_local_disabled_or_impossible_account(configure):
    configure(GROUPS)
    add_user("admin", "admin", PASSWORD)
    change_user(add_user("gone", "viewer", None), active=False)
    assert [signed_on(name, "root") for name in ("admin", "admin", "gone", "a,b", "x" * 200)] == [403] * 5
    assert AuditEntry.objects.filter(outcome="refused").count() == 4
    assert "Log in with a password" in visitor(PROXY, **{"x-user": "admin"}).get("/").text


@pytest.mark.parametrize(
    ("access", "words"),
    [
        ({"user_header": "X-User"}, "expected trusted_proxies"),
        ({"trusted_proxies": ["0.0.0.0/0"]}, "not every address"),
        ({"trusted_proxies": [PROXY], "user_header": "REMOTE_USER"}, "pattern"),
        ({"trusted_proxies": [PROXY], "user_header": "X-User", "admin_groups": ["root"]}, "groups_header"),
    ],
)
def test_unsafe_or_useless_settings_are_refused(access, words):
    with pytest.raises(ValueError, match=words):
        Site.model_validate({"access": access})
