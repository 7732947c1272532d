from pathlib import Path

from collectors.host.diskstats import DISKSTATS, parse_diskstats
from collectors.transports.local import LocalShell
from tests.support import samples


def test_sectors_and_milliseconds_become_bytes_and_seconds():
    sda, partition, nvme = parse_diskstats(samples.DISKSTATS).records
    assert (sda.values["write_bytes"], sda.values["write_seconds"], sda.values["in_flight"]) == (819200, 0.07, 1)
    assert "flush_ops" not in sda.values
    assert (nvme.values["discard_bytes"], nvme.values["flush_ops"]) == (12288, 6)
    assert [each.id.get("partition_of") for each in (sda, partition, nvme)] == [None, "sda", None]


def test_a_numbered_device_is_not_a_partition():
    text = "".join(
        f"253 0 {name} 1 0 0 0 0 0 0 0 0 0 0\n" for name in ("dm-1", "dm-10", "nvme0n1", "nvme0n11", "md1", "md12")
    )
    assert not any("partition_of" in record.id for record in parse_diskstats(text).records)


def test_a_cut_row_and_a_bad_value_cost_only_themselves():
    report = parse_diskstats("8 0 sda 1 x 3 4 5 6 7 8 9 10 11\n8 16 sdb 1 2 3\n")
    assert [len(record.values) for record in report.records] == [10]
    assert [notice.line for notice in report.notices] == [1, 2]


def test_a_multipath_map_gets_its_alias_and_wwn():
    details = "/sys/block/dm-0/dm/name:ost0\n/sys/block/dm-0/dm/uuid:mpath-3600a0980000000000000000000000abc\n"
    (record,) = parse_diskstats("253 0 dm-0 1 0 0 0 0 0 0 0 0 0 0\n" + details).records
    assert (record.id["alias"], record.id["wwn"]) == ("ost0", "600A0980000000000000000000000ABC")


def test_this_machine():
    report = DISKSTATS.collect(LocalShell(), timeout=30)
    names = [line.split()[2] for line in Path("/proc/diskstats").read_text().splitlines()]
    assert [record.id["device"] for record in report.records] == names
    assert report.complete == {"diskstats"}


def test_the_paths_of_a_map_are_marked_as_sharing_its_wwn():
    rows = "".join(f"8 0 {name} 1 0 0 0 0 0 0 0 0 0 0\n" for name in ("sda", "sdb", "dm-0"))
    details = (
        "/sys/block/dm-0/dm/name:ost0\n/sys/block/dm-0/dm/uuid:mpath-35000c500000000bb\n"
        "/sys/block/sda/device/wwid:naa.5000c500000000aa\n/sys/block/sdb/device/wwid:naa.5000c500000000bb\n"
    )
    assert [each.id.get("shares_wwn") for each in parse_diskstats(rows + details).records] == [None, True, None]
