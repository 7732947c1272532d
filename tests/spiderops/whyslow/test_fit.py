"""The judging, on plain data."""

from datetime import UTC, datetime, timedelta

import numpy as np

from spiderops.whyslow._picture import paint
from spiderops.whyslow._ranking import LIKELY, POSSIBLE, fold, rank
from spiderops.whyslow._slowness import baselines, slow_factors
from spiderops.whyslow._types import Candidate, SlowEvidence, Spell

START = datetime(2026, 1, 31, tzinfo=UTC)
NAN = np.nan


def at(minutes):
    return None if minutes is None else START + timedelta(minutes=minutes)


def candidate(name, targets, since, until=None, **more):
    given = {"kind": "link", "strength": 0.9, "advice": "", "evidence": [SlowEvidence(name)]} | more
    return Candidate(summary=name, targets=frozenset(targets), since=at(since), until=at(until), **given)


def scores(slow, *candidates):
    """An hour of 100 OSTs, of which `slow` gives the targets and minutes that took four times as long."""
    spells = [Spell(frozenset(its), at(since + 0.1), at(until), 4) for its, since, until in slow]
    steps = [(at(n), at(n + 5)) for n in range(0, 60, 5)]
    picture = paint(
        dict.fromkeys(range(100), "ost"), steps, [], [Spell(frozenset(range(100)), START, None, 1), *spells]
    )
    return {each.summary: fit.score for each, fit in rank(candidates, picture)[0]}


def test_a_weak_reason_that_fits_beats_strong_ones_that_do_not():
    found = scores(
        [(range(10), 20, None)],
        candidate("narrow for a month", range(10), -43200, is_unseen=True),
        candidate("elsewhere", range(50, 60), 21, kind="rebuild"),
        candidate("too small", [3], 21, kind="rebuild"),
        candidate("too late", range(10), 45),
        candidate("over before", range(10), -30, 10),
        candidate("too wide", range(100), 21),
        candidate("a tunable", range(10), 19, kind="change", strength=0.65),
    )
    assert next(iter(found)) == "a tunable" and found.pop("a tunable") >= LIKELY
    assert max(found.values()) < LIKELY
    assert max(found[each] for each in ("narrow for a month", "elsewhere", "too late", "over before")) < POSSIBLE


def test_a_change_in_the_hour_before_the_first_slow_one_may_have_begun_with_it():
    spells = [Spell(frozenset([0]), START, None, 1), Spell(frozenset([0]), at(181), None, 4)]
    picture = paint({0: "ost"}, [(at(n), at(n + 60)) for n in range(0, 480, 60)], [], spells)
    ((_, fit),) = rank([candidate("upgrade", [0], 125, kind="change", strength=0.65)], picture)[0]
    assert fit.lead == timedelta() and fit.score >= LIKELY


def test_a_small_second_fault_is_not_hidden_by_a_large_one():
    found = scores(
        [(range(50), 20, None), ([70], 30, 50)], candidate("small", [70], 31, 50), candidate("large", range(50), 21)
    )
    assert list(found) == ["large", "small"] and found["small"] >= LIKELY


def test_a_rebuild_explains_its_controller_if_all_of_that_slowed():
    rebuild = candidate("rebuild", [200], 21, kind="rebuild", neighbours=frozenset(range(28)))
    assert scores([(range(28), 20, None)], rebuild)["rebuild"] >= LIKELY
    assert scores([(range(50, 78), 20, None)], rebuild)["rebuild"] < POSSIBLE


def test_one_fault_told_three_ways_is_one_reason_and_two_faults_are_two():
    folded = fold(
        [
            candidate("logs", [1], 11, kind="incident", origin="logs"),
            candidate("alert", [1], 10, kind="rebuild", strength=0.8, origin="alert"),
            candidate("array", [1], 12, 30, kind="rebuild", origin="values"),
            candidate("other", [2], 10, kind="rebuild", strength=0.8, origin="alert"),
        ]
    )
    assert [[one.text for one in each.evidence] for each in folded] == [["array", "alert", "logs"], ["other"]]


def test_only_what_lasts_and_can_be_felt_is_slow():
    rows = {
        "a straggler": ([1, 2, 2, 1, 1, 2, 1, 1], 0.01, 0),
        "twice as slow, with a gap": ([2, 2, 2, NAN, 2, 2, 2, 2], 0.01, 7),
        "brief but severe": ([1, 1, 1, 20, 1, 1, 1, 1], 0.01, 1),
        "microseconds": ([9] * 8, 0.00003, 0),
        "no baseline": ([9] * 8, NAN, 0),
    }
    usual, bar = baselines(np.array([[its, its, NAN] for _, its, _ in rows.values()]))
    means = np.array([its for its, _, _ in rows.values()]) * np.nan_to_num(usual, nan=1)[:, None]
    factors = slow_factors(means, np.full(means.shape, 60.0), usual, bar, 0.001)
    assert (factors > 1).sum(axis=1).tolist() == [slow for _, _, slow in rows.values()]
    assert np.isnan(factors[-1]).all()
