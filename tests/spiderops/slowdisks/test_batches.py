from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from spiderops.slowdisks._batches import Candidate, plan_batches


def batches(*candidates, rebuilds=0):
    numbered = [Candidate(number, reason, "ef1", *rest) for number, (reason, *rest) in enumerate(candidates)]
    return [turn.batch for turn in plan_batches(numbered, {"ef1": rebuilds}, 2).values()]


def test_two_of_a_group_and_those_past_the_cap_go_to_later_batches():
    assert batches(("slow", 1), ("slow", 1), ("slow", 2), ("slow", 3), ("slow", 4)) == [1, 2, 1, 2, 3]


def test_a_failed_disk_comes_first_and_no_working_disk_leaves_its_group():
    degraded = [(reason, 1, "degraded") for reason in ("failed", "predicted", "slow")]
    assert batches(*degraded, ("slow", 2)) == [0, None, None, 2]
    assert batches(("predicted", 1), ("predicted", 1), ("slow", 1)) == [0, None, None]


def test_a_batch_that_has_begun_is_finished_but_the_next_waits():
    assert batches(("slow", 2, "", True), ("slow", 3), rebuilds=1) == [1, 2]
    assert batches(("slow", 3), rebuilds=1) == [2]
    assert batches(("slow", 2, "", True), rebuilds=2) == [2]


@given(
    st.lists(st.tuples(st.sampled_from(["failed", "predicted", "slow"]), st.integers(0, 7), st.booleans())),
    st.integers(0, 3),
)
def test_no_plan_takes_two_working_disks_of_a_group_or_passes_the_cap(disks, running):
    degraded = {group for reason, group, _ in disks if reason == "failed"}
    candidates = [
        Candidate(number, reason, f"ef{group % 2}", group, "degraded" if group in degraded else "", released)
        for number, (reason, group, released) in enumerate(sorted(disks))
    ]
    turns = plan_batches(candidates, {"ef0": running}, 2)
    working = [
        (each, turns[each.id]) for each in candidates if each.reason != "failed" and turns[each.id].batch is not None
    ]
    assert not {each.group for each, _ in working} & degraded
    assert max(Counter((max(turn.batch, 1), each.group) for each, turn in working).values(), default=0) <= 1
    slow = Counter((turn.batch, each.array) for each, turn in working if each.reason == "slow")
    assert max(slow.values(), default=0) <= 2
    assert slow[1, "ef0"] <= max(2 - running, 0)
