"""The demo's past, written straight into the tiers: a week hourly, a day at 5 minutes, and an hour raw."""

import time
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from django.db import connection, transaction
from django.utils import timezone
from numpy.typing import NDArray

from spiderops.inventory.models import Component, Installation, Source
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.metrics import _days, _sums, partitions
from spiderops.metrics.families import FAMILIES, FIVE_MINUTE, HOURLY, RAW, Family, Tier
from spiderops.metrics.models import DailySpan, DirtyBucket, SummedSpan, TimeTable
from spiderops.metrics.rollups import lock_tiers, roll_into, roll_up
from spiderops.reports.weekly import make_report
from spiderops.simulator import _layout
from spiderops.simulator._capacity import write_capacity
from spiderops.simulator._job_history import write_job_history
from spiderops.simulator._model import Model
from spiderops.simulator._setup import prepared_layout
from spiderops.simulator._surveys import write_surveys
from spiderops.simulator._workload import Floats
from spiderops.site import current_site
from spiderops.slowdisks.binning import bin_components
from spiderops.sql import execute
from spiderops.times import from_epoch

_HOUR, _DAY = 3600, 86400
_POSTGRES_EPOCH = 946_684_800
_COPY_HEADER, _COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_DISCOVERY_SECONDS = 600
_TARGET_DAYS = 28

#: Each column's NumPy type, and its value for all components or for each.
_Columns = dict[str, tuple[str, Floats | NDArray[np.int64] | int]]


def write_history(folder: Path) -> None:
    """Each family is one transaction, so a run that was interrupted can be taken up again."""
    layout = prepared_layout(folder)
    assert layout
    _wait_for_discovery()
    model, end = Model(layout), Installation.objects.get().created_at.timestamp()
    if layout.name == "small":
        # Every family asks for the same intervals. For the large site they would take gigabytes to keep.
        model.growth = cache(model.growth)  # type: ignore[method-assign, assignment]
    for name, keys in _keys(layout).items():
        family = FAMILIES[name]
        known = dict(Component.objects.filter(kind__in=family.kinds).values_list("key", "id"))
        _write_family(model, family, np.array([known.get(key, 0) for key in keys]), end)
    roll_up()
    # The rows above went past the rollups, which keep the sums and the daily totals.
    for spans, catch_up in ((SummedSpan, _sums.catch_up), (DailySpan, _days.catch_up)):
        spans.objects.all().delete()
        while not catch_up(timezone.now(), 60):
            time.sleep(0.2)
    write_job_history(model, *_tier_starts(end), end)
    link_targets_to_volumes()
    site, now = current_site(), timezone.now()
    # Earlier days give the report its trend. For the large site they would take minutes.
    for days_ago in (4, 3, 2, 1) if layout.name == "small" else ():
        bin_components(site, now - timedelta(days=days_ago))
    bin_components(site, now)
    write_capacity(model, site, now)
    make_report(site, now)
    write_surveys(model)
    (folder / "history-written").touch()


def _tier_starts(end: float) -> tuple[int, int, int]:
    """Of the hourly rows, those of 5 minutes, and the raw ones."""
    raw_from = int(end // _HOUR - 1) * _HOUR
    return raw_from - 7 * _DAY, raw_from - _DAY, raw_from


def _wait_for_discovery() -> None:
    """History goes to the components that the poller has found. It makes none of its own."""
    deadline = time.monotonic() + _DISCOVERY_SECONDS
    sources = Source.objects.filter(mode="polled")
    while time.monotonic() < deadline and (not sources.exists() or sources.filter(last_success=None).exists()):
        time.sleep(0.2)


def _keys(layout: _layout.Layout) -> dict[str, list[str]]:
    """The component key of each member of each family, in the model's order."""
    osts, hosts = layout.targets[: layout.ost_count], layout.hosts
    maps = [(home, _layout.device_alias(ost)) for home, ost in zip(layout.homes, osts, strict=False)]
    return {
        "ost": osts,
        "mdt": layout.targets[layout.ost_count :],
        "target": layout.targets,
        "service": [f"{host}/{each}" for number, host in enumerate(layout.servers) for each in layout.services(number)],
        "port": [f"{_layout.guid(host)}/1" for host in range(len(hosts))],
        "block_device": [
            *(f"{hosts[home ^ side]}/{alias}" for side in (0, 1) for home, alias in maps),
            *(f"{host}/sda" for host in layout.servers),
        ],
    } | _array_keys(layout)


def _array_keys(layout: _layout.Layout) -> dict[str, list[str]]:
    """An E-Series tells WWNs, and an SFA indices and serial numbers."""
    eseries, sfas = layout.arrays[: layout.first_sfa], layout.arrays[layout.first_sfa :]
    groups = len(eseries) * layout.groups_per_array
    disks = groups * _layout.DISKS_PER_GROUP
    return {
        "volume": [
            *map(_layout.volume_wwn, range(groups)),
            *(f"{array}/vd{index}" for array in sfas for index in range(layout.groups_per_array)),
        ],
        "controller": [
            *(f"{array}/{_layout.controller_reference(side)}" for array in eseries for side in (0, 1)),
            *(f"{array}/controller{side}" for array in sfas for side in (0, 1)),
        ],
        "disk": [
            *map(_layout.disk_wwn, range(disks)),
            *(f"{_layout.DISK_MODEL}/{each}" for each in layout.serials[disks:]),
        ],
    }


def _write_family(model: Model, family: Family, ids: NDArray[np.int64], end: float) -> None:
    # Apart from the long transaction, which would keep the poller from making its own partitions.
    for tier, days in ((HOURLY, 8 + _TARGET_DAYS * (family.name == "target")), (FIVE_MINUTE, 2), (RAW, 0.1)):
        with transaction.atomic():
            partitions.prepare(family.table(tier), map(from_epoch, np.linspace(end - days * _DAY, end)))
    _fill(model, family, ids, end)


@transaction.atomic
def _fill(model: Model, family: Family, ids: NDArray[np.int64], end: float) -> None:
    polling = current_site().polling
    first, fine_from, raw_from = _tier_starts(end)
    if execute(f"SELECT 1 FROM {family.table(HOURLY)} WHERE time = %s LIMIT 1", [from_epoch(first)]):
        return
    lock_tiers(family)
    if family.name == "target":
        # A target's forecast needs several purges behind it.
        earlier = range(first - _TARGET_DAYS * _DAY, first, 6 * _HOUR)
        _copy(family.table(HOURLY), (_columns(model, family, HOURLY, each, _HOUR, ids) for each in earlier))
    spans = (
        (HOURLY, first, fine_from, HOURLY.seconds),
        (FIVE_MINUTE, fine_from, raw_from, FIVE_MINUTE.seconds),
        (RAW, raw_from, int(end), int(polling.disk_interval if family.name == "disk" else polling.interval)),
    )
    for tier, start, stop, step in spans:
        starts = range(start, stop - step + 1, step)
        _copy(family.table(tier), (_columns(model, family, tier, each, step, ids) for each in starts))
        if tier is not HOURLY:
            TimeTable.objects.filter(name=family.table(tier)).update(kept_from=from_epoch(start))
    # The product's own rollup makes the coarser tiers from the finer ones, so that they agree.
    hours = [from_epoch(hour) for hour in range(fine_from, raw_from, _HOUR)]
    roll_into(family, FIVE_MINUTE, HOURLY, hours)
    buckets = range(raw_from, int(end), FIVE_MINUTE.seconds)
    DirtyBucket.objects.bulk_create(DirtyBucket(family=family.name, start=from_epoch(each)) for each in buckets)


def _columns(model: Model, family: Family, tier: Tier, start: int, step: int, ids: NDArray[np.int64]) -> _Columns:
    # A raw row is stamped with a moment in its interval's last second, and a bucket with its start.
    stamp = start + step - 1 if tier is RAW else start
    columns: _Columns = {"time": (">i8", (stamp - _POSTGRES_EPOCH) * 10**6), "component_id": (">i4", ids)}
    if family.counters:
        growth = model.growth(start, start + step)[family.name]
        columns["seconds"] = (">f4", step)
        columns |= {name: (">f8", growth.get(name, 0)) for name in family.counters}
    elif tier is RAW:
        columns |= {name: (">f8", values) for name, values in model.capacity(stamp).items()}
    else:
        for name, values in model.capacity(stamp + step / 2).items():
            columns |= {f"{name}_{part}": (">f8", values) for part in ("min", "max", "sum")}
            columns[f"{name}_count"] = (">i4", 1)
    return columns


def _copy(table: str, steps: Iterator[_Columns]) -> None:
    """COPY's binary format, laid out by NumPy: a field count, then a length and a value for each field."""
    first = next(steps)
    fields = [each for name, (type_, _) in first.items() for each in ((f"{name} length", ">i4"), (name, type_))]
    rows = np.zeros(np.size(first["component_id"][1]), [("field count", ">i2"), *fields])
    rows["field count"] = len(first)
    for name in first:
        rows[f"{name} length"] = rows[name].itemsize
    with (
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({', '.join(first)}) FROM STDIN BINARY") as copy,
    ):
        copy.write(_COPY_HEADER)
        for columns in chain([first], steps):
            for name, (_, values) in columns.items():
                rows[name] = values
            copy.write(rows[rows["component_id"] > 0].tobytes())
        copy.write(_COPY_TRAILER)
