"""Counters, from a source whose figures cover only the time since it was last asked."""

import uuid
from collections import defaultdict

from collectors.records import Record, Report

_PREFIX = "interval_"


class RunningTotals:
    """The totals start from zero with each poller, which their epoch tells."""

    def __init__(self) -> None:
        self._epoch = uuid.uuid4().hex
        self._totals: dict[tuple[str, str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, report: Report) -> Report:
        report.records = [self._total(record) for record in report.records]
        return report

    def _total(self, record: Record) -> Record:
        totals = self._totals[record.kind, record.source, str(record.id.get("reference"))]
        names = [name for name in record.values if name.startswith(_PREFIX)]
        for name in names:
            totals[name] += float(str(record.values[name]))
        # What this reply lacks is left out, or the interval would pass for an idle one.
        counters = {name.removeprefix(_PREFIX): totals[name] for name in names}
        clock = counters.pop("seconds", None)
        return Record(record.kind, record.source, record.id, dict(counters), clock, self._epoch)
