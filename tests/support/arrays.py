"""A small array with stored latencies, for the tests of replacements and reports."""

from datetime import timedelta

from django.db import transaction

from collectors.records import Record
from spiderops.inventory.models import Component
from spiderops.metrics.families import FAMILIES
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.site import Site
from spiderops.slowdisks.binning import bin_components
from spiderops.slowdisks.replacements import track
from tests.support.database import disk, now, poll


class Array:
    """Three groups, A to C, of six disks. The disk `A1` has the serial number `SA1`."""

    def __init__(self):
        self.disks = {f"{group}{n}": {} for group in "ABC" for n in range(6)}
        self.slots = {wwn: slot for slot, wwn in enumerate(self.disks, 1)}
        self.rebuilding = set()
        self.report()

    def report(self, time=None):
        records = [disk(wwn, self.slots[wwn], wwn[0], **values) for wwn, values in self.disks.items()]
        for group in "ABC":
            has_failed = any(wwn[0] == group and each.get("status") == "failed" for wwn, each in self.disks.items())
            state = {"status": "degraded" if has_failed or group in self.rebuilding else "optimal"}
            action = {"action": "reconstructing" if group in self.rebuilding else "none"}
            records += [
                Record("raid_group", "eseries-inventory", {"wwn": group, "name": group}, state),
                Record("volume", "eseries-inventory", {"wwn": f"V{group}", "raid_group": group}, state | action),
            ]
        poll("ef1", (time or now()).timestamp(), *records)
        track(Site(), now())

    def swap(self, old, new):
        del self.disks[old]
        self.disks[new], self.slots[new] = {}, self.slots[old]
        self.rebuilding.add(old[0])
        self.report()

    def work(self, hours=range(1, 80), only=None, **slowness):
        ids = dict(Component.objects.filter(kind="disk", key__in=only or self.disks).values_list("key", "id"))
        rows = [
            (now() - timedelta(hours=hour), number, 3600, 5e9, 0, 5000, 0, 50 * slowness.get(wwn, 1), 0, 0, 0, 0, 0)
            for hour in hours
            for wwn, number in ids.items()
        ]
        with transaction.atomic():
            write_samples(FAMILIES["disk"], rows)
        roll_up()
        bin_components(Site(), now())
        self.report()
