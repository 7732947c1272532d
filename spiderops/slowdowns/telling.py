"""A stored slowdown and its suspects in words, for alerts and pages."""

from collections.abc import Iterable
from typing import Any

from spiderops.slowdowns._patterns import HEAVY_IO
from spiderops.slowdowns._wording import duration
from spiderops.slowdowns.models import Slowdown

__all__ = ["duration", "is_worth_an_alert", "job_named", "next_step", "remedy", "summary", "verdict"]

_MORE_WORK = 1.5
# A job with less of the load may only have happened to start as something else went wrong.
_LEAST_SHARE_TO_STOP = 0.3


def is_worth_an_alert(slowdown: Slowdown) -> bool:
    """Busy OSTs are doing what they are for, and their hardware has alerts of its own. Misuse is news, once."""
    if slowdown.side == "metadata":
        return True
    misusers = _ids(each for each in slowdown.culprits if each["pattern"] != HEAVY_IO.name)
    others = Slowdown.objects.filter(filesystem=slowdown.filesystem_id, side="metadata", is_open=True)
    return bool(misusers) and bool(misusers.difference(*map(_ids, others.values_list("culprits", flat=True))))


def summary(slowdown: Slowdown) -> str:
    what = "metadata" if slowdown.side == "metadata" else "I/O"
    return f"{slowdown.filesystem} {what} is slow: {verdict(slowdown)}; {slowdown.symptom}"


def verdict(slowdown: Slowdown) -> str:
    if slowdown.verdict == "jobs":
        named = (f"{_job(x)} makes {x['share']:.0%} of the load ({x['pattern']})" for x in slowdown.culprits)
        return " and ".join(named) + (", which may be chance" if _is_doubtful(slowdown) else "")
    if slowdown.verdict == "pending":
        return "job statistics are awaited"
    if slowdown.load is None:
        return "there are no job statistics to tell whose doing it is"
    if slowdown.load >= _MORE_WORK:
        return f"no one job stands out, but together they do {slowdown.load:.1f} times the usual work"
    return f"no job is responsible, as together they do {slowdown.load:.0%} of the usual work"


def next_step(slowdown: Slowdown) -> str:
    hardware = f"Look at the storage of {slowdown.target}, and at the load and memory of its server."
    if slowdown.verdict == "jobs":
        remedies = " ".join(remedy(_job(each), each["share"], each["advice"]) for each in slowdown.culprits)
        return f"{hardware} {remedies}" if _is_doubtful(slowdown) else remedies
    if slowdown.load is None:
        return "See the busiest clients. To have jobs named, set `jobid_var` on the clients and poll `lustre-jobs`."
    if slowdown.load >= _MORE_WORK:
        return "See the top users: it may be many small jobs of one of them."
    return hardware


def remedy(job: str, share: float, advice: str) -> str:
    if share >= _LEAST_SHARE_TO_STOP:
        return f'Tell the user of {job}, or suspend it: "{advice}"'
    return f'The share of {job} is too small to stop it for. If it is the cause, tell its user: "{advice}"'


def job_named(job: str, user: str | None, name: str | None) -> str:
    known = ", ".join(filter(None, (user, name)))
    # Users choose all three.
    text = f"job {job or 'without an id'}{f' ({known})' if known else ''}"
    return "".join(each if each.isprintable() else "?" for each in text[:120])


def _is_doubtful(slowdown: Slowdown) -> bool:
    return bool(sum(each["share"] for each in slowdown.culprits) < _LEAST_SHARE_TO_STOP)


def _ids(culprits: Iterable[dict[str, Any]]) -> set[str]:
    return {each["job"] for each in culprits}


def _job(culprit: dict[str, Any]) -> str:
    return job_named(culprit["job"], culprit.get("user"), culprit.get("name"))
