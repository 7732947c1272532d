import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.host.diskstats import parse_diskstats
from collectors.registry import FORMATS
from tests.support import samples


def section(name, text, status=0):
    marked = "".join(f"|{line}\n" for line in text.splitlines())
    return f"#source {name} started=1700000000.5\n{marked}#end {name} status={status} ended=1700000001.5\n"


HEADER = "#spiderops-capture 1 node=oss1\n"
CAPTURE = HEADER + section("diskstats", samples.DISKSTATS) + section("lustre", samples.oss())


def parse(text):
    return next(each for each in FORMATS if each.recognises(text)).parse(text, "oss1.txt")


def values(report):
    numbers = ((each, pair) for each in report.records for pair in each.values.items() if not isinstance(pair[1], list))
    return {(each.kind, str(each.id.get("device")), *pair) for each, pair in numbers}


def test_a_capture_gives_what_each_source_would():
    report = parse(CAPTURE)
    assert values(report) > values(parse_diskstats(samples.DISKSTATS))
    assert ("ost", "None", "write_bytes", 3145728) in values(report)
    assert (report.notices, report.complete, report.records[0].clock) == ([], {"diskstats", "lustre"}, 1700000001.5)


@pytest.mark.parametrize(
    "saved",
    [
        "[root@oss1 ~]# spiderops-push --save -\n" + CAPTURE,
        "".join(f"oss1: {line}\n" for line in CAPTURE.splitlines()),
        CAPTURE.rstrip(),
        CAPTURE.replace(".5", ".%N"),
    ],
)
def test_as_people_save_it(saved):
    assert (values(parse(saved)), parse(saved).notices) == (values(parse(CAPTURE)), [])


@pytest.mark.parametrize(
    ("spoiled", "warning"),
    [
        (section("novel", "x"), "oss1.txt:2: novel: this version of SpiderOps has no such source"),
        (section("infiniband", "", "late"), "oss1.txt:2: infiniband: the command did not end in time"),
        (section("infiniband", "", 75), "oss1.txt:2: infiniband: an earlier command is stuck"),
        ("junk\n", "oss1.txt:2: belongs to no source: 'junk'"),
    ],
)
def test_one_bad_source_costs_no_other(spoiled, warning):
    report = parse(CAPTURE.replace(HEADER, HEADER + spoiled))
    assert (values(report), str(report.notices[0])[: len(warning)]) == (values(parse(CAPTURE)), warning)


def test_two_nodes_are_not_mixed_and_a_newer_version_is_not_guessed_at():
    report = parse(CAPTURE + CAPTURE.replace("oss1", "oss2").replace(" 800 ", " 900 "))
    assert (values(report), "only 'oss1' is read" in str(report.notices[0])) == (values(parse(CAPTURE)), True)
    assert "version 2" in str(parse(CAPTURE.replace("capture 1", "capture 2")).notices[0])


@given(st.integers(len(HEADER), len(CAPTURE) - 3))
def test_a_cut_capture_invents_nothing_and_is_not_complete(length):
    report = parse(CAPTURE[:length])
    assert values(report) <= values(parse(CAPTURE))
    assert "lustre" not in report.complete


@given(st.integers(7, CAPTURE.count("\n") - 2), st.binary())
def test_a_garbled_line_costs_only_its_own_source(number, junk):
    lines = CAPTURE.split("\n")
    lines[number] = "?" + junk.decode(errors="replace")
    report = parse("\n".join(lines))
    assert values(report) >= values(parse_diskstats(samples.DISKSTATS))
    assert (report.complete, bool(report.notices)) == ({"diskstats"}, True)
