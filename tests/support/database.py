"""Pointing Django at a database, and putting batches into it."""

from datetime import UTC, datetime

from django.db import connection

from collectors.records import Record
from spiderops.inventory.models import Component, Source
from spiderops.polling.batch import Batch
from spiderops.polling.commit import commit
from spiderops.settings import _database
from spiderops.sql import execute

POLLER = "test-poller"


def use_database(url):
    connection.close()
    connection.settings_dict.update(_database(url))


def now():
    return datetime.now(UTC)


def source(node, collector="lustre", poller=POLLER):
    defaults = {"mode": "polled", "stale_after_seconds": 50, "poller": poller}
    return Source.objects.get_or_create(node=node, collector=collector, defaults=defaults)[0]


def batch(node, time, *records, collector="lustre", complete=True, **fields):
    source(node, collector)
    aspects = sorted({collector, *(record.source for record in records)}) if complete else []
    return Batch(node=node, collector=collector, time=time, records=list(records), complete=aspects, **fields)


def poll(*arguments, **options):
    return commit([batch(*arguments, **options)], poller=POLLER)


def ost(index=0, epoch=None, clock=None, **values):
    names = {"target": f"fs-OST{index:04x}", "filesystem": "fs", "index": index}
    return Record("ost", "lustre", names, values, clock, epoch)


def host(**values):
    return Record("host", "lustre", {}, values)


def disk(wwn="5000A", slot=1, group="600G", model="HDD-4T", **values):
    names = {"wwn": wwn, "serial": f"S{wwn}", "model": model, "enclosure": "0E01", "tray": 1, "slot": slot}
    return Record("disk", "eseries-inventory", names | {"raid_group": group}, {"status": "optimal"} | values)


def component(name):
    return Component.objects.get(name=name)


def column(table, name):
    return [value for (value,) in execute(f"SELECT {name} FROM {table} ORDER BY time, component_id")]
