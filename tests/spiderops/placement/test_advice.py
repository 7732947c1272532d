"""Placement through REST, the page and the command."""

import json
import os
import shlex
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from django.db import connection

from collectors.records import Record
from spiderops.alerts.maintenance import open_window
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.metrics.rollups import roll_up
from spiderops.placement._advice import advise
from spiderops.simulator._layout import LAYOUTS
from spiderops.site import Site, load_site
from spiderops.slowdisks.models import Verdict
from tests.support.database import component, host, now, ost, poll
from tests.support.past_site import watched_site
from tests.support.processes import spiderops

SERIALS = LAYOUTS["small"].serials


def report(ago=0, **by_index):
    """Four servers with five OSTs each. `n7={...}` gives values to OST 7."""
    for server in range(4):
        osts = [
            ost(n, **{"used_bytes": 40, "available_bytes": 60, "write_bytes": 0} | by_index.get(f"n{n}", {}))
            for n in range(5 * server, 5 * server + 5)
        ]
        poll(f"oss{server}", time.time() - ago, host(health="healthy"), *osts)


def ask(client, count, **query):
    return client.get("/api/v1/placement", {"filesystem": "fs", "count": count} | query).json()


def indices(advice):
    return [each["index"] for each in advice["osts"]]


def test_the_least_busy_of_each_server_in_a_line_that_lfs_takes(client):
    report(20)
    report(**{f"n{n}": {"write_bytes": 4e9 + n} for n in range(20) if n not in (3, 8, 10, 16)})
    advice = ask(client, 4, path="-my file; $(id)")
    assert sorted((each["name"], each["server"]) for each in advice["osts"]) == [
        *(("fs-OST0003", "oss0"), ("fs-OST0008", "oss1"), ("fs-OST000a", "oss2"), ("fs-OST0010", "oss3"))
    ]
    *command, listed, path = shlex.split(advice["command"])
    assert (command, path) == (["lfs", "setstripe", "-c", "4", "-o"], "./-my file; $(id)")
    assert listed.split(",") == [str(each) for each in indices(advice)] and sorted(indices(advice)) == [3, 8, 10, 16]
    assert (advice["warnings"], advice["left_out"]) == ([], [])


def test_callers_at_one_moment_share_no_ost_and_a_dry_run_takes_none(client):
    report()
    assert indices(ask(client, 4, dry_run=True)) == indices(ask(client, 4, dry_run=True))
    filesystem = component("fs")

    def call(_):
        with closing(connection):
            return [each.index for each in advise(filesystem, 2, Site(), now()).osts]

    with ThreadPoolExecutor(10) as threads:
        assert sorted(each for some in threads.map(call, range(10)) for each in some) == list(range(20))


def test_each_one_left_out_has_its_reason_and_too_few_is_said(client):
    report(
        n0={"degraded": 1},
        n1={"recovery_status": "RECOVERING"},
        n2={"used_bytes": 91, "available_bytes": 9},
        n3={"used_inodes": 99, "free_inodes": 1},
    )
    lists = {"inactive_targets": ["fs-OST0004"], "closed_targets": ["fs-OST0005"]}
    names = {"target": "fs-MDT0000", "filesystem": "fs", "index": 0}
    poll("mds", time.time(), Record("mdt", "lustre-detail", names, lists), collector="lustre-detail")
    poll("oss3", time.time(), host(health="healthy"), *(ost(n) for n in range(15, 19)))
    open_window("fs-OST0006", by="me", reason="fsck", seconds=60, since=now())
    for name, verdict in (("fs-OST0007", "slow"), ("fs-OST0008", "watch")):
        Verdict.objects.create(component=component(name), bin=verdict, slower_by=0.2, hours=90, judged_at=now())
    advice = ask(client, 20)
    assert {int(each["name"][-4:], 16): each["cause"] for each in advice["left_out"]} == {
        0: "degraded",
        1: "recovering",
        2: "full",
        3: "full",
        4: "deactivated",
        5: "deactivated",
        6: "maintenance",
        7: "slow",
        19: "unmounted",
    }
    assert sorted(indices(advice)) == list(range(8, 19)) and "-c 11 " in advice["command"]
    assert [each.split(" OSTs")[0] for each in advice["warnings"]] == [
        *("Only 11 of the 20", "The load of 11 of these", "The fullness of 4 of these")
    ]
    assert "it has used 91.0% of its space" in client.get("/placement?filesystem=fs&count=2").text
    roomy = Site.model_validate({"alerts": {"overrides": [{"rule": "target-space", "limits": {"warning": 0.95}}]}})
    assert 2 in [each.index for each in advise(component("fs"), 20, roomy, now()).osts]


def test_a_straggler_is_used_and_one_that_stays_slow_is_not(client):
    seconds = Counter()
    for step in range(7):
        seconds.update({n: 30 if n == 0 or (n == 1 and step >= 5) else 5 for n in range(20)})
        report(1800 - 300 * step, **{f"n{n}": {"write_ops": 1000 * step, "write_seconds": seconds[n]} for n in seconds})
    roll_up()
    assert [(each["name"], each["cause"]) for each in ask(client, 20)["left_out"]] == [("fs-OST0000", "slow")]


def test_an_ost_on_a_zfs_pool_with_one_degraded_group(client):
    target, pool = ost(), {"subsystem": "tank", "pool": "tank"}
    target.id["device"] = "tank/ost0"
    poll("oss0", time.time(), target, ost(1))
    states = {"raidz2-0": {"status": "optimal"}, "raidz2-1": {"status": "degraded", "impaired": 1}}
    groups = [Record("raid_group", "zfs-inventory", pool | {"reference": name}, its) for name, its in states.items()]
    poll(
        "oss0",
        time.time(),
        Record("volume", "zfs-inventory", pool | {"reference": "tank"}, {}),
        *groups,
        collector="zfs",
    )
    link_targets_to_volumes()
    assert [each["reason"] for each in ask(client, 2)["left_out"]] == ["oss0/tank/raidz2-1 is degraded"]


def test_routers_from_the_site_file(db, tmp_path):
    report(n0={"used_bytes": 1}, n5={"used_bytes": 2})
    (tmp_path / "site.toml").write_text('[topology]\nnodes_file = "nodes.csv"\ngroups.router = { a = "oss[0-1]" }')
    (tmp_path / "nodes.csv").write_text("host,router\noss2,b\noss3,b\n")
    site = load_site(tmp_path / "site.toml")
    assert [each.routers for each in advise(component("fs"), 2, site, now()).osts] == [["a"], ["b"]]
    (tmp_path / "nodes.csv").write_text("host,router\noss2,c\noss3,c\n")
    os.utime(tmp_path / "nodes.csv", (1, 1))
    assert ["c"] in [each.routers for each in advise(component("fs"), 2, site, now()).osts]


def test_mistakes_are_explained(client):
    assert "No file system has been seen" in client.get("/placement").text
    report()
    assert ask(client, 1, filesystem="<b>") == {"error": "there is no file system named '<b>'; expected one of fs"}
    for query, status in (("count=0", 400), ("count=2001", 400), ("path=a%0Ab", 400), ("filesystem=<b>", 404)):
        page = client.get(f"/placement?filesystem=fs&{query}")
        assert (page.status_code, "<b>" in page.text) == (status, False)
        assert client.get(f"/api/v1/placement?filesystem=fs&{query}").status_code == status


def test_the_command_gives_no_line_on_stale_data(db, tmp_path):
    def run(*arguments):
        return spiderops("placement", "fs", *arguments, "--state-dir", tmp_path / "s", env={"DATABASE_URL": db})

    report(600)
    result = run("--json")
    assert (result.returncode, json.loads(result.stdout)["command"]) == (1, None)
    assert "No OST is known to be fit (left out: 20 stale)" in result.stderr
    report(n0={"degraded": 1})
    lines = run("--count", "2").stdout.splitlines()
    assert "  fs-OST0000: it is marked degraded" in lines and lines[-1] == "lfs setstripe -c 2 -o 1,5 FILE"


def test_on_the_simulated_site_with_faults(db, tmp_path, monkeypatch):
    with watched_site(tmp_path, monkeypatch) as watch:
        watch.wait(30)
        osts = advise(component("atlas2"), 4, watch.site, watch.now).osts
        assert len({each.server for each in osts}) == len({each.controller for each in osts}) == 4
        assert osts[0].routers == ["rtr1", "rtr2", "rtr3", "rtr4"] and osts[0].load_bytes_per_second > 0
        for fault in (
            *(("disk-failed", SERIALS[0]), ("disk-replaced", SERIALS[10]), ("ost-full", "atlas1-OST0002")),
            *(("target-read-only", "atlas1-OST0006"), ("link-degraded", "oss3"), ("server-down", "oss4")),
            *(("rebuild-stalled", "atlas2-OST000d"), ("battery-failed", "ef3/A")),
        ):
            watch.simulator.faults.inject(*fault)
        slow = component(SERIALS[30])
        Verdict.objects.create(component=slow, bin="slow", slower_by=0.3, hours=90, judged_at=watch.now)
        open_window(f"{SERIALS[40]},oss4", by="me", reason="swap", seconds=600, since=watch.now)
        watch.wait(30, 70)
        first, second = (advise(component(name), 3, watch.site, watch.now) for name in ("atlas1", "atlas2"))
    assert {int(each.name[-4:], 16): each.cause for each in first.left_out if each.cause != "connection"} == {
        0: "degraded",
        1: "rebuilding",
        2: "full",
        3: "slow",
        4: "maintenance",
        **dict.fromkeys(range(6, 12), "unhealthy"),
    }
    assert [(each.server, bool(each.caveat)) for each in first.osts] == [("oss1", False), *[("oss3", True)] * 2]
    assert Counter(each.cause for each in second.left_out) == {"write-through": 12, "rebuilding": 1}
