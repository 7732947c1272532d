import os
import shutil
import tempfile
import uuid
from pathlib import Path

import django
import psycopg
import pytest
from hypothesis import settings

from tests.support.sshd import Sshd

# The tests make their own servers, and must never touch the ones that these name.
for variable in ("DATABASE_URL", "REDIS_URL", "SPIDEROPS_CONFIG", "SPIDEROPS_STATE_DIR", "SSH_AUTH_SOCK"):
    os.environ.pop(variable, None)
for variable in ("SPIDEROPS_PRODUCTION", "SPIDEROPS_HTTPS", "SPIDEROPS_ALLOWED_HOSTS"):
    os.environ.pop(variable, None)
os.environ["DJANGO_SETTINGS_MODULE"] = "spiderops.settings"
django.setup()

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report


def pytest_make_parametrize_id(val, argname):
    """Gzipped bytes hold the time, and parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "postgres" in item.fixturenames:
            item.add_marker("database")


@pytest.fixture(scope="session")
def captures():
    folder = Path(__file__).parents[2] / "shared" / "captures"
    if not folder.is_dir():
        pytest.skip("the real captures are not in ../shared/captures")
    return folder


@pytest.fixture(scope="session")
def postgres():
    """The URL of a private server, chosen and started as the product does it, with a migrated database."""
    from django.core.management import call_command
    from django.db import connection

    from spiderops.stack import StateFolder, Supervisor, start_postgres
    from tests.support.database import use_database

    with tempfile.TemporaryDirectory() as folder:
        state = StateFolder(Path(folder))
        with Supervisor(state.folder("logs"), print) as supervisor:
            url = start_postgres(state, supervisor)
            with psycopg.connect(url, autocommit=True) as server:
                server.execute("ALTER SYSTEM SET fsync = off")
                server.execute("SELECT pg_reload_conf()")
            use_database(url)
            call_command("migrate", verbosity=0)
            connection.close()
            yield url


@pytest.fixture
def db(postgres):
    """A database of its own for each test, with real commits. Gives its URL."""
    from django.db import connection

    from tests.support.database import use_database

    name, server_url = f"test_{uuid.uuid4().hex}", postgres.removesuffix("spiderops")
    with psycopg.connect(server_url + "postgres", autocommit=True) as server:
        # TimescaleDB's scheduler connects to every database, and a template must have no sessions.
        server.execute("ALTER DATABASE spiderops ALLOW_CONNECTIONS false")
        server.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'spiderops'")
        server.execute(f"CREATE DATABASE {name} TEMPLATE spiderops")
        use_database(server_url + name)
        yield server_url + name
        connection.close()
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def client(db):
    """Django's test client, with the admin's token."""
    from django.contrib.auth.models import User
    from django.test import Client

    from spiderops.web.accounts import create_token

    token = create_token(User.objects.create(username="admin", is_staff=True), "test")
    return Client(headers={"host": "localhost", "authorization": f"Bearer {token}"}, enforce_csrf_checks=True)


@pytest.fixture
def quick_passwords():
    """The real hasher takes a third of a second for each password."""
    from django.test import override_settings

    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        yield


@pytest.fixture
def sshd(tmp_path):
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program or not shutil.which("ssh-keygen"):
        pytest.skip("OpenSSH's sshd is not installed")
    with Sshd(program, tmp_path / "sshd") as server:
        yield server


@pytest.fixture
def page():
    """A page in Chromium. The test fails on a script error, or a request that leaves the product."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=quiet) as browser:
        page, faults = browser.new_page(), []
        page.set_default_timeout(90_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def simulator(tmp_path):
    """The small site, running in this process. `simulator.site` is what its site file says."""
    from tests.support.simulation import running_simulator

    with running_simulator(tmp_path / "simulator") as running:
        yield running
