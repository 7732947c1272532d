import time

import pytest

from collectors.records import Record
from spiderops.inventory import topology
from spiderops.inventory.models import Component, Link, Reading, Source
from spiderops.metrics.models import DirtyBucket
from spiderops.polling import commit as commit_module
from spiderops.polling.commit import commit
from spiderops.polling.models import Receipt
from spiderops.times import from_epoch
from tests.support.database import POLLER, batch, column, component, disk, host, ost, poll

pytestmark = pytest.mark.usefixtures("db")

T = 1_750_000_000


def written():
    return column("samples_ost", "write_bytes")


def history(name, relation):
    links = Link.objects.filter(child__name=name, relation=relation).order_by("id")
    return [(each.parent.name, each.since.timestamp() - T, each.until and each.until.timestamp() - T) for each in links]


def test_the_first_poll_gives_gauges_and_a_baseline_and_the_second_an_interval():
    poll("oss1", T, ost(write_bytes=100, used_bytes=5))
    assert (written(), column("samples_target", "used_bytes")) == ([], [5])
    poll("oss1", T + 10, ost(write_bytes=130, used_bytes=6))
    assert (written(), column("samples_ost", "seconds"), column("samples_ost", "read_bytes")) == ([30], [10], [None])


def test_a_batch_that_comes_again_is_stored_once_even_after_its_receipt_is_gone():
    batches = [batch("oss1", T + 10 * n, ost(write_bytes=n, used_bytes=n)) for n in range(3)]
    assert commit([*batches[:2], batches[1]], poller=POLLER).batches == 2
    assert commit(batches, poller=POLLER).batches == 1
    Receipt.objects.all().delete()
    assert commit(batches, poller=POLLER).batches == 0
    assert (written(), column("samples_target", "used_bytes")) == ([1, 1], [0, 1, 2])


def test_a_failure_midway_leaves_nothing_and_the_retry_everything(monkeypatch):
    poll("oss1", T, ost(write_bytes=100))
    second = batch("oss1", T + 10, ost(write_bytes=150), ost(1))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(commit_module, "_save_health", lambda *_: 1 / 0)
        commit([second], poller=POLLER)
    assert (written(), Receipt.objects.count(), DirtyBucket.objects.count(), Reading.objects.count()) == ([], 1, 0, 1)
    commit([second], poller=POLLER)
    assert written() == [50]


def test_a_poller_that_lost_its_lease_is_fenced_and_the_next_loses_nothing():
    poll("oss1", T, ost(write_bytes=100))
    Source.objects.update(poller="next")
    assert poll("oss1", T + 10, ost(write_bytes=110)).batches == 0
    commit([batch("oss1", T + 30, ost(write_bytes=160))], poller="next")
    assert (written(), column("samples_ost", "seconds")) == ([60], [30])


def test_a_target_keeps_one_history_across_a_failover_and_back():
    polls = [("oss1", 100), ("oss1", 110), ("oss2", 500), ("oss2", 520), ("oss1", 900), ("oss1", 930)]
    for step, (server, total) in enumerate(polls):
        poll(server, T + 10 * step, ost(write_bytes=total))
    assert written() == [10, 20, 30]
    assert set(column("samples_ost", "component_id")) == {component("fs-OST0000").id}
    assert history("fs-OST0000", "served_by") == [("oss1", 0, 20), ("oss2", 20, 40), ("oss1", 40, None)]


def test_only_a_complete_reply_makes_a_target_missing_and_the_partner_clears_it():
    def missing():
        return Reading.objects.filter(missing_since__isnull=False).count()

    poll("oss1", T, ost(0), ost(1))
    poll("oss1", T + 10, complete=False, error="timed out")
    poll("oss1", T + 20, ost(0), complete=False)
    assert missing() == 0
    poll("oss1", T + 30, ost(0))
    assert missing() == 1
    poll("oss2", T + 35, ost(1))
    poll("oss1", T + 40, ost(0))
    assert missing() == 0


def test_a_cached_reply_is_no_idle_interval():
    for step, (clock, total) in enumerate([(0, 0), (0, 0), (0, 0), (30, 300)]):
        poll("oss1", T + 10 * step, ost(clock=clock, write_bytes=total))
    assert (written(), column("samples_ost", "seconds")) == ([300], [30])


def test_polling_goes_on_after_the_clock_is_set_back():
    now = round(time.time())
    for moment, total in ((now + 86400, 0), (now - 10, 50), (now, 70)):
        poll("oss1", moment, ost(write_bytes=total))
    assert written() == [20]
    assert Source.objects.get().last_success == from_epoch(now)


def test_a_failed_poll_is_recorded_and_keeps_the_last_success():
    commit([batch("oss1", T, host(health="healthy")), batch("oss1", T + 10, complete=False, error="no")], poller=POLLER)
    assert Source.objects.values_list("last_success", "last_attempt", "error").get() == (
        from_epoch(T),
        from_epoch(T + 10),
        "no",
    )


def test_a_new_disk_in_a_slot_retires_the_old_one_and_swapped_disks_both_stay():
    poll("ef1", T, disk("A", 1), disk("B", 2), disk("C", 3))
    poll("ef1", T + 60, disk("N", 1), disk("B", 3), disk("C", 2))
    retired = Component.objects.exclude(retired_at=None).values_list("name", "retired_reason")
    assert list(retired) == [("SA", "replaced by SN")]
    assert history("SA", "in_slot") == [("ef1/tray1/slot1", 0, 60)]
    assert history("SB", "in_slot") == [("ef1/tray1/slot2", 0, 60), ("ef1/tray1/slot3", 60, None)]


def test_statistics_never_overrule_the_inventory():
    names = {"wwn": "A", "enclosure": "0E01", "slot": 9}
    poll("ef1", T, Record("disk", "eseries-disk-statistics", names))
    poll("ef1", T + 10, disk("A", slot=1))
    poll("ef1", T + 20, Record("disk", "eseries-disk-statistics", names))
    assert history("SA", "in_slot")[-1] == ("ef1/tray1/slot1", 10, None)


def test_a_port_with_a_guid_keeps_its_identity_under_another_name():
    for step, device in enumerate(("mlx5_0", "mlx5_1")):
        poll("oss1", T + step, Record("port", "infiniband", {"device": device, "port": 1, "guid": "0002:c903"}))
    assert [each.name for each in Component.objects.filter(kind="port")] == ["oss1/mlx5_1/1"]


def test_retiring_a_server_spares_its_targets_and_a_new_report_brings_it_back():
    records = (host(health="healthy"), ost(), Record("service", "lustre", {"service": "ost_io"}))
    poll("oss1", T, *records)
    assert topology.retire(component("oss1"), "sold", from_epoch(T + 5)) == 2
    assert component("fs-OST0000").retired_at is None
    poll("oss1", T + 10, *records)
    assert not Component.objects.exclude(retired_at=None).exists()
    assert history("oss1/ost_io", "part_of") == [("oss1", 0, 5), ("oss1", 10, None)]


def test_an_mgt_stays_itself_when_it_gains_a_file_system():
    for step, served in enumerate((["scratch"], ["home", "scratch"])):
        poll("mgs1", T + step, Record("mgt", "lustre", {"target": "MGS", "filesystems": served}))
    assert Component.objects.filter(kind="mgt").count() == 1
    assert Reading.objects.get().missing_since is None
