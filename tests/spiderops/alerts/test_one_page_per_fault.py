"""From the simulator's faults, over SSH, HTTPS and syslog lines, to the notifications that they give."""

import re

import pytest

from spiderops.alerts.checks import CHECKS
from spiderops.alerts.maintenance import close_window, open_window
from spiderops.alerts.models import Alert
from spiderops.simulator._faults import FAULT_KINDS
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._misuse import MISUSES, culprit
from tests.support.past_site import watched_site
from tests.support.watching import sent

SERIALS = LAYOUTS["small"].serials
# Often while a fault unfolds, then past every hold time.
UNFOLDING = (10, 10, 15, 15, 30, 60, 200, 1000, 3700, 3700, 100)

# Faults that happen together, each with the urgency and subject of its one notification.
SCENES = {
    "servers": {
        ("server-down", "oss1"): ("page", "oss1"),
        ("target-read-only", "atlas1-OST000c"): ("page", "oss3"),
        ("lctl-hang", "oss5"): ("page", "oss5"),
        ("router-down", "rtr2"): ("ticket", "rtr2"),
        ("link-errors", "oss7"): ("ticket", "oss7"),
        ("server-power-supply-failed", "oss8"): ("ticket", "oss8"),
        ("changelog-backlog", "atlas1-MDT0000"): ("ticket", "atlas1-MDT0000"),
        ("inodes-exhausted", "atlas2-MDT0000"): ("page", "atlas2-MDT0000"),
        ("disk-failed", SERIALS[0]): ("ticket", SERIALS[0]),
        ("fan-failed", "ef2/tray1"): ("ticket", "ef2"),
        ("no-spares", "ef3"): ("ticket", "ef3"),
        ("power-supply-failed", "ef4/tray2"): ("ticket", "ef4"),
        ("drift", "oss6"): ("ticket", "oss6"),
    },
    "arrays": {
        ("array-down", "ef1"): ("page", "ef1"),
        ("controller-failed", "ef2/A"): ("page", "ef2"),
        ("battery-failed", "ef3/B"): ("ticket", "ef3"),
        ("enclosure-path-lost", "ef4/tray1"): ("ticket", "ef4"),
        ("path-lost", "oss5"): ("ticket", "oss5"),
        ("resource-failed", "oss7"): ("ticket", "oss7"),
        ("link-degraded", "oss8"): ("ticket", "oss8"),
        ("ost-full", "atlas2-OST0008"): ("page", "atlas2-OST0008"),
        ("mds-overloaded", "atlas1-MDT0000"): ("ticket", "mds1"),
    },
    "the rest": {
        ("recovery-stuck", "atlas1-OST0001"): ("page", "atlas1-OST0001"),
        ("rebuild-stalled", "atlas1-OST000d"): ("ticket", "ef2"),
        ("overheating", "ef3/tray1"): ("page", "ef3"),
    },
    "blind": {("management-network-down", "small"): ("page", "cannot-see")},
}
# These need a baseline. Each job's fault comes with the pattern that its notification must name.
SLOWDOWNS = {
    "storms": {
        ("open-storm", "atlas1-MDT0000"): "open and close storm",
        ("create-storm", "atlas2-MDT0000"): "file-per-process creation",
        ("small-io", "atlas1-OST0001"): "small I/O",
    },
    "writers and a hang": {
        ("stat-storm", "atlas1-MDT0000"): "stat storm",
        ("sync-storm", "atlas2-OST0001"): "sync-heavy writes",
        ("crowded-ost", "atlas1-OST0008"): "many writers on one OST",
        ("mount-hang", "atlas2-MDT0000"): "hangs for atlas2-MDT0000",
    },
}


@pytest.fixture
def watch(db, tmp_path, monkeypatch):
    with watched_site(tmp_path, monkeypatch, timeout=5) as watch:
        yield watch


def test_every_kind_of_fault_is_in_a_scene():
    # A replacement is the end of a fault.
    assert {kind for scene in (SCENES | SLOWDOWNS).values() for kind, _ in scene} == FAULT_KINDS.keys() - {
        "disk-replaced"
    }


@pytest.mark.parametrize("scene", SCENES)
def test_each_fault_gives_one_notification_of_the_urgency_it_deserves_and_one_resolve(watch, scene):
    for fault in SCENES[scene]:
        watch.simulator.faults.inject(*fault)
    watch.wait(*UNFOLDING)
    triggers = sent("trigger")
    told = sorted((each["urgency"], each["subject"].replace("/", " ").split()[0]) for each in triggers)
    assert told == sorted(SCENES[scene].values()), "\n".join(each["summary"] for each in triggers)
    assert all(each["next_step"] for each in triggers) and sent("resolve") == []
    watch.simulator.faults.clear()
    watch.wait(10, 30, 60, 100, 300, 1000)
    assert [each["summary"] for each in sent("trigger")[len(triggers) :]] == []
    # Hours of errors fill their counter, which stays full until someone clears it.
    left = list(Alert.objects.filter(resolved_at=None).values_list("rule", flat=True))
    assert left == (["counter-saturated"] if scene == "servers" else [])
    ended = sorted(each["key"] for each in triggers if each["rule"] != "link-errors")
    assert sorted(each["key"] for each in sent("resolve")) == ended


@pytest.mark.parametrize("scene", SLOWDOWNS)
def test_each_slowdown_gives_one_notification_that_names_its_job_and_pattern(watch, scene):
    watch.wait(400, 400, 60)
    faults = [watch.simulator.faults.inject(*fault) for fault in SLOWDOWNS[scene]]
    watch.wait(60, 60, 30, 130, 600)
    triggers = sent("trigger")
    assert [each["urgency"] for each in triggers] == ["ticket"] * len(faults), [x["summary"] for x in triggers]
    for fault in faults:
        (told,) = (each for each in triggers if SLOWDOWNS[scene][fault.kind, fault.subject] in each["summary"])
        if fault.kind in MISUSES:
            job = culprit(watch.simulator.world.jobs, fault.kind, fault.subject, fault.start)
            assert (
                re.findall(r"job (\S+) \(\w[^,)]*, [\w.]+\) makes [0-9]+%", told["summary"]) == [job]
                and "your job" in told["next_step"].lower()
            )
    watch.simulator.faults.clear()
    watch.wait(60, 60, 200)
    assert sorted(each["key"] for each in sent("resolve")) == sorted(each["key"] for each in sent("trigger"))
    assert len(sent("trigger")) == len(faults)


def test_a_healthy_day_with_bursts_and_stragglers_gives_none(watch):
    for _ in range(6):
        watch.wait(4 * 3600 - 190, 10, 180)
    assert sent() == []


def test_a_window_covers_the_failover_reaches_nagios_and_lists_what_did_not_come_back(watch):
    window = open_window("oss1", by="me", reason="new memory", seconds=7200, since=watch.now)
    watch.simulator.faults.inject("server-down", "oss1")
    watch.wait(10, 20, 60, 400)
    assert sent() == []
    for name in ("sources", "lustre-health", "lustre-failover", "pacemaker"):
        result = CHECKS[name](watch.now)
        assert (result.problems, bool(result.in_maintenance)) == ([], True)
    outstanding = close_window(window, by="me", site=watch.site, now=watch.now).outstanding
    assert outstanding[0]["component"] == "oss1" and any("has failed over to oss2" in x["text"] for x in outstanding)
    watch.wait(10)
    assert [(each["urgency"], each["subject"]) for each in sent()] == [("page", "oss1")]
