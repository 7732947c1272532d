from datetime import UTC, datetime

import pytest
from django.db import DataError, transaction

from spiderops.sql import execute


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
@pytest.mark.parametrize(
    "time",
    [datetime(2025, 3, 30, 1, 2, 3, micro, UTC) for micro in (0, 5000, 7)] + [datetime(987, 6, 5, tzinfo=UTC)],
)
def test_a_time_comes_back_as_it_went_and_in_utc(db, zone, time):
    with transaction.atomic():
        execute("SELECT set_config('timezone', %s, true)", [zone])
        ((alone, (listed,)),) = execute("SELECT %(time)s, ARRAY[%(time)s]", {"time": time})
    assert alone == listed == time and alone.tzinfo is UTC


def test_a_time_that_python_cannot_hold_is_an_error_of_the_database(db):
    with pytest.raises(DataError, match="infinity"):
        execute("SELECT 'infinity'::timestamptz")
