"""People and tokens of each role, and a site file for the web application."""

import re

from django.test import Client
from django.urls import URLResolver, get_resolver

from spiderops.site import SITE_FILE_VARIABLE, current_site
from spiderops.web.access.users import add_user
from spiderops.web.accounts import create_token

PASSWORD = "correct horse battery"


def route_patterns(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + str(entry.pattern).lstrip("^")
        yield from route_patterns(entry.url_patterns, path) if isinstance(entry, URLResolver) else [path]


def routes():
    return (re.sub(r"<[^>]+>", "1", each) for each in route_patterns())


def visitor(address="127.0.0.1", **headers):
    """The address is only what the application is told: the test client opens no socket."""
    return Client(headers={"host": "localhost", **headers}, REMOTE_ADDR=address)


def person(role, name=None):
    client = visitor()
    client.force_login(add_user(name or role, role, PASSWORD))
    return client


def holder(user, scope):
    return visitor(authorization=f"Bearer {create_token(user, scope, scope)}")


def use_site_file(monkeypatch, folder, text):
    (folder / "site.toml").write_text(text)
    monkeypatch.setenv(SITE_FILE_VARIABLE, str(folder / "site.toml"))
    current_site.cache_clear()
