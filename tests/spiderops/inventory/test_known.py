"""The inventory that a poller keeps in memory never hides a change that someone else made."""

import time

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from spiderops.inventory import known, topology
from spiderops.inventory.models import Change, Component, Link
from tests.support.database import component, now, ost, poll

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


def test_old_marks_are_dropped_and_the_version_moves_on():
    Change.objects.bulk_create(Change(mark=1) for _ in range(1001))
    before = known.version()
    known.forget_changes()
    assert Change.objects.count() == 1 and known.version() != before
