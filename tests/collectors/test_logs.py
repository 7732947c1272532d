from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.logs import CATALOGUE, MAX_LINE_BYTES, Deframer, Line, classify, parse_line

NEAR = datetime(2025, 1, 1, tzinfo=UTC)
EVE = datetime(2024, 12, 31, 23, 59, 1, tzinfo=UTC)


@pytest.mark.parametrize("kind", CATALOGUE.values(), ids=list(CATALOGUE))
def test_each_kind_recognises_its_sample(kind):
    assert classify(kind.sample).kind is kind


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("<3>Dec 31 23:59:01 oss1 kernel: [ 12.5] Lustre: x", Line(EVE, "oss1", "kernel", "Lustre: x")),
        ('<3>1 2025-01-01T00:59:01+01:00 oss1 kernel - - [a b="\\]"]  x', Line(EVE, "oss1", "kernel", "x")),
        ("<3>1 - - - - - - x", Line(None, None, None, "x")),
        ("<3>2024-12-31T23:59:01Z oss1 multipathd[7]: x", Line(EVE, "oss1", "multipathd", "x")),
        ("2024-12-31T23:59:01+0000 kernel: x", Line(EVE, None, "kernel", "x")),
        ("Dec 31 23:59:01 oss1 LustreError: 11-0: x", Line(EVE, "oss1", None, "LustreError: 11-0: x")),
        ("[Tue Dec 31 23:59:01 2024] x", Line(EVE, None, None, "x")),
        ("Feb 31 23:59:01 oss1 kernel: x", Line(None, "oss1", "kernel", "x")),
        ("anything else", Line(None, None, None, "anything else")),
    ],
)
def test_headers(text, line):
    assert parse_line(text, NEAR) == line


def test_a_time_without_zone_or_year():
    time = parse_line("Feb 29 07:00:00 h k: x", NEAR, ZoneInfo("America/New_York")).time
    assert time == datetime(2024, 2, 29, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("message", "target", "peer"),
    [
        (
            "fs-MDT0000-lwp-OST0018: Connection to fs-MDT0000 (at 10.0.0.1@o2ib2) was lost",
            "fs-MDT0000",
            "10.0.0.1@o2ib2",
        ),
        ("evicting client at 12@gni1 ns: filter-200NV-OST000a_UUID", "200NV-OST000a", "12@gni1"),
        ("packet from 12345-172.28.1.43@tcp, too big", None, "172.28.1.43@tcp"),
        ("MGC10.0.0.1@tcp: Connection to MGS (at 10.0.0.2@tcp) was lost", None, "10.0.0.2@tcp"),
    ],
)
def test_names(message, target, peer):
    assert (classify(message).target, classify(message).peer) == (target, peer)


def test_a_stack_frame_is_no_message():
    assert classify("[<ffffffffc03d683c>] LBUG lbug_with_loc+0x4c/0xb0 [libcfs]").kind is None


@given(st.lists(st.tuples(st.booleans(), st.text("abé 1", max_size=20))), st.integers(1, 50))
def test_both_framings_however_the_stream_is_cut(lines, size):
    messages = [(counted, f"<1>{text}".encode()) for counted, text in lines]
    stream = b"".join(b"%d %s" % (len(each), each) if counted else each + b"\n" for counted, each in messages)
    deframer = Deframer()
    received = [each for start in range(0, len(stream), size) for each in deframer.feed(stream[start : start + size])]
    assert received == [each for _, each in messages]


@pytest.mark.parametrize("frame", [b"%s\n", b"100003 %s"])
def test_an_overlong_message_is_cut_and_the_next_is_whole(frame):
    stream, deframer = frame % (b"<1>" + b"x" * 100_000) + b"<1>next\n", Deframer()
    received = [each for start in range(0, len(stream), 999) for each in deframer.feed(stream[start : start + 999])]
    assert [len(each) for each in received] == [MAX_LINE_BYTES, 7]
