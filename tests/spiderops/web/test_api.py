import time

import pytest

from collectors.records import Record
from spiderops.inventory.models import Component
from tests.support.database import component, disk, host, ost, poll

T = 1_750_000_200
RANGE = f"start={T}&end={T + 59}&step=60"


@pytest.fixture
def get(client):
    for step in (0, 1):
        poll("oss1", T + 10 * step, ost(0, write_bytes=100 * step), ost(1, write_bytes=300 * step))
        poll("oss2", T + 10 * step, ost(2, write_bytes=200 * step))
    return lambda path: client.get(f"/api/v1/{path}")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", {"fs-OST0000": 10, "fs-OST0001": 30, "fs-OST0002": 20}),
        ("component=fs-OST0002&statistic=total", {"fs-OST0002": 200}),
        ("top=1", {"fs-OST0001": 30}),
        ("match=*[02]", {"fs-OST0000": 10, "fs-OST0002": 20}),
        ("aggregate=sum", {"all": 60}),
        ("aggregate=max&under=oss1", {"all": 30}),
        ("aggregate=sum&group_by=host", {"oss1": 40, "oss2": 20}),
        ("aggregate=mean&group_by=filesystem", {"fs": 20}),
    ],
)
def test_selecting_and_combining(get, query, expected):
    series = get(f"metrics/ost.write_bytes?{RANGE}&{query}").json()["series"]
    assert {each["name"]: each["points"] for each in series} == {
        name: [["2025-06-15T15:10:00Z", value]] for name, value in expected.items()
    }


@pytest.mark.parametrize("start", ["2025-06-15T15:10:00Z", "2025-06-15T17:10:00+02:00", "2025-06-15 15:10", T])
def test_ways_to_write_a_time(get, start):
    reply = get(f"metrics/ost.write_bytes?start={start}&end={T + 59}").json()
    assert (reply["start"], reply["unit"], reply["tier"]) == ("2025-06-15T15:10:00Z", "B/s", "raw")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("metrics/nothing", 404, "no metric"),
        ("metrics/ost.read_bytes?component=oss1", 404, "no ost named 'oss1'"),
        ("metrics/ost.read_bytes?start=yesterday", 400, "expected a time"),
        ("metrics/ost.read_bytes?start=99999999999999999999", 400, "expected a time"),
        ("metrics/ost.read_bytes?start=now&end=-1h", 400, "before end"),
        ("metrics/ost.read_bytes?start=-1y&step=1", 400, "the limit is 20,000"),
        ("metrics/ost.read_bytes?statistic=min", 400, "rate or total"),
        ("metrics/ost.read_latency?aggregate=sum", 400, "cannot be summed"),
        ("metrics/ost.read_bytes?aggregate=;DROP", 400, "aggregate:"),
        ("components?search=%00", 400, "NUL"),
        ("components?limit=0", 400, "limit:"),
        ("components/99999999999999999999", 404, "not found"),
        ("elsewhere", 404, "not found"),
    ],
)
def test_a_bad_request_gets_a_reason(client, path, status, words):
    reply = client.get(f"/api/v1/{path}")
    assert reply.status_code == status
    assert words in reply.json()["error"]


def test_a_sum_does_not_count_a_multipath_map_and_its_paths_together(client):
    for step in (1, 2):
        amounts = {"dm-0": 200, "sdb": 100, "sdc": 100, "sdc1": 100}
        records = [
            Record("block_device", "diskstats", {"device": name}, {"read_ops": step, "read_bytes": amount * step})
            for name, amount in amounts.items()
        ]
        records[-1].id["partition_of"] = "sdc"
        poll("oss1", T + step, *records)
    reply = client.get(f"/api/v1/metrics/block_device.read_bytes?{RANGE}&aggregate=sum&statistic=total")
    assert reply.json()["series"][0]["points"][0][1] == 200


def test_components_with_their_readings_and_links(get):
    page = get("components?kind=ost&under=oss1&limit=1&offset=1").json()
    assert (page["count"], [each["name"] for each in page["items"]]) == (2, ["fs-OST0001"])
    (reading,) = get(f"components/{page['items'][0]['id']}").json()["readings"]
    assert (reading["source"], reading["values"], reading["stale"]) == ("oss1/lustre", {"write_bytes": 300}, True)
    links = get(f"components/{component('fs-OST0001').id}/links").json()["items"]
    assert {(each["relation"], each["parent"]["name"]) for each in links} == {("served_by", "oss1"), ("part_of", "fs")}


def test_every_list_in_the_openapi_document_answers(get):
    paths = [
        path.removeprefix("/api/v1/")
        for path, methods in get("openapi.json").json()["paths"].items()
        if "get" in methods and not any(each["required"] for each in methods["get"]["parameters"])
    ]
    assert {path: set(get(path).json()) for path in paths} == {path: {"count", "items"} for path in paths}
    assert {"components", "incidents", "replacements", "reports"} <= set(paths)


def test_hostile_names_stay_text_on_every_page(client):
    hostile = "<img src=x>"
    poll("ef1", time.time(), disk(hostile, model=hostile, status=hostile), host(health=hostile), warnings=[hostile])
    pages = [f"/components/{each.id}" for each in Component.objects.all()]
    for path in ["/", "/status", "/problems", "/sources", f"/components?search={hostile}", *pages]:
        reply = client.get(path)
        assert (reply.status_code, hostile in reply.text) == (200, False), path
    assert "&lt;img src=x&gt;" in client.get("/").text
