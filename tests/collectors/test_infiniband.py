import pytest

from collectors.captures import read_captures
from collectors.infiniband.sysfs import INFINIBAND, parse_sysfs_listing
from collectors.transports import CommandResult
from collectors.transports.local import LocalShell
from spiderops.metrics.families import FAMILIES
from tests.support import samples


def values(*lines):
    return parse_sysfs_listing("".join(f"mlx4_0/ports/1/{line}\n" for line in lines)).records[0].values


def write_tree(folder):
    for line in samples.INFINIBAND.splitlines():
        path, _, text = line.removeprefix("/sys/class/infiniband/").partition(":")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text + "\n")


def test_data_is_counted_in_words_of_four_bytes():
    (port,) = parse_sysfs_listing(samples.INFINIBAND).records
    assert port.id == {"device": "mlx5_0", "port": 1, "guid": "0002:c903:0000:0001"}
    assert (port.values["transmit_bytes"], port.values["rate_bytes_per_second"]) == (1000, 12.5e9)


@pytest.mark.parametrize(("count", "saturated"), [(65534, None), (65535, ["symbol_errors"]), (65536, None)])
def test_only_a_counter_exactly_at_its_maximum_is_saturated(count, saturated):
    assert values(f"counters/symbol_error:{count}").get("saturated") == saturated


def test_the_wide_counter_of_old_drivers_wins():
    found = values("counters/port_rcv_data:4294967295", "counters_ext/port_rcv_data_64:5000000000")
    assert found == {"receive_bytes": 20_000_000_000}


def test_a_counter_without_a_value_is_unknown():
    assert values("counters/symbol_error:N/A (no PMA)", "counters/link_downed:2") == {"link_downs": 2}


def test_a_live_sys_with_linked_adapters_reads_like_the_listing(tmp_path):
    write_tree(tmp_path / "devices")
    (tmp_path / "sys/class/infiniband").mkdir(parents=True)
    (tmp_path / "sys/class/infiniband/mlx5_0").symlink_to(tmp_path / "devices/mlx5_0")
    (capture,) = read_captures([tmp_path / "sys"])
    assert capture.report.records == parse_sysfs_listing(samples.INFINIBAND).records


def test_the_polling_command_reads_a_tree(tmp_path):
    write_tree(tmp_path)
    command = INFINIBAND.command("").replace("/sys/class/infiniband", str(tmp_path))
    report = INFINIBAND.parse(LocalShell().run(command, 30))
    assert (report.records, report.notices) == (parse_sysfs_listing(samples.INFINIBAND).records, [])


def test_polling_reads_the_transport_counters_that_are_stored(tmp_path):
    stored = FAMILIES["port_transport"].counters
    (tmp_path / "mlx5_0/ports/1/hw_counters").mkdir(parents=True)
    for name in (*stored, "rx_read_requests"):
        (tmp_path / "mlx5_0/ports/1/hw_counters" / name).write_text("4\n")
    command = INFINIBAND.command("").replace("/sys/class/infiniband", str(tmp_path))
    assert INFINIBAND.parse(LocalShell().run(command, 30)).records[0].values == dict.fromkeys(stored, 4)


def test_a_garbled_reply_does_not_say_that_other_ports_are_gone():
    report = INFINIBAND.parse(CommandResult(samples.INFINIBAND + "mlx5_1/ports/1/sta", "", 0))
    assert (len(report.records), [each.line for each in report.notices], report.complete) == (1, [6], set())
