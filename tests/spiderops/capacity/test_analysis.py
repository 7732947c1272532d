import numpy as np
import pytest

from spiderops.capacity._balance import Pool, Project, place, plan_moves
from spiderops.capacity._forecast import forecast
from tests.support.filling import history

DAYS = np.arange(0, 400, 1 / 24)


def sawtooth(trend, period=7):
    return 0.3 + trend * DAYS + 0.1 * (DAYS / period % 1)


@pytest.mark.parametrize("now", [56.1, 59, 62.9])
def test_the_date_is_that_of_the_first_peak_past_the_mark_wherever_in_the_tooth_today_is(now):
    levels = sawtooth(0.001)
    crossing = forecast(DAYS[now >= DAYS], levels[now >= DAYS]).crossing(0.5)
    assert crossing.expected == pytest.approx(DAYS[np.argmax(levels >= 0.5)] - now, abs=1)
    assert crossing.without_purges < crossing.earliest <= crossing.expected <= crossing.latest


def test_purges_that_keep_up_give_no_date_until_they_stop():
    days, levels = DAYS[DAYS < 62], sawtooth(0)[DAYS < 62]
    assert forecast(days, levels).crossing(0.7).earliest is None
    days = DAYS[DAYS < 75]
    stopped = forecast(days, np.where(days < 56, sawtooth(0)[DAYS < 75], 0.3 + (days - 56) / 70))
    assert (stopped.purge_period, stopped.crossing(0.7).expected) == (None, pytest.approx(9, abs=1))


def test_a_first_purge_is_not_taken_for_the_last_but_an_old_cleanup_is():
    assert forecast(DAYS[DAYS < 10], sawtooth(0)[DAYS < 10]).crossing(0.5).expected is None
    days = DAYS[DAYS < 60]
    cleaned = forecast(days, 0.4 + 0.002 * days - 0.2 * (days > 30))
    assert cleaned.crossing(0.5).expected == pytest.approx(90, abs=2)


def test_a_runaway_outweighs_calm_months():
    days = DAYS[DAYS < 90]
    levels = 0.3 + 0.0002 * days + 0.02 * np.maximum(days - 84, 0)
    assert forecast(days, levels).crossing(0.7).expected == pytest.approx(13, abs=2)


def test_a_short_history_gives_no_forecast_and_a_flat_one_no_date():
    assert forecast(DAYS[:100], sawtooth(0.01)[:100]) is None
    assert forecast(DAYS[:500], np.full(500, 0.4)).crossing(0.5).earliest is None


def test_the_range_holds_most_outcomes():
    held = []
    for seed in range(40):
        days, levels = history("Weekly purge", np.random.default_rng(seed), 150)
        mark = levels[:480].max()
        if mark > levels[:360].max():
            crossing = forecast(days[:360], levels[:360]).crossing(mark)
            held.append(crossing.earliest - 1 <= np.argmax(levels[360:] >= mark) / 4 <= (crossing.latest or 365))
    assert np.mean(held) > 0.75


def test_a_move_evens_out_bandwidth_as_well_as_space():
    pools = [Pool("a", 60, 100, 90, 10), Pool("b", 40, 100, 10, 10)]
    projects = [Project(1, "a", 10, 0), Project(2, "a", 10, 40), Project(3, "b", 5, 5)]
    (move,) = plan_moves(pools, projects, 3, 0.7)
    assert (move.project.id, [(each.fullness, each.bandwidth) for each in move.after]) == (2, [(0.5, 50), (0.5, 50)])
    assert plan_moves(pools, projects[:2], 3, 0.45) == []
    assert plan_moves(move.after, projects, 3, 0.7) == []


def test_a_busy_project_goes_to_the_quiet_file_system_unless_it_would_overfill_it():
    pools = [Pool("busy", 400, 1000, 900, 10), Pool("quiet", 45, 100, 10, 10)]
    assert place(pools, 5, 100, 0.7)[0].name == "quiet"
    assert place(pools, 30, 100, 0.7)[0].name == "busy"
