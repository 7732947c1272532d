"""A program written against a release keeps working."""

import json

import pytest

from tests.releases.surface import broken, migration_digests, surface
from tests.support.processes import CHECKOUT
from tests.support.releases import RELEASES

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@each_release
def test_every_released_name_argument_flag_and_route_is_still_there(release):
    released = json.loads((release / "surface.json").read_text())
    assert list(broken(released, surface(CHECKOUT, released))) == []


@each_release
def test_no_released_migration_has_changed(release):
    released, current = json.loads((release / "migrations.json").read_text()), migration_digests(CHECKOUT)
    assert released and [file for file in released if current.get(file) != released[file]] == []


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ("a b=", "a b= c= * d=", True),
        ("a * b", "a b=", True),
        ("a", "a *args **kwargs", True),
        ("a b", "b a", False),
        ("a b", "a c", False),
        ("a b=", "a b", False),
        ("a b=", "a c= b=", False),
        ("a b=", "a * b=", False),
        ("a", "a * b", False),
        ("* --json=", "*", False),
        ("a **kwargs", "a", False),
        ("", None, False),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(before, after, is_kept):
    assert (list(broken({"f": before}, {} if after is None else {"f": after})) == []) == is_kept
