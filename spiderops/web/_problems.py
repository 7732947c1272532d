"""The problems that pages show."""

from collections.abc import Iterable
from datetime import datetime

from spiderops.alerts.checks import open_problems
from spiderops.alerts.results import RANKS, Problem, Status


def current_problems(now: datetime) -> list[Problem]:
    """Worst first. Every page and route of the console gets its problems here."""
    problems = [problem for _, problem in open_problems(now)]
    # Slow disks wait their turn for weeks, and must not push a new warning off the overview.
    return sorted(problems, key=lambda problem: (-RANKS[problem.status], problem.rule == "slow-disk"))


def worst_by_component(problems: Iterable[Problem]) -> dict[int, Problem]:
    """A symptom marks its own component too."""
    unfolded = (each for problem in problems for each in (problem, *problem.symptoms))
    mildest_first = sorted(unfolded, key=lambda problem: RANKS[problem.status])
    return {problem.component_id: problem for problem in mildest_first if problem.component_id}


def worst(problems: Iterable[Problem | None]) -> Problem | None:
    return max(filter(None, problems), key=lambda problem: RANKS[problem.status], default=None)


def statuses(problems: Iterable[Problem]) -> dict[int, Status]:
    return {number: problem.status for number, problem in worst_by_component(problems).items()}
