import numpy as np
import pytest

from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._weeks import PATTERNS, from_histograms, simulate_week, to_bucket_edges
from spiderops.slowdisks.detection import Limits, Member, Trace, detect, detect_targets


def site(groups=12, hours=168, noise=0.03, **names):
    """Groups of ten in five enclosures, on two controllers. Latency rises with load. Disk n is named `n`."""
    random = np.random.default_rng(5)
    members = [
        Member(
            str(n), f"g{n // 10}", "ssu", f"c{n // 10 % 2}", f"e{n % 10 // 2}", **{k: of(n) for k, of in names.items()}
        )
        for n in range(groups * 10)
    ]
    load = np.repeat(random.lognormal(3.5, 0.5, (groups, hours)), 10, axis=0).astype(np.float32)
    latency = (0.005 * (1 + load / 100) * random.lognormal(0, noise, load.shape)).astype(np.float32)
    rebuilding = np.zeros(load.shape, bool)
    return Trace(
        members=members, start=0, step_seconds=3600, latency=latency, rebuilding=rebuilding, operations_per_second=load
    )


def make_busy(trace, rows):
    trace.latency[rows] *= (100 + 3 * trace.operations_per_second[rows]) / (100 + trace.operations_per_second[rows])
    trace.operations_per_second[rows] *= 3


def outcome(trace):
    detection = detect(trace, Limits())
    bins = {int(each.member.name): each.bin for each in detection.findings if each.bin != "ok"}
    return bins, [(each.kind, each.name) for each in detection.shared]


@pytest.mark.parametrize("seed", [201, 202])
@pytest.mark.parametrize("form", [None, from_histograms])
def test_simulated_weeks(seed, form):
    week, healthy = (simulate_week(LAYOUTS["small"], seed, healthy=each) for each in (False, True))
    assert set(week.slow.values()) == set(PATTERNS)
    for each in (week, healthy):
        if form:
            form(each.trace, seed)
        detection = detect(each.trace, Limits())
        assert {finding.member.name for finding in detection.findings if finding.bin == "slow"} == set(each.slow)
        assert {(cause.kind, cause.ssu, cause.name) for cause in detection.shared} == each.shared


def test_bare_bucket_edges_condemn_no_healthy_disk_and_still_show_a_very_slow_one():
    trace = simulate_week(LAYOUTS["small"], 203, healthy=True).trace
    trace.latency[7] *= 2
    to_bucket_edges(trace)
    assert [each.member for each in detect(trace, Limits()).findings if each.bin == "slow"] == [trace.members[7]]


def test_exactly_on_a_limit_passes():
    trace = site(noise=0)
    for disk, factor in ((0, 1.05), (11, 1.051), (22, 1.075), (33, 1.076)):
        trace.latency[disk] *= factor
    assert outcome(trace) == ({11: "watch", 22: "watch", 33: "slow"}, [])


def test_each_pattern_is_named_with_its_size_and_start():
    trace = site()
    trace.latency[[0, 5]] *= 1.15
    trace.latency[11, 72:] *= 1.15
    trace.latency[22, ::4] *= 1.6
    slow = {int(each.member.name): each for each in detect(trace, Limits()).findings if each.bin != "ok"}
    expected = {0: ("steady", 0), 5: ("steady", 0), 11: ("recent", 72), 22: ("intermittent", 0)}
    assert {disk: (each.pattern, each.since / 3600) for disk, each in slow.items()} == expected
    assert [each.slower_by for each in slow.values()] == pytest.approx([0.15] * 4, abs=0.015)


def test_the_margin_widens_on_little_evidence():
    day, hours = site(hours=24), site(hours=3)
    for trace in (day, hours):
        trace.latency[0] *= 1.15
        trace.latency[11] *= 1.6
    assert outcome(day)[0] == {0: "undecided", 11: "slow"}
    assert outcome(hours)[0] == dict.fromkeys(range(120), "undecided")


def test_the_margin_widens_where_healthy_disks_differ():
    trace = site()
    trace.latency *= np.random.default_rng(1).lognormal(0, 0.05, (120, 1)).astype(np.float32)
    trace.latency[0] *= 1.6
    assert [disk for disk, verdict in outcome(trace)[0].items() if verdict == "slow"] == [0]


def test_busy_rebuilding_and_briefly_slow_are_not_slow():
    trace = site()
    make_busy(trace, [n for n in range(120) if n // 10 % 2])
    make_busy(trace, [0])
    trace.rebuilding[21, 40:120] = True
    trace.latency[[21, 25], 40:120] *= 3
    trace.latency[42, 30:50] *= 3
    bins, shared = outcome(trace)
    assert ("slow" in bins.values(), shared) == (False, [])


def test_what_cannot_be_compared_is_undecided_with_the_reason():
    trace = site(model=lambda n: "rare" if n in (11, 44) else "usual")
    trace.latency[[0, 11]] *= 2
    trace.operations_per_second[0] = 0.001
    trace.rebuilding[22] = True
    reasons = {int(each.member.name): each.reason for each in detect(trace, Limits()).findings if each.bin != "ok"}
    assert reasons.keys() == {0, 11, *range(20, 30)}
    assert (reasons[0], reasons[11], reasons[22]) == (
        "idle",
        "too few disks of its model to compare with",
        "rebuilding",
    )


@pytest.mark.parametrize(
    ("is_slow", "blamed"),
    [
        (lambda disk: disk.enclosure == "e1", ("enclosure", "e1")),
        (lambda disk: disk.controller == "c0", ("controller", "c0")),
        (lambda disk: (disk.controller, disk.enclosure) == ("c0", "e1"), ("path", "c0 to e1")),
    ],
)
def test_a_slow_part_is_blamed_and_not_its_disks_but_a_slow_disk_within_is_still_found(is_slow, blamed):
    trace = site()
    trace.latency[[is_slow(disk) for disk in trace.members]] *= 1.3
    trace.latency[2] *= 1.2
    assert outcome(trace) == ({2: "slow"}, [blamed])


@pytest.mark.parametrize("kind", ["model", "firmware"])
@pytest.mark.parametrize("is_odd", [lambda n: n % 11 == 0, lambda n: n < 20], ids=["mixed in", "whole groups"])
def test_a_slow_class_is_pointed_out_and_its_disks_are_not_condemned(kind, is_odd):
    trace = site(**{"model": lambda n: "M", kind: lambda n: "odd" if is_odd(n) else "usual"})
    trace.latency[[is_odd(n) for n in range(120)]] *= 1.2
    (cause,) = detect(trace, Limits()).classes
    assert (cause.kind, cause.name.endswith("odd"), cause.slower_by) == (kind, True, pytest.approx(0.2, abs=0.03))
    assert outcome(trace) == ({}, [])


def test_an_ost_is_compared_at_its_own_load():
    trace = site(groups=40)
    for name in ("latency", "rebuilding", "operations_per_second"):
        setattr(trace, name, getattr(trace, name)[::10])
    trace.members = [Member(f"OST{n}", "fs") for n in range(40)]
    make_busy(trace, [1, 2, 3])
    trace.latency[4] *= 1.15
    assert {each.member.name: each.bin for each in detect_targets(trace, Limits()) if each.bin != "ok"} == {
        "OST4": "slow"
    }
