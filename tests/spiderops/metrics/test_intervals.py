from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spiderops.metrics.families import FAMILIES
from spiderops.metrics.intervals import Snapshot, interval


def growth(family, before, after, seconds=10, epochs=(None, None)):
    passed = interval(FAMILIES[family], Snapshot(0, before, None, epochs[0]), Snapshot(seconds, after, None, epochs[1]))
    return passed and {k: v for k, v in zip(FAMILIES[family].counters, passed.growth, strict=True) if v is not None}


def test_one_smaller_counter_is_a_reset_of_them_all():
    assert growth("ost", {"read_bytes": 9, "write_bytes": 1}, {"read_bytes": 2, "write_bytes": 5}) is None


def test_a_new_epoch_is_a_reset_although_the_counters_grew():
    assert growth("ost", {"read_bytes": 1}, {"read_bytes": 5}, epochs=("a", "b")) is None


def test_a_long_gap_counts_only_if_an_epoch_rules_out_a_reset():
    assert growth("ost", {"read_bytes": 1}, {"read_bytes": 5}, seconds=7200) is None
    assert growth("ost", {"read_bytes": 1}, {"read_bytes": 5}, 7200, ("a", "a")) == {"read_bytes": 4}


def test_diskstats_milliseconds_wrap_each_on_their_own():
    before = {"read_ops": 1, "read_seconds": (2**32 - 500) / 1000, "write_seconds": 1}
    after = {"read_ops": 2, "read_seconds": 0.25, "write_seconds": 3}
    assert growth("block_device", before, after) == {
        "read_ops": 1,
        "read_seconds": pytest.approx(0.75),
        "write_seconds": 2,
    }


def test_a_device_made_again_is_no_wrap():
    assert growth("block_device", {"read_ops": 9, "read_seconds": 4e6}, {"read_ops": 1, "read_seconds": 1}) is None
    assert growth("block_device", {"read_ops": 1, "read_seconds": 50}, {"read_ops": 9, "read_seconds": 1}) is None


def test_a_port_counter_never_wraps_and_is_cleared_alone():
    before, after = {"symbol_errors": 65000, "receive_bytes": 4}, {"symbol_errors": 3, "receive_bytes": 12}
    assert growth("port", before, after) == {"receive_bytes": 8}


def test_a_saturated_counter_is_unknown_not_quiet():
    stopped = {"symbol_errors": 65535, "link_downs": 1, "saturated": ["symbol_errors"]}
    assert growth("port", stopped, stopped) == {"link_downs": 0}
    assert growth("port", {"symbol_errors": 65000}, stopped) == {"symbol_errors": 535}


@pytest.mark.parametrize(("clock", "seconds"), [(109.5, 9.5), (3700, 10), (40, 10), (None, 10)])
def test_the_devices_clock_gives_the_length_unless_it_jumped(clock, seconds):
    passed = interval(FAMILIES["ost"], Snapshot(0, {"read_ops": 1}, 100), Snapshot(10, {"read_ops": 2}, clock))
    assert passed.seconds == seconds


@given(st.lists(st.integers(0, 2**39), min_size=1))
def test_growth_adds_up_exactly_on_counters_too_large_for_a_float(steps):
    totals = list(accumulate(steps, initial=2**62))
    grown = [growth("ost", {"read_bytes": old}, {"read_bytes": new})["read_bytes"] for old, new in pairwise(totals)]
    assert grown == steps


def test_a_line_lost_from_the_earlier_reading_gives_no_giant_rate():
    assert growth("ost", {"write_bytes": 0}, {"write_bytes": 3 * 10**15}) is None


def test_traffic_that_ran_into_its_maximum_is_no_rate():
    stopped = {"receive_bytes": 4 * (2**32 - 1), "link_downs": 0, "saturated": ["receive_bytes"]}
    assert growth("port", {"receive_bytes": 0, "link_downs": 0}, stopped) == {"link_downs": 0}
