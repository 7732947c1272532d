import gc
import json
import socket
import time

import httpx
import pytest

from collectors.raid.eseries import ESERIES, parse_eseries
from collectors.records import CollectionError
from collectors.transports import RefusedRequest
from collectors.transports.https import HttpsClient
from tests.support import samples

DISKS, VOLUMES = ESERIES


def test_drive_statistics():
    (disk,) = parse_eseries(samples.DRIVE_STATISTICS).records
    assert disk.id["wwn"] == "5000C500AAAA0001"
    assert (disk.values, disk.clock) == ({"read_ops": 20, "read_bytes": 4096, "read_seconds": 0.15}, 1700000000)


def test_the_other_controller_starts_a_new_series():
    texts = (samples.DRIVE_STATISTICS, samples.DRIVE_STATISTICS.replace('0001",\n  "diskId', '0002",\n  "diskId'))
    assert len({parse_eseries(text).records[0].epoch for text in texts}) == 2


@pytest.mark.parametrize("bad", ["-1", '"many"', "NaN", "1e999", "true", "[]"])
def test_a_bad_field_costs_only_itself(bad):
    report = parse_eseries(samples.DRIVE_STATISTICS.replace("20.0", bad))
    assert report.records[0].values == {"read_bytes": 4096, "read_seconds": 0.15}
    assert "[0]: readOps" in report.notices[0].message


def test_a_drive_listed_twice_counts_once():
    assert len(parse_eseries(json.dumps(json.loads(samples.DRIVE_STATISTICS) * 2)).records) == 1


def test_broken_json_is_placed_and_deep_json_refused():
    assert parse_eseries(samples.DRIVE_STATISTICS.replace("4096", "40 96")).notices[0].line == 8
    assert "nested" in parse_eseries("[" * 100_000).notices[0].message


class FlakyWeb:
    def __init__(self, status):
        self.status, self.paths = status, []

    def get(self, path, deadline):
        self.paths.append(path)
        if path.endswith("drive-statistics"):
            return samples.DRIVE_STATISTICS
        raise RefusedRequest("refused", self.status)


def test_one_failing_path_spoils_only_its_part():
    report = DISKS.collect(FlakyWeb(424), 0, None)
    assert (len(report.records), len(report.notices), report.complete) == (1, 4, {"eseries-disk-statistics"})


def test_a_wrong_password_is_tried_once():
    web = FlakyWeb(401)
    with pytest.raises(CollectionError):
        DISKS.collect(web, 0, None)
    assert web.paths == ["/devmgr/v2/storage-systems/1"]


def collect(simulator, first_urls=(), timeout=30, **changes):
    group = simulator.site.controllers[0]
    options = {"user": group.user, "password": group.password.read(), "ca_file": group.ca_file} | changes
    client = HttpsClient([*first_urls, *group.urls], **options)
    try:
        return VOLUMES.collect(client, time.monotonic() + timeout, "ef1")
    finally:
        client.close()


def test_the_partner_answers_for_a_controller_that_hangs(simulator):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        report = collect(simulator, [f"https://127.0.0.1:{mute.getsockname()[1]}"], timeout=6)
    assert (len(report.records), report.notices) == (14, [])


def test_tls_is_verified(simulator):
    with pytest.raises(CollectionError, match="ca_file"):
        collect(simulator, ca_file=None)


def test_a_reply_is_freed_without_the_garbage_collector(simulator):
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is httpx.Response for each in gc.get_objects())
        assert collect(simulator).records
        assert sum(type(each) is httpx.Response for each in gc.get_objects()) == before
    finally:
        gc.enable()


def test_a_refused_login_says_what_to_check_and_hides_the_password(simulator):
    with pytest.raises(CollectionError, match="check the user and password") as error:
        collect(simulator, password="hunter2")
    assert "hunter2" not in str(error.value)


def test_a_refused_password_is_not_sent_again(simulator):
    group = simulator.site.controllers[0]
    client = HttpsClient(group.urls, user="monitor", password="wrong", ca_file=group.ca_file)
    for _ in range(2):
        with pytest.raises(RefusedRequest, match="401"):
            VOLUMES.collect(client, time.monotonic() + 30, "ef1")
        # Were it sent again, it would now be accepted.
        simulator._https.authorization = b"Basic bW9uaXRvcjp3cm9uZw=="
    client.close()
