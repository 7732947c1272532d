import csv
import io
import time

import pytest

from collectors.records import Record
from spiderops.inventory.models import Component, Source
from spiderops.slowdisks.models import Verdict
from tests.support.database import component, disk, host, now, ost, poll

T = 1_750_000_200
RANGE = f"start={T}&end={T + 59}&step=60"


def table(reply):
    assert reply["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(reply.text, newline="")))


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


def test_a_bad_request_gets_a_reason(client):
    for path, status, words in [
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
        ("components?format=xml", 400, "json or csv"),
        ("components?after=99999999999999999999", 400, "no item"),
        ("sources?nodes=oss[", 400, "nodes:"),
        ("audit?start=soon", 400, "start: expected a time"),
        ("metrics/nothing?format=csv", 404, "no metric"),
        ("", 404, "not found"),
        ("elsewhere", 404, "not found"),
    ]:
        reply = client.get(f"/api/v1/{path}")
        assert (reply.status_code, words in reply.json()["error"]) == (status, True), (path, reply.text)


def test_faults_that_no_route_sees_have_the_same_form(client, monkeypatch):
    def post(body, path="pauses"):
        return client.post(f"/api/v1/{path}", body, "application/json")

    monkeypatch.setattr("spiderops.inventory.api.matching_components", lambda _: 1 / 0)
    client.raise_request_exception = False
    for reply, status, words in [
        (post("{}", "elsewhere"), 404, "not found"),
        (client.delete("/api/v1/sources"), 405, "takes GET, not DELETE"),
        (post('{"nodes": '), 400, "not valid JSON"),
        (post(b"\xff\xfe\xff"), 400, "not valid JSON"),
        (post("[" * 100_000), 400, "not valid JSON"),
        (post('{"nodes": "a\\u0000"}'), 400, "NUL"),
        (post('{"nodes": "\\ud800"}'), 400, "surrogate"),
        (post(" " * 3_000_000), 413, "limit of 2,621,440 bytes"),
        (client.get("/api/v1/sources", headers={"host": "elsewhere"}), 400, "SPIDEROPS_ALLOWED_HOSTS"),
        (client.get("/api/v1/components"), 500, "log has the cause"),
    ]:
        assert (reply.status_code, list(reply.json())) == (status, ["error"]), words
        assert words in reply.json()["error"]


def test_a_ranking_gives_one_value_for_each_component(get):
    def ranked(query):
        reply = get(f"metrics/ost.write_bytes/top?start={T}&end={T + 59}&{query}").json()
        return reply["count"], [(each["name"], each["value"]) for each in reply["items"]]

    assert ranked("limit=2") == (3, [("fs-OST0001", 30), ("fs-OST0002", 20)])
    assert ranked("order=lowest&statistic=total&under=oss1") == (2, [("fs-OST0000", 100), ("fs-OST0001", 300)])


def test_a_series_as_csv_has_a_row_for_each_point(get, client):
    path = f"metrics/ost.write_bytes?{RANGE}&aggregate=sum&group_by=host"
    rows = table(get(f"{path}&format=csv"))
    assert [(row["name"], row["time"], row["value"], row["reporting"]) for row in rows] == [
        ("oss1", "2025-06-15T15:10:00Z", "40.0", "2"),
        ("oss2", "2025-06-15T15:10:00Z", "20.0", "1"),
    ]
    assert table(client.get(f"/api/v1/{path}", headers={"accept": "text/csv"})) == rows


def test_csv_holds_no_formula_and_keeps_numbers(client):
    poll("ef1", T, disk(model='=1+1,"\n2'))
    Component.objects.filter(kind="disk").update(name="@SUM(A1)")
    Component.objects.filter(kind="array").update(attributes={"offset": -5})
    reply = client.get("/api/v1/components?format=csv")
    rows = {row["kind"]: row for row in table(reply)}
    assert (rows["disk"]["name"], rows["disk"]["attributes.model"]) == ("'@SUM(A1)", "'=1+1,\"\n2")
    assert (rows["array"]["attributes.offset"], reply["X-Total-Count"]) == ("-5", str(len(rows)))


def test_after_keeps_its_place_while_the_list_changes(get):
    first = get("components?limit=3").json()["items"]
    rest = [each["id"] for each in get("components?offset=3").json()["items"]]
    Component.objects.filter(id__in=[each["id"] for each in first]).update(retired_at=now())
    assert len(rest) == 3
    assert [each["id"] for each in get(f"components?after={first[-1]['id']}").json()["items"]] == rest


def test_the_overview_and_the_filters_of_the_sources_page(get):
    Source.objects.filter(node="oss2").update(error="refused")
    site = get("site").json()
    assert (site["components"], site["watchdog"]) == ({"filesystem": 1, "host": 2, "ost": 3}, "off")
    for query, nodes in {"failing=true": ["oss2"], "nodes=oss[1,7]": ["oss1"], "collector=ipmi": []}.items():
        assert [each["node"] for each in get(f"sources?{query}").json()["items"]] == nodes


def test_the_slow_disk_page_is_in_the_api(client):
    poll("ef1", T, disk())
    slow = Component.objects.get(kind="disk")
    Verdict.objects.create(component=slow, bin="slow", slower_by=0.3, hours=9, judged_at=now(), evidence={})
    summary = client.get("/api/v1/slow-disks/summary").json()
    assert (summary["disk"]["slow"], summary["ost"]["slow"], summary["limits"]["production_limit"]) == (1, 0, 0.075)
    assert "ef1/tray1/slot" in client.get("/api/v1/slow-disks").json()["items"][0]["place"]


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
    # It is text, and needs a site to describe.
    paths.remove("nagios/config")
    replies = {path: get(path) for path in paths}
    assert {path: reply.status_code for path, reply in replies.items()} == dict.fromkeys(paths, 200)
    lists = {path: reply.json() for path, reply in replies.items() if "items" in reply.json()}
    assert {path for path, reply in lists.items() if not reply.keys() & {"count", "next"}} == set()
    assert {"components", "incidents", "replacements", "reports"} <= set(lists)
    assert {path: len(table(get(f"{path}?format=csv"))) for path in lists} == {
        path: len(reply["items"]) for path, reply in lists.items()
    }


def test_hostile_names_stay_text_on_every_page(client):
    hostile = "<img src=x>"
    poll("ef1", time.time(), disk(hostile, model=hostile, status=hostile), host(health=hostile), warnings=[hostile])
    pages = [f"/components/{each.id}" for each in Component.objects.all()]
    for path in ["/", "/status", "/problems", "/sources", f"/components?search={hostile}", *pages]:
        reply = client.get(path)
        assert (reply.status_code, hostile in reply.text) == (200, False), path
    assert "&lt;img src=x&gt;" in client.get("/").text


def test_a_rate_that_the_device_reports_has_the_unit_of_a_rate(client):
    units = {each["name"]: each["unit"] for each in client.get("/api/v1/metrics?kind=array").json()["items"]}
    assert (units["array_rate.read_bytes_per_second"], units["array_rate.read_ops_per_second"]) == ("B/s", "count/s")
