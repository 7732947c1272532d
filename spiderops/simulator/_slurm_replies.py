"""Slurm, as the last router sees it. A real site would ask on a login node."""

from collections.abc import Callable, Iterator

from spiderops.simulator._jobs import Job
from spiderops.simulator._layout import Layout
from spiderops.simulator._world import World

_SEPARATOR = "|5eed5eed|"
_HEADER = ("JobIDRaw", "JobID", "User", "UID", "Account", "State", "Start", "End", "NodeList", "JobName")
_ACCOUNTS = ("ast104", "bip198", "chm155", "cli115", "fus123", "mat201")
#: Users name their jobs, and may mean harm. These are the names of the jobs in two lanes.
_HOSTILE = {5: '<script>alert(1)</script>|"a,b"\n7|7|root|0', 9: "=cmd|' /C calc'!A0 \x1b[31m[bold]%s"}
_TIME_LIMIT = 12 * 3600


def _row(job: Job, now: float) -> str:
    user, account = f"u{job.uid}", _ACCOUNTS[job.uid % len(_ACCOUNTS)]
    first, last = job.first_client + 1, job.first_client + job.client_count
    nodes = f"cn[{first:05}-{last:05}]" if last > first else f"cn{first:05}"
    state, end = ("COMPLETED", job.end) if job.end <= now else ("RUNNING", job.start + _TIME_LIMIT)
    name = _HOSTILE.get(job.first_client // job.client_count, job.name)
    return _SEPARATOR.join(
        map(str, (job.id, job.id, user, job.uid, account, state, int(job.start), int(end), nodes, name))
    )


def job_list(jobs: list[Job], now: float) -> Iterator[str]:
    yield _SEPARATOR.join(_HEADER)
    yield from (_row(job, now) for job in jobs if job.start <= now)


def _squeue(world: World, host: int) -> Iterator[str]:
    yield world.layout.hosts[host]
    yield from job_list(world.jobs.scheduled(world.now - 300, world.now), world.now)


def _sacct(world: World, host: int) -> Iterator[str]:
    return job_list(
        [job for job in world.jobs.scheduled(world.now - 1800, world.now) if job.end <= world.now], world.now
    )


REPLIES: dict[str, Callable[[World, int], Iterator[str]]] = {"slurm": _squeue, "slurm-accounting": _sacct}


def sources(layout: Layout, host: int) -> list[str]:
    return list(REPLIES) if host == len(layout.hosts) - 1 else []
