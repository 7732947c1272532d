"""`spiderops correlate`."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from spiderops.cli._console import AddCommand, UsageError, printable, warn
from spiderops.times import from_epoch, iso, parse_time

if TYPE_CHECKING:
    from collectors.logs import Entry, SavedLog
    from spiderops.events.correlation import Incident

_MAX_CLIENTS = 1000


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    command = add("correlate", "_correlate:correlate", "find the incidents in saved logs; needs no database")
    command.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="a log, gzipped or not, or a folder of them")
    command.add_argument("--config", type=Path, metavar="FILE", help="a site file, for its zone, topology and kinds")
    command.add_argument("--host", metavar="NAME", help="the host of lines that name none")
    command.add_argument("--time", metavar="T", help="when the logs end, for missing years (default: each file's time)")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.add_argument("--events", action="store_true", help="print each line's meaning as JSON Lines instead")
    command.add_argument("--evidence", action="store_true", help="print each incident's lines under it")


def correlate(arguments: Namespace) -> int:
    from collectors.logs import Catalogue, SavedLog, Templates
    from spiderops.events.correlation import Correlator, Settings, Topology
    from spiderops.events.offline import feed_saved_logs

    catalogue, topology, settings, zone = Catalogue(), Topology(), Settings(), "UTC"
    if arguments.config:
        from spiderops.events.configuration import catalogue_of, settings_of, topology_of
        from spiderops.site import SiteError, load_site

        try:
            site = load_site(arguments.config)
            topology = topology_of(site, lambda notice: warn(str(notice)))
        except SiteError as error:
            raise UsageError(str(error)) from error
        catalogue, settings, zone = catalogue_of(site), settings_of(site), site.timezone
    try:
        near = parse_time(arguments.time, datetime.now(UTC)).timestamp() if arguments.time else None
    except ValueError as error:
        raise UsageError(f"--time: {error}") from error
    paths, templates = _files(arguments.logs), Templates()
    logs = [
        SavedLog(path, catalogue, templates, host=host, zone=ZoneInfo(zone), near=near)
        for path, host in zip(paths, _hosts(paths, arguments.host), strict=True)
    ]
    unreadable: list[Path] = []
    if arguments.events:
        for log, entries in _read(logs, unreadable, timed=False):
            sys.stdout.write("".join([json.dumps(_event(entry, log, arguments.host)) + "\n" for entry in entries]))
        return 2 if unreadable else 0
    correlator = Correlator(catalogue, topology, settings)
    latest = feed_saved_logs(correlator, (entries for _, entries in _read(logs, unreadable, timed=True)))
    if len(unreadable) < len(logs):
        incidents = [each for each in correlator.incidents(latest + settings.window + 1) if each.status != "merged"]
        undated = {str(log.path) for log in logs if log.is_undated}
        if arguments.json:
            print(json.dumps({"incidents": [_incident(each, undated) for each in incidents]}, indent=2))
        else:
            print("\n".join(map(printable, _table(incidents, undated, arguments.evidence))))
    return 2 if unreadable else 0


def _files(given: list[Path]) -> list[Path]:
    """A file that is named twice is read once."""
    found: dict[Path, Path] = {}
    for path in given:
        inside = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
        if not inside:
            raise UsageError(f"{path}: holds no files")
        for each in inside:
            found.setdefault(each.resolve(), each)
    return list(found.values())


def _hosts(paths: list[Path], given: str | None) -> list[str]:
    """Files that name no host are told apart by their own names, or else by their folders."""
    from collectors.logs import host_in_file_name

    stems = [re.sub("-[0-9]{8,}$", "", host_in_file_name(path.name)) for path in paths]
    folders = [path.absolute().parent.name for path in paths]
    names = stems if len(set(stems)) > 1 else folders if len(set(folders)) > 1 else ["localhost"] * len(paths)
    return [given or printable(name) for name in names]


def _read(logs: list["SavedLog"], unreadable: list[Path], *, timed: bool) -> Iterator[tuple["SavedLog", list["Entry"]]]:
    from collectors.records import CollectionError

    for log in logs:
        try:
            for entries in log.timed_entries() if timed else log.entries():
                yield log, entries
        except CollectionError as error:
            warn(f"{log.path}: {error}")
            unreadable.append(log.path)
        for notice in log.notices:
            warn(str(notice))


def _event(entry: "Entry", log: "SavedLog", host: str | None) -> dict[str, Any]:
    """A stack frame or a "Skipped" line has no meaning of its own: `belongs_to` is the number of its line."""
    kind = None if entry.part else entry.kind
    is_named = host or entry.host != log.host or log.host in entry.text[:300]
    return {
        "file": entry.file,
        "line": entry.line,
        "time": None if entry.time is None else iso(from_epoch(entry.time)),
        "host": entry.host if is_named else None,
        "kind": kind.name if kind else "repeats" if entry.part == "repeats" else None,
        "layer": kind.layer if kind else None,
        "target": None if entry.part else entry.target,
        "peer": None if entry.part else entry.peer,
        "device": None if entry.part else entry.device,
        "severity": kind.severity if kind else None,
        "count": entry.count,
        "uptime": entry.uptime,
        "belongs_to": entry.parent_line,
        "template": entry.template.id if entry.template else None,
    }


def _is_estimated(incident: "Incident", undated: set[str]) -> bool:
    return any(line["file"] in undated for line in incident.evidence)


def _incident(incident: "Incident", undated: set[str]) -> dict[str, Any]:
    def timed(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [row | {"time": iso(from_epoch(row["time"]))} for row in rows]

    fields = {name: value for name, value in vars(incident).items() if name not in ("key", "merged_into")}
    return fields | {
        "start": iso(from_epoch(incident.start)),
        "end": iso(from_epoch(incident.end)),
        "times_are_estimated": _is_estimated(incident, undated),
        "clients": incident.clients[:_MAX_CLIENTS],
        "client_count": len(incident.clients),
        "evidence": timed(incident.evidence),
        "timeline": timed(incident.timeline),
    }


def _table(incidents: list["Incident"], undated: set[str], with_evidence: bool) -> Iterator[str]:
    from spiderops.times import describe_age

    if not incidents:
        yield "No incidents."
        return
    yield f"{'START':<21} {'LASTED':>7}  {'SEVERITY':<8}  {'LAYER':<8}  {'LINES':>7}  WHAT HAPPENED"
    for each in incidents:
        start = ("~" if _is_estimated(each, undated) else "") + iso(from_epoch(each.start))
        lasted = describe_age(each.end - each.start)
        yield f"{start:<21} {lasted:>7}  {each.severity:<8}  {each.layer:<8}  {each.event_count:>7}  {each.summary}"
        yield f"{'':<60}Next: {each.advice}"
        if with_evidence:
            yield from (f"    {line['file']}:{line['line']}: {line['text']}" for line in each.evidence)
    if any(_is_estimated(each, undated) for each in incidents):
        yield "~ The log has no dates, so its last line is taken to be from the file's own time, or --time."
