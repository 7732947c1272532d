"""`spiderops du`, `import-listing`, `forget-listing` and `purge-plan`."""

import contextlib
import json
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from collectors.records import CollectionError
from spiderops.capacity._wording import name_text, size_text
from spiderops.cli._console import AddCommand, CommandError, UsageError, printable, say, warn
from spiderops.tuning import collect_garbage_seldom

if TYPE_CHECKING:
    from collectors.listings import ListingReader
    from spiderops.site import Site

_MAX_OWNERS_SHOWN = 30
_CLOCK_SLACK = timedelta(minutes=10)


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    command = add("du", "_capacity:du", "print a directory's size, files and age from a listing", state="site")
    command.add_argument("path", metavar="PATH")
    command.add_argument("--listing", type=Path, metavar="FILE", help="read this, or - for stdin, not the database")
    command.add_argument("--limit", type=_count, metavar="N", help="show only the N largest subdirectories")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    _declare_reading(command)

    command = add("import-listing", "_capacity:import_listing", "load a file system's listing", state="site")
    command.add_argument("filesystem", type=_filesystem, metavar="FILESYSTEM")
    command.add_argument("listing", type=Path, metavar="FILE", help="or - for stdin")
    command.add_argument("--time", metavar="T", help="when the scan began (default: when the file was last written)")
    command.add_argument("--force", action="store_true", help="import it even if it seems incomplete")
    _declare_reading(command)

    command = add("forget-listing", "_capacity:forget_listing", "drop a file system's listing", state="site")
    command.add_argument("filesystem", type=_filesystem, metavar="FILESYSTEM")

    command = add("purge-plan", "_capacity:purge_plan", "say what a purge would free; deletes nothing", state="site")
    command.add_argument("filesystem", type=_filesystem, metavar="FILESYSTEM")
    command.add_argument("--output", type=Path, metavar="FILE", help="write the candidates here, each ended by NUL")
    command.add_argument("--paths-only", action="store_true", help="leave the notice and the dates out of that file")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.add_argument("--config", type=Path, metavar="FILE", help="the site file (default: the running product's)")


def _declare_reading(command: ArgumentParser) -> None:
    command.add_argument("--columns", metavar="A,B,...", help="of a delimited export, in order; - ignores one")
    command.add_argument("--delimiter", type=_delimiter, metavar="C", help="default: whichever fits")
    command.add_argument("--timezone", type=_zone, default=UTC, metavar="ZONE", help="of its dates (default: UTC)")
    command.add_argument("--strip", type=os.fsencode, default=b"", metavar="DIR", help="take this off each path")
    command.add_argument("--prefix", type=os.fsencode, default=b"", metavar="DIR", help="put this before each path")
    command.add_argument("--progress", action="store_true", help="show progress even without a terminal")


def _count(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise ArgumentTypeError(f"expected a number from 1, not {text!r}")
    return int(text)


def _filesystem(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9_-]{1,64}", text):
        raise ArgumentTypeError(f"expected a file system's name such as atlas1, not {text!r}")
    return text


def _delimiter(text: str) -> bytes:
    delimiter = os.fsencode("\t" if text in ("\\t", "tab") else text)
    if len(delimiter) != 1:
        raise ArgumentTypeError(f"expected one character or `tab`, not {text!r}")
    return delimiter


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ArgumentTypeError(f"expected a time zone such as America/New_York, not {name!r}") from None


@contextlib.contextmanager
def _reading(arguments: Namespace) -> Iterator["ListingReader"]:
    from collectors.listings import ListingOptions, ListingReader
    from spiderops.capacity._progress import opened

    columns = [each.strip().lower() for each in arguments.columns.split(",")] if arguments.columns else []
    options = ListingOptions(columns, arguments.delimiter, arguments.timezone, arguments.strip, arguments.prefix)
    reader = None
    collect_garbage_seldom()
    try:
        with opened(arguments.listing, sys.stderr if arguments.progress or sys.stderr.isatty() else None) as stream:
            reader = ListingReader(stream, str(arguments.listing), options)
            yield reader
    except CollectionError as error:
        raise UsageError(f"{arguments.listing}: {error}") from error
    finally:
        for notice in reader.notices if reader else ():
            warn(str(notice))
        if reader and reader.skipped > len(reader.notices):
            warn(f"{arguments.listing}: {reader.skipped:,} records were skipped in all")


@contextlib.contextmanager
def _product(arguments: Namespace) -> Iterator["Site"]:
    from django.db import DatabaseError

    from spiderops.cli._database import checked_site, database, state_folder
    from spiderops.site import SITE_FILE_VARIABLE

    with database(state_folder(arguments.state_dir)):
        from spiderops.capacity._listings import Refusal

        path = getattr(arguments, "config", None) or os.environ.get(SITE_FILE_VARIABLE)
        try:
            yield checked_site(Path(path) if path else None)
        except (Refusal, DatabaseError) as error:
            raise CommandError(str(error)) from error


def du(arguments: Namespace) -> int:
    found = _du_in_file(arguments) if arguments.listing else _du_stored(arguments)
    if arguments.json:
        print(json.dumps(found, indent=1))
        return 0
    print(f"{'Size':>9} {'On disk':>9} {'Files':>13}  {'Modified':<10}  {'Used':<10}  Path")
    for each in (*found["children"], found):
        allocated = "?" if each["allocated_bytes"] is None else size_text(each["allocated_bytes"])
        dates = "  ".join(f"{(each[name] or '-')[:10]:<10}" for name in ("last_modified", "last_used"))
        print(f"{size_text(each['bytes']):>9} {allocated:>9} {each['files']:>13,}  {dates}  {printable(each['path'])}")
    for listing in found.get("listings", ()):
        say(f"from the listing of {listing['filesystem']} at {listing['taken_at']}")
    return 0


def _du_in_file(arguments: Namespace) -> dict[str, Any]:
    from collectors.listings import clean_path
    from spiderops.capacity._tree import measure

    path = os.fsencode(arguments.path)
    with _reading(arguments) as reader:
        try:
            return measure(reader, [clean_path(path), clean_path(os.path.abspath(path))], arguments.limit)
        except LookupError as error:
            raise UsageError(f"{name_text(path)} is not in {arguments.listing}, which lists {error}") from None


def _du_stored(arguments: Namespace) -> dict[str, Any]:
    path, now = os.path.abspath(os.fsencode(arguments.path)), datetime.now(UTC)
    with _product(arguments) as site:
        from spiderops.capacity._listings import all_listings, directory_usage

        if not (found := directory_usage(path, arguments.limit or sys.maxsize - 1, site, now)):
            roots = ", ".join(each.root for each in all_listings(site, now))
            hint = f"there are listings of {roots}" if roots else "run import-listing, or give --listing FILE"
            raise UsageError(f"no listing has the directory {name_text(path)}; {hint}")
    for listing in found.listings:
        if listing.is_stale:
            warn(f"the listing of {listing.filesystem} is stale")
    return found.model_dump(mode="json")


def import_listing(arguments: Namespace) -> int:
    taken_at = _taken_at(arguments)
    with _product(arguments) as site:
        from spiderops.capacity import _listings
        from spiderops.inventory.models import Component

        try:
            with _reading(arguments) as reader:
                listing = _listings.import_listing(reader, arguments.filesystem, taken_at, site, force=arguments.force)
        except _listings.Refusal as error:
            raise CommandError(f"{arguments.listing}: {error}. Nothing was changed.") from error
        if not Component.objects.filter(kind="filesystem", name=listing.filesystem).exists():
            warn(f"no file system named {listing.filesystem} is watched")
    root = printable(name_text(bytes(listing.root)))
    print(f"{listing.filesystem}: {listing.files:,} files under {root}, from a {listing.format} listing")
    return 0


def _taken_at(arguments: Namespace) -> datetime:
    from spiderops.times import from_epoch, parse_time

    now = datetime.now(UTC)
    try:
        written = now if str(arguments.listing) == "-" else from_epoch(arguments.listing.stat().st_mtime)
        time = parse_time(arguments.time, now) if arguments.time else written
    except OSError as error:
        raise UsageError(f"{arguments.listing}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"--time: {error}") from error
    if time > now + _CLOCK_SLACK:
        raise UsageError("the listing's time is in the future, which would make files seem idle; see --time")
    return time


def forget_listing(arguments: Namespace) -> int:
    with _product(arguments):
        from spiderops.capacity import _listings

        if not _listings.forget_listing(arguments.filesystem):
            raise UsageError(f"there is no listing of {arguments.filesystem}")
    return 0


def purge_plan(arguments: Namespace) -> int:
    from spiderops.site import SITE_FILE_VARIABLE

    now = datetime.now(UTC)
    with _product(arguments) as site:
        from spiderops.capacity import _purge_plans
        from spiderops.capacity.models import Listing

        if not (listing := Listing.objects.filter(filesystem=arguments.filesystem).first()):
            raise UsageError(f"there is no listing of {arguments.filesystem}; run import-listing")
        if not os.environ[SITE_FILE_VARIABLE]:
            if listing.plan and any(listing.plan["policy"][name] for name in ("exempt_paths", "exempt_users")):
                raise UsageError("this site has exemptions, but no site file is in use; give it with --config")
            warn("no site file is in use, so nothing is exempt; give one with --config")
        _purge_plans.replan(listing, site)
        plan = _purge_plans.purge_plan(listing, site, now)
        if arguments.output:
            _write(arguments.output, _purge_plans.purge_list(listing, site, now, paths_only=arguments.paths_only))
    for name in plan.unused_exemptions:
        warn(f"the exemption {name} spares no file; is it written as the listing has it?")
    say(_purge_plans.notice(listing, site))
    if arguments.json:
        print(plan.model_dump_json(indent=1))
        return 0
    print(f"{size_text(plan.bytes)} in {plan.files:,} files; another {size_text(plan.exempt_bytes)} is exempt")
    if plan.fullness is not None:
        print(f"{listing.filesystem} would go from {plan.fullness:.1%} to {plan.fullness_after:.1%} full")
    for each in plan.owners[:_MAX_OWNERS_SHOWN]:
        print(f"{size_text(each.bytes):>9} {each.files:>13,} files  user {printable(each.owner)}")
    if len(plan.owners) > _MAX_OWNERS_SHOWN:
        print(f"and {len(plan.owners) - _MAX_OWNERS_SHOWN:,} more users; --json lists all")
    return 0


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    """Whole or not at all: a path that was cut short could name a directory."""
    import tempfile

    if path.exists() and not path.is_file():
        raise UsageError(f"--output: {path} is not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "list")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines(pieces)
            draft.replace(path)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from error
