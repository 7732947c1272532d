"""A stored slowdown in words, for its alert and its page."""

from collections.abc import Iterable
from typing import Any

from spiderops.slowdowns._patterns import HEAVY_IO
from spiderops.slowdowns.models import Slowdown

__all__ = ["is_worth_an_alert", "next_step", "summary", "verdict"]

_MORE_WORK = 1.5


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
        return " and ".join(f"{_job(x)} makes {x['share']:.0%} of the load ({x['pattern']})" for x in slowdown.culprits)
    if slowdown.verdict == "pending":
        return "job statistics are awaited"
    if slowdown.load is None:
        return "there are no job statistics to tell whose doing it is"
    if slowdown.load >= _MORE_WORK:
        return f"no one job stands out, but together they do {slowdown.load:.1f} times the usual work"
    return f"no job is responsible, as together they do {slowdown.load:.0%} of the usual work"


def next_step(slowdown: Slowdown) -> str:
    if slowdown.verdict == "jobs":
        return " ".join(
            f'Tell the user of {_job(each)}, or suspend it: "{each["advice"]}"' for each in slowdown.culprits
        )
    if slowdown.load is None:
        return "See the busiest clients. To have jobs named, set `jobid_var` on the clients and poll `lustre-jobs`."
    if slowdown.load >= _MORE_WORK:
        return "See the top users: it may be many small jobs of one of them."
    return f"Look at the storage of {slowdown.target}, and at the load and memory of its server."


def _ids(culprits: Iterable[dict[str, Any]]) -> set[str]:
    return {each["job"] for each in culprits}


def _job(culprit: dict[str, Any]) -> str:
    known = ", ".join(filter(None, (culprit.get("user"), culprit.get("name"))))
    # Users choose all three.
    text = f"job {culprit['job'] or 'without an id'}{f' ({known})' if known else ''}"
    return "".join(each if each.isprintable() else "?" for each in text[:120])
