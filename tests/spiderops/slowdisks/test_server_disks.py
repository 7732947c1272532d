"""A disk that only SMART tells of, such as a server's own, belongs to no array."""

import time

from collectors.records import Record
from spiderops.site import Site
from spiderops.slowdisks import replacements
from tests.support.database import component, disk, now, poll


def poll_failing_boot_disk():
    record = Record("smart_disk", "smart", {"model": "SSD", "serial": "BOOT1"}, {"failure_predicted": True})
    poll("oss1", time.time(), record, collector="smart")


def test_it_does_not_stop_the_queue_of_the_arrays_disks(db):
    poll_failing_boot_disk()
    poll("ef1", time.time(), disk(status="failed"), collector="eseries-disks")
    replacements.track(Site(), now())
    assert [step.replacement.disk.name for step in replacements.queue(Site(), now())] == ["S5000A"]


def test_safe_offline_says_why_it_cannot_judge_it(client):
    poll_failing_boot_disk()
    reply = client.get(f"/api/v1/components/{component('SSD/BOOT1').id}/safe-offline")
    assert (reply.status_code, "only SMART tells of" in reply.text) == (400, True)
