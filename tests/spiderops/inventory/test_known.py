"""The inventory that a poller keeps in memory never hides a change that someone else made."""

import time
from dataclasses import replace

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from spiderops.inventory import known, topology
from spiderops.inventory.identity import describe, goes_by_id
from spiderops.inventory.models import Change, Component, Link
from spiderops.polling._plan import plan
from spiderops.polling.poller import _poll_once
from tests.support.database import component, disk, now, ost, poll

pytestmark = pytest.mark.usefixtures("db")


@pytest.fixture(autouse=True)
def _settled(db):
    for age in (30, 20):
        poll("oss1", time.time() - age, ost())


def server():
    return Link.objects.get(child=component("fs-OST0000"), relation="served_by", until=None).parent.name


def test_a_poll_that_says_nothing_new_reads_no_component():
    with CaptureQueriesContext(connection) as queries:
        assert poll("oss1", time.time(), ost()).components == 1
    assert [each["sql"] for each in queries if "inventory_component" in each["sql"]] == []


def test_what_another_process_changed_is_put_right_by_the_next_poll():
    topology.retire(component("fs-OST0000"), "gone", now())
    poll("oss1", time.time() + 1, ost())
    assert (component("fs-OST0000").retired_at, server()) == (None, "oss1")
    poll("oss1", time.time() + 2, ost())
    Component.objects.filter(kind="ost").update(attributes={})
    poll("oss1", time.time() + 3, ost())
    assert component("fs-OST0000").attributes["index"] == 0


def test_a_commit_that_was_rolled_back_leaves_nothing_in_memory():
    with transaction.atomic():
        for age in (15, 10):
            poll("oss2", time.time() - age, ost())
        transaction.set_rollback(True)
    poll("oss2", time.time(), ost())
    assert server() == "oss2"


def test_a_settled_record_that_comes_from_another_server_or_place_is_news():
    for age in (15, 10, 5):
        poll("oss1", time.time() - age, ost(), disk(slot=1))
    poll("oss1", time.time(), ost(), disk(slot=2))
    assert Link.objects.get(relation="in_slot", until=None).parent.attributes["slot"] == 2
    for age in (-1, -2):
        poll("oss1", time.time() - age, ost())
    poll("oss2", time.time() + 3, ost())
    assert server() == "oss2"


def test_a_record_that_is_recognised_by_its_id_is_described_without_its_values(simulator):
    batches = map(_poll_once, plan(simulator.site))
    records = [(each, batch.node) for batch in batches for each in batch.records if goes_by_id(each.kind)]
    assert {"ost", "disk", "volume", "controller"} <= {each.kind for each, _ in records}
    for each, node in records:
        assert describe(replace(each, values=None), node) == describe(each, node)


def test_old_marks_are_dropped_and_the_version_moves_on():
    Change.objects.bulk_create(Change(mark=1) for _ in range(1001))
    before = known.version()
    known.forget_changes()
    assert Change.objects.count() == 1 and known.version() != before
