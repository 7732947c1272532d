from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spiderops.placement._choosing import Ost, choose, faded
from spiderops.placement._fitness import lastingly_slow


def spread(osts, chosen, part):
    taken = Counter(getattr(osts[each], part) for each in chosen)
    counts = [taken[getattr(each, part)] for each in osts]
    return max(counts) - min(counts)


@given(
    st.lists(st.tuples(st.floats(0, 1e9) | st.none(), st.floats(0, 0.89)), min_size=48, max_size=48), st.integers(1, 60)
)
def test_stripes_are_even_over_servers_and_controllers_whatever_the_load(states, count):
    osts = [
        Ost(f"oss{n // 6}", f"c{n // 12}{n % 2}", load=load, fullness=full) for n, (load, full) in enumerate(states)
    ]
    chosen = choose(osts, range(48), count)
    assert len(set(chosen)) == len(chosen) == min(count, 48)
    assert spread(osts, chosen, "server") <= 1
    assert spread(osts, chosen, "controller") <= (1 if count <= 24 else 2)


def test_routers_are_spread_over_before_load_counts():
    osts = [Ost(f"oss{n}", routers=frozenset({f"r{n // 4}a", f"r{n // 4}b"}), load=n * 1e8) for n in range(12)]
    assert choose(osts, range(12), 6) == [0, 4, 8, 1, 5, 9]


def test_osts_with_unknown_controllers_do_not_take_every_stripe():
    osts = [Ost(f"oss{n}", f"c{n % 2}" if n < 8 else None, load=1e8 if n < 8 else 9e8) for n in range(16)]
    assert max(choose(osts, range(16), 6)) < 8


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ({"load": 5e8}, {"load": 1e8}),
        ({"fullness": 0.8, "load": 0}, {"fullness": 0.4, "load": 2e6}),
        ({"advised": 1, "fullness": 0.2}, {"fullness": 0.6}),
    ],
)
def test_the_better_of_two(worse, better):
    assert choose([Ost("a", **worse), Ost("b", **better)], [0, 1], 1) == [1]


def test_unknown_load_is_not_idle():
    assert choose([Ost("a"), Ost("b", load=1e8), Ost("c", load=9e8)], range(3), 3) == [1, 0, 2]


def test_a_neighbour_that_cannot_be_chosen_still_loads_its_server():
    assert choose([Ost("a", load=0), Ost("b", load=1e7), Ost("a", load=9e8), Ost("b", load=0)], [0, 1], 1) == [1]


def test_the_last_resort_comes_last():
    assert choose([Ost("a", load=0), Ost("b", load=9e8), Ost("c", load=1e8)], [1], 2, [0, 2]) == [1, 0]


def test_advice_fades_and_a_clock_that_went_back_does_not_swell_it():
    assert [faded(1, age, 60) for age in (-500, 0, 120, 240)] == [1, 1, 0.5, 0.25]


def test_only_what_is_slow_in_every_bucket_is_lastingly_slow():
    factors = {0: [3, 3, 4, 3], 1: [1, 9, 9, 9], 2: [9, 9]} | {n: [1] * 4 for n in range(3, 9)}
    assert lastingly_slow([(ost, n, each) for ost, its in factors.items() for n, each in enumerate(its)]) == {0: 3}
