import gzip
import io
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.listings import ListingOptions, ListingReader, _reader
from collectors.records import CollectionError

FIND = b"d 4096 8 7 7 1.5 2.5 3.5 /fs/a\0f 100 8 7 7 30.5 20.5 10.5 /fs/a/x y\0l 9 0 7 7 1 1 1 /fs/a/link\0"
NAMES = st.binary(min_size=1, max_size=20).map(
    lambda name: b"n" + name.replace(b"\0", b"\n").replace(b"/", b" ") + b"n"
)


def read(data, **options):
    reader = ListingReader(io.BufferedReader(io.BytesIO(data)), "listing", ListingOptions(**options))
    batches = list(reader)
    reader.doubtful = {path for batch in batches for path in batch.doubtful}
    columns = ("paths", "sizes", "allocated", "owners", "modified", "used")
    files = [
        row
        for batch in batches
        for row in zip(*(getattr(batch, name) or [None] * len(batch.paths) for name in columns), strict=True)
    ]
    return files, reader


@pytest.mark.parametrize(
    "data",
    [
        FIND,
        gzip.compress(FIND),
        b"\xef\xbb\xbf" + FIND,
        b"[root@dtn ~]# cat listing\n" + FIND,
        FIND.replace(b"\0", b"\n"),
        FIND.replace(b"\0", b"\r\n"),
        FIND.replace(b"\0", b"\r\n", 1).replace(b"\0", b"\n"),
        FIND.replace(b"/fs/a", b"//fs/./a/"),
    ],
)
def test_find_and_lfs_find_as_people_save_them(data):
    files, reader = read(data)
    assert (files, reader.format, reader.notices) == ([(b"/fs/a/x y", 100, 4096, b"7", 20, 30)], "find", [])


def test_dwalk_counts_in_powers_of_1024_and_gives_no_time_of_use():
    files, reader = read(
        b"drwxr-xr-x ua1 staff   4.000 KiB Jan  1 1970 01:00 /fs\n"
        b"-rw-r--r-- ua1 domain users   1.500 MiB Jan  2 1970 01:00 /fs/a b\n"
        b"-rw-r--r-- ub2 staff   2.000  KB Jan  1 1970 01:01 /fs/old\n"
        b"-rw-r--r-- ub2 staff   2.000  KB Feb 30 1970 01:01 /fs/never\n",
        zone=ZoneInfo("Europe/Paris"),
    )
    assert files == [(b"/fs/a b", 1572864, None, b"ua1", 86400, None), (b"/fs/old", 2048, None, b"ub2", 60, None)]
    assert [each.line for each in reader.notices] == [4]


@pytest.mark.parametrize("extra", [b"", b"3:a1,4:b2|", b"|0x200000400:0x1:0x0|"])
def test_lester_has_ctime_before_mtime_and_paths_from_the_mdts_root(extra):
    data = b"#IDENT#|1.0|1.42\n10|30|20|7|8|100644|5|12|%s/ROOT/a|b\n1|1|1|0|0|40755|4096|2|%s/ROOT/d\n#complete#1\n"
    files, reader = read(data % (extra, extra), strip=b"/ROOT", prefix=b"/fs")
    assert (files, reader.notices) == ([(b"/fs/a|b", 5, None, b"7", 20, 30)], [])


def test_an_export_is_read_by_its_header_or_by_a_mapping():
    rows = b"    file,   12,  ua1,  staff, 1970/01/02 00:00:00, /fs/a, b\n     dir, 4096,  ua1,  staff, 5, /fs\n"
    expected = [(b"/fs/a, b", 12, None, b"ua1", 86400, None)]
    header = b"    type, size, user,  group, last_mod, path\n"
    files, reader = read(header + rows + b"\nTotal: 2 entries, 4108 bytes\n")
    assert (files, reader.notices) == (expected, [])
    assert read(rows, columns=["type", "size", "user", "-", "mtime", "path"])[0] == expected
    assert read(b'Path;Size\r\n"/fs/a;""b";"3"')[0] == [(b'/fs/a;"b', 3, None, None, None, None)]


def test_a_hard_link_counts_once_where_the_listing_has_inodes():
    files, _ = read(b"5 8 1 2 /a\n5 8 1 2 /b\n5 8 2 1 /c\n", columns=["size", "blocks", "inode", "links", "path"])
    assert [row[1:3] for row in files] == [(5, 4096), (0, 0), (5, 4096)]


@pytest.mark.parametrize("piece", range(60, 100, 3))
def test_a_name_cut_by_a_line_feed_is_doubted_wherever_a_piece_ends(piece, monkeypatch):
    monkeypatch.setattr(_reader, "_PIECE_BYTES", piece)
    files, reader = read(b"".join(b"f 1 1 7 7 1 1 1 /fs/%s\n" % name for name in (b"a", b"b", b"c\nd", b"e", b"f")))
    assert (len(files), reader.doubtful, [each.line for each in reader.notices]) == (5, {b"/fs/c"}, [4])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"", {}, "empty"),
        (b"/fs/a\n/fs/b\n", {}, "lfs find DIR --printf"),
        (b"Type=REG File=/fs/a\n", {}, "--lite"),
        (b"size,path\n1.5 GB,/fs/a\n", {}, "sizes must be in bytes"),
        (FIND, {"columns": ["path", "colour"]}, "unknown column 'colour'"),
        (FIND, {"columns": ["path"]}, "path and size"),
        (FIND.decode().encode("utf-16"), {}, "UTF-16"),
        (gzip.compress(FIND)[:-9], {}, "ended before"),
        pytest.param(FIND + b"x" * 2**22, {}, "limit of 1 MiB", id="endless"),
    ],
)
def test_a_refusal_says_what_to_do(data, options, message):
    with pytest.raises(CollectionError, match=message):
        read(data, **options)


@given(st.lists(st.tuples(NAMES, st.integers(0, 2**59)), min_size=2), st.data())
def test_any_name_comes_back_and_a_cut_costs_only_its_record(files, data):
    records = [b"f %d 0 7 7 1 1 1 /fs/%s\0" % (size, name) for name, size in files]
    expected = [(b"/fs/" + name, size) for name, size in files]
    assert [row[:2] for row in read(b"".join(records))[0]] == expected
    found, reader = read(b"".join(records)[: -data.draw(st.integers(1, len(records[-1]) - 1))])
    assert ([row[:2] for row in found], reader.is_cut_short) == (expected[:-1], True)


@given(
    st.sampled_from(
        [FIND, b"-rw-r--r-- a b 1.000 KiB Jan  1 2020 01:01 /a\n", b"size,mtime,path\n1,2020-01-01 10:00,/a\n"]
    ),
    st.integers(0, 60),
    st.binary(max_size=3),
)
def test_garbling_costs_only_what_it_spoils(sample, at, junk):
    assert len(read(sample * 2 + sample[:at] + junk.replace(b"\0", b"") + sample[at + 1 :])[0]) in (2, 3)
