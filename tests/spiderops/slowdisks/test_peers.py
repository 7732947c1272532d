"""What a member is compared with."""

import time
from dataclasses import replace

from spiderops.slowdisks._traces import ost_trace
from spiderops.slowdisks.detection import read_trace
from tests.support.database import now, ost, poll


def test_an_osts_size_is_known_whichever_of_its_sources_answered_last(db):
    poll("oss1", time.time(), ost(0, total_bytes=2**40), ost(1, total_bytes=2**44))
    details = [replace(ost(index, setting_brw_size=4), source="lustre-detail") for index in (0, 1)]
    poll("oss1", time.time(), *details, collector="lustre-detail")
    assert [member.model for member in ost_trace(now())[1].members] == ["40", "44"]


def test_a_csv_can_tell_flash_from_disk():
    trace, _ = read_trace(
        ["time,group,disk,latency_ms,media", "1780000000,a,d1,8,hdd", "1780000000,b,d2,1,ssd"], "file"
    )
    assert [member.media for member in trace.members] == ["hdd", "ssd"]
