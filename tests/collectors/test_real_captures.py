"""Real output. Expected values were read off the captures, or come from the origin's own results."""

import re

import pytest

from collectors.captures import read_captures


@pytest.fixture
def read(captures):
    def read(path, kind, **names):
        records = [record for capture in read_captures([captures / path]) for record in capture.report.records]
        return [record for record in records if record.kind == kind and names.items() <= record.id.items()]

    return read


PROMETHEUS_NAMES = {
    "lustre_capacity_kilobytes": ("total_bytes", 1024),
    "lustre_free_kilobytes": ("free_bytes", 1024),
    "lustre_available_kilobytes": ("available_bytes", 1024),
    "lustre_inodes_maximum": ("total_inodes", 1),
    "lustre_inodes_free": ("free_inodes", 1),
    "lustre_exports_total": ("exports", 1),
    "lustre_stats_total": ("{operation}_ops", 1),
    "recovery_status_completed_clients": ("recovery_completed_clients", 1),
    "recovery_status_duration_seconds": ("recovery_seconds", 1),
}


@pytest.mark.parametrize(("name", "count"), [("server-2.14.0_ddn145", 26), ("recovery-2.14.0_ddn212", 8)])
def test_targets_agree_with_the_origins_exporter(captures, read, name, count):
    path = f"lustre/lustrefs-exporter/{name}"
    targets = {each.id["target"]: each.values for kind in ("ost", "mdt", "mgt") for each in read(f"{path}.txt", kind)}
    compared = 0
    for metric, text, value in re.findall(
        r"^(\w+)\{(.*)\} (\S+)$", (captures / f"{path}.expected.prom").read_text(), re.M
    ):
        if metric in PROMETHEUS_NAMES:
            labels, (key, factor) = dict(re.findall(r'(\w+)="(.*?)"', text)), PROMETHEUS_NAMES[metric]
            assert targets[labels["target"]][key.format(**labels)] == int(value) * factor, (metric, labels)
            compared += 1
    assert compared == count


@pytest.mark.parametrize(
    ("name", "health", "sick"),
    [
        ("server-not-healthy-truncated-jobids", "NOT HEALTHY", 0),
        ("server-unhealthy-devices", "NOT HEALTHY", 3),
        ("server-unhealthy-health-check-twice", "NOT HEALTHY", 3),
        ("server-stats-on-name-line", "healthy", 0),
    ],
)
def test_health(read, name, health, sick):
    (host,) = read(f"lustre/lustrefs-exporter/{name}.txt", "host")
    assert (host.values["health"], len(host.values.get("unhealthy_devices", []))) == (health, sick)


def test_a_production_mds_tree(read):
    (mdt,) = read("lustre/ziyht-lustre_exporter/2.12.5-ldiskfs-mds", "mdt")
    assert (mdt.values["open_ops"], mdt.values["close_ops"]) == (47592297965, 17987924787)
    assert (mdt.values["recovery_completed_clients"], mdt.values["recovery_evicted_clients"]) == (667, 2)


def test_a_tree_spread_over_three_roots_and_padded_with_nul(captures, read):
    tree = "lustre/lmt/2.15.4-zfs"
    (ost,) = read(tree, "ost", target="lflood-OST0000")
    available = (captures / tree / "sys/fs/lustre/obdfilter/lflood-OST0000/kbytesavail").read_text()
    assert ost.values["available_bytes"] == int(available.rstrip("\0")) * 1024
    assert (ost.values["statfs_ops"], len(read(tree, "ost")), len(read(tree, "mdt"))) == (400666, 4, 4)


def test_one_file_of_a_tree_is_named_by_its_path(read):
    (ost,) = read("lustre/iml-agent/2.5.0/oss/proc/fs/lustre/obdfilter/lustre-OST0000/stats", "ost")
    assert (ost.id["target"], ost.clock) == ("lustre-OST0000", 1418049063.091844)


def test_recovery_under_way(read):
    (mdt,) = read("lustre/lustrefs-exporter/recovery-recovering.txt", "mdt", target="fs-MDT0002")
    assert mdt.values == {
        "recovery_status": "RECOVERING",
        "recovery_remaining_seconds": 119,
        "recovery_connected_clients": 3,
        "recovery_expected_clients": 7,
        "recovery_completed_clients": 3,
    }


def test_jobs(read):
    assert read("lustre/iml-agent/2.3", "job", job="dd.0")[0].values["read_bytes"] == 671088640
    (job,) = read("lustre/lustrefs-exporter/jobstats-ost-histograms.txt", "job", job="SLURM_JOB10:0:es18kxe-co-client")
    assert (job.values["write_bytes"], job.values["write_seconds"]) == (11025514496, 7.304967)
    (wrapped,) = read("lustre/lustrefs-exporter/server-testfs-jobstats.txt", "job")
    assert wrapped.values["open_seconds"] == 0.000185
    assert len(read("lustre/gsi-lustre_exporter/OST0000-job_stats-empty-id.txt", "job", job="", target="OST0000")) == 1


def test_the_only_flaws_found_are_the_two_negative_sums(captures):
    read = [each for folder in ("lustre", "infiniband", "raid", "host") for each in read_captures([captures / folder])]
    notices = [notice for each in read if each.report.records for notice in each.report.notices]
    notices = [each for each in notices if "ibpanic" not in each.message]
    assert [(each.file.rpartition("_")[2], each.line) for each in notices] == [("ddn194.txt", 375), ("ddn194.txt", 389)]


def test_infiniband_trees(read):
    (port,) = read("infiniband/sysfs-procfs", "port", device="mlx5_0")
    assert (port.values["transmit_bytes"], port.id["guid"]) == (2880761508848 * 4, "0a7f:bc12:45ef:d23b")
    assert read("infiniband/gpud/sys", "port", device="mlx5_bond_0")[0].values["saturated"] == ["buffer_overruns"]
    (iwarp,) = read("infiniband/sysfs-node-exporter", "port")
    assert iwarp.values.keys() == {"state", "physical_state", "rate", "rate_bytes_per_second", "lanes"}


def test_diskstats(read):
    (sdc,) = read("host/node-exporter/diskstats.txt", "block_device", device="sdc")
    assert (sdc.values["read_bytes"], sdc.values["flush_seconds"]) == (1657779 * 512, 1.944)


def test_eseries_inventory(read):
    (failed,) = read("raid/eseries-exporter/drives.json", "disk", wwn="5000C5006344C227")
    assert (failed.values["status"], failed.id["tray"], failed.id["slot"]) == ("failed", 0, 53)
    assert len(read("raid/eseries-exporter/hardware-inventory.json", "cache_memory")) == 2
    assert read("raid/eseries-harvest/volumes.json", "volume", name="1")[0].values["capacity_bytes"] == 2858730229760


def test_eseries_statistics(read):
    (disk,) = read("raid/eseries-harvest/live-statistics.json", "disk", serial="S492NA0M401823")
    assert (disk.values["read_ops"], disk.values["read_seconds"], disk.clock) == (24562, 6.441648, 1767069729)
    (reset,) = read("raid/eseries-harvest/live-statistics-after-reset.json", "volume", name="11")
    assert reset.epoch == "1767065605000/070000000000000000000002"
    (rates,) = read("raid/eseries-exporter/analysed-drive-statistics.json", "disk", wwn="5000C50063148F3F")
    assert rates.values["read_latency_seconds"] == pytest.approx(0.0107997652)
    assert rates.values["read_bytes_per_second"] == pytest.approx(1627 * 39620.99569760295 / 61)
    assert rates.values["max_read_latency_seconds"] == 0.21875
    assert "read_ops" not in rates.values
