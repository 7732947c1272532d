"""`spiderops demo` as a user runs it: every process is real. The tests share one run, and go in order."""

import json
import os
import re
import signal
import socket
import stat

import psycopg
import pytest
import redis
from playwright.sync_api import expect

from spiderops.stack import StateFolder
from tests.support.processes import Product, descendants, eventually, spiderops, still_running

pytestmark = pytest.mark.database
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    # Long and with a space: too much for a socket's address, or a careless shell command.
    state = tmp_path_factory.mktemp("demo") / ("state folder " + "x" * 80)
    with Product(state, "demo") as product:
        yield product


def latest_data(product):
    return min(each["last_success"] for each in product.api("sources")["items"] if each["collector"] == "lustre")


def test_it_starts_live_and_healthy_with_a_week_of_history(demo):
    assert demo.api("components", kind="disk")["count"] == 482
    for start, tier, points in (("-1h", "raw", 350), ("-24h", "five_minute", 288), ("-7d", "hourly", 168)):
        reply = demo.api("metrics/ost.write_bytes", start=start, aggregate="sum")
        assert (reply["tier"], len(reply["series"][0]["points"]) >= points) == (tier, True)
    statuses = {name: demo.check(name).returncode for name in demo.http.get("/nagios/").json()["checks"]}
    assert statuses == dict.fromkeys(statuses, 0) | {"slow-disks": 1}


def test_the_slow_disks_and_osts_are_the_simulators(demo):
    truth = json.loads((demo.state / "simulator/truth.json").read_text())
    slow = {each["component"]["name"] for each in demo.api("slow-disks", bin="slow")["items"]}
    assert slow == {*truth["slow_disks"], *truth["slow_osts"]}


def test_the_state_is_closed_to_other_users(demo):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in demo.state.iterdir()}
    assert modes["token"] == 0o600
    assert {name for name, mode in modes.items() if mode & 0o077} == set()
    urls = StateFolder(demo.state).published()
    with psycopg.connect(urls["DATABASE_URL"]) as database, redis.Redis.from_url(urls["REDIS_URL"]) as broker:
        assert database.execute("SHOW listen_addresses").fetchone() == ("",)
        assert broker.config_get("port") == {"port": "0"}


def test_a_second_start_and_a_busy_port_are_clear_errors(demo, tmp_path):
    again = spiderops("demo", "--state-dir", demo.state, "--port", demo.port)
    assert (again.returncode, "already running" in again.stderr) == (1, True)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        elsewhere = spiderops("demo", "--state-dir", tmp_path, "--port", busy.getsockname()[1])
    assert (elsewhere.returncode, "already in use; choose another --port" in elsewhere.stderr) == (1, True)


def test_a_client_that_dies_in_mid_request_is_cut_off(demo):
    post = "POST /api/v1/silences HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
    post += f"Authorization: {demo.http.headers['Authorization']}\r\n\r\n{{"
    with socket.socket() as in_headers, socket.socket() as in_body:
        for client, text in ((in_headers, "GET /healthz HTTP/1.1\r\nHo"), (in_body, post)):
            client.settimeout(90)
            client.connect(("127.0.0.1", demo.port))
            client.sendall(text.encode())
        assert (in_headers.recv(12), in_body.recv(12)) == (b"", b"HTTP/1.1 400")


def test_every_page_works_and_says_that_the_site_is_simulated(demo, page):
    demo.log_in(page)
    kinds = (
        "ost",
        "mdt",
        "filesystem",
        "host",
        "service",
        "port",
        "array",
        "controller",
        "raid_group",
        "volume",
        "disk",
    )
    components = [f"/components/{demo.api('components', kind=kind, limit=1)['items'][0]['id']}" for kind in kinds]
    menu = [link.get_attribute("href") for link in page.locator("nav[aria-label=Main] a[href^='/']").all()]
    assert {"/alerts", "/jobs", "/why-slow", "/audit"} < set(menu)
    job = demo.api("jobs/top", start="-1d")["items"][0]["name"]
    others = ["/?range=7d", "/failures", "/safe-offline?name=ef1", "/alerts/rules", f"/jobs/job?id={job}"]
    others += ["/problems", "/replacements", "/reports"]
    for path in sorted({*menu, *others, *components} - {"/capacity", "/api-docs"}):
        assert page.goto(demo.url + path).status == 200
        assert page.get_by_text("This site is simulated").is_visible()
        expect(page.locator(".note", has_text="Loading")).to_have_count(0)
        # Sources that are polled rarely have yet to give some charts a rate.
        notes = page.locator(".chart > .note").all_inner_texts()
        assert all(note.startswith("No data in this range") for note in notes if note), (path, notes)
        assert bool(page.locator(".scatterlayer .trace").count()) == bool(notes), path
    page.goto(demo.url + "/capacity")
    expect(page.locator(".scatterlayer .trace").first).to_be_attached()


def test_a_fault_reaches_the_open_page_one_alert_an_incident_and_the_nagios_check(demo, page):
    demo.log_in(page)
    assert demo.api("incidents")["count"] == 0
    assert spiderops("fault", "inject", "target-read-only", "atlas2-OST0003", "--state-dir", demo.state).returncode == 0

    page.locator("a[href^='/alerts/']", has_text="no path to the volume is left").click()
    page.get_by_label("What you are doing about it").fill("walking to the rack")
    page.get_by_role("button", name="Acknowledge").click()
    page.get_by_text("acknowledged: walking to the rack").wait_for()
    (alert,) = demo.api("alerts", urgency="page")["items"]
    assert (alert["acknowledged_by"], "lustre-unhealthy" in [x["rule"] for x in alert["symptoms"]]) == ("admin", True)
    page.get_by_role("link", name="The incident, with its lines").click()
    page.get_by_text("Remounting filesystem read-only").wait_for()
    (incident,) = demo.api("incidents")["items"]
    assert (incident["suspect"], incident["layer"]) == ("oss5 atlas2_ost0003", "hardware")
    assert (incident["targets"], incident["client_count"]) == (["atlas2-OST0003"], 20)
    for name in ("incidents", "lustre-health"):
        result = demo.check(name)
        assert (result.returncode, "oss5" in result.stdout.splitlines()[0]) == (2, True)

    spiderops("fault", "clear", "--state-dir", demo.state)
    eventually(lambda: demo.check("lustre-health").returncode == 0)


def test_one_range_rules_all_charts_and_is_kept_in_the_url(demo, page):
    demo.log_in(page)
    plots = page.locator(".plot")

    def spans():
        """Each chart's, in minutes."""
        ranges = plots.evaluate_all("all => all.map(plot => plot.layout?.xaxis.range.map(Date.parse) ?? [0, 0])")
        return {round((end - start) / 60_000) for start, end in ranges}

    eventually(lambda: spans() == {60})
    plots.first.scroll_into_view_if_needed()
    area = plots.first.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + area["width"] * 0.25, area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 0.5, area["y"] + 50, steps=4)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"start=.+Z&end=.+Z"))
    eventually(lambda: spans() == {15})
    zoomed = page.url.partition("?")[2]
    page.go_back()
    eventually(lambda: spans() == {60})
    page.go_forward()
    page.get_by_role("link", name="atlas2", exact=True).first.click()
    expect(page).to_have_url(re.compile(rf"/components/\d+\?{zoomed}"))
    eventually(lambda: spans() == {15})

    page.get_by_role("link", name="15m").click()
    # The incident of the test before.
    plots.first.locator(".annotation-text-g").first.click()
    page.get_by_text("Next step").wait_for()


def test_a_chart_draws_a_gap_as_a_gap_goes_on_live_and_says_when_it_cannot(demo, page):
    def with_a_hole(route):
        reply = route.fetch().json()
        for series in reply["series"]:
            del series["points"][100:150], series["reporting"][100:150]
        route.fulfill(json=reply)

    page.clock.install()
    page.route("**/metrics/ost.read_bytes*", with_a_hole)
    demo.log_in(page)
    chart = page.locator("figure.chart", has_text="Lustre bandwidth")
    read, write = (chart.locator(".scatterlayer .trace").nth(line).locator(".js-line") for line in (0, 1))
    write.first.wait_for(state="attached")
    assert read.count() == write.count() + 1

    def drawn():
        return chart.locator(".plot").evaluate("plot => [plot.layout.xaxis.range[1], plot.data[1].x]")

    end, before = drawn()
    page.clock.fast_forward(10_000)
    eventually(lambda: drawn()[0] > end)
    after = drawn()[1]
    assert (after == sorted(set(after)), set(before[5:]) <= set(after)) == (True, True)
    page.context.set_offline(True)
    page.get_by_role("link", name="6h").click()
    chart.get_by_text("Not current: SpiderOps is not answering").wait_for()
    page.get_by_text("what you see is out of date").wait_for()


def test_by_keyboard_from_a_slow_ost_on_the_heat_map_to_the_slot_of_its_disk(demo, page):
    truth = json.loads((demo.state / "simulator/truth.json").read_text())
    demo.log_in(page)
    page.goto(f"{demo.url}/heat-map")
    page.get_by_label("Any metric").select_option("target.fullness")
    expect(page).to_have_url(re.compile("metric=target.fullness"))
    expect(page.locator("#heat-map .cell", has_text="%")).to_have_count(48)
    page.locator("#heat-map .cell").first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#tip")).to_contain_text("atlas1-OST0007")

    page.locator("#heat-map").get_by_role("link", name=re.compile("slower than its peers")).first.press("Enter")
    serial = re.search(r"disk (\w+) in", page.locator(".problem", has_text="slower").inner_text())[1]
    assert serial in truth["slow_disks"]
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type(serial)
    page.locator("#suggestions").get_by_text(serial).wait_for()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".slots .this")).to_have_accessible_name(re.compile(f"warning, {serial}"))


def test_on_a_phone_the_menu_opens_and_nothing_sticks_out(demo, page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    demo.log_in(page)
    for name in ("Heat map", "Enclosures", "Logs"):
        page.get_by_role("button", name="Menu").click()
        page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()
        page.get_by_role("heading", name=name, level=1).wait_for()
        page.get_by_text("Loading").wait_for(state="detached")
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, name


def test_a_slow_disk_is_reported_ordered_and_seen_replaced(demo, page):
    serial = demo.api("replacements/queue")["items"][0]["replacement"]["disk"]["name"]
    demo.log_in(page)
    page.goto(f"{demo.url}/reports")
    page.get_by_role("button", name="Make one now").click()
    assert page.get_by_text(f"spiderops recheck {serial}").is_visible()
    assert page.get_by_text("This site is simulated").is_visible()
    page.goto(f"{demo.url}/replacements")
    page.get_by_role("row").filter(has_text=serial).get_by_role("button", name="Ordered").click()
    page.get_by_role("cell", name="ordered", exact=True).wait_for()

    def recheck():
        return spiderops("recheck", serial, "--state-dir", demo.state).stdout

    assert recheck().startswith(f"PULL {serial} in ef")
    spiderops("fault", "inject", "disk-replaced", serial, "--state-dir", demo.state)
    eventually(lambda: recheck().startswith("DO NOT PULL"))
    (replaced,) = demo.api("replacements", status="replaced")["items"]
    assert (replaced["disk"]["name"], replaced["new_disk"]["name"] != serial) == (serial, True)


def test_children_that_die_are_started_again_and_data_flows_again(demo):
    killed = {name: demo.pid(name) for name in ("postgres", "redis", "poller", "worker", "web")}
    before = latest_data(demo)
    for pid in killed.values():
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: all(demo.pid(name) != pid for name, pid in killed.items()))
    eventually(lambda: demo.check("spiderops").returncode == 0 and latest_data(demo) > before)
    spiderops("fault", "inject", "server-down", "oss1", "--state-dir", demo.state)
    eventually(lambda: "oss1" in [each["suspect"] for each in demo.api("incidents")["items"]])


def test_it_stops_cleanly_and_starts_again_with_its_data_but_not_as_a_real_site(demo):
    children, token = descendants(demo.process.pid), (demo.state / "token").read_text()
    assert len(children) > 10
    assert demo.stop(signal.SIGINT) == 0
    assert still_running(children) == set()

    refused = spiderops("up", "--state-dir", demo.state, "--port", demo.port)
    assert (refused.returncode, "holds the simulated site" in refused.stderr) == (1, True)

    with Product(demo.state, "demo") as again:
        assert (again.state / "token").read_text() == token
        assert again.api("incidents")["count"] >= 2
        assert "history" not in again.output
        children = descendants(again.process.pid)
        again.stop(signal.SIGKILL)
        eventually(lambda: not still_running(children))
