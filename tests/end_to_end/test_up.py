"""`spiderops up` on real input: this machine, a real OpenSSH server, and real captures."""

import os
import signal
from pathlib import Path

import psycopg
import pytest

from collectors.host.diskstats import parse_diskstats
from spiderops.inventory.identity import describe
from spiderops.stack import StateFolder, Supervisor, start_redis
from tests.support import samples
from tests.support.processes import Product, eventually, spiderops


@pytest.fixture
def own_disks():
    records = parse_diskstats(Path("/proc/diskstats").read_text()).records
    names = {record.id["device"] for record in records if describe(record, "")}
    if not names:
        pytest.skip("this machine's /proc/diskstats shows no disk in use")
    return names


def assert_disks_are_charted(product, page, own_disks):
    devices = product.api("components", kind="block_device")["items"]
    assert {each["attributes"]["device"] for each in devices} == own_disks
    product.log_in(page)
    chart = page.locator("figure.chart", has_text="Disk writes")
    chart.locator(".scatterlayer .trace").first.wait_for(state="attached")
    assert any(each["name"] in chart.text_content() for each in devices)
    assert "simulated" not in page.content()


def test_with_no_site_file_it_charts_this_machines_disks(tmp_path, page, own_disks):
    with Product(tmp_path / "state", "up") as product:
        assert_disks_are_charted(product, page, own_disks)
        assert product.api("problems")["items"] == []


def test_with_a_site_file_it_does_so_through_openssh_on_existing_servers(tmp_path, db, page, own_disks, sshd):
    (tmp_path / "site.toml").write_text(
        f'[ssh]\nport = {sshd.port}\nkey_file = "{sshd.key}"\nknown_hosts = "{sshd.known_hosts}"\n'
        'config_file = "/dev/null"\n[polling]\ninterval = "2s"\n[[servers]]\nnodes = "127.0.0.1"\n'
    )
    other = StateFolder(tmp_path / "other")
    with Supervisor(other.folder("logs"), print) as supervisor:
        servers = {"DATABASE_URL": db, "REDIS_URL": start_redis(other, supervisor)}
        with Product(tmp_path / "state", "up", "--config", tmp_path / "site.toml", env=servers) as product:
            assert_disks_are_charted(product, page, own_disks)
    assert sshd.logins == 1
    assert not (product.state / "services").exists()


@pytest.mark.database
def test_real_captures_show_on_the_page_in_rest_and_in_nagios(tmp_path, page, captures):
    state, lustre = tmp_path / "state", captures / "lustre"
    # The first with nothing running, and the rest into the running product.
    assert spiderops("ingest", lustre / "lmt/2.15.4-zfs", captures / "infiniband", "--state-dir", state).returncode == 0
    with Product(state, "up") as product:
        healthy = lustre / "lustrefs-exporter/server-stats-on-name-line.txt"
        assert spiderops("ingest", healthy, "--host", "mds1", "--state-dir", state).returncode == 0
        assert "CRITICAL" not in product.check("lustre-health").stdout
        assert spiderops("ingest", lustre, captures / "raid", "--state-dir", state).returncode == 0

        result = product.check("lustre-health")
        assert result.returncode == 2
        assert "server-not-healthy-truncated-jobids reports NOT HEALTHY" in result.stdout
        assert "disk Z1Z7VCLR0000R528XHB1 in e5660-01/tray0/slot53" in product.check("raid").stdout
        shown = {
            "lflood-OST0003",
            "public1-MDT0000",
            "gpud/mlx5_0/1",
            "S492NA0M401823",
            "eseries-test-system/vmware-hdd4",
        }
        assert shown <= {each["name"] for each in product.api("components")["items"]}
        (fullness,) = product.api("metrics/target.fullness", component="public1-MDT0000")["series"]
        assert 0 < fullness["points"][0][1] < 1
        product.log_in(page)
        assert shown == {product.api("search", q=name)["items"][0]["name"] for name in shown}
        page.goto(f"{product.url}/problems")
        assert page.get_by_text("server-not-healthy-truncated-jobids reports NOT HEALTHY").is_visible()


@pytest.mark.database
def test_polls_wait_on_disk_while_the_database_is_away_and_arrive_once(tmp_path):
    """A stand-in for lctl writes one more MiB at each poll, so a lost or doubled poll shows."""
    (tmp_path / "count").write_text("0")
    (tmp_path / "dump").write_text(samples.oss(written=2**20).replace("1048576 18000", "@ 18000"))
    (tmp_path / "lctl").write_text(
        f"#!/bin/sh\ncd {tmp_path}; n=$(($(cat count) + 1)); echo $n >next; mv next count\n"
        'sed "s/@/$((n * 1048576))/" dump\n'
    )
    (tmp_path / "lctl").chmod(0o755)
    site = '[[servers]]\nnodes = "oss1"\ntransport = "local"\ninterval = 1\nsources = ["lustre"]\n'
    (tmp_path / "site.toml").write_text(site)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def polls():
        return int((tmp_path / "count").read_text())

    with Product(tmp_path / "state", "up", "--config", tmp_path / "site.toml", env=path) as product:
        url = StateFolder(product.state).published()["DATABASE_URL"]
        with psycopg.connect(url.removesuffix("spiderops") + "postgres", autocommit=True) as server:
            server.execute("ALTER DATABASE spiderops ALLOW_CONNECTIONS false")
            server.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'spiderops'")
            eventually(lambda: len(list((product.state / "poller").glob("*.gz"))) >= 6)
            assert product.check("lustre-health").returncode == 2
            poller = product.pid("poller")
            os.kill(poller, signal.SIGTERM)
            eventually(lambda: product.pid("poller") != poller)
            made = polls()
            eventually(lambda: polls() > made + 2)
            server.execute("ALTER DATABASE spiderops ALLOW_CONNECTIONS true")
        made = polls()
        with psycopg.connect(url, autocommit=True) as database:
            eventually(
                lambda: (
                    (database.execute("SELECT sum(write_bytes) FROM samples_ost").fetchone()[0] or 0) >= made * 2**20
                )
            )
            sizes = [size / 2**20 for (size,) in database.execute("SELECT write_bytes FROM samples_ost")]
    # A poll that was under way as the poller stopped is folded into the next.
    assert set(sizes) <= {1, 2}
    assert sizes.count(2) <= 1


@pytest.mark.parametrize(
    ("variable", "url"),
    [("DATABASE_URL", "postgresql://u:hunter2@127.0.0.1:1/x"), ("REDIS_URL", "redis://:hunter2@127.0.0.1:1")],
)
def test_an_unreachable_server_is_a_clear_error_without_its_password(tmp_path, variable, url):
    result = spiderops("up", "--state-dir", tmp_path, "--port", Product(tmp_path).port, env={variable: url})
    assert (result.returncode, f"cannot connect to {variable}" in result.stderr) == (1, True)
    assert "hunter2" not in result.stderr


def test_a_mistake_in_the_site_file_exits_2_before_anything_starts(tmp_path):
    (tmp_path / "site.toml").write_text("[[servers]]\nnode = 'oss1'\n")
    result = spiderops("up", "--config", tmp_path / "site.toml", "--state-dir", tmp_path / "state")
    assert (result.returncode, (tmp_path / "state").exists()) == (2, False)
    assert "site.toml:2: servers[0].node: unknown key; did you mean nodes?" in result.stderr
