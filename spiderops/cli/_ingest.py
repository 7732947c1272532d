"""`spiderops ingest`."""

import re
from argparse import Namespace
from datetime import UTC, datetime, timedelta

from collectors.benchmarks import Benchmark
from collectors.captures import Capture
from collectors.logs import host_in_file_name
from spiderops.cli._console import UsageError, printable, warn
from spiderops.cli._database import database, state_folder
from spiderops.cli._parse import Input
from spiderops.site import Site, current_site
from spiderops.times import iso, parse_time


def ingest(arguments: Namespace) -> int:
    now = datetime.now(UTC)
    if arguments.host is not None and not re.fullmatch(r"\w[\w.:-]{0,252}", arguments.host):
        raise UsageError(f"--host: expected a host name, not {arguments.host!r}")
    try:
        time = parse_time(arguments.time, now) if arguments.time else None
    except ValueError as error:
        raise UsageError(f"--time: {error}") from error
    found = Input(arguments.paths)
    captures = [capture for capture in found if capture.log or capture.benchmark or capture.report.records]
    if captures:
        with database(state_folder(arguments.state_dir)):
            site = current_site()
            _store_jobs(captures, time or now, site)
            measured = [each for each in captures if each.report.records and each.format != "slurm"]
            _store_captures(measured, arguments.host, time or now, site)
            _store_logs([each for each in captures if each.log], arguments.host, time, site)
            _store_benchmarks([each.benchmark for each in captures if each.benchmark], arguments.host, time)
    return found.status


def _store_jobs(captures: list[Capture], time: datetime, site: Site) -> None:
    from spiderops.workload._listing import store_runs

    for capture in (each for each in captures if each.format == "slurm"):
        stored = store_runs(capture.report.records, time, site.timezone)
        for message in stored.warnings:
            warn(f"{capture.path}: {message}")
        print(printable(f"{capture.path}: {stored.added} new runs of jobs, {stored.updated} updated"))


def _store_captures(captures: list[Capture], host: str | None, time: datetime, site: Site) -> None:
    from spiderops.inventory.tasks import link_targets_to_volumes
    from spiderops.metrics.rollups import roll_up
    from spiderops.polling.ingest import ingest_captures

    if not captures:
        return
    if time < datetime.now(UTC) - timedelta(seconds=site.retention.hourly):
        warn(f"{iso(time)} is older than retention.hourly, so its samples will not be kept")
    stored = list(ingest_captures(captures, host, time))
    for batch, outcome in stored:
        counts = f"{outcome.components} components, {outcome.intervals} with rates"
        if tables := sum(record.kind == "tally" for record in batch.records):
            counts += f", {tables} tables of jobs, clients or quota"
        print(printable(f"{batch.node} ({batch.collector}): {counts if outcome.batches else 'already loaded'}"))
        if outcome.outdated:
            warn(f"{batch.node}: {outcome.outdated} components keep their state, being polled or newer")
    if not stored:
        warn("nothing was stored: the input names no target. Put the target's name into the file's name.")
    link_targets_to_volumes()
    roll_up()


def _store_benchmarks(benchmarks: list[Benchmark], host: str | None, time: datetime | None) -> None:
    from spiderops.surveys.store import store_benchmarks

    if not benchmarks:
        return
    stored = store_benchmarks(benchmarks, time=time, host=host, loaded_by="ingest")
    for message in stored.warnings:
        warn(message)
    for file in stored.files:
        rounds = f"round {file.rounds[0].name}" if len(file.rounds) == 1 else f"{len(file.rounds)} rounds"
        counts = f"{file.results} {file.tool} results, {file.failed} failed, in {rounds}"
        print(printable(f"{file.file}: {'already loaded' if file.already_loaded else counts}"))


def _store_logs(logs: list[Capture], host: str | None, time: datetime | None, site: Site) -> None:
    from spiderops.events.saved import store_saved_logs

    if not logs:
        return
    hosts = {log.path: host or printable(host_in_file_name(log.path.name)) for log in logs}
    for stored in store_saved_logs(hosts, site, near=time):
        for notice in stored.notices:
            warn(str(notice))
        print(printable(f"{stored.path}: {f'{stored.lines} log lines' if stored.lines else 'already loaded'}"))
