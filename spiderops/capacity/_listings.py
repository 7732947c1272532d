"""Keeping each file system's latest listing, and answering `du` from it."""

import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db import transaction

from collectors.listings import Batch, ListingReader, clean_path
from spiderops.capacity._purge import Files, Planner, Policy
from spiderops.capacity._schemas import DirectoryUsage, FileListing
from spiderops.capacity._tree import Root, Totals, directory_totals, parent_of, usage
from spiderops.capacity._wording import name_text, quoted
from spiderops.capacity.models import Directory, FileBlock, Listing
from spiderops.site import Site
from spiderops.sql import copy_rows, execute, lock

_ROWS_PER_COPY = 50_000
_MOST_SKIPPED_SHARE = 0.01
# A title, or one name with line feeds, must not keep out a small listing.
_ALWAYS_SKIPPABLE = 5
_TOTALS = ("size", "files", "allocated", "modified", "used")


class Refusal(Exception):
    """The message is for the operator."""


def policy_for(listing: Listing, site: Site) -> Policy:
    """Idleness is counted back from the listing, which knows nothing of any use since."""
    settings = site.capacity
    cutoff = int(listing.taken_at.timestamp() - settings.purge_after)
    return Policy(cutoff, list(settings.purge_exempt_paths), list(settings.purge_exempt_users))


@transaction.atomic
def import_listing(
    reader: ListingReader, filesystem: str, taken_at: datetime, site: Site, *, force: bool = False
) -> Listing:
    """One transaction, so the previous listing answers until this one is whole, and stays if it fails."""
    if not lock(f"listing of {filesystem}", wait=False):
        raise Refusal(f"another import for {filesystem} is running")
    previous = Listing.objects.filter(filesystem=filesystem).first()
    forget_listing(filesystem)
    listing = Listing.objects.create(filesystem=filesystem, taken_at=taken_at, root=b"")
    planner, root = Planner(policy_for(listing, site)), Root()

    def stored() -> Iterator[Batch]:
        for batch in reader:
            root.see(batch)
            if (batch.paths or batch.directories) and not root.path.startswith(b"/"):
                raise Refusal("its paths are relative; give the mount point as --prefix")
            listing.files += len(batch.paths)
            if files := Files.of(batch):
                planner.pick(files)
                _store_block(listing, files)
            yield batch

    _store_directories(listing, directory_totals(stored()))
    listing.root, listing.format, listing.skipped_records = root.path, reader.format, reader.skipped
    _check_root(listing)
    if not force and (doubt := _doubt(reader, listing, previous)):
        raise Refusal(f"{doubt}; --force imports it anyway")
    listing.plan = planner.plan() if FileBlock.objects.filter(listing=listing).exists() else None
    listing.save()
    return listing


def forget_listing(filesystem: str) -> bool:
    return Listing.objects.filter(filesystem=filesystem).delete()[0] > 0


def _store_block(listing: Listing, files: Files) -> None:
    # COPY sends the bytes as they are. An INSERT would spell them out in hexadecimal.
    copy_rows("capacity_fileblock", {"listing_id": "int8", "packed": "bytea"}, [(listing.id, files.pack())])


def _store_directories(listing: Listing, parts: Iterable[tuple[bytes, Totals]]) -> None:
    types = {"key": "bytea", "parent": "bytea", "name": "bytea", "size": "numeric", "files": "int8"}
    types |= {"allocated": "numeric", "modified": "int8", "used": "int8"}
    execute(f"CREATE TEMPORARY TABLE parts ({', '.join(map(' '.join, types.items()))}) ON COMMIT DROP")
    rows = (
        (
            _key(path),
            (parent := parent_of(path)) and _key(parent),
            path.rpartition(b"/")[2],
            *(each.size, each.files, each.allocated, each.modified, each.used),
        )
        for path, each in parts
    )
    # Reading on stores blocks, which cannot happen in the middle of a COPY.
    while some := list(islice(rows, _ROWS_PER_COPY)):
        copy_rows("parts", types, some)
    execute(
        f"INSERT INTO capacity_directory (listing_id, key, parent, name, {', '.join(_TOTALS)}) "
        "SELECT %s, encode(key, 'hex')::uuid, encode(parent, 'hex')::uuid, name, "
        "sum(size), sum(files), sum(allocated), max(modified), max(used) FROM parts GROUP BY key, parent, name",
        [listing.id],
    )
    # Without figures on the new listing, the planner would sort all children of a directory to find the largest.
    execute("ANALYZE (SKIP_LOCKED) capacity_directory (listing_id, key, parent)")


def _key(path: bytes) -> bytes:
    return hashlib.blake2b(path, digest_size=16).digest()


def _check_root(listing: Listing) -> None:
    if listing.root == b".":
        raise Refusal("it has no files or directories")
    mine = bytes(listing.root).rstrip(b"/") + b"/"
    for other in Listing.objects.exclude(id=listing.id).defer("plan"):
        theirs = bytes(other.root).rstrip(b"/") + b"/"
        if mine.startswith(theirs) or theirs.startswith(mine):
            raise Refusal(
                f"its root {name_text(mine)} overlaps {name_text(theirs)} of {other.filesystem}; "
                "give the mount point as --prefix, or forget that listing"
            )


def _doubt(reader: ListingReader, listing: Listing, previous: Listing | None) -> str | None:
    if reader.is_cut_short:
        return "it ends in the middle of a record"
    if reader.skipped > max(_ALWAYS_SKIPPABLE, _MOST_SKIPPED_SHARE * reader.records):
        return f"{reader.skipped:,} of its {reader.records:,} records are unreadable"
    if previous and listing.files < previous.files / 2:
        return f"it has {listing.files:,} files and the previous one {previous.files:,}, so the scan may have stopped"
    if previous and listing.taken_at < previous.taken_at:
        return "it is older than the previous one"
    return None


def describe(listing: Listing, site: Site, now: datetime) -> FileListing:
    return FileListing(
        filesystem=listing.filesystem,
        root=name_text(bytes(listing.root)),
        quoted_root=quoted(bytes(listing.root)),
        format=listing.format,
        taken_at=listing.taken_at,
        is_stale=(now - listing.taken_at).total_seconds() > site.capacity.listing_stale_after,
        files=listing.files,
        skipped_records=listing.skipped_records,
    )


def all_listings(site: Site, now: datetime) -> list[FileListing]:
    return [describe(each, site, now) for each in Listing.objects.defer("plan").order_by("filesystem")]


def common_root() -> bytes:
    return posixpath.commonpath([bytes(each) for each in Listing.objects.values_list("root", flat=True)] or [b"/"])


def directory_usage(path: bytes, limit: int, site: Site, now: datetime) -> DirectoryUsage | None:
    """A directory above the mount points has a part in each listing."""
    path = clean_path(path)
    key, totals, listings = UUID(bytes=_key(path)), Totals(), []
    children: dict[bytes, Totals] = defaultdict(Totals)
    with transaction.atomic():
        # An import that commits meanwhile must not take the children away.
        execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        for listing in Listing.objects.defer("plan").order_by("filesystem"):
            rows = Directory.objects.filter(listing=listing).values_list("name", *_TOTALS)
            for _, *numbers in rows.filter(key=key):
                totals.add(_totals(numbers))
                listings.append(describe(listing, site, now))
            for name, *numbers in rows.filter(parent=key).order_by("-size")[: limit + 1]:
                children[path.rstrip(b"/") + b"/" + name].add(_totals(numbers))
    return DirectoryUsage(**usage(path, totals, children, limit), listings=listings) if listings else None


def _totals(numbers: list[int | None]) -> Totals:
    size, files, *rest = [None if each is None else int(each) for each in numbers]
    return Totals(size or 0, files or 0, *rest)
