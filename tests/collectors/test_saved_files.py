"""Files as people really save them, and files that are damaged."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors import text as text_module
from collectors.captures import read_captures
from collectors.logs import Catalogue, HeaderParser
from collectors.registry import FORMATS
from spiderops.inventory.identity import describe
from tests.support import samples

VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no final newline": lambda text: text.rstrip().encode(),
    "padded with nul": lambda text: text.encode() + bytes(100),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "prompts": lambda text: f"[root@oss1 ~]# some command\n{text}\n[root@oss1 ~]# ".encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", samples.ALL)
def test_a_variant_gives_the_clean_result(tmp_path, name, variant):
    (tmp_path / "a").write_text(samples.ALL[name])
    (tmp_path / "b").write_bytes(VARIANTS[variant](samples.ALL[name]))
    clean, saved = read_captures([tmp_path])
    assert (clean.format, clean.report.notices) == (name, [])
    assert saved.report.records == clean.report.records != []


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_module, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "bomb").write_bytes(gzip.compress(bytes(3 * 2**20)))
    (capture,) = read_captures([tmp_path / "bomb"])
    assert capture.unreadable
    assert "limit of 1 MiB" in capture.report.notices[0].message


@pytest.mark.parametrize("format_", FORMATS, ids=lambda each: each.name)
@given(st.data())
def test_damage_never_breaks_a_parser_or_gives_a_negative_value(format_, data):
    text = samples.ALL[format_.name]
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('-0123456789 \n=:."{}[]ex/é', max_size=12))
    report = format_.parse(text[:start] + junk + text[start + data.draw(st.integers(0, 60)) :], "file")
    for record in report.records:
        json.dumps(record.values, allow_nan=False)
        describe(record, "node")
        assert all(value >= 0 for value in record.values.values() if isinstance(value, int | float))


@given(st.sampled_from(["", "<3>", "<3>1 ", "Jan  1 00:00:00 ", "0001-01-01T00:00:00+23:00 "]), st.text())
def test_any_log_line_keeps_its_message(head, rest):
    line = HeaderParser(1.7e9).parse(head + rest + " the end")
    assert line.message.endswith("end")
    assert Catalogue().classify(line.message).repeats >= 0
