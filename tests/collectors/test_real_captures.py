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


TREE = "ziyht-lustre_exporter/2.12.5-ldiskfs-mds"
# The exporter's metric: our value, and how many of our units make one of its.
OF_HOST = {
    "lustre_health_healthy": ("healthy", 1),
    "lustre_lnet_mem_used": ("lnet_memory_bytes", 1),
    "lustre_mem_used": ("memory_bytes", 1),
    "lustre_mem_used_max": ("peak_memory_bytes", 1),
}
OF_TARGET = {
    "lustre_capacity_kilobytes": ("total_bytes", 1024),
    "lustre_free_kilobytes": ("free_bytes", 1024),
    "lustre_available_kilobytes": ("available_bytes", 1024),
    "lustre_inodes_maximum": ("total_inodes", 1),
    "lustre_inodes_free": ("free_inodes", 1),
    "lustre_exports_total": ("exports", 1),
    "lustre_exports_dirty_total": ("dirty_bytes", 1),
    "lustre_exports_granted_total": ("granted_bytes", 1),
    "lustre_exports_pending_total": ("pending_bytes", 1),
    "lustre_connected_clients": ("clients", 1),
    "lustre_changelog_current_index": ("changelog_index", 1),
    "lustre_lock_count_total": ("lock_count", 1),
    "lustre_lock_timeout_total": ("lock_timeouts", 1),
    "lustre_lock_contended_total": ("setting_contended_locks", 1),
    "lustre_lock_contention_seconds_total": ("setting_contention_seconds", 1),
    "lustre_stats_total": ("{operation}_ops", 1),
    "lustre_stats_time_total": ("{operation}_seconds", 1e-6),
    "recovery_status_completed_clients": ("recovery_completed_clients", 1),
    "recovery_status_duration_seconds": ("recovery_seconds", 1),
}
# Extremes over a counter's whole life, and a start that this build counts from boot.
NOT_KEPT = ("lustre_stats_time_min", "lustre_stats_time_max", "lustre_brw_stats_start_time")


def our_value(records, metric, labels):
    """What we read for one of the exporter's samples, in its unit."""

    def find(*kinds, **names):
        return [each for each in records if each.kind in kinds and all(each.id.get(k) == v for k, v in names.items())]

    def value(found, key, factor=1):
        (amount,) = [each.values[key] for each in found if key in each.values]
        return round(amount / factor)

    target, operation = labels.get("target"), labels.get("operation")
    targets = find("ost", "mdt", "mgt", target=target)
    owner = {"type": labels.get("accounting"), "owner": int(labels.get("id", 0))}
    if metric in OF_HOST or metric in OF_TARGET:
        key, factor = (OF_HOST | OF_TARGET)[metric]
        return value(targets if target else find("host"), key.format(**labels), factor)
    if metric == "recovery_status":
        return ["COMPLETE", "INACTIVE"].index(targets[0].values["recovery_status"])
    if metric.startswith("lustre_quota_used"):
        unit = ("used_bytes", 1024) if metric.endswith("kbytes") else ("used_inodes", 1)
        return value(find("quota", target=target, **owner), *unit)
    if metric.startswith("lustre_quota"):
        unit, factor = ("bytes", 1024) if labels["manager"] == "dt" else ("inodes", 1)
        limits = find("quota_limit", pool=labels["pool"] or None, **owner)
        return value(limits, f"{metric.rpartition('_')[2]}_{unit}", factor)
    if metric.startswith("lustre_client_export"):
        unit, factor = ("ops", 1) if metric.endswith("stats") else ("seconds", 1e-6)
        return value(find("export", target=target, nid=labels["nid"]), f"{labels['name']}_{unit}", factor)
    if metric.startswith("lustre_client_stats"):
        found = find("client", mount=target.rpartition("-")[2])
    elif metric == "lustre_stats_start_time":
        found = find("service", service="mgs") if target == "MGS" else targets
    else:
        found = find("service", service=re.fullmatch(r"lustre_(?:mds_|oss_)?(\w+)_stats.*", metric)[1])
    if metric.endswith("start_time"):
        return int(found[0].epoch)
    sampled = "requests" if operation.startswith("req_") else "free_buffers_samples"
    return value(found, sampled if operation.startswith("req") else f"{operation}_ops")


def test_every_sample_of_the_origins_exporter_agrees(captures):
    compared = 0
    for expected in (captures / "lustre").rglob("*.expected.prom"):
        (capture,) = read_captures([expected.with_name(expected.name.replace(".expected.prom", ".txt"))])
        for metric, text, amount in re.findall(r"^(\w+)\{(.*)\} (\S+)$", expected.read_text(), re.M):
            if metric not in NOT_KEPT:
                labels = dict(re.findall(r'(\w+)="(.*?)"', text))
                assert our_value(capture.report.records, metric, labels) == int(amount), (metric, labels)
                compared += 1
    assert compared > 200


def test_every_lustre_capture_is_read(captures):
    unread = [each.path for each in read_captures([captures / "lustre"]) if not each.report.records]
    assert [each for each in unread if each.suffix != ".prom" and not each.stem[:4].isupper()] == []


@pytest.mark.parametrize(
    ("path", "kind", "names", "values"),
    [
        ("lmt/2.15.4-zfs", "lnet", {}, {"sent_bytes": 637856992, "dropped_messages": 4, "routers": 6}),
        ("lmt/2.15.4-zfs", "histogram", {"target": "lflood-OST0001", "histogram": "disk_io_size"}, {"read_8": 7}),
        ("lmt/2.15.4-zfs", "ost", {"target": "lflood-OST0001"}, {"write_ios": 1703982, "small_write_ios": 0}),
        ("lustrefs-exporter/lnetctl-stats-show.txt", "lnet", {}, {"received_bytes": 254091008, "resend_count": 0}),
        ("lustrefs-exporter/lnetctl-global-show.txt", "host", {}, {"setting_lnet_transaction_timeout": 150}),
        (
            "lustrefs-exporter/lnetctl-net-show-v4.txt",
            "nid",
            {"nid": "172.16.0.24@tcp", "interfaces": ["mlxen0"]},
            {"status": "up", "sent_messages": 464970, "health_value": 1000},
        ),
        (
            "datadog/lnetctl-peer-show.txt",
            "peer",
            {"nid": "172.31.16.218@tcp"},
            {"min_credits": 6, "network_timeouts": 4},
        ),
        ("datadog/lctl-dl-yaml-oss.txt", "lustre_device", {"name": "OSS"}, {"state": "UP", "references": 3}),
        (
            "pytokio/lctl-dl-t.txt",
            "lustre_device",
            {"name": "snx11035-OST0014-osc-ffff885f81a64000", "nid": "10.100.101.25@o2ib2"},
            {"state": "UP"},
        ),
        ("pytokio/lfs-df.txt", "ost", {"target": "snx11035-OST0001"}, {"used_bytes": 64867282280 * 1024}),
        ("pytokio/lfs-df.txt", "filesystem", {"filesystem": "snx11036"}, {"total_bytes": 3267635448672 * 1024}),
        ("lustrefs-exporter/osp-active.txt", "mdt", {}, {"inactive_targets": ["tesfs-OST0001"]}),
        ("lustrefs-exporter/osc-state.txt", "import", {"target": "tesfs-OST0000"}, {"state": "DISCONN"}),
        ("gsi-lustre_exporter/changelog-users-2.12.txt", "mdt", {}, {"changelog_backlog": 34, "changelog_readers": 2}),
        (TREE, "import", {"mount": "ffff8b4e2f3ee000", "target": "public1-OST0000"}, {"timeouts": 34, "state": "FULL"}),
        (TREE, "quota", {"type": "user", "owner": 1001}, {"used_inodes": 694629, "used_bytes": 655616 * 1024}),
        (TREE, "quota_limit", {"filesystem": "public1", "owner": 1024}, {"hard_bytes": 524288000 * 1024}),
        ("ziyht-lustre_exporter/mdt-exports-stats.txt", "export", {"nid": "10.10.58.10@o2ib"}, {"open_ops": 56344}),
    ],
)
def test_lustre_values(read, path, kind, names, values):
    (record,) = read(f"lustre/{path}", kind, **names)
    assert {name: record.values.get(name) for name in values} == values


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
