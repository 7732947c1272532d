import pytest

from spiderops.events._clients import folded, unfolded


@pytest.mark.parametrize(
    "names",
    [
        [],
        ["login", "n001", "n002", "n004", "n10", "node-5", "node-6", "7@gni", "c0-0c0s0n1"],
        ["n1", "n2", "a[", "b]", "n1!n1", "&", "@group", "n*"],
        [f"10.0.{number // 250}.{number % 250}@o2ib" for number in range(20_000)],
    ],
)
def test_the_names_of_clients_come_back_as_they_were(names):
    assert sorted(unfolded(folded(names), len(names))) == sorted(names)


def test_a_name_that_looks_like_a_huge_or_bad_range_costs_no_other():
    names = ["n1", "x[0-999999999]", "y[9-1]", "7@gni"]
    assert unfolded(folded(names), len(names)) == ["n1", "7@gni"]
