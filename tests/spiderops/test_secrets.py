"""A site that has every kind of secret, and whose every peer fails and repeats what it was sent."""

import base64
import os
import subprocess
import sys
from typing import get_args

import pytest
from django.db import connection
from pydantic import BaseModel

from spiderops.alerts.evaluation import evaluate
from spiderops.cli._console import CommandError
from spiderops.cli._database import _check_server
from spiderops.cli._product import _check_redis
from spiderops.nagios import _passive
from spiderops.notifications import watchdog
from spiderops.notifications.outbox import enqueue
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import _poll_once
from spiderops.site import Secret, Site, SiteError, current_site, load_site
from spiderops.sql import execute
from spiderops.web.access.users import add_user
from tests.support.access import visitor
from tests.support.database import now
from tests.support.processes import CHECKOUT
from tests.support.receivers import SECRET, Smtp, Webhook, deliver, message, secret, server_tls
from tests.support.sshd import make_key
from tests.support.walking import walk

MARK = SECRET[:8]


class Careless(Webhook):
    def judge(self, request):
        said = f"{request.path} {request.headers.get('Authorization', '')} {request.body[:60].decode()}"
        return 400, {}, f"<message>{said.replace('<', '')}</message>"


@pytest.fixture
def failing_site(tmp_path, sshd, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    (tmp_path / "web").mkdir()
    tls, ca_file = server_tls(tmp_path / "web")
    make_key(tmp_path / "key", passphrase="another phrase")
    (tmp_path / "ssh_config").write_text("Host *\n HostName 127.0.0.1\n UserKnownHostsFile /dev/null\n")
    with Careless(tmp_path) as plain, Careless(tmp_path, tls) as secure, Smtp(tmp_path, "starttls") as smtp:
        login = {"user": "monitor", "password": secret(tmp_path, "password")}
        ssh = {"port": sshd.port, "key_file": tmp_path / "key", "passphrase": login["password"]}
        arrays = [
            {"nodes": driver, "driver": driver, "urls": [secure.url], "ca_file": ca_file, **login}
            for driver in ("eseries", "redfish", "ddn-sfa")
        ]
        arrays += [{"nodes": "sfa", "driver": "ddn-sfa-cli", "urls": [f"ssh://127.0.0.1:{sshd.port}"], **login}]
        chat = secret(tmp_path, "chat", f"mmost://127.0.0.1:{plain.server_port}/{SECRET}")
        keys = {
            "ssh": ssh | {"known_hosts": sshd.known_hosts, "config_file": tmp_path / "ssh_config"},
            "servers": [{"nodes": "oss1", "sources": ["lustre"]}],
            "polling": {"ping": False},
            "controllers": arrays,
            "mail": smtp.mail | {"password": secret(tmp_path, "wrong", f"{SECRET}!")},
            "receivers": [
                smtp.receiver(),
                plain.receiver(),
                {"name": "duty", "type": "pagerduty", "url": plain.url, "routing_key": login["password"]},
                {"name": "manager", "type": "alertmanager", "urls": [plain.url], **login},
                {"name": "chat", "type": "chat", "url": chat},
            ],
            "watchdog": {"url": secret(tmp_path, "watchdog", f"{plain.url}/{SECRET}")},
            "nagios": {
                "nrdp": {"url": plain.url, "token": login["password"]},
                "icinga": {"url": secure.url, "ca_file": ca_file, **login},
            },
        }
        site = Site.model_validate(keys)
        monkeypatch.setattr("spiderops.site._loader.load_site", lambda path: site)
        current_site.cache_clear()
        yield site, plain, secure
    current_site.cache_clear()


def secret_keys(value):
    """Of the sections that this site has: whether each key that can hold a secret is set somewhere."""
    if isinstance(value, tuple):
        yield from (found for each in value for found in secret_keys(each))
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            if Secret in (field.annotation, *get_args(field.annotation)):
                yield (type(value).__name__, name), isinstance(getattr(value, name), Secret)
            else:
                yield from secret_keys(getattr(value, name))


def test_no_secret_reaches_the_log_the_database_a_page_or_the_api(
    failing_site, db, client, log, quick_passwords, monkeypatch
):
    site, plain, secure = failing_site
    keys = list(secret_keys(site))
    assert {key for key, _ in keys} == {key for key, is_set in keys if is_set}
    monkeypatch.setenv("DATABASE_URL", db)

    polls = plan(site)
    _leases.register(polls)
    _leases.rebalance("poller")
    batches = [_poll_once(each) for each in polls if each.collector != "reachability"]
    assert all(each.error for each in batches)
    commit(batches, poller="poller")
    monkeypatch.setattr(watchdog, "_next_at", 0.0)
    watchdog.ping(site)
    with watchdog._in_flight:
        assert "the watchdog was not pinged: HTTP 400" in log.getvalue()
    enqueue(message(), [each.name for each in site.receivers])
    deliver(site)
    _passive.send(site.nagios)
    evaluate(site, now())
    add_user("ann", "viewer", SECRET)
    for name, password in (("ann", f"{SECRET}?"), (SECRET, "in the wrong field"), ("ann", SECRET)):
        visitor().post("/login", {"username": name, "password": password})
    made = client.post("/api/v1/tokens", {"name": "new", "scope": "read"}, "application/json").json()["secret"]
    assert sum(MARK in f"{each.path} {each.body}" for each in plain.requests) >= 5 and secure.requests

    places = {address: f"{reply.headers} {reply.content}" for address, reply in walk(client).items()}
    for (table,) in execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        places[table] = str(execute(f'SELECT each::text FROM "{table}" AS each'))
    with monkeypatch.context() as broken:
        # The path of a socket that does not exist.
        broken.setitem(connection.settings_dict, "HOST", str(plain.folder))
        connection.close()
        down = [client.get(path) for path in ("/", "/healthz", "/api/v1/site", "/nagios/raid")]
        assert {each.status_code for each in down} == {503}
    places |= {"without a database": str([each.content for each in down]), "the log": log.getvalue()}
    assert all("HTTP 400" in places[each] for each in ("/sources", "/notifications", "/nagios/spiderops"))
    basic = base64.b64encode(f"monitor:{SECRET}".encode()).decode()[:24]
    token = client.defaults["HTTP_AUTHORIZATION"].split()[1]
    secrets = (MARK, basic, made, token, connection.settings_dict["PASSWORD"])
    assert [place for place, text in places.items() if any(each in text for each in secrets)] == []


@pytest.mark.parametrize(
    ("variable", "url"),
    [
        ("DATABASE_URL", f"postgresql://u:%zz{SECRET}@127.0.0.1:1/x"),
        ("DATABASE_URL", f"postgresql://u:a@{SECRET}@127.0.0.1:1/x"),
        ("DATABASE_URL", f"postgresql://u:{SECRET}/a@127.0.0.1:1/x"),
        ("REDIS_URL", f"redis://:{SECRET}/a@127.0.0.1:1"),
    ],
)
def test_a_password_that_breaks_its_url_is_not_quoted(variable, url):
    line = [sys.executable, "-c", "import spiderops.settings"]
    done = subprocess.run(line, env=os.environ | {variable: url}, cwd=CHECKOUT, capture_output=True, text=True)
    assert (f"{variable}: expected" in done.stderr, MARK in done.stderr) == (True, False)
    with pytest.raises(CommandError, match=f"{variable}: expected") as refusal:
        (_check_server if variable == "DATABASE_URL" else _check_redis)(url)
    assert MARK not in str(refusal.value)


@pytest.mark.parametrize("login", [f":{SECRET}", f"me:{SECRET}/a"])
@pytest.mark.parametrize("section", ["[[controllers]]\nurls = [{}]", "[nagios.nrdp]\nurl = {}"])
def test_a_password_in_an_address_is_refused_and_not_quoted(tmp_path, section, login):
    (tmp_path / "site.toml").write_text(section.format(f'"https://{login}@127.0.0.1"'))
    with pytest.raises(SiteError, match="without a user or password") as refusal:
        load_site(tmp_path / "site.toml")
    assert MARK not in str(refusal.value)
