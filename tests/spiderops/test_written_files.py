"""The files that people write or export, in their everyday variants."""

import gzip
import re

import pytest

from collectors.benchmarks import parse_benchmark
from collectors.listings import ListingOptions, ListingReader
from collectors.logs import Catalogue, SavedLog, Templates
from collectors.records import CollectionError
from collectors.slurm import parse_job_list
from collectors.tables import open_lines
from collectors.text import read_text
from spiderops.events.configuration import topology_of
from spiderops.site import Secret, Site, SiteError, load_site
from spiderops.slowdisks.detection import read_trace
from tests.support import saved_samples


def nodes(path, warn=pytest.fail):
    return vars(topology_of(Site.model_validate({"topology": {"nodes_file": path}}), warn))


def survey(path):
    return [(each.name, each.test, each.mib_s, each.time) for each in parse_benchmark(read_text(path), "file").results]


def trace(path):
    found, notices = read_trace(open_lines(path), "file")
    return found.members, found.latency.tolist(), found.operations_per_second.tolist(), notices


def log(path):
    entries = [each for chunk in SavedLog(path, Catalogue(), Templates()).entries() for each in chunk]
    return [(each.time, each.host, each.message, each.count) for each in entries if each.message]


def listing(path):
    with path.open("rb") as file:
        batches = list(ListingReader(file, "file", ListingOptions()))
    return [row for each in batches for row in zip(each.paths, each.sizes, each.modified, strict=True)]


def jobs(path):
    report = parse_job_list(read_text(path), "file")
    return report.records, report.notices


TABLES = {
    "nodes": (nodes, saved_samples.NODES),
    "survey": (survey, saved_samples.SURVEY),
    "trace": (trace, saved_samples.TRACE),
    "jobs": (jobs, "id,user,account,nodes,start\n812,u1001,fus123,cn[01-16],2026-01-31T14:00:00Z\n"),
    "export": (listing, saved_samples.LISTINGS["delimited"]),
}
FILES = TABLES | {
    "site": (load_site, saved_samples.SITE),
    "log": (log, saved_samples.LOG),
    "find": (listing, saved_samples.LISTINGS["find"]),
    "secret": (lambda path: Secret(file=path).read(), "pass word\n"),
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank lines": lambda text: f"{text}\n  \n".encode(),
}
EXPORTED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "title": lambda text: f"Exported on Monday\n\n{text}",
    "fence": lambda text: f"```\n{text}```\n",
    "capitals": lambda text: re.sub(r".*", lambda header: header[0].upper(), text, count=1),
    "remarks": lambda text: text.replace("\n", ",remarks\n"),
    "no last line end": str.rstrip,
}


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return FILES[name][0](tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_however_a_file_was_saved(tmp_path, name):
    reader, text = FILES[name]
    clean = read(tmp_path, name, text)
    variants = SAVED | (EXPORTED if name in TABLES else {})
    if reader is listing:
        with pytest.raises(CollectionError, match="UTF-16, which cannot hold every file name"):
            read(tmp_path, name, variants.pop("utf-16")(text))
    assert clean
    assert [variant for variant, save in variants.items() if read(tmp_path, name, save(text)) != clean] == []


def test_a_nodes_file_out_of_a_spreadsheet(tmp_path):
    clean, warnings = read(tmp_path, "nodes", saved_samples.NODES), []
    (tmp_path / "nodes").write_text(saved_samples.NODES.replace(",2,3", ",2.0,3E+00") + "Total,,,3,5\n")
    assert nodes(tmp_path / "nodes", warnings.append) == clean
    assert [(each.line, each.message) for each in warnings] == [(5, "'Total' is taken for a summary, not a host")]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("site", 'name =\xa0"Spider"', "line 1, column 7.*a no-break space"),
        ("site", "\nname = \u201cSpider\u201d", "line 2.*curly quotes"),
        ("site", '```\nname = "Spider"\n```', "a code fence"),
        ("export", "path,size,mtime\n/fs/a,1,46053.58\n", "mtime holds a spreadsheet's day numbers"),
        ("trace", b"PK\3\4 the start of a workbook", r"packed with zip, as \.xlsx files are too"),
        ("secret", "pässword".encode("latin-1"), "to hold one line of UTF-8 text$"),
    ],
)
def test_what_cannot_be_read_rightly_is_named(tmp_path, name, content, complaint):
    with pytest.raises((SiteError, CollectionError, ValueError), match=complaint):
        read(tmp_path, name, content)
