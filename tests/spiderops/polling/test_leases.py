from datetime import timedelta

import pytest

from spiderops.inventory.models import Component, Heartbeat, Source
from spiderops.polling._leases import rebalance, register
from spiderops.polling._plan import plan
from spiderops.site import Site
from tests.support.database import now

pytestmark = pytest.mark.usefixtures("db")


def list_nodes(nodes):
    register(plan(Site.model_validate({"servers": [{"nodes": nodes}]})))


def test_pollers_share_the_nodes_and_one_takes_over_when_the_other_dies():
    list_nodes("oss[1-40]")
    Heartbeat.beat("poller", "a")
    assert len(rebalance("a")) == 40
    Heartbeat.beat("poller", "b")
    assert rebalance("b") == set()
    first, second = rebalance("a"), rebalance("b")
    assert (len(first | second), first & second) == (40, set())
    assert min(len(first), len(second)) >= 10
    Heartbeat.objects.filter(instance="a").update(seen_at=now() - timedelta(seconds=20))
    assert rebalance("b", may_take_over=False) == second
    assert len(rebalance("b")) == 40


def test_a_node_is_expected_before_it_answers_and_after_it_leaves_the_site_file():
    list_nodes("oss[1-2]")
    list_nodes("oss1")
    assert set(Source.objects.values_list("node", "mode")) == {("oss1", "polled"), ("oss2", "removed")}
    assert Component.objects.filter(kind="host", retired_at=None).count() == 2
