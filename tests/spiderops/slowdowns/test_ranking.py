"""Who is blamed, given what jobs did in each minute."""

import pytest

from spiderops.slowdowns._baselines import STANDARDS, Sample, baseline, spells
from spiderops.slowdowns._patterns import pattern_of
from spiderops.slowdowns._ranking import rank
from spiderops.workload.heavy import COLUMNS

MIB = 2**20
HALF_HOUR = 30


def blamed(troubled=(), **jobs):
    """Each job's requests a second in each minute. The last two minutes are slow, and `rest` is the remainder."""

    def amounts(rate):
        rates = rate | {"ops": sum(rate.values())} if isinstance(rate, dict) else {"ops": rate}
        return [60 * rates.get(name, 0) for name in COLUMNS]

    rows = [
        (60 * (minute + 1), 60, None if job == "rest" else job, amounts(rate))
        for job, rates in jobs.items()
        for minute, rate in enumerate(rates)
    ]
    end = max(row[0] for row in rows)
    return [each.job for each in rank([rows], "metadata", end - 120, end, troubled).culprits]


def going(before, during):
    return [before] * HALF_HOUR + [during] * 2


def test_a_steady_giant_is_not_blamed_though_it_stays_the_largest():
    assert blamed(giant=going(50, 45), new=going(0, 25), rest=going(20, 18)) == ["new"]


def test_nor_is_one_that_began_harmlessly_ten_minutes_before():
    assert blamed(giant=[0] * 20 + [50] * 12, new=going(0, 25), rest=going(20, 18)) == ["new"]


def test_a_usual_checkpoint_is_not_blamed():
    assert blamed(checkpoints=([60, 60] + [0] * 8) * 3 + [60, 60], new=going(0, 30), rest=going(20, 20)) == ["new"]


def test_under_saturation_the_total_need_not_rise():
    assert blamed(giant=going(60, 35), changed=going(5, 45), rest=going(35, 20)) == ["changed"]


def test_two_culprits_are_both_named():
    assert blamed(giant=going(40, 30), a=going(0, 25), b=going(2, 35), rest=going(20, 15)) == ["b", "a"]


def mix(opens, stats):
    return {"open_ops": opens, "getattr_ops": stats}


def test_a_storm_ranks_before_a_somewhat_larger_ordinary_job_that_starts_with_it():
    jobs = {"ordinary": going(0, mix(10, 10)), "storm": going(0, mix(0, 15)), "rest": going(mix(30, 30), mix(28, 28))}
    assert blamed(**jobs)[0] == "storm"


def test_a_giant_whose_storm_crowds_out_its_old_work_is_blamed_but_not_one_that_is_only_held_back():
    rest = going(mix(20, 20), mix(18, 18))
    assert blamed(giant=going(mix(30, 30), mix(12, 54)), rest=rest) == ["giant"]
    assert blamed(giant=going(mix(30, 30), mix(12, 12)), rest=rest) == []


def test_nor_is_a_checkpoint_that_differs_from_its_jobs_other_work():
    cycle = [mix(60, 0)] * 2 + [mix(0, 5)] * 8
    assert blamed(checkpoints=cycle * 3 + cycle[:2], rest=going(mix(10, 10), mix(10, 10))) == []


def test_a_slow_climb_is_no_alibi():
    assert blamed(giant=going(40, 40), climber=[0] * 20 + list(range(5, 65, 5)), rest=going(20, 20)) == ["climber"]


def test_nor_is_having_caused_a_slowdown_before():
    again = [0] * 10 + [50] * 5 + [0] * 15 + [50] * 2
    assert blamed([(600, 900)], again=again, rest=going(40, 35)) == ["again"]
    assert blamed([], again=again, rest=going(40, 35)) == []


def test_slow_storage_blames_neither_a_job_that_keeps_its_pace_nor_one_that_starts():
    assert blamed(giant=going(50, 15), paced=going(15, 15), new=going(0, 8), rest=going(35, 10)) == []


def test_a_burst_or_a_lone_slow_probe_is_no_spell_and_moves_no_baseline():
    waits = [1e-4] * 60 + [2.0] * 9 + [1e-4] * 30 + [0.5] * 8 + [1e-4] + [0.5] * 8
    samples = [Sample(10 * at, 10 * at + 10, wait) for at, wait in enumerate(waits)]
    assert (baseline(samples), baseline(samples[:30])) == (1e-4, None)
    assert [(x.start, x.end, x.value) for x in spells(samples, 1e-4, STANDARDS["mds-wait"])] == [(990, 1160, 0.5)]
    assert spells([Sample(0, 300, 9.0)], 0.2, STANDARDS["listing"]) == []


def test_a_wait_that_comes_and_goes_is_a_spell_within_three_minutes():
    samples = [Sample(10 * at, 10 * at + 10, 1e-4 if at % 5 in (2, 3) else 0.5) for at in range(17)]
    assert [len(spells(samples[:count], 1e-4, STANDARDS["mds-wait"])) for count in (16, 17)] == [0, 1]


@pytest.mark.parametrize(
    ("side", "rates", "focus", "name"),
    [
        ("metadata", {"unlink_ops": 90, "getattr_ops": 10}, 0, "heavy metadata load"),
        ("metadata", {"open_ops": 30, "close_ops": 30, "sync_ops": 30}, 0, "sync-heavy writes"),
        ("data", {"read_ops": 100, "read_bytes": 100 * 4096}, 1, "small I/O"),
        ("data", {"write_ops": 100, "write_bytes": 100 * MIB}, 0.1, "heavy I/O"),
    ],
)
def test_patterns_that_the_simulator_does_not_play(side, rates, focus, name):
    ops = sum(rate for column, rate in rates.items() if column.endswith("_ops"))
    assert pattern_of(side, dict.fromkeys(COLUMNS, 0) | rates | {"ops": ops}, focus).name == name
