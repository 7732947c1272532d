import time

from prometheus_client.parser import text_string_to_metric_families

from spiderops.inventory.models import Component, Heartbeat, Reading, Source
from spiderops.metrics.families import FAMILIES
from tests.support.database import component, disk, now, ost, poll


def scrape(client, query=""):
    reply = client.get(f"/metrics?{query}")
    assert reply["Content-Type"].startswith("text/plain; version=0.0.4")
    return {
        (each.name, *(value for name, value in sorted(each.labels.items()) if name not in ("id", "kind"))): (
            family.type,
            each.value,
        )
        for family in text_string_to_metric_families(reply.text)
        for each in family.samples
    }


def test_only_fresh_values_are_served_and_names_stay_text(client):
    poll("oss1", time.time(), *(ost(n, write_bytes=2**50 + n, used_bytes=7, read_ops="?") for n in range(3)))
    poll("oss2", time.time() - 3600, ost(3, write_bytes=5))
    Reading.objects.filter(component=component("fs-OST0001")).update(missing_since=now())
    Component.objects.filter(name="fs-OST0002").update(retired_at=now())
    name = 'a"} 1\n\\b'
    Component.objects.filter(name="fs-OST0000").update(name=name)
    assert {key: value for key, value in scrape(client).items() if "_self_" not in key[0]} == {
        ("spiderops_ost_write_bytes_total", name): ("counter", 2**50),
        ("spiderops_target_used_bytes", name): ("gauge", 7),
    }


def test_own_health(client):
    for node, age in {"oss1": 0, "oss2": 3600, "oss3": 0}.items():
        poll(node, time.time() - age)
    Source.objects.filter(node="oss3").update(error="refused")
    Heartbeat.beat("worker", "a")
    found = {key: value for key, (_, value) in scrape(client, "family=self").items()}
    assert [found["spiderops_self_part_up", part] for part in ("worker", "poller")] == [1, 0]
    states = ("ok", "stale", "failing", "paused")
    assert [found["spiderops_self_sources", "lustre", state] for state in states] == [1, 1, 1, 0]


def test_disks_are_served_on_request_and_within_the_limit(client, monkeypatch):
    poll("ef1", time.time(), disk(read_ops=4))
    assert not any(key[0].startswith("spiderops_disk") for key in scrape(client))
    assert list(scrape(client, "family=disk&family=disk").values()) == [("counter", 4)]
    monkeypatch.setattr("spiderops.web._prometheus.MAX_SAMPLES", 2)
    assert "the limit is 2" in client.get("/metrics?family=disk").json()["error"]
    assert client.get("/metrics?family=dusk").status_code == 400


def test_no_two_metrics_share_a_name():
    names = [f"{each.name}_{column}" for each in FAMILIES.values() for column in (*each.counters, *each.gauges)]
    assert len(names) == len(set(names))
