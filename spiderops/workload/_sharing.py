"""Turning what ids or clients did into what jobs did."""

from collections.abc import Mapping, Sequence
from operator import add

Rows = dict[str, list[float]]


def renamed(rows: Rows, names: Mapping[str, str]) -> Rows:
    """Rows that get the same name are added up."""
    result: Rows = {}
    for name, amounts in rows.items():
        _add(result, names.get(name, name), amounts)
    return result


def divided(rows: Rows, holders: Mapping[str, Sequence[tuple[str, float]]]) -> tuple[Rows, list[float]]:
    """Each client's work goes to the jobs that held it, by their seconds there. The rest is that of other clients."""
    jobs: Rows = {}
    unheld = []
    for client, amounts in rows.items():
        its = holders.get(client, ())
        if len(its) == 1:
            _add(jobs, its[0][0], amounts)
        elif its:
            whole = sum(seconds for _, seconds in its)
            for job, seconds in its:
                _add(jobs, job, [amount * seconds / whole for amount in amounts])
        else:
            unheld.append(amounts)
    return jobs, list(map(sum, zip(*unheld, strict=True)))


def _add(rows: Rows, name: str, amounts: list[float]) -> None:
    rows[name] = list(map(add, rows[name], amounts)) if name in rows else amounts
