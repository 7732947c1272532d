import time

from django.db import connection
from django.test.utils import CaptureQueriesContext

from spiderops.inventory.identity import IN_SLOT, MEMBER_OF, PART_OF, STORED_ON
from spiderops.inventory.models import Component, Link
from spiderops.whyslow._scope import Scope
from tests.support.database import component, now, ost, poll


def made(kind, name, **parents):
    part = Component.objects.create(kind=kind, key=name, name=name, first_seen=now())
    for relation, parent in parents.items():
        Link.objects.create(child=part, relation=relation, parent=parent, since=now())
    return part


def test_the_targets_behind_many_disks_take_one_query(db):
    poll("oss1", time.time(), ost(0), ost(1), ost(2))
    targets, disks, slots = [component(f"fs-OST000{n}") for n in range(3)], [], []
    for target in targets:
        group = made("raid_group", f"{target}/group")
        volume = made("volume", f"{target}/volume", **{PART_OF: group})
        Link.objects.create(child=target, relation=STORED_ON, parent=volume, since=now())
        slots += [made("slot", f"{target}/slot{n}") for n in range(5)]
        disks += [made("disk", f"{slot}/disk", **{MEMBER_OF: group, IN_SLOT: slot}) for slot in slots[-5:]]
    scope = Scope([component("fs")], now(), now())
    with CaptureQueriesContext(connection) as queries:
        assert scope.behind(*disks[:10]) == {targets[0].id, targets[1].id}
    assert len(queries) == 1
    assert scope.behind(slots[-1], targets[0]) == {targets[2].id, targets[0].id}
