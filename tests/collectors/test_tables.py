import gzip

import pytest

from collectors.records import CollectionError
from collectors.tables import Table, open_lines, spreadsheet_text


def read(text):
    table = Table(text.split("\n"), "file", ["disk", "latency_ms"], {"drive": "disk"})
    disk, latency = table.columns["disk"], table.columns["latency_ms"]
    return [(cells[disk].strip(), table.number(cells[latency])) for _, cells in table.rows()]


@pytest.mark.parametrize(
    "text",
    [
        "disk,latency_ms\na,1234.5\nb,2.125",
        "Weekly export\n\nsep=;\nDrive;Latency (ms);\na;1.234,5;\n;;\nb;2,125;\n",
        'latency_ms\tdisk\n"1,234.5"\ta\nlatency_ms\tdisk\n# a note\n2.125\tb',
        '"disk", "latency_ms"\n"a", "1 234,5"\n"b", "2,125"',
        "disk   latency_ms\na      1234.5\nb      2.125",
    ],
)
def test_forms_of_one_table(text):
    assert read(text) == [("a", 1234.5), ("b", 2.125)]


@pytest.mark.parametrize(("cell", "reason"), [("1,234", "decimal comma or a thousands"), ("inf", "not a number")])
def test_a_doubtful_number_is_refused(cell, reason):
    with pytest.raises(ValueError, match=reason):
        read(f"disk;latency_ms\na;{cell}")


def test_a_row_with_too_many_cells_is_reported_and_a_stray_quote_costs_one_row():
    table = Table(["disk,latency_ms", "a,1,5", '"b,2', "c,3"], "file", ["disk", "latency_ms"])
    assert list(table.rows()) == [(3, ["b,2", ""]), (4, ["c", "3"])]
    assert [notice.line for notice in table.notices] == [2]


def test_a_missing_column_is_named():
    with pytest.raises(CollectionError, match="it lacks latency_ms"):
        read("disk,speed\na,1")


def test_gzipped_utf16_with_crlf(tmp_path):
    (tmp_path / "table").write_bytes(gzip.compress("a\r\nb".encode("utf-16")))
    assert list(open_lines(tmp_path / "table")) == ["a", "b"]


def test_a_formula_stays_text():
    assert [spreadsheet_text(each) for each in ("=1+1", " @x", "sda")] == ["'=1+1", "' @x", "sda"]


def test_chunks_of_columns_hold_the_same_rows():
    lines = ["a,b", "1,2", "3,4", "5,6", ",", "a,b", "7,8", '"9",10', "11", "# x,y", "12,13", "14,15,16", "17,18"]
    chunks = Table(lines, "file", ["a", "b"]).column_chunks(2)
    rows = [(n, [a, b]) for numbers, cells in chunks for n, a, b in zip(numbers, cells["a"], cells["b"], strict=True)]
    assert rows == list(Table(lines, "file", ["a", "b"]).rows())
