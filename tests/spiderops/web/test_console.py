"""The console's pages and routes, on small sites made by polls."""

import html
import re
import time
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError
from django.test import Client

from collectors.records import Record
from spiderops.alerts.results import Problem
from spiderops.events.models import Incident
from spiderops.inventory.models import Component, Link
from spiderops.web import _navigation, _problems
from spiderops.web._filters import figure
from tests.support.database import component, disk, host, now, ost, poll

WWN = "5000C500A0000001"


def link(child, relation, parent):
    Link.objects.create(child=child, relation=relation, parent=parent, since=now())


def port(**values):
    names = {"device": "mlx5_0", "port": 1, "guid": "0002:c903:00a0:0001"}
    return Record("port", "infiniband", names, {"state": "ACTIVE", "rate": "200 Gb/sec (4X HDR)"} | values)


def incident(summary, node, targets=(), hours_ago=0):
    start = now() - timedelta(hours=hours_ago, minutes=1)
    blank = {name: [] for name in ("jobs", "evidence", "timeline")} | {"client_count": 0, "event_count": 1}
    state = {"status": "recovered" if hours_ago else "open", "severity": "critical", "start": start, "end": start}
    Incident.objects.create(key=summary, summary=summary, node=node, targets=list(targets), **state, **blank)


@pytest.fixture
def site(client):
    """Three OSTs on two servers. The first is on a RAID group with a failed disk, and the last has been polled once."""
    start = time.time() - 20
    for step in (0, 1):
        first = ost(0, write_bytes=1000 * step, used_bytes=90, available_bytes=10)
        second = ost(1, write_bytes=3000 * step, used_bytes=30, available_bytes=270)
        poll("oss10", start + 10 * step, first, second, Record("host", "lustre", {"nids": ["10.0.0.1@o2ib"]}, {}))
        poll("oss10", start + 10 * step, port(symbol_errors=7 * step), collector="infiniband")
    poll("oss2", start, ost(2, write_bytes=5))
    disks = [disk(WWN, 1, status="failed"), disk("B", 2), disk("C", 4, spare=True), disk("D", 10, path_lost=True)]
    volume = Record("volume", "eseries-inventory", {"wwn": "600V", "name": "v0", "raid_group": "600G"}, {})
    poll("ef1", start, *disks, volume, collector="eseries-disks")
    link(component("fs-OST0000"), "stored_on", component("ef1/v0"))
    return lambda path: client.get(f"/api/v1/{path}").json()


def test_a_file_systems_figures_say_how_much_they_rest_on(site, client):
    (figures,) = site("filesystems")["items"]
    assert (figures["write_bytes_per_second"], figures["osts_reporting"], figures["osts"]) == (400, 2, 3)
    assert (figures["fullness"], figures["fullest_ost"], figures["fullest_ost_fullness"]) == (0.3, "fs-OST0000", 0.9)
    assert figures["read_bytes_per_second"] is figures["metadata_wait_seconds"] is figures["space_stale_since"] is None
    assert "2 of 3 OSTs report" in client.get("/").text


def test_old_data_gives_no_rate_and_is_called_old(client):
    for step in (0, 1):
        poll("oss1", time.time() - 900 + 10 * step, ost(write_bytes=step, used_bytes=1, available_bytes=1))
    (figures,) = client.get("/api/v1/filesystems").json()["items"]
    assert (figures["write_bytes_per_second"], figures["fullness"]) == (None, 0.5)
    assert "partly as of" in client.get("/").text


def test_the_heat_map_places_every_ost_and_leaves_unknown_empty(site):
    reply = site("heat-map?metric=ost.write_bytes")
    assert [(each["ssu"], each["server"], each["name"], each["value"]) for each in reply["items"]] == [
        ("ef1", "oss10", "fs-OST0000", 100),
        (None, "oss2", "fs-OST0002", None),
        (None, "oss10", "fs-OST0001", 300),
    ]
    assert (reply["unit"], reply["items"][0]["problem"]["status"], reply["items"][1]["problem"]) == (
        "B/s",
        "critical",
        None,
    )
    assert [each["value"] for each in site("heat-map?metric=target.fullness&limit=1")["items"]] == [0.9]


def test_the_heat_map_takes_a_metric_of_the_server(site):
    poll("oss2", time.time() - 5, Record("host", "host", {}, {"load_1m": 7.0}), collector="host")
    assert [each["value"] for each in site("heat-map?metric=system.load_1m")["items"]] == [None, 7, None]


def test_an_enclosure_is_given_slot_by_slot(site, client):
    (enclosure,) = site(f"components/{component('ef1').id}/enclosures")["items"]
    states = {slot["label"]: slot["state"] for slot in enclosure["slots"]}
    assert list(states) == [str(number) for number in range(1, 11)]
    assert [states[label] for label in ("1", "2", "3", "4", "10")] == ["failed", "ok", "empty", "spare", "warning"]
    assert f"Slot 1: failed, S{WWN}" in client.get("/enclosures").text
    assert client.get(f"/components/{component('SB').id}").text.count('<a class="slot fine this"') == 1


def test_a_disk_that_was_not_heard_of_lately_is_not_drawn_as_ok(client):
    poll("ef1", time.time() - 900, disk("A", 1), disk("B", 2, status="failed"), collector="eseries-disks")
    (enclosure,) = client.get(f"/api/v1/components/{component('SA').id}/enclosures").json()["items"]
    assert [slot["state"] for slot in enclosure["slots"]] == ["unknown", "failed"]


def test_bad_links_have_the_errors_that_are_not_rolled_up_yet(site, client):
    for start in ("-15m", "-7d"):
        (found,) = site(f"fabric/bad-links?start={start}")["items"]
        assert (found["status"], found["ends"][0]["errors"]) == (None, {"symbol_errors": 7})
    assert site("fabric/bad-links?start=-2h&end=-1h")["count"] == 0
    poll("oss10", time.time(), port(state="DOWN"), collector="infiniband")
    (found,) = site("fabric/bad-links")["items"]
    assert (found["status"], found["state"], found["rate"]) == ("critical", "DOWN", None)
    assert "7 symbol errors" in client.get("/fabric").text


def test_search_takes_names_as_other_tools_spell_them(site, client):
    spellings = {
        "oss2": [" OSS2 "],
        "10.0.0.1@o2ib": ["10.0.0.1@o2ib", "10.0.0.1"],
        "fs-OST0001": ["fs-OST0001_UUID", "fs-OST0001-osc-ffff8800", "ost0001"],
        f"S{WWN}": [f"s{WWN}", f"wwn-0x{WWN.lower()}", f"3{WWN}", f"naa.{WWN}", "50:00:c5:00:a0:00:00:01"],
        "oss10/mlx5_0/1": ["0x0002c90300a00001"],
    }
    for name, texts in spellings.items():
        for text in texts:
            assert client.get("/search", {"q": text})["Location"] == f"/components/{component(name).id}", text
    assert [hit["place"] for hit in site("search?q=fs-OST")["items"]] == ["oss10", "oss10", "oss2"]
    assert site("search?q=fs-OST&offset=9") == {"count": 3, "items": []}
    assert site("search?q=%25")["count"] == site("search?q=")["count"] == 0


def test_search_finds_a_disk_that_was_replaced(site):
    poll("ef1", time.time(), disk("NEW", 1), collector="eseries-disks")
    assert [hit["retired"] for hit in site(f"search?q={WWN}")["items"]] == [True]


def test_a_target_has_the_problems_and_incidents_of_what_it_rests_on(site, client):
    incident("its server", "oss10")
    incident("itself, earlier", "oss7", ["fs-OST0000"], hours_ago=3)
    incident("another", "oss2", ["fs-OST0002"])
    target = component("fs-OST0000").id
    texts = " | ".join(each["text"] for each in site(f"components/{target}/problems")["items"])
    assert (f"disk S{WWN}" in texts, "its server" in texts, "another" in texts) == (True, True, False)

    def marked(query):
        return {each["summary"] for each in site(f"timeline?{query}")["items"]}

    assert marked("") == {"its server", "another"}
    assert marked(f"component_id={target}&start=-6h") == {"its server", "itself, earlier"}
    assert marked(f"component_id={component('SB').id}&start=-6h") == {"itself, earlier"}
    assert "itself, earlier" in client.get(f"/components/{target}/events?range=6h").text
    relatives = {each["name"]: each["direction"] for each in site(f"components/{target}/relatives")["items"]}
    assert (relatives["ef1"], relatives["oss10"], relatives["SB"]) == ("above", "above", "beside")


def test_bad_input_is_answered_with_what_to_do(site, client):
    logs = f"components/{component('oss2').id}/logs"
    for path, hint in {
        "heat-map?metric=disk.read_bytes": "/api/v1/metrics lists them",
        "heat-map?metric=ost.read_ops&start=soon": "expected a time such as",
        "timeline?start=now&end=-1h": "start must be before end",
        "fabric/bad-links?end=x": "expected a time such as",
        f"{logs}?cursor=x": "expected the cursor",
    }.items():
        reply = client.get(f"/api/v1/{path}")
        assert (reply.status_code, hint in reply.json()["error"]) == (400, True), path
    for path in ("/", "/heat-map", "/fabric"):
        text = client.get(f"{path}?range=fortnight").text
        assert ("The range was not understood" in text, 'data-end="now"' in text) == (True, True)
    assert site("heat-map?metric=ost.read_ops&start=-49y")["count"] == 3
    assert client.get(f"/api/v1/components/{2**40}/relatives").status_code == 404


def test_empty_pages_say_what_to_do(client):
    for path, hint in {
        "/": "spiderops doctor",
        "/heat-map": "List the Lustre servers",
        "/enclosures": "[[controllers]]",
        "/fabric": "through the source",
        "/search?q=oss1": "Look for it in the logs",
    }.items():
        assert hint in client.get(path).text, path


def test_hostile_names_stay_text(client):
    hostile = '"><img src=x>'
    poll(hostile, time.time(), disk(hostile, slot=hostile, model=hostile, status=hostile), collector="eseries-disks")
    poll(hostile, time.time(), host(), ost())
    poll(hostile, time.time(), port(), collector="infiniband")
    poll(hostile, time.time() + 1, port(state=hostile), collector="infiniband")
    incident(hostile, hostile)
    shown = Component.objects.filter(kind__in=("disk", "host"))
    pages = [f"/components/{each.id}{part}" for each in shown for part in ("", "/events")]
    for path in ["/enclosures", "/fabric", "/search?q=img", "/search?q=img&suggest", f"/?start={hostile}", *pages]:
        reply = client.get(path)
        assert (reply.status_code, "<img src=x" in reply.text) == (200, False), path


def test_the_menu_leaves_out_the_pages_of_admins(client, monkeypatch):
    entry = _navigation._Entry
    menu = {"": (entry("overview", "Start"),), "Admin": (entry("fabric", "Only admins"),)}
    monkeypatch.setattr(_navigation, "_MENU", menu)
    viewer = Client(headers={"host": "localhost"})
    viewer.force_login(User.objects.create(username="viewer"))
    for who, expected in ((client, [True, True]), (viewer, [True, False])):
        text = who.get("/problems").text
        assert [f"{label}</a>" in text for label in ("Start", "Only admins")] == expected


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        (999_700_000, "B/s", "1<small> GB/s</small>"),
        (0, "B/s", "0<small> B/s</small>"),
        (0.0000384, "s", "38.4<small> µs</small>"),
        (12.34, "s", "12.3<small> s</small>"),
        (0.5789, "%", "57.9<small>%</small>"),
    ],
)
def test_headline_figures(value, unit, expected):
    assert figure(value, unit) == expected


def test_a_file_system_and_its_mdt_chart_the_wait_on_their_own_mds(client):
    for step in (0, 1):
        for name, filesystem in (("mds1", "fs"), ("mds2", "other")):
            mdt = Record("mdt", "lustre", {"filesystem": filesystem, "target": f"{filesystem}-MDT0000"}, {})
            waits = {"requests": 10 * step, "wait_seconds": 5.0 * step}
            poll(name, time.time() - 20 + 10 * step, mdt, Record("service", "lustre", {"service": "mdt"}, waits))
    for name in ("fs", "fs-MDT0000"):
        page = html.unescape(client.get(f"/components/{component(name).id}").text)
        (url,) = re.findall(r'"(/api/v1/metrics/service.wait[^"]*)"', page)
        (series,) = client.get(url).json()["series"]
        assert (series["name"], series["points"][-1][1]) == ("mds1/mdt", 0.5)


def test_the_page_of_a_slot_marks_it(site, client):
    slot = Link.objects.get(child=component("SB"), relation="in_slot").parent
    assert client.get(f"/components/{slot.id}").text.count('<a class="slot fine this"') == 1


def test_slow_disks_do_not_push_a_new_warning_off_the_overview(client, monkeypatch):
    slow = [Problem(status="warning", text=f"disk {number} is slow", rule="slow-disk") for number in range(9)]
    found = [*slow, Problem(status="warning", text="a cable counts errors", rule="link-errors")]
    monkeypatch.setattr(_problems, "open_problems", lambda now: [("", each) for each in found])
    assert "a cable counts errors" in client.get("/").text


def test_without_its_database_a_browser_gets_a_page_and_a_program_json(client, monkeypatch):
    def fail(now):
        raise OperationalError

    monkeypatch.setattr(_problems, "open_problems", fail)
    browser = Client(headers={"host": "localhost", "accept": "text/html"})
    browser.force_login(User.objects.create(username="viewer"))
    page = browser.get("/problems")
    assert page.status_code == 503 and "<p>SpiderOps cannot reach its database. Reload" in page.text
    reply = client.get("/api/v1/fabric/bad-links", headers={"accept": "text/html"})
    assert (reply.status_code, reply.json()) == (503, {"error": "SpiderOps cannot reach its database"})
