"""The judgement on plain data, for the cases that the simulated site does not have."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spiderops.safety._arrays import judge_array, judge_controller, judge_disk, judge_enclosure
from spiderops.safety._facts import Array, Controller, Disk, Enclosure, Failover, Group, Server, Target, Volume
from spiderops.safety._servers import judge_server


def array(groups=1, trays=5, level="raid6", disks=(), volume=(), mounted=True, **group):
    """Groups of ten, dealt evenly over the trays. `disks` changes disks by id, and `volume` every volume."""
    return Array(
        "ef",
        (Controller("A"), Controller("B")),
        tuple(Enclosure(f"tray{n}") for n in range(trays)),
        tuple(
            Group(
                f"group{g:02}",
                level,
                tuple(
                    Disk(n, f"disk{n}", f"tray{n % trays}", **dict(disks).get(n, {}))
                    for n in range(g * 10, g * 10 + 10)
                ),
                (Volume(f"lun{g}", owner="A", targets=(Target(f"OST{g:04x}", mounted),), **dict(volume)),),
                **group,
            )
            for g in range(groups)
        ),
    )


def text(judgement):
    return "\n".join(reason.text for reason in judgement.reasons)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "safe"),
        ({"level": "raid5"}, "risky"),
        ({"level": "raid1"}, "risky"),
        ({"level": "raid0"}, "unsafe"),
        ({"level": "raidAll"}, "unknown"),
        ({"level": None}, "unknown"),
        ({"level": "raidDiskPool"}, "risky"),
        ({"is_pool": True}, "risky"),
        ({"level": "raidDiskPool", "volume": {"level": "raidDiskPool"}}, "unknown"),
        ({"status": "degraded"}, "unknown"),
        ({"status": "foo"}, "unknown"),
        ({"status": "failed", "disks": {0: {"status": "failed"}}}, "unsafe"),
        ({"disks": {0: {"status": "foo"}}}, "unknown"),
        ({"disks": {1: {"status": "foo"}}}, "risky"),
        ({"disks": {1: {"status": "missing"}, 2: {"status": "failed"}}}, "unsafe"),
        ({"disks": {1: {"status": "failed"}}, "rebuilding": True}, "unsafe"),
        ({"disks": {0: {"status": "failed"}}, "rebuilding": True}, "safe"),
        ({"disks": {0: {"failure_predicted": True}}}, "safe"),
        ({"disks": {1: {"failure_predicted": True}}}, "risky"),
        ({"disks": {1: {"path_lost": True}}}, "risky"),
        ({"volume": {"action": "initializing"}}, "risky"),
        ({"volume": {"action": None}}, "unknown"),
    ],
)
def test_a_disk(changes, verdict):
    assert judge_disk(array(**changes), 0, "disk0").verdict == verdict


@given(st.sets(st.integers(0, 9), max_size=2), st.sampled_from([2, 5, 10]), st.booleans())
def test_an_enclosure_is_never_called_better_than_a_count_of_the_survivors(failed, trays, rebuilding):
    disks = {n: {"status": "failed"} for n in failed}
    verdict = judge_enclosure(array(trays=trays, disks=disks, rebuilding=rebuilding), "tray0").verdict
    inside = set(range(0, 10, trays))
    if inside <= failed:
        assert verdict == "safe"
    else:
        out = len(inside - failed) + min(len(failed) + rebuilding, 2)
        assert verdict == {1: "safe", 2: "risky"}.get(out, "unsafe")


def test_ten_enclosures_would_have_survived_2010():
    for trays, verdict in ((5, "unsafe"), (10, "risky")):
        site = array(trays=trays, rebuilding=True, status="degraded")
        site = replace(site, enclosures=(Enclosure("tray0", path_lost=True), *site.enclosures[1:]))
        assert judge_controller(site, "A").verdict == verdict


def test_an_enclosure_takes_its_controllers_and_the_chain_behind_it():
    site = array(trays=10)
    for first, verdict, other in (
        (Enclosure("tray0"), "safe", "safe"),
        (Enclosure("tray0", holds_controllers=True), "unsafe", "safe"),
        (Enclosure("tray0", holds_controllers=None), "unknown", "safe"),
        (Enclosure("tray0", path_lost=True), "safe", "risky"),
        (Enclosure("tray0", path_lost=None), "safe", "unknown"),
    ):
        changed = replace(site, enclosures=(first, *site.enclosures[1:]))
        assert [judge_enclosure(changed, name).verdict for name in ("tray0", "tray1")] == [verdict, other]


def test_56_groups_are_one_short_reason_that_still_lists_them_all():
    (reason,) = judge_enclosure(array(groups=56), "tray0").reasons
    assert reason.text.endswith("group00 (OST0000), group01 (OST0001), group02 (OST0002) and 53 more.")
    assert (len(reason.groups), len(reason.targets)) == (56, 56)


@pytest.mark.parametrize(
    ("cache", "owner", "other"),
    [
        ({"cache_mirrored": False}, "unsafe", "safe"),
        ({"cache_mirrored": None}, "unknown", "safe"),
        ({"cache_mirrored": False, "write_cache": False}, "safe", "safe"),
    ],
)
def test_an_unmirrored_write_cache_dies_with_its_controller(cache, owner, other):
    assert [judge_controller(array(volume=cache), name).verdict for name in "AB"] == [owner, other]


def test_a_controller_needs_a_partner_in_a_known_state():
    for others, verdict in (((), "unsafe"), ((Controller("B", None),), "unknown"), ((Controller("B", "x"),), "unsafe")):
        assert judge_controller(replace(array(), controllers=(Controller("A"), *others)), "A").verdict == verdict


def test_an_array_with_nothing_mounted_still_waits_for_its_rebuild():
    assert judge_array(array(mounted=False)).verdict == "safe"
    assert judge_array(array(mounted=None)).verdict == "unknown"
    assert judge_array(array(mounted=False, rebuilding=True)).verdict == "unsafe"
    assert judge_array(Array("ef")).verdict == "unknown"


def test_a_hot_spare_may_go_unless_a_group_needs_it():
    spare = (Disk(99, "spare", "tray0", spare=True),)
    assert judge_disk(replace(array(), other_disks=spare), 99, "spare").verdict == "safe"
    assert judge_disk(replace(array(rebuilding=True), other_disks=spare), 99, "spare").verdict == "risky"


@pytest.mark.parametrize(
    ("partner", "verdict", "words"),
    [
        ({}, "safe", "fail over to oss2"),
        ({"health": "LBUG"}, "unsafe", "oss2 reports LBUG"),
        ({"health": None}, "unknown", "no health_check"),
        ({"health": "missing"}, "unknown", "not running Lustre"),
        ({"doubt": "old"}, "unknown", "not current"),
        ({"ports": {"ib0": "DOWN"}}, "unsafe", "no working InfiniBand port"),
        ({"ports": {"ib0": "DOWN", "ib1": "ACTIVE"}}, "risky", "ib0 is DOWN"),
        ({"ports": {"ib0": None}}, "unknown", "InfiniBand ports"),
        ({"uses_infiniband": True}, "unknown", "InfiniBand ports"),
        ({"sees": {"OST0": False}}, "unsafe", "lost the device"),
        ({"sees": {"OST0": None}}, "unknown", "not known to see"),
        ({"targets": (Target("OST1", recovery="RECOVERING"),)}, "risky", "in recovery: OST1"),
    ],
)
def test_a_servers_partner(partner, verdict, words):
    judgement = judge_server(
        Failover(Server("oss1", targets=(Target("OST0"),)), {"OST0": (Server("oss2", **partner),)})
    )
    assert (judgement.verdict, words in text(judgement)) == (verdict, True)


def test_one_sick_partner_among_several_is_a_risk():
    takers = {"OST0": (Server("oss2", "LBUG"), Server("oss3"))}
    assert judge_server(Failover(Server("oss1", targets=(Target("OST0"),)), takers)).verdict == "risky"


def test_an_idle_server_is_safe_only_as_the_standby_of_a_healthy_one():
    active = Server("oss2", targets=(Target("OST0"),))
    for covers, verdict in (((), "unknown"), ((active,), "safe"), ((replace(active, health="LBUG"),), "risky")):
        assert judge_server(Failover(Server("oss1"), covers=covers)).verdict == verdict


@pytest.mark.parametrize(
    ("spare", "redundancy", "verdict", "words"),
    [("rebuilding", 1, "risky", "2 members out"), ("optimal", 2, "safe", "could still lose 1 more")],
)
def test_a_failed_disk_and_its_spare_share_one_place(spare, redundancy, verdict, words):
    disks = {1: {"status": "failed"}, 2: {"status": spare}}
    pool = array(level="raidz2", disks=disks, status="degraded", redundancy=redundancy, places=9)
    judgement = judge_disk(pool, 0, "disk0")
    assert judgement.verdict == verdict
    assert words in text(judgement)
