"""Each reader of files at the limits that docs/limits.md states."""

import bz2
import gzip
import os
import random
from pathlib import Path

import pytest

from collectors import text
from collectors.benchmarks import _results, parse_benchmark
from collectors.captures import read_benchmarks, read_captures
from collectors.listings import ListingOptions, ListingReader
from collectors.logs import Catalogue, SavedLog, Templates, _saved
from collectors.packing import TooLarge, unpacked_bytes
from collectors.records import CollectionError, Report
from collectors.registry import FORMATS
from collectors.tables import Table, open_lines
from spiderops.events import configuration
from spiderops.site import Secret, Site, SiteError, load_site
from spiderops.slowdisks.detection import _csv, read_trace
from tests.support import samples, saved_samples

GIB = 2**30


def log(path):
    saved = SavedLog(path, Catalogue(), Templates())
    list(saved.entries())
    return saved.notices


def listing(path):
    with path.open("rb") as file:
        return list(ListingReader(file, "listing", ListingOptions()))


def notices(captures):
    return [notice for each in captures for notice in each.report.notices]


READERS = {
    "capture": (lambda path: notices(read_captures([path])), 4 * GIB),
    "benchmark": (lambda path: notices(read_benchmarks([path])), 4 * GIB),
    "table": (lambda path: list(open_lines(path)), 4 * GIB),
    "log": (log, 64 * GIB),
    "listing": (listing, 2048 * GIB),
}


def complaint(read, *arguments):
    try:
        return str(read(*arguments))
    except (CollectionError, SiteError) as error:
        return str(error)


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_is_too_large_or_packed_otherwise_is_refused_unread(tmp_path, name):
    (read, limit), path = READERS[name], tmp_path / "file"
    path.write_bytes(bz2.compress(b"a,b\n"))
    assert "is packed with bzip2" in complaint(read, path)
    path.write_bytes(b"")
    # A hole takes no room on the disk.
    os.truncate(path, limit + 1)
    assert f"larger than the limit of {limit // GIB:,} GiB" in complaint(read, path)
    path.unlink()


@pytest.mark.parametrize("name", ["capture", "benchmark", "table", "log"])
def test_a_gzip_bomb_is_refused_near_its_start(tmp_path, name):
    (tmp_path / "bomb").write_bytes(gzip.compress(bytes(2**20)) * 500)
    assert "past the limit of 500 times its packed size" in complaint(READERS[name][0], tmp_path / "bomb")


def test_what_packs_as_real_files_do_is_read_up_to_the_byte():
    plain = (random.Random(0).randbytes(2**13) + bytes(2**20 - 2**13)) * 20
    packed = gzip.compress(plain, 1)
    assert unpacked_bytes(packed, len(plain)) == plain
    with pytest.raises(TooLarge):
        unpacked_bytes(packed, len(plain) - 1)


def test_a_file_without_end_is_refused():
    assert "limit of 4 MiB" in complaint(load_site, Path("/dev/zero"))
    with pytest.raises(OSError, match="limit of 1 MiB"):
        Secret(file="/dev/zero").read()


def test_what_is_split_whole_has_a_limit_of_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_MAX_LINES", 100)
    for sample in (samples.DISKSTATS, saved_samples.SURVEY):
        (tmp_path / "file").write_text(sample + "\n" * 100)
        assert "limit of 100 lines" in str(notices(read_captures([tmp_path / "file"])))
    assert "limit of 100 lines" in str(FORMATS[0].parse(samples.ALL["push"] + "\n" * 100, "file").notices)


def test_a_log_of_short_lines_comes_in_bounded_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(_saved, "_CHUNK_LINES", 100)
    (tmp_path / "log").write_text("\n" * 250)
    chunks = SavedLog(tmp_path / "log", Catalogue(), Templates()).entries()
    assert [(each[0].line, len(each)) for each in chunks] == [(1, 100), (101, 100), (201, 50)]


def test_the_limits_of_a_table(tmp_path):
    (tmp_path / "table").write_text(f"a\n{'x' * 65_536}\nb\n")
    assert [len(each) for each in open_lines(tmp_path / "table")] == [1, 65_536, 1, 0]
    (tmp_path / "table").write_text(f"a\n{'x' * 65_537}\nb\n")
    assert "limit of 65,536 characters" in complaint(list, open_lines(tmp_path / "table"))
    assert Table(["a" + ",b" * 999], "file", ["a"]).columns == {"a": 0, "b": 1}
    assert "limit of 1,000 columns" in complaint(Table, ["a" + ",b" * 1000], "file", ["a"])
    table = Table(["a,b", *["1,2,3"] * 1500], "file", ["a", "b"])
    assert (list(table.rows()), len(table.notices)) == ([], 1001)
    assert "past the limit of 1,000 are left out" in table.notices[-1].message


def test_the_limits_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(_results, "_MAX_RESULTS", 2)
    assert complaint(parse_benchmark, saved_samples.SURVEY, "file") == "holds more than the limit of 2 results"
    for name in ("_MAX_CELLS", "_MAX_ROWS"):
        monkeypatch.setattr(_csv, name, 11)
        assert "past the limit of 11" in complaint(read_trace, saved_samples.TRACE.split("\n"), "file")
    monkeypatch.setattr(configuration, "_MAX_NAMES", 9)
    (tmp_path / "nodes").write_text(saved_samples.NODES)
    site = Site.model_validate({"topology": {"nodes_file": tmp_path / "nodes"}})
    assert "line 4: past the limit of 9 names" in complaint(configuration.topology_of, site, print)


def test_the_node_sets_of_a_site_file_have_a_limit_together(tmp_path, monkeypatch):
    monkeypatch.setattr("spiderops.site._fields._MAX_NODES_IN_ALL", 15)
    (tmp_path / "site.toml").write_text("".join(f'[[servers]]\nnodes = "{name}[1-8]"\n' for name in "abc"))
    assert "site.toml:6: servers[2].nodes: expected no more" in complaint(load_site, tmp_path / "site.toml")


def test_the_limits_of_a_listing(tmp_path):
    record = b"f 1 1 1 1 1 1 1 /"
    (tmp_path / "listing").write_bytes(b"".join(record + b"x" * size + b"\0" for size in (8191, 8192)))
    assert [len(path) for batch in listing(tmp_path / "listing") for path in batch.paths] == [8192]
    (tmp_path / "listing").write_bytes(record + b"\0" + b"x" * 2**21)
    assert "record 2 is longer than the limit of 1 MiB" in complaint(listing, tmp_path / "listing")


@pytest.mark.parametrize("format_", [each for each in FORMATS if '": ' in samples.ALL[each.name]], ids=lambda f: f.name)
def test_json_of_any_depth_is_read_or_refused(format_):
    """Python's decoder gives up near a depth of 1,000. Just short of that, a message about the value might."""
    sample = samples.ALL[format_.name]
    for depth in (*range(900, 1000, 7), 100_000):
        report = format_.parse(sample.replace('": ', f'": {"[" * depth}{"]" * depth}, "was": ', 1), "file")
        assert isinstance(report, Report)
    assert "nested too deeply" in str(report.notices)


def test_an_entity_in_a_controllers_xml_is_never_expanded():
    (format_,) = (each for each in FORMATS if each.name == "ddn-sfa")
    sample = samples.ALL["ddn-sfa"].replace("<VALUE>", "<VALUE>&a;", 1)
    report = format_.parse(f'<!DOCTYPE CIM [<!ENTITY a "expanded">]>{sample}', "file")
    assert "undefined entity" in str(report.notices) and "expanded" not in str(report.records)
    large = samples.ALL["ddn-sfa"].replace("<VALUE>", "<VALUE>" + "<a>" * 2**19, 1)
    assert "past the limit of 1 MiB" in str(format_.parse(large, "file").notices)
