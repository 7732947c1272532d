"""What a release stored opens whole."""

import json
import shutil
import zlib
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client

from spiderops.alerts.engine import Memory
from spiderops.alerts.evaluation import evaluate
from spiderops.alerts.models import Alert, Evaluation
from spiderops.events.correlation._state import State
from spiderops.events.incidents import correlate_pending
from spiderops.events.models import CorrelationState, Incident, LineBatch
from spiderops.events.store import Lines, LineStore
from spiderops.polling.batch import Batch
from spiderops.polling.commit import commit
from spiderops.site import Site
from spiderops.spool import Outbox
from spiderops.sql import execute
from tests.support import releases
from tests.support.database import use_database


@pytest.fixture(scope="module", params=releases.RELEASES, ids=lambda folder: folder.name)
def upgraded(request, postgres):
    with releases.empty_database(postgres) as url:
        releases.load_database(request.param, url)
        before = releases.contents(url)
        use_database(url)
        call_command("migrate", verbosity=0)
        recorded = releases.expected(request.param)
        yield SimpleNamespace(url=url, folder=request.param, before=before, after=releases.contents(url), **recorded)
        connection.close()


@pytest.fixture
def release(upgraded):
    """Whatever a test changes is rolled back."""
    use_database(upgraded.url)
    with transaction.atomic():
        yield upgraded
        transaction.set_rollback(True)


def as_then(now, then):
    """`now` without what has been added since: keys, and fields at the end of a row."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list | tuple) and isinstance(then, list):
        return [as_then(new, old) for new, old in zip(now, then, strict=False)]
    return now


def test_migrations_keep_every_row_and_value(release):
    assert sum(map(bool, release.before.values())) > 50
    assert releases.lost(release.before, release.after) == []


def test_its_token_and_password_work_and_routes_and_pages_give_what_they_gave(upgraded, monkeypatch):
    use_database(upgraded.url)
    # Readings and listings go stale with time, so this is the time at which the routes were recorded.
    recorded_at = Evaluation.objects.get().finished_at + timedelta(hours=1)
    monkeypatch.setattr("django.utils.timezone.now", lambda: recorded_at)
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {upgraded.token}"})
    # Up to 0.2.0 they came in whatever order the database found them.
    for component in upgraded.answers["components?kind=host"]["items"]:
        component["readings"].sort(key=lambda reading: reading["aspect"])
    for route, answer in upgraded.answers.items():
        assert as_then(client.get(f"/api/v1/{route}").json(), answer) == answer, route
    browser = Client(headers={"host": "localhost"})
    assert browser.login(username="admin", password=upgraded.password)
    assert [page for page in upgraded.pages if browser.get(page).status_code != 200] == []


def test_correlation_remembers_all_and_takes_the_lines_that_waited(release):
    stored = bytes(CorrelationState.objects.get().state)
    then, now = (json.loads(zlib.decompress(each)) for each in (stored, State.from_bytes(stored).to_bytes()))
    assert then["observations"] and as_then(now, then) == then
    earlier = set(Incident.objects.values_list("key", flat=True))
    correlate_pending(Site(), LineBatch.pending().get().received_at + timedelta(seconds=30))
    assert not LineBatch.pending()
    assert {each.node for each in Incident.objects.exclude(key__in=earlier)} == {"oss7"}


def test_alerting_remembers_all_and_goes_on_with_the_same_alerts(release):
    row = Evaluation.objects.get()
    assert row.memory["causes"] and as_then(Memory.from_json(row.memory).to_json(), row.memory) == row.memory
    alerts = Alert.objects.filter(resolved_at=None).values_list("key", "rule", "subject", "acknowledged_by")
    before = set(alerts)
    assert evaluate(Site(), row.finished_at + timedelta(seconds=3))
    assert len(before) >= 2 and set(alerts.all()) == before


def test_its_spools_are_stored_as_it_would_have_stored_them(release, tmp_path):
    deliveries = {
        "poller": lambda items: commit([Batch.from_json(item) for item in items], poller="poller"),
        "receiver": lambda items: [LineStore(Site()).store(Lines(**item)) for item in items],
    }
    for part, deliver in deliveries.items():
        outbox = Outbox(shutil.copytree(release.folder / part, tmp_path / part), deliver, group_size=500)
        outbox.flush()
        assert outbox.dropped == 0 and list((tmp_path / part).iterdir()) == []
    assert release.spooled_rows["samples_ost"] and release.spooled_rows["log_lines"]
    stored = {
        table: [json.loads(row) for (row,) in execute(f"SELECT to_jsonb(t)::text FROM {table} t")]
        for table in release.spooled_rows
    }
    assert releases.lost(release.spooled_rows, stored) == []
