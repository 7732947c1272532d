"""A result in a plugin's words."""

from dataclasses import dataclass

from nagios_checks.output import one_line, plugin_output
from spiderops.alerts.results import Result, Status

_MAX_DETAILS = 20
_MAX_COVERED = 5
_LINE_BYTES = 300


@dataclass(frozen=True)
class Reply:
    check: str
    status: Status
    summary: str
    details: tuple[str, ...]
    #: Problems that `details` has no room for.
    left_out: int
    perfdata: dict[str, int]
    #: Some data is stale or absent.
    blind: bool

    @property
    def performance(self) -> str:
        return " ".join(f"{label}={count}" for label, count in self.perfdata.items())

    def text(self, limit: int, *, with_perfdata: bool = True) -> str:
        headline = f"{self.check.upper()} {self.status.upper()}: {self.summary}"
        perfdata = self.performance if with_perfdata else ""
        return plugin_output(headline, perfdata, list(self.details), limit, self.left_out)


def reply(check: str, result: Result) -> Reply:
    problems, covered = result.problems, result.in_maintenance
    summary = one_line(result.summary, _LINE_BYTES)
    perfdata = {"problems": len(problems)} | ({} if result.checked is None else {"checked": result.checked})
    if covered:
        note = f"{len(covered)} in maintenance"
        summary = f"{summary}; {note}" if result.status != "ok" else f"no problems but {note}"
        perfdata["in_maintenance"] = len(covered)
    lines = [f"{each.text}. {each.advice}" for each in problems[:_MAX_DETAILS]]
    lines += [f"In maintenance: {each.text}" for each in covered[:_MAX_COVERED]]
    details = tuple(one_line(line, _LINE_BYTES) for line in lines)
    blind = result.checked == 0 or any(each.status == "unknown" for each in problems)
    return Reply(check, result.status, summary, details, len(problems) + len(covered) - len(lines), perfdata, blind)
