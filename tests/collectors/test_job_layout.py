"""Reading job_stats column by column gives what reading it line by line gives."""

import random
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.lustre._job_layout import Layout
from collectors.lustre._reader import stream_lustre
from tests.benchmarks.job_stats import job


def read(text):
    pieces = [text[at : at + 30_000] for at in range(0, len(text), 30_000)]
    reports = [report for _, report in stream_lustre(pieces, "dump")]
    return repr([(report.records, report.notices) for report in reports])


def read_line_by_line(text):
    with mock.patch.object(Layout, "of", return_value=None):
        return read(text)


def dump():
    draw = random.Random(1)
    entries = (job(number % 40, draw, busy=number < 8 or number % 3) for number in range(45))
    return f"obdfilter.fs-OST0000.job_stats=\njob_stats:\n{''.join(entries)}"


DUMP = dump()


def test_idle_counters_and_repeated_ids_are_read_alike():
    found, by_columns = [], Layout.read
    with mock.patch.object(Layout, "read", lambda *given: found.append(by_columns(*given)) or found[-1]):
        assert read(DUMP) == read_line_by_line(DUMP)
    assert found and all(found)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, len(DUMP)), st.integers(0, 200), st.text("0-9 ,:{}\nx", max_size=4))
def test_a_garbled_dump_is_read_alike(at, length, noise):
    text = DUMP[:at] + noise + DUMP[at + length :]
    assert read(text) == read_line_by_line(text)


def test_real_dumps_are_read_alike(captures, monkeypatch):
    monkeypatch.setattr("collectors.lustre._jobs._MOST_IDLE_FOR_LAYOUT", 1)
    texts = [each.read_text() for each in (captures / "lustre").rglob("*job*stats*") if each.suffix in ("", ".txt")]
    assert texts
    for text in texts:
        assert read(text) == read_line_by_line(text)
