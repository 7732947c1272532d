"""Purge plans and lists from the stored listings."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime

from django.db import transaction

from spiderops.capacity._listings import Refusal, describe, policy_for
from spiderops.capacity._outlook import outlooks
from spiderops.capacity._purge import Files, Planner
from spiderops.capacity._schemas import PurgePlan
from spiderops.capacity.models import FileBlock, Listing
from spiderops.site import Site
from spiderops.sql import lock
from spiderops.times import describe_age, from_epoch, iso


def replan(listing: Listing, site: Site) -> None:
    """Go through the files again if the site's policy is no longer the plan's."""
    policy = policy_for(listing, site)
    if listing.plan and listing.plan["policy"] != asdict(policy):
        planner = Planner(policy)
        for files in _files(listing):
            planner.pick(files)
        listing.plan = planner.plan()
        Listing.objects.filter(id=listing.id).update(plan=listing.plan)


def replan_all(site: Site) -> None:
    for listing in Listing.objects.all():
        with transaction.atomic():
            if lock(f"purge plan of {listing.filesystem}", wait=False):
                replan(listing, site)


def purge_plan(listing: Listing, site: Site, now: datetime) -> PurgePlan:
    _check(listing, site, now)
    plan = listing.plan
    if plan["policy"] != asdict(policy_for(listing, site)):
        raise Refusal("the purge settings have changed, and the worker has yet to plan again")
    space = next((each.space for each in outlooks() if each.name == listing.filesystem), None)
    return PurgePlan(
        **plan,
        listing=describe(listing, site, now),
        cutoff=from_epoch(plan["policy"]["cutoff"]),
        fullness=space.fullness if space else None,
        fullness_after=max(space.used - plan["bytes"], 0) / space.usable if space else None,
    )


def notice(listing: Listing, site: Site) -> str:
    cutoff = policy_for(listing, site).cutoff
    return (
        f"Purge candidates as of {iso(listing.taken_at)}. Check each file again just before removing it: "
        f"it must still be a regular file, with atime, mtime and ctime before {iso(from_epoch(cutoff))} ({cutoff})."
    )


def purge_list(listing: Listing, site: Site, now: datetime, *, paths_only: bool) -> Iterator[bytes]:
    """Pieces of the list. A refusal is raised at once, and not when the first piece is asked for."""
    _check(listing, site, now)
    planner = Planner(policy_for(listing, site))

    def pieces() -> Iterator[bytes]:
        if not paths_only:
            yield f"# {notice(listing, site)}\0".encode()
        for files in _files(listing):
            yield b"".join(each[1] + b"\0" if paths_only else b"%d %s\0" % each for each in planner.pick(files))

    return pieces()


def _check(listing: Listing, site: Site, now: datetime) -> None:
    if not listing.plan:
        raise Refusal(f"the listing of {listing.filesystem} lacks files with user, atime, mtime and ctime")
    if describe(listing, site, now).is_stale:
        age = describe_age((now - listing.taken_at).total_seconds())
        raise Refusal(f"the listing of {listing.filesystem} is {age} old, too stale to purge by; import a new one")


def _files(listing: Listing) -> Iterator[Files]:
    blocks = FileBlock.objects.filter(listing=listing).order_by("id").values_list("packed", flat=True)
    return (Files.unpack(bytes(each)) for each in blocks.iterator(chunk_size=8))
