"""The demo's months of fullness, its owners' past, and a listing of each file system."""

import io
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
from django.db import transaction

from collectors.listings import ListingOptions, ListingReader
from spiderops.capacity import _listings, _outlook, _owners
from spiderops.capacity.models import Level, UsageDay
from spiderops.inventory.models import Component
from spiderops.simulator._layout import FILESYSTEMS
from spiderops.simulator._model import Model
from spiderops.site import Site
from spiderops.times import floor_time

_DAY = 86400
_LEVEL_HOURS = range(4, 90 * 24, 4)
_USAGE_DAYS = (30, *range(7, -1, -1))
#: The first id of each type of owner, and how many there are.
_OWNERS = {"user": (1001, 24), "group": (2001, 8), "project": (5001, 12)}
_FIELDS = ("ast", "bio", "chm", "cli", "csc", "fus", "geo", "mat", "nph", "phy", "stf", "tur")
_FILES_IN_RUN = 8


def write_capacity(model: Model, site: Site, now: datetime) -> None:
    _owners.count_usage()
    for filesystem in Component.objects.filter(kind="filesystem", key__in=FILESYSTEMS):
        number = FILESYSTEMS.index(filesystem.key)
        hours = [floor_time(now, 3600) - timedelta(hours=ago) for ago in _LEVEL_HOURS]
        present, *past = _levels(model, filesystem, [now, *hours])
        Level.objects.bulk_create(past, ignore_conflicts=True)
        for type_ in _OWNERS:
            _write_owners(filesystem, type_, present, now)
        listing = b"".join(_listing(number, present.used_bytes or 0, now.timestamp() - 3 * 3600))
        reader = ListingReader(io.BufferedReader(io.BytesIO(listing)), "the demo's listing", ListingOptions())
        _listings.import_listing(reader, filesystem.key, now - timedelta(hours=3), site)
    _owners.count_usage()
    _outlook.judge_filesystems(site, now)


def _levels(model: Model, filesystem: Component, times: list[datetime]) -> Iterator[Level]:
    members = np.array([each.startswith(f"{filesystem.key}-") for each in model.layout.targets])
    is_ost = np.arange(len(members)) < model.layout.ost_count
    osts, mdts = members & is_ost, members & ~is_ost
    for time in times:
        sizes = model.capacity(time.timestamp())
        yield Level(
            filesystem=filesystem,
            hour=time,
            used_bytes=sizes["used_bytes"][osts].sum(),
            usable_bytes=(sizes["used_bytes"] + sizes["available_bytes"])[osts].sum(),
            used_inodes=sizes["used_inodes"][mdts].sum(),
            usable_inodes=sizes["total_inodes"][mdts].sum(),
        )


@transaction.atomic
def _write_owners(filesystem: Component, type_: str, present: Level, now: datetime) -> None:
    """Owners that are polled get only a past. The others get a present too, and limits."""
    first, count = _OWNERS[type_]
    first += 100 * FILESYSTEMS.index(filesystem.key) * (type_ == "project")
    random = np.random.default_rng([first, *filesystem.key.encode()])
    shares = 1 / np.arange(1, count + 1)
    totals = np.array([present.used_bytes, present.used_inodes], float)
    polled = UsageDay.objects.filter(filesystem=filesystem, type=type_, day=now.date()).first()
    today = {str(first + place): totals * share / shares.sum() for place, share in enumerate(shares)}
    today = polled.amounts if polled else today
    pace = dict(zip(today, random.normal(0.004, 0.008, len(today)), strict=True))
    for ago in _USAGE_DAYS[:-1] if polled else _USAGE_DAYS:
        then = now - timedelta(ago)
        factors = {owner: np.exp(-ago * pace[owner] + random.normal(0, 0.01) * bool(ago)) for owner in today}
        amounts = {owner: [int((each or 0) * factors[owner]) for each in today[owner]] for owner in today}
        fields = {"read_at": then, "unknown_targets": polled.unknown_targets if polled else 0, "amounts": amounts}
        day, _ = UsageDay.objects.update_or_create(filesystem=filesystem, type=type_, day=then.date(), defaults=fields)
    if not polled:
        used = dict(zip(today, random.permutation(np.linspace(0.3, 0.85, len(today))), strict=True))
        _owners.publish(day, {owner: {"hard_bytes": int(today[owner][0] / used[owner])} for owner in today})


def _listing(number: int, used_bytes: float, time: float) -> Iterator[bytes]:
    """Projects hold users' folders of runs. Some projects are at work, and some have gone quiet."""
    random, files = np.random.default_rng([9, number]), []
    for place, field in enumerate(random.permutation(_FIELDS)):
        quiet_days = random.choice([0, 0, 0, 6, 20, 45]) if place > 1 else 0
        for user in random.choice(_OWNERS["user"][1], 3, replace=False) + _OWNERS["user"][0]:
            for run in range(1, 6):
                used = time - (quiet_days + random.exponential(5)) * _DAY
                folder = f"/lustre/{FILESYSTEMS[number]}/{field}{101 + place}/u{user}/run{run:03}"
                weights = random.lognormal(0, 1, _FILES_IN_RUN) / (place + 1)
                files += [(f"{folder}/step{step}.h5", user, used, weight) for step, weight in enumerate(weights)]
    scale = used_bytes / sum(weight for *_, weight in files)
    for path, user, used, weight in files:
        size, written = int(weight * scale), used - _DAY
        yield f"f {size} {size // 512 + 1} {user} {user} {used:.1f} {written:.1f} {written:.1f} {path}\0".encode()
