"""The outcome of one poll, or one capture."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from collectors.records import Record, Report
from collectors.registry import SERVER_SOURCES

_MAX_WARNINGS = 20


@dataclass(kw_only=True)
class Batch:
    """Counters in it are cumulative. They become intervals only as it commits, against the stored baseline.

    Batches wait on disk as JSON, so a field may be added, with a default, but never removed.
    """

    node: str
    collector: str
    #: Epoch seconds.
    time: float
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    records: list[Record] = field(default_factory=list)
    complete: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str = ""
    duration_seconds: float | None = None

    def take(self, report: Report) -> None:
        source = SERVER_SOURCES.get(self.collector)
        self.records = report.records + source.sums(report) if source and source.sums else report.records
        self.complete = sorted(report.complete)
        # A file's name may hold bytes that are no UTF-8, which PostgreSQL would refuse.
        self.warnings = [str(notice).encode(errors="replace").decode() for notice in report.notices[:_MAX_WARNINGS]]
        if len(report.notices) > _MAX_WARNINGS:
            self.warnings.append(f"and {len(report.notices) - _MAX_WARNINGS} more")

    def to_json(self) -> dict[str, Any]:
        records = [[r.kind, r.source, r.id, r.values, r.clock, r.epoch] for r in self.records]
        return vars(self) | {"records": records}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Batch":
        batch = cls(**fields)
        batch.records = [Record(*record) for record in fields["records"]]
        return batch
