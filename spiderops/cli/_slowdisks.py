"""`spiderops slowdisks`, `recheck`, `replacement` and `report`."""

import json
from argparse import Namespace
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collectors.records import CollectionError
from collectors.tables import open_lines
from spiderops.cli._console import AddCommand, CommandError, UsageError, aligned, person, printable, warn

if TYPE_CHECKING:
    from spiderops.slowdisks.detection import Detection, Finding
    from spiderops.slowdisks.replacements import Step

_MAX_WARNINGS = 50
_MAX_TABLE_ROWS = {"watch": 20, "undecided": 10}
_LISTS = {"replace": "slow", "watch": "watch", "undecided": "undecided"}


def declare(add: AddCommand) -> None:
    """Imported for every command, so heavy imports belong inside the handlers."""
    command = add("slowdisks", "_slowdisks:slowdisks", "find slow disks in a CSV of latencies", state="site")
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("trace", nargs="?", type=Path, metavar="TRACE.csv")
    source.add_argument("--live", action="store_true", help="read the last week from the database instead")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.add_argument("--config", type=Path, metavar="FILE", help="a site file, for its [slow_disks] limits")

    command = add("recheck", "_slowdisks:recheck", "say whether a listed disk may be pulled right now", state="site")
    command.add_argument("serial", metavar="SERIAL")

    command = add("replacement", "_slowdisks:replacement", "mark a disk as ordered, or dismiss it", state="site")
    command.add_argument("action", choices=("order", "dismiss"))
    command.add_argument("serial", metavar="SERIAL")
    command.add_argument("--note", default="", help="a ticket number, or the reason for dismissing it")

    command = add("report", "_slowdisks:report", "make and keep a replacement report now", state="site")
    command.add_argument("--output", type=Path, metavar="FILE", help="also write it to a .html, .pdf or .csv file")
    command.add_argument("--mail", action="store_true", help="also mail it")


def slowdisks(arguments: Namespace) -> int:
    detection = _detect_live(arguments) if arguments.live else _detect_in_file(arguments)
    ranked = sorted(detection.findings, key=lambda each: (-(each.slower_by or 0), each.member.name))
    lists = {name: [each for each in ranked if each.bin == its_bin] for name, its_bin in _LISTS.items()}
    if arguments.json:
        shared = [{cause.kind: cause.name, **asdict(cause)} for cause in detection.shared]
        classes = [asdict(cause) for cause in detection.classes]
        described = {name: [_described(each) for each in findings] for name, findings in lists.items()}
        print(json.dumps(described | {"shared": shared, "classes": classes, "disks": len(ranked)}, indent=1))
    else:
        _print_tables(detection, lists)
    return 0


def _detect_in_file(arguments: Namespace) -> "Detection":
    from spiderops.slowdisks.detection import Limits, detect, read_trace

    limits = Limits()
    if arguments.config:
        from spiderops.site import SiteError, load_site

        try:
            settings = load_site(arguments.config).slow_disks
        except SiteError as error:
            raise UsageError(str(error)) from error
        limits = Limits(settings.acceptance_limit, settings.production_limit)
    try:
        trace, notices = read_trace(open_lines(arguments.trace), str(arguments.trace))
    except CollectionError as error:
        raise UsageError(f"{arguments.trace}: {error}") from error
    for notice in notices[:_MAX_WARNINGS]:
        warn(str(notice))
    if len(notices) > _MAX_WARNINGS:
        warn(f"{arguments.trace}: and more warnings")
    return detect(trace, limits)


def _detect_live(arguments: Namespace) -> "Detection":
    from spiderops.cli._database import checked_site, database, state_folder
    from spiderops.site import current_site

    with database(state_folder(arguments.state_dir)):
        from spiderops.slowdisks.binning import detect_stored

        return detect_stored(checked_site(arguments.config) if arguments.config else current_site(), datetime.now(UTC))


def _described(finding: "Finding") -> dict[str, Any]:
    names = {name: value for name, value in asdict(finding.member).items() if value}
    return {
        "disk": names.pop("name"),
        **names,
        "slower_by": finding.slower_by,
        "hours": finding.hours,
    } | finding.evidence()


def _print_tables(detection: "Detection", lists: dict[str, list["Finding"]]) -> None:
    counts = ", ".join(f"{len(findings):,} {name}" for name, findings in lists.items())
    print(f"{len(detection.findings):,} disks: {counts}")
    for cause in (*detection.shared, *detection.classes):
        place = f" of {cause.ssu}" if cause.ssu and cause.ssu not in cause.name else ""
        print(printable(f"{cause.kind} {cause.name}{place} is {cause.slower_by:.0%} slow, over {cause.disks} disks"))
    for name, findings in lists.items():
        shown = findings[: _MAX_TABLE_ROWS.get(name)]
        rows = [(name, "group", "slower by", "margin", "hours", "")] + [
            (
                each.member.name,
                each.member.group,
                *("" if share is None else f"{share:+.1%}" for share in (each.slower_by, each.margin)),
                f"{each.hours:.0f}",
                each.reason or each.pattern,
            )
            for each in shown
        ]
        if shown:
            print("", *aligned(rows), sep="\n")
        if len(shown) < len(findings):
            print(f"and {len(findings) - len(shown):,} more; --json lists all")


def _step_of(serial: str) -> "Step | None":
    from spiderops.inventory.models import Component
    from spiderops.site import current_site
    from spiderops.slowdisks import replacements

    if not Component.objects.filter(kind="disk", name=serial).exists():
        raise UsageError(f"no disk has the serial number {serial!r}")
    # Not to wait for the next periodic run: the slot may have changed a moment ago.
    replacements.track(current_site(), datetime.now(UTC))
    steps = replacements.queue(current_site(), datetime.now(UTC))
    return next((step for step in steps if step.replacement.disk.name == serial), None)


def recheck(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        step = _step_of(arguments.serial)
        if not step:
            print(printable(f"DO NOT PULL {arguments.serial}: it is not waiting to be replaced."))
        elif step.waits_for:
            print(printable(f"DO NOT PULL {arguments.serial} {step.place}: wait for {step.waits_for}."))
        else:
            print(printable(f"PULL {arguments.serial} {step.place}: {step.replacement.reason}. Check its label."))
    return 0


def replacement(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder

    with database(state_folder(arguments.state_dir)):
        from spiderops.slowdisks import replacements

        if not (step := _step_of(arguments.serial)):
            raise UsageError(f"{arguments.serial} is not waiting to be replaced")
        action = replacements.order if arguments.action == "order" else replacements.dismiss
        try:
            changed = action(step.replacement.id, person(), arguments.note, datetime.now(UTC))
        except ValueError as error:
            raise UsageError(str(error)) from error
        print(printable(f"{changed.disk} is {changed.status}"))
    return 0


def report(arguments: Namespace) -> int:
    from spiderops.cli._database import database, state_folder
    from spiderops.site import current_site

    form = arguments.output and arguments.output.suffix.lower().removeprefix(".")
    if arguments.output and form not in ("html", "pdf", "csv"):
        raise UsageError("--output must end in .html, .pdf or .csv")
    with database(state_folder(arguments.state_dir)):
        from spiderops.reports.rendering import FORMS
        from spiderops.reports.weekly import MailError, mail_report, make_report

        made = make_report(current_site(), datetime.now(UTC))
        print(f"report {made.id}: {len(made.content['lines'])} disks to replace")
        try:
            if arguments.output:
                arguments.output.write_bytes(FORMS[form].render(made.content))
            if arguments.mail:
                mail_report(made, current_site(), datetime.now(UTC))
        except (OSError, MailError) as error:
            raise CommandError(str(error)) from error
    return 0
