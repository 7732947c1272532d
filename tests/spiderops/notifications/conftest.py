import json
import os
from datetime import timedelta

import pytest
from django.utils import timezone

from spiderops.site import SITE_FILE_VARIABLE, current_site
from tests.support.receivers import Webhook


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def hook(tmp_path):
    with Webhook(tmp_path) as server:
        yield server


@pytest.fixture
def later(monkeypatch):
    """`later(seconds)` moves Django's clock on."""

    def move(seconds):
        clock = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: clock() + timedelta(seconds=seconds))
        return timezone.now()

    return move


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Writes tmp_path/site.toml, and makes it the current site."""

    def write(*receivers, **sections):
        keys = {"name": "Spider", "receivers": list(receivers), **sections}
        (tmp_path / "site.toml").write_text("".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()))
        monkeypatch.setenv(SITE_FILE_VARIABLE, str(tmp_path / "site.toml"))
        current_site.cache_clear()
        return current_site()

    yield write
    current_site.cache_clear()


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)
