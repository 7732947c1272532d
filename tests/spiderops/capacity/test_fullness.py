"""From polled readings and quota tables to the routes, pages, checks and report."""

import time
from datetime import timedelta

import pytest

from collectors.records import Record
from spiderops.alerts.checks import CHECKS
from spiderops.capacity import tasks
from spiderops.capacity.models import Level, UsageDay
from spiderops.reports.rendering import FORMS
from spiderops.reports.weekly import make_report
from spiderops.simulator._capacity import write_capacity
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._model import Model
from spiderops.site import Site, SiteError, load_site
from spiderops.times import floor_time
from tests.support.database import component, now, ost, poll

PAGES = ("", "?resource=inodes", "/targets", "/targets?kind=mdt", "/owners", "/du", "/purge", "/balance")


def fill(*used):
    osts = [
        ost(index, used_bytes=each, available_bytes=1000 - each, used_inodes=9, total_inodes=10)
        for index, each in enumerate(used)
    ]
    values = {"used_bytes": 900, "available_bytes": 100, "used_inodes": 60, "total_inodes": 100}
    poll("oss1", time.time(), *osts, Record("mdt", "lustre", {"target": "fs-MDT0000", "filesystem": "fs"}, values))
    tasks.judge_filesystems()


def past(level):
    """`level` gives the fullness so many days ago."""
    filesystem, hour = component("fs"), floor_time(now(), 3600)
    Level.objects.all().delete()
    Level.objects.bulk_create(
        Level(filesystem=filesystem, hour=hour - timedelta(ago / 4), used_bytes=2000 * level(ago / 4))
        for ago in range(1, 200)
    )


def problems(name="capacity-forecast"):
    return [(each.rule, each.part, each.status) for each in CHECKS[name](now()).problems]


def test_space_is_the_osts_and_inodes_the_mdts_and_a_lost_target_keeps_its_files(client):
    fill(200, 600)
    fill(200)
    (found,) = client.get("/api/v1/capacity/filesystems").json()["items"]
    assert (found["space"]["fullness"], found["inodes"]["fullness"], found["space"]["daily_trend"]) == (0.4, 0.6, None)
    spread = found["imbalance"]
    assert (spread["fullest"], spread["spread"], spread["past_slow_mark"]) == ("fs-OST0001", pytest.approx(0.4), 1)
    assert problems() == []
    assert "needs a week of history" in client.get("/capacity").text
    forecast = client.get(f"/api/v1/capacity/targets/{component('fs-OST0001').id}/forecast").json()
    assert [each["is_reached"] for each in forecast["space"]["marks"]] == [True, False, False]
    assert CHECKS["capacity-forecast"](now() + timedelta(hours=2)).status == "unknown"


def test_a_ticket_comes_ahead_of_time_and_outlasts_a_purge_that_does_not_help(client):
    fill(450, 450)
    past(lambda ago: 0.45 - 0.001 * ago)
    fill(450, 450)
    assert problems() == []
    past(lambda ago: 0.45 - 0.005 * ago)
    fill(450, 450)
    assert problems() == [("filesystem-forecast", "space slow", "warning")]
    expected = client.get("/api/v1/capacity/filesystems").json()["items"][0]["space"]["marks"][0]["expected"]
    assert expected in [str((now() + timedelta(days)).date()) for days in (9, 10, 11)]
    assert expected in client.get("/capacity").text
    assert expected in FORMS["html"].render(make_report(Site(), now()).content).decode()
    past(lambda ago: 0.45 + 0.1 * ((1 - ago) / 7 % 1))
    fill(464, 464)
    assert problems() == [("filesystem-mark", "space slow", "warning")]
    Level.objects.all().delete()
    fill(800, 700)
    assert problems() == [("filesystem-mark", "space severe", "critical")]


def tally(table, columns, rows, **of):
    return Record("tally", "lustre-quotas", {"table": table, **of}, {"columns": columns, "rows": rows, "whole": True})


def count_usage(size, targets=("fs-OST0000", "fs-MDT0000")):
    rows = {"fs-OST0000": [f"{size} 999 1001", "500 1 0"], "fs-MDT0000": ["10 7 1001", "1 50 1002"]}
    tables = [tally("user_usage", ["used_bytes", "used_inodes"], rows[each], target=each) for each in targets]
    tables.append(tally("user_bytes_limits", ["hard_bytes", "soft_bytes"], ["200 100 1001", "5 5 0"], filesystem="fs"))
    poll("oss1", time.time(), *tables, collector="lustre-quotas")
    tasks.count_usage()


def test_owners_are_summed_compared_with_their_past_and_warned_of(client):
    def owners(order):
        return client.get("/api/v1/capacity/owners", {"order": order, "type": "user"}).json()["items"]

    fill(100)
    count_usage(40, ["fs-OST0000"])
    assert [(each["used_inodes"], each["unknown_targets"]) for each in owners("bytes")] == [(None, 1)] * 2
    assert "true usage may be higher" in client.get("/capacity/owners").text
    UsageDay.objects.update(day=now().date() - timedelta(8))
    count_usage(40)
    assert ([each["growth"] for each in owners("bytes")], problems("quotas")) == ([{}] * 3, [])
    UsageDay.objects.filter(day=now().date()).update(day=now().date() - timedelta(7))
    count_usage(85)
    first = owners("growth")[0]
    assert (first["owner"], first["used_bytes"], first["used_inodes"]) == (1001, 95, 7)
    assert (first["growth"], first["limit_share"]) == ({"week_bytes": 45, "week_inodes": 0}, 0.95)
    assert [owners(order)[0]["owner"] for order in ("bytes", "inodes", "limit")] == [0, 1002, 1001]
    assert CHECKS["quotas"](now()).summary == "on fs, user 1001 is at 95% of its soft limit on bytes"


def test_the_demo_is_healthy_and_has_something_in_every_view(client):
    model = Model(LAYOUTS["small"])
    sizes = model.capacity(time.time())
    targets = [
        Record(
            name[7:10].lower(),
            "lustre",
            {"target": name, "filesystem": name[:6]},
            {column: int(values[number]) for column, values in sizes.items()},
        )
        for number, name in enumerate(model.layout.targets)
    ]
    poll("oss1", time.time(), *targets)
    write_capacity(model, Site(), now())
    assert (CHECKS["capacity-forecast"](now()).status, CHECKS["quotas"](now()).status) == ("ok", "ok")
    for page in PAGES:
        reply = client.get(f"/capacity{page}")
        assert (reply.status_code, page == "/balance" or 'empty">' not in reply.text) == (200, True), page
    plan = client.get("/api/v1/capacity/purge/atlas1").json()
    assert plan["fullness"] - plan["fullness_after"] == pytest.approx(plan["bytes"] / (24 * 32e12 * 0.99))
    assert client.get("/api/v1/capacity/placements?bytes=1e13").json()["items"][0]["name"] == "atlas2"
    move = client.get("/api/v1/capacity/moves").json()["items"][0]
    assert (move["type"], move["source"], move["destination"]) == ("project", "atlas1", "atlas2")
    assert "Put it on atlas2" in client.get("/capacity/balance?terabytes=10").text
    content = make_report(Site(), now()).content
    assert b"A purge would free" in FORMS["html"].render(content)
    assert len(FORMS["pdf"].render(content)) > len(FORMS["pdf"].render({**content, "capacity": []}))


def test_an_empty_site_and_bad_input_give_no_server_error(client):
    for page in (*PAGES, "/owners?type=x&order=%ff&page=-1", "/balance?terabytes=nan", "/balance?terabytes=1"):
        assert client.get(f"/capacity{page}").status_code == 200, page
    statuses = {
        200: ("filesystems", "targets?filesystem=%ff", "owners?filesystem=%ed%a0%80", "listings", "moves"),
        400: ("du", "placements?bytes=nan", "placements?bytes=inf", "owners?order=x", "moves?most=0"),
        404: ("du?path=%ff/../..", "du?path=é", "purge/%ff", "purge/x/list", f"targets/{10**30}/forecast"),
    }
    for status, routes in statuses.items():
        assert {each: client.get(f"/api/v1/capacity/{each}").status_code for each in routes} == dict.fromkeys(
            routes, status
        )


@pytest.mark.parametrize("line", ["slow_mark = 0.8", 'purge_exempt_paths = ["keep"]', "purge_after = 14"])
def test_settings_that_would_mislead_are_refused(line, tmp_path):
    (tmp_path / "site.toml").write_text(f"[capacity]\n{line}")
    with pytest.raises(SiteError, match="capacity"):
        load_site(tmp_path / "site.toml")
