"""Trying each source once. Nodes are tried side by side, and each node's sources one after another."""

import contextlib
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from collectors.reachability import Pinger
from collectors.records import CollectionError, Report
from collectors.sources import IN_RECOVERY
from spiderops.nodesets import fold
from spiderops.polling._controllers import controller_polls
from spiderops.polling._plan import open_shell, source_interval, ssh_options
from spiderops.polling.doctor._survey import Meter, Survey, survey
from spiderops.site import ControllerGroup, ServerGroup, Site

_NODES_AT_ONCE = 32


@dataclass
class Trial:
    source: str
    interval: float
    report: Report = field(default_factory=Report)
    error: str = ""
    stderr: str = ""
    #: Why it was not run.
    skipped: str = ""
    wall_seconds: float | None = None
    cpu_seconds: float | None = None
    reply_bytes: int | None = None


@dataclass
class Visit:
    """All that was learnt of one node."""

    node: str
    #: None for an array.
    group: ServerGroup | None
    sudo: bool = False
    #: Why it could not be reached.
    error: str = ""
    answers_ping: bool | None = None
    ping_trouble: str = ""
    survey: Survey | None = None
    trials: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class Cost:
    """One source on the nodes where it answered. All but the median are of the costliest node."""

    source: str
    nodes: int
    interval_seconds: float
    median_wall_seconds: float
    wall_seconds: float
    cpu_seconds: float | None
    reply_bytes: int | None
    duty_cycle: float
    slowest_node: str


def only_nodes(site: Site, nodes: Collection[str]) -> Site:
    """Raises ValueError if one of them is not in the site."""
    wanted = set(nodes)
    groups: list[ServerGroup | ControllerGroup] = [*site.servers, *site.controllers]
    if unknown := wanted - {node for group in groups for node in group.nodes}:
        raise ValueError(f"{fold(unknown)} is not in the site file")
    kept = [
        group.model_copy(update={"nodes": tuple(node for node in group.nodes if node in wanted)})
        for group in groups
        if wanted.intersection(group.nodes)
    ]
    servers = tuple(group for group in kept if isinstance(group, ServerGroup))
    return site.model_copy(update={"servers": servers, "controllers": tuple(kept[len(servers) :])})


def try_site(site: Site) -> list[Visit]:
    pinger = Pinger() if site.polling.ping else None
    visits = [partial(_try_server, site, group, node, pinger) for group in site.servers for node in group.nodes]
    return _side_by_side(
        visits + [partial(_try_array, site, group, node) for group in site.controllers for node in group.nodes]
    )


def survey_site(site: Site) -> list[Visit]:
    """The servers only, and without running any source."""
    return _side_by_side(
        partial(_try_server, site, group, node, None, run_sources=False)
        for group in site.servers
        for node in group.nodes
    )


def costs(visits: Iterable[Visit]) -> list[Cost]:
    answers: dict[tuple[str, float], list[tuple[float, str, Trial]]] = defaultdict(list)
    for visit in visits:
        for trial in visit.trials:
            if trial.wall_seconds is not None and not trial.error:
                answers[trial.source, trial.interval].append((trial.wall_seconds, visit.node, trial))
    found = []
    for (source, interval), some in answers.items():
        wall, node, _ = max(some, key=lambda each: each[0])
        cpu = max((trial.cpu_seconds for *_, trial in some if trial.cpu_seconds is not None), default=None)
        size = max((trial.reply_bytes for *_, trial in some if trial.reply_bytes is not None), default=None)
        median = statistics.median(seconds for seconds, *_ in some)
        found.append(Cost(source, len(some), interval, median, wall, cpu, size, wall / interval, node))
    return sorted(found, key=lambda cost: -cost.duty_cycle)


def _side_by_side(visits: Iterable[Callable[[], Visit]]) -> list[Visit]:
    pool = ThreadPoolExecutor(_NODES_AT_ONCE)
    try:
        return list(pool.map(lambda visit: visit(), visits))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _try_server(site: Site, group: ServerGroup, node: str, pinger: Pinger | None, run_sources: bool = True) -> Visit:
    visit, timeout = Visit(node, group, site.ssh_for(group).sudo), site.polling.timeout
    if group.transport == "push":
        return visit
    try:
        options = ssh_options(site, group)
    except (ValueError, OSError) as error:
        visit.error = str(error)
        return visit
    if pinger and group.transport == "ssh":
        answers = pinger.values(node, options).get("answers_ping")
        visit.answers_ping, visit.ping_trouble = None if answers is None else bool(answers), pinger.trouble
    with contextlib.closing(open_shell(group, node, options)) as shell:
        try:
            # This also logs in, so that no source is charged for that.
            visit.survey = survey(shell, timeout)
        except CollectionError as error:
            visit.error = str(error)
            return visit
        sources = [group.source(name) for name in dict.fromkeys(group.sources) if run_sources]
        for source in sorted(sources, key=lambda source: source.heavy):
            trial, meter = Trial(source.name, source_interval(site, group, source.name)), Meter(shell)
            if source.heavy and _is_recovering(visit):
                trial.skipped = "it is heavy, and a target on this server is in recovery"
            else:
                deadline = max(timeout, source.least_timeout)
                _run(trial, partial(source.collect, meter, timeout=deadline, sudo=visit.sudo))
                trial.cpu_seconds, trial.reply_bytes, trial.stderr = meter.cpu_seconds, meter.reply_bytes, meter.stderr
            visit.trials.append(trial)
    return visit


def _is_recovering(visit: Visit) -> bool:
    records = (record for trial in visit.trials for record in trial.report.records)
    return any(record.values.get("recovery_status") in IN_RECOVERY for record in records)


def _try_array(site: Site, group: ControllerGroup, node: str) -> Visit:
    visit = Visit(node, None)
    try:
        polls = list(controller_polls(site, group.model_copy(update={"nodes": (node,)})))
    except (ValueError, OSError, CollectionError) as error:
        visit.error = str(error)
        return visit
    for poll in polls:
        visit.trials.append(Trial(poll.collector, poll.interval))
        _run(visit.trials[-1], poll.collect)
    return visit


def _run(trial: Trial, collect: Callable[[], Report]) -> None:
    started = time.monotonic()
    try:
        trial.report = collect()
    except CollectionError as error:
        trial.error = str(error)
    except Exception as error:
        trial.error = f"internal error ({type(error).__name__}: {error})"
    trial.wall_seconds = time.monotonic() - started
    # A job_stats or per-client reply of every server would not fit in memory.
    kept = {"host", "ost", "mdt", "mgt", "block_device"}
    records = trial.report.records
    trial.report.records = records[:1] + [record for record in records[1:] if record.kind in kept]
