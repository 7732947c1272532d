"""Names, mistakes and partial data, through the page, REST and the command."""

import re
import time

import pytest

from collectors.records import Record
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult
from spiderops.inventory.models import Component
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.site import SiteError, load_site
from tests.support.database import component, disk, host, ost, poll
from tests.support.processes import spiderops

HEALTHY = host(health="healthy")


def verdict(client, name):
    return client.get(f"/api/v1/components/{component(name).id}/safe-offline").json()["verdict"]


def lun(ops=0):
    names = {"device": "dm-0", "alias": "lun0", "wwn": "600A"}
    return Record("block_device", "diskstats", names, {"read_ops": ops, "write_ops": 0})


def mounted_ost():
    target = ost(recovery_status="COMPLETE")
    target.id["device"] = "/dev/mapper/lun0"
    return target


def test_a_wrong_name_is_explained(client, db, tmp_path):
    poll("oss1", time.time(), HEALTHY, ost())
    result = spiderops("safe-offline", "oss9", "--check", "--state-dir", tmp_path / "s", env={"DATABASE_URL": db})
    assert (result.returncode, result.stdout) == (2, "")
    assert "nothing is named 'oss9'" in result.stderr
    page = client.get("/safe-offline?name=oss")
    assert (page.status_code, "/safe-offline?name=oss1" in page.text) == (404, True)
    assert client.get("/safe-offline?name=oss", headers={"hx-request": "true"}).status_code == 200
    assert client.get("/safe-offline").status_code == 200
    assert client.get(f"/api/v1/components/{component('fs-OST0000').id}/safe-offline").status_code == 400
    assert client.get("/api/v1/components/999999/safe-offline").status_code == 404


def test_device_names_stay_text(client, db, tmp_path):
    name = "<script>{groups}\x1b[2J"
    group = Record("raid_group", "eseries-inventory", {"wwn": "600G", "name": name, "raid_level": name}, {})
    poll("ef1", time.time(), disk(), group, collector="eseries-disks")
    page = client.get("/safe-offline?name=S5000A").text
    assert "&lt;script&gt;{groups}" in page
    assert "<script>" not in page
    printed = spiderops("safe-offline", "S5000A", "--state-dir", tmp_path / "s", env={"DATABASE_URL": db}).stdout
    assert printed.startswith("UNKNOWN")
    assert "<script>{groups}\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_a_partner_is_found_without_the_array_and_must_keep_its_device(client):
    start = time.time() - 5
    poll("oss1", start, HEALTHY, mounted_ost())
    poll("oss2", start, HEALTHY)
    poll("oss1", start, lun(ops=9), collector="diskstats")
    assert (verdict(client, "oss1"), verdict(client, "oss2")) == ("unknown", "unknown")
    poll("oss2", start, lun(), collector="diskstats")
    assert (verdict(client, "oss1"), verdict(client, "oss2")) == ("safe", "safe")
    poll("oss2", start + 1, collector="diskstats")
    assert verdict(client, "oss1") == "unsafe"


def test_an_array_is_safe_only_while_its_targets_are_known_to_be_unmounted(client):
    start = time.time() - 5
    group = Record("raid_group", "eseries-inventory", {"wwn": "600G", "raid_level": "raid6"}, {"status": "optimal"})
    volume = Record("volume", "eseries-inventory", {"wwn": "600A", "raid_group": "600G"}, {"action": "none"})
    tray = Record("enclosure", "eseries-inventory", {"enclosure": "0E01", "tray": 1}, {"path_lost": False})
    poll("ef1", start, disk(), group, volume, tray, collector="eseries-disks")
    assert verdict(client, "ef1") == "unknown"
    poll("oss1", start, HEALTHY, mounted_ost())
    poll("oss2", start, HEALTHY)
    for server in ("oss1", "oss2"):
        poll(server, start, lun(), collector="diskstats")
    link_targets_to_volumes()
    assert verdict(client, "ef1") == "unsafe"
    poll("oss1", start + 1, HEALTHY)
    assert verdict(client, "ef1") == "safe"
    poll("oss2", start + 1, complete=False, error="timed out")
    assert verdict(client, "ef1") == "unknown"
    poll("oss2", start + 2, HEALTHY)
    assert verdict(client, "ef1") == "safe"
    # The volumes did not answer this time, so a rebuild may have begun.
    poll("ef1", start + 3, disk(), group, tray, collector="eseries-disks", complete=False)
    assert verdict(client, "ef1") == "unknown"


def test_failed_disks_that_no_longer_name_their_group_still_count(client):
    def report(seconds_ago, status, failed):
        group = Record("raid_group", "eseries-inventory", {"wwn": "600G", "raid_level": "raid6"}, {"status": status})
        disks = [disk(f"500{n}", n, group="", status="failed") if n < failed else disk(f"500{n}", n) for n in range(10)]
        tray = Record("enclosure", "eseries-inventory", {"enclosure": "0E01", "tray": 1}, {"path_lost": False})
        poll("ef1", time.time() - seconds_ago, group, tray, *disks, collector="eseries-disks")
        return verdict(client, "S5009")

    assert [report(3, "optimal", 0), report(2, "degraded", 1), report(1, "degraded", 2)] == ["safe", "risky", "unsafe"]


def test_nothing_in_a_real_arrays_partial_captures_is_safe(client, db, captures, tmp_path):
    files = [captures / "raid/eseries-exporter" / name for name in ("hardware-inventory.json", "drives.json")]
    files.append(captures / "raid/eseries-harvest/volumes.json")
    result = spiderops("ingest", *files, "--host", "ef1", "--state-dir", tmp_path / "s", env={"DATABASE_URL": db})
    assert result.returncode == 0, result.stderr
    parts = Component.objects.filter(kind__in=("array", "controller", "enclosure", "disk"))
    replies = [client.get(f"/api/v1/components/{part.id}/safe-offline").json() for part in parts]
    assert {reply["component"]["kind"] for reply in replies} == {"array", "controller", "enclosure", "disk"}
    assert {reply["verdict"] for reply in replies} == {"unknown"}


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ('["oss1", "oss2"]', "topology.failover_pairs[0]: expected a node set of two or more servers"),
        ('["oss[1-2]", "oss[2-3]"]', "expected each server once, but oss2 is in 2 pairs"),
        ('"oss[1-2]"', "topology.failover_pairs: expected a list"),
    ],
)
def test_a_mistake_in_the_failover_pairs(tmp_path, pairs, message):
    (tmp_path / "site.toml").write_text(f"[topology]\nfailover_pairs = {pairs}")
    with pytest.raises(SiteError, match=re.escape(message)):
        load_site(tmp_path / "site.toml")


@pytest.mark.parametrize(
    ("failed", "state", "expected"),
    [("", "[5/3] [UUU__]", "unsafe"), ("", "[5/4] [UUUU_]", "risky"), (" sdf[4](F)", "[5/4] [UUUU_]", "risky")],
)
def test_the_redundancy_that_a_group_reports_counts(client, failed, state, expected):
    text = f"""Personalities : [raid6]
md0 : active raid6 sde[6] sdd[5] sdc[2] sdb[1] sda[0]{failed}
      3072 blocks super 1.2 level 6, 64k chunk, algorithm 2 {state}
      [=>...................]  recovery =  9.7% (100/1024) finish=1.0min speed=100K/sec

unused devices: <none>
"""
    report = SERVER_SOURCES["mdraid"].parse(CommandResult(text, "", 0))
    poll("oss1", time.time(), *report.records, collector="mdraid-inventory")
    assert verdict(client, "oss1/mdraid/md0/sda") == expected


@pytest.mark.parametrize(("old", "new"), [("600A", "600B"), ("600B", "600A")])
def test_a_missing_disk_does_not_lend_its_kernel_name(client, old, new):
    def device(name, wwn):
        return Record("block_device", "diskstats", {"device": name, "wwn": wwn}, {"read_ops": 9, "write_ops": 0})

    start, target = time.time() - 5, mounted_ost()
    target.id["device"] = "/dev/sdb"
    poll("oss1", start, HEALTHY, target)
    poll("oss2", start, HEALTHY)
    poll("oss1", start, device("sdb", new), collector="diskstats")
    poll("oss1", start + 1, device("sdb", old), collector="diskstats")
    poll("oss1", start + 2, device("sdb", new), collector="diskstats")
    poll("oss2", start, device("sdb", old), collector="diskstats")
    assert verdict(client, "oss1") == "unknown"
    poll("oss2", start + 1, device("sdb", old), device("sdc", new), collector="diskstats")
    assert verdict(client, "oss1") == "safe"
