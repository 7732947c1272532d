import gzip
import json
import os
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.logs import (
    MAX_LINE_BYTES,
    Catalogue,
    Deframer,
    HeaderParser,
    Line,
    Reader,
    SavedLog,
    Templates,
    host_in_file_name,
)

CATALOGUE = Catalogue()
NEAR = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
EVE = NEAR - 59
JOURNAL = {"__REALTIME_TIMESTAMP": f"{EVE:.0f}000000", "_HOSTNAME": "oss1", "SYSLOG_IDENTIFIER": "kernel"}


def read(*lines):
    return Reader(HeaderParser(NEAR), CATALOGUE, Templates()).read(("sender", line) for line in lines)


def saved(path, data):
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    os.utime(path, (NEAR, NEAR))
    log = SavedLog(path, CATALOGUE, Templates())
    return [entry for entries in log.timed_entries() for entry in entries], log


@pytest.mark.parametrize("kind", CATALOGUE.values(), ids=list(CATALOGUE))
def test_each_kind_recognises_its_sample_and_what_that_names(kind):
    meaning = CATALOGUE.classify(kind.sample)
    assert meaning.kind is kind
    assert tuple(name for name in ("target", "peer", "device") if getattr(meaning, name)) == kind.names
    assert kind.advice or kind.severity == "info"
    assert set(kind.clears) <= set(CATALOGUE)


@given(st.lists(st.sampled_from([word for kind in CATALOGUE.values() for word in re.findall(r".{1,24}", kind.sample)])))
def test_the_shortcut_finds_what_trying_every_pattern_would(pieces):
    message = "".join(pieces)[:1000]
    first = next((kind for kind in CATALOGUE.values() if re.search(kind.pattern, message)), None)
    assert CATALOGUE.classify(message).kind is first


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("<3>Dec 31 23:59:01 oss1 kernel: [ 12.5] Lustre: x", (EVE, 12.5, "oss1", "kernel", "Lustre: x")),
        ('<3>1 2025-01-01T00:59:01+01:00 oss1 kernel - - [a b="\\]"]  x', (EVE, None, "oss1", "kernel", "x")),
        ("<3>1 - - - - - - x", (None, None, None, None, "x")),
        ("<3>2024-12-31T23:59:01.5Z oss1 multipathd[7]: x", (EVE + 0.5, None, "oss1", "multipathd", "x")),
        ("2024-12-31T23:59:01+0000 kernel: x", (EVE, None, None, "kernel", "x")),
        ("Dec 31 23:59:01 oss1 LustreError: 11-0: x", (EVE, None, "oss1", None, "LustreError: 11-0: x")),
        (
            "Dec 31 23:59:01 oss1 last message repeated 2 times",
            (EVE, None, "oss1", None, "last message repeated 2 times"),
        ),
        ("Dec 31 23:59:01 oss1 ethmonitor(ib0)[7]: x", (EVE, None, "oss1", "ethmonitor(ib0)", "x")),
        ("Dez 31 23:59:01 oss1 kernel: x", (EVE, None, "oss1", "kernel", "x")),
        ("déc. 31 23:59:01 oss1 kernel: x", (EVE, None, "oss1", "kernel", "x")),
        ("Tue 2024-12-31 23:59:01 UTC oss1 kernel: x", (EVE, None, "oss1", "kernel", "x")),
        (f"{EVE:.6f} oss1 kernel: x", (EVE, None, "oss1", "kernel", "x")),
        ("[  12.5] oss1 multipathd[7]: x", (None, 12.5, "oss1", "multipathd", "x")),
        (json.dumps(JOURNAL | {"MESSAGE": [120, 0, 255]}), (EVE, None, "oss1", "kernel", "x\ufffd")),
        (json.dumps(JOURNAL | {"MESSAGE": None}), (EVE, None, "oss1", "kernel", "")),
        ("[Tue Dec 31 23:59:01 2024] x", (EVE, None, None, None, "x")),
        ("2024-12-31T23:59:01,000000+00:00 mlx5_core x: y", (EVE, None, None, None, "mlx5_core x: y")),
        ("[ 12.5][ T5428] scsi host4: x", (None, 12.5, None, None, "scsi host4: x")),
        ("oss1 login: [ 12.5] x", (None, 12.5, "oss1", None, "x")),
        ("oss1: [ 12.5] x", (None, 12.5, "oss1", None, "x")),
        ("2024-12-31 23:59:01 [ 12.5] scsi host4: x", (EVE, 12.5, None, None, "scsi host4: x")),
        ("2024-12-31 23:59:01 scsi host4: x", (EVE, None, None, None, "scsi host4: x")),
        ("2024-12-31 23:59:01 Lustre: x", (EVE, None, None, None, "Lustre: x")),
        ("2024-12-31T17:59:01.000000-06:00 c0-0c0s1n1 Lustre: x", (EVE, None, "c0-0c0s1n1", None, "Lustre: x")),
        ("2024-12-31T23:59:01Z c0-0c0s1n1 LDISKFS-fs error x", (EVE, None, "c0-0c0s1n1", None, "LDISKFS-fs error x")),
        ("2024-12-31T23:59:01Z c0-0c0s1n1 sd: x", (EVE, None, "c0-0c0s1n1", "sd", "x")),
        ("[2024-12-31 23:59:01][c0-0c0s1n1]Lustre: x", (EVE, None, "c0-0c0s1n1", None, "Lustre: x")),
        ("Feb 31 23:59:01 oss1 kernel: x", (None, None, "oss1", "kernel", "x")),
        ("anything else", (None, None, None, None, "anything else")),
    ],
)
def test_headers(text, line):
    assert HeaderParser(NEAR).parse(text) == Line(*line)


def test_a_time_without_zone_or_year():
    time = HeaderParser(NEAR, ZoneInfo("America/New_York")).parse("Feb 29 07:00:00 h k: x").time
    assert time == datetime(2024, 2, 29, 12, tzinfo=UTC).timestamp()


def test_the_hour_that_comes_twice_goes_on_from_the_line_before():
    parser = HeaderParser(NEAR, ZoneInfo("Europe/Berlin"), is_saved=True)
    times = [parser.parse(f"Oct 27 {clock} h k: x").time for clock in ("01:59:59", "02:59:58", "02:00:01")]
    assert times[2] - times[1] == 3


@given(st.lists(st.text() | st.sampled_from([kind.sample for kind in CATALOGUE.values()]), max_size=8))
def test_every_line_gives_an_entry(lines):
    assert [entry.text for entry in read(*lines)] == lines


@pytest.mark.parametrize(
    ("message", "target", "peer"),
    [
        ("fs-MDT0000-lwp-OST0018: Connection to fs-MDT0000 (at 10.0.0.1@o2ib2) was", "fs-MDT0000", "10.0.0.1@o2ib2"),
        ("evicting client at 12@gni1 ns: filter-200NV-OST000a_UUID", "200NV-OST000a", "12@gni1"),
        ("packet from 12345-172.28.1.43@tcp, too big", None, "172.28.1.43@tcp"),
        ("MGC10.0.0.1@tcp: Connection to MGS (at 10.0.0.2@tcp) was lost", None, "10.0.0.2@tcp"),
        ("o250->MGC10.0.0.1@tcp@10.0.0.2@tcp:26/25", None, "10.0.0.2@tcp"),
        ("o4->5c1f0e52-0001-4c2a@10.0.0.5@tcp:0/0", None, "10.0.0.5@tcp"),
        ("stale client 5c1f-4c2a@<unknown>", None, None),
        ("(at 2001:db8::5@tcp1)", None, "2001:db8::5@tcp1"),
        ("to node 0@lo failed", None, "0@lo"),
        ("mail from root@localhost", None, None),
    ],
)
def test_names(message, target, peer):
    assert CATALOGUE.classify(message)[1:3] == (target, peer)


def test_a_stack_belongs_to_its_message_whatever_words_it_holds():
    lines = ["LustreError: 1:0:(a.c:1:f()) LBUG", "Pid: 1, comm: x", "[<0>] lbug_with_loc+0x4c/0xb0 [libcfs]"]
    entries = read(
        *(f"Dec 31 23:59:01 oss1 kernel: {line}" for line in lines), "Dec 31 23:59:01 oss2 kernel: Call Trace:"
    )
    assert [(each.part, each.parent_line, each.count) for each in entries] == [
        *[(None, None, 1), ("trace", 1, 0), ("trace", 1, 0), ("trace", None, 0)]
    ]


def test_skipped_goes_with_the_latest_line_of_its_place_or_its_prefix():
    entries = read(
        CATALOGUE["request-timeout"].sample,
        CATALOGUE["connection-lost"].sample,
        CATALOGUE["rpc-read-only"].sample,
        "Lustre: Skipped 3 previous similar messages",
        "Lustre: 9:0:(client.c:812:ptlrpc_expire_one_request()) Skipped 1 previous similar message",
        "Lustre: 9:0:(other.c:1:f()) Skipped 7 previous similar messages",
        f"message repeated 5 times: [ {CATALOGUE['io-error'].sample}]",
    )
    assert [(each.kind.name, each.count) for each in entries[3:]] == [
        *[("connection-lost", 3), ("request-timeout", 1), ("skipped", 7), ("io-error", 5)]
    ]


def test_unknown_messages_that_differ_in_names_and_numbers_share_a_template():
    first, second, other = read(
        "session opened for user root by uid=0 on pts/1",
        "session opened for user munge by uid=1007 on pts/12",
        "session closed after an error in the terminal driver",
    )
    assert first.template is second.template is not other.template
    assert first.template.text == "session opened for user <*> by uid=<*> on <*>"


def test_a_log_without_dates_ends_at_the_files_time_and_goes_on_over_a_reboot(tmp_path):
    entries, log = saved(tmp_path / "dmesg", "[ 900.0] a\n[ 1000.0] b\nbare\n[ 1.0] c\n[ 11.0] d\n")
    assert ([each.time - NEAR for each in entries], log.is_undated) == ([-110, -10, -10, -10, 0], True)


def test_a_host_that_is_out_of_step_in_a_collectors_file_is_set_right(tmp_path):
    hosts = ["a", "b", "off", "a", "off", "b"]
    lines = [f"Dec 31 {9 if host == 'off' else 10:02}:00:0{n} {host} k: x" for n, host in enumerate(hosts)]
    entries, log = saved(tmp_path / "messages", "\n".join(lines))
    assert max(each.time for each in entries) - min(each.time for each in entries) < 10
    assert "messages:3: the clock of off is -3" in str(log.notices[0])


def test_logs_of_several_hosts_that_were_joined_keep_their_times(tmp_path):
    lines = [f"Dec 31 {hour}:00:00 {host} k: x" for host in "abc" for hour in (10, 11)]
    entries, log = saved(tmp_path / "messages", "\n".join(lines))
    assert (len({each.time for each in entries}), log.notices) == (2, [])


def test_a_later_block_in_joined_logs_is_no_wrong_clock(tmp_path):
    lines = [f"Dec 31 {hour}:00:00 {host} k: x" for host, hour in (("a", 10), ("b", 12), ("c", 10))]
    assert saved(tmp_path / "messages", "\n".join(lines))[1].notices == []


@pytest.mark.parametrize(
    ("name", "host"), [("oss1.log.2.gz", "oss1"), ("dmesg.oss1", "oss1"), ("10.0.0.3.log", "10.0.0.3")]
)
def test_the_host_in_a_files_name(name, host):
    assert host_in_file_name(name) == host


def test_a_gzip_that_was_cut_short_gives_the_lines_that_it_has(tmp_path):
    text = "".join(f"Dec 31 10:00:00 a k: {number**7}\n" for number in range(20_000))
    entries, log = saved(tmp_path / "messages.gz", gzip.compress(text.encode())[:-2000])
    assert 19_000 < len(entries) < 20_000
    assert "cannot be read from here on" in str(log.notices[0])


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
